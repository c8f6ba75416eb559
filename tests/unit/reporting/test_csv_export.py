import csv
import io

import numpy as np
import pytest

from examiner.reporting.csv_export import write_csv, write_distance_matrix


def parse_rows(file):
    return list(csv.reader(file.getvalue().decode("utf-8-sig").splitlines()))


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t1"])
def test_write_csv_escapes_formula_but_not_negative_number(formula):
    file = io.BytesIO()
    write_csv(file, [[formula, -1, None]])
    assert parse_rows(file) == [[f"'{formula}", "-1", ""]]


def test_write_distance_matrix_leaves_cells_empty_for_unsearched_page():
    file = io.BytesIO()
    write_distance_matrix(file, ["1r", "1v"], np.array([[1.0001, 0.25], [0.25, 1]]), ["2r"])
    assert parse_rows(file) == [
        ["", "1r", "1v", "2r (not searched)"],
        ["1r", "0.0", "0.75", ""],
        ["1v", "0.75", "0.0", ""],
        ["2r (not searched)", "", "", ""],
    ]
