from pathlib import Path

import pytest

from examiner.core.errors import ExaminerError
from examiner.pages.readers.labels.directories import infer_writers

ROOT = Path("/home/alex/case")


def get_writers(directories, arguments="."):
    files = [ROOT / directory / "1.png" for directory in directories.split(",")]
    writers = infer_writers(files, [ROOT / argument for argument in arguments.split(",")])
    return [writers.get(file) for file in files]


@pytest.mark.parametrize(
    "arguments", [".", "Ada,Bob", "Ada/requested,Bob/requested", "Ada/requested/1.png,Bob/requested/1.png"]
)
def test_infer_writers_skips_category_for_any_arguments(arguments):
    assert get_writers("Ada/requested,Bob/requested", arguments) == ["Ada", "Bob"]


@pytest.mark.parametrize(
    ("directories", "expected"),
    [
        ("suspects/Ada", ["Ada"]),
        ("suspects/Ada,suspects/Bob,suspects", ["Ada", "Bob", None]),
        ("Ada,Ada/Requested samples,Bob/collected/scans", ["Ada", "Ada", "Bob"]),
        ("requested/Ada,requested/Bob,collected/Ada", ["Ada", "Bob", "Ada"]),
        ("2019/Ada,2020/Ada,box 1/Bob", ["Ada", "Ada", "Bob"]),
        ("train/001,test/001,train/2019", ["001", "001", "2019"]),
        ("Ada.zip,Bob.zip/Bob,Cy/export.zip", ["Ada", "Bob", "Cy"]),
    ],
)
def test_infer_writers_returns_names_for_unambiguous_layout(directories, expected):
    assert get_writers(directories) == expected


@pytest.mark.parametrize(
    ("directories", "arguments", "message"),
    [
        ("Ada/monday,Bob/monday", ".", "Ada/monday and Bob/monday are both named 'monday'"),
        ("box1/001,box2/001", ".", "both named '001'"),
        ("Ada,Ada/extra,Bob", ".", "'Ada' has pages of its own and contains 'extra'"),
        ("scans", "scans", "'scans' does not identify a writer"),
    ],
)
def test_infer_writers_raises_for_ambiguous_layout(directories, arguments, message):
    with pytest.raises(ExaminerError, match=message):
        get_writers(directories, arguments)
