"""CSV tables of hands and of distances between pages."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from examiner.store.page_record import PageRecord

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_DISTANCE_DECIMAL_COUNT = 4


@dataclass(frozen=True)
class HandTableRow:
    """One page of a volume, with the hand that it is assigned to."""

    record: PageRecord
    hand_name: str | None
    is_doubtful: bool
    change_line: int | None  # the line, from 1, at which the hand changes within the page
    unsearched_cause: str | None  # why the page was not compared


def write_hand_table(file: BinaryIO, rows: Sequence[HandTableRow]) -> None:
    """Write a header and one line per page. `rows` must not be empty."""
    cells_by_row = [_map_row_to_columns(row) for row in rows]
    header = cells_by_row[0].keys()
    write_csv(file, [header, *(cells.values() for cells in cells_by_row)])


def write_distance_matrix(
    file: BinaryIO, compared_titles: Sequence[str], similarity: np.ndarray, unsearched_titles: Sequence[str]
) -> None:
    """Write 1 - `similarity` as a square table, with the page titles in the first row and the first column.

    Args:
        file: The output, which is left open.
        compared_titles: The titles of the pages that were compared.
        similarity: Shape (len(compared_titles), len(compared_titles)).
        unsearched_titles: The titles of the pages that could not be compared. They come last, with empty cells.
    """
    unsearched_labels = [f"{title} (not searched)" for title in unsearched_titles]
    labels = [*compared_titles, *unsearched_labels]

    # Rows are generated one at a time, because the table can have 10**8 cells.
    def generate_rows() -> Iterator[list[object]]:
        yield ["", *labels]
        for title, similarity_row in zip(compared_titles, similarity, strict=True):
            distances = (1 - similarity_row.astype(float)).clip(0).round(_DISTANCE_DECIMAL_COUNT)
            yield [title, *distances.tolist(), *[None] * len(unsearched_labels)]
        for label in unsearched_labels:
            yield [label, *[None] * len(labels)]

    write_csv(file, generate_rows())


def write_csv(file: BinaryIO, rows: Iterable[Iterable[object]]) -> None:
    """Write `rows` as UTF-8 with a byte order mark, which spreadsheets need to detect the encoding.

    None becomes an empty cell, and no string becomes a formula. `file` is left open.
    """
    text_file = io.TextIOWrapper(file, "utf-8-sig", newline="")
    csv_writer = csv.writer(text_file)
    for row in rows:
        csv_writer.writerow(map(_escape_formula, row))
    text_file.detach()


def _escape_formula(cell: object) -> object:
    """Prefix an apostrophe to a string that a spreadsheet would evaluate."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_PREFIXES):
        return f"'{cell}"
    return cell


def _map_row_to_columns(row: HandTableRow) -> dict[str, object]:
    """Return the cells of `row` by column name. Scripts depend on the names and on their order."""
    record = row.record
    return {
        "file": record.name,
        "page": record.number,
        "part": record.part,
        "shelfmark": record.shelfmark,
        "folio": record.folio,
        "date": record.date,
        "quire": record.quire,
        "hand": row.hand_name,
        "decided_by": "historian" if record.hand else "program",
        "doubtful": "yes" if row.is_doubtful else "no",
        "change_at_line": row.change_line,
        "path": record.path,
        "unsearched": row.unsearched_cause,
    }
