import contextlib
import csv
import datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from examiner.core.errors import ExaminerError
from examiner.pages.names import normalize_name
from examiner.pages.readers.labels.sheet import read_labels

FILES = [Path("/scans/one/a.png"), Path("/scans/two/b.TIF")]


@pytest.fixture(scope="module")
def sheet_directory(tmp_path_factory):
    """A directory that all examples of a property test share."""
    return tmp_path_factory.mktemp("sheet")


def read_csv_labels(directory, text, files=FILES):
    (directory / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_labels(directory / "labels.csv", files)


@pytest.mark.parametrize(
    "text",
    [
        "file,writer\na.png,007\nb.TIF,NA\n",
        "\ufeffFile;Writer\r\na.png;007\r\nb.tif;NA\r\n",
        "writer\tfile name\n007\ta\nNA\tB\n",
        "Known samples, case 12\n\nfile , writer\n\n a.png , 007 \n,\nb.TIF,NA\n\n",
        'FILE,WRITER,notes\nC:\\scans\\one\\a.png,"007","x, y"\n./two/b.tif,NA,\n',
        "sep=;\nfile;writer\na.png;007\nfile;writer\nb.TIF;NA",
    ],
)
def test_read_labels_returns_writers_for_common_csv_dialects(text, tmp_path):
    labels = read_csv_labels(tmp_path, text)
    assert [labels.get_writer(file, 1) for file in FILES] == ["007", "NA"]
    assert not labels.notices and not labels.ambiguity_causes


def test_read_labels_returns_displayed_text_for_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["Case 12"], [], ["File", "Writer"], ["a", 7], ["b.tif", "NA"]):
        workbook.active.append(row)
    workbook.active["B4"].number_format = "000"
    workbook.create_sheet("Notes").append(["nothing"])
    workbook.save(tmp_path / "labels.xlsx")
    labels = read_labels(tmp_path / "labels.xlsx", FILES)
    assert [labels.get_writer(file, 1) for file in FILES] == ["007", "NA"]


def test_read_labels_overrides_file_writer_for_row_with_page_number(tmp_path):
    labels = read_csv_labels(tmp_path, "file,page,writer\nb.tif,,Ada\nb.tif,2,Ben\n")
    assert [labels.get_writer(FILES[1], page) for page in (1, 2, 3)] == ["Ada", "Ben", "Ada"]


def test_read_labels_reports_ambiguous_conflicting_and_unmatched_rows(tmp_path):
    same_name_file = Path("/scans/two/a.png")
    labels = read_csv_labels(
        tmp_path, "file,writer\na.png,Ada\nb.tif,Ben\nb.tif,Cy\nc.png,Dee\n", [*FILES, same_name_file]
    )
    assert "fits 2 files" in labels.ambiguity_causes[same_name_file]
    assert "both to 'Ben' and, in row 4, to 'Cy'" in labels.ambiguity_causes[FILES[1]]
    assert labels.notices == ["Row 5 of labels.csv names 'c.png', which is not among the files."]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.png,Ada\n", "needs columns headed"),
        ("file,writer\na.png,Lovelace, Ada\n", "more cells than the heading"),
        ("file,author,scribe\na.png,Ada,Ben\n", "could both be the writer"),
        ("file,writer\nz.png,Ada\n", "names none of these files"),
        ("file,writer\na.png,Zoë\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_read_labels_raises_with_cause_for_unusable_sheet(text, cause, tmp_path):
    with pytest.raises(ExaminerError, match=cause):
        read_csv_labels(tmp_path, text)


@given(
    st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).filter(normalize_name), st.sampled_from(",;\t")
)
def test_read_labels_preserves_any_writer_name(sheet_directory, name, delimiter):
    sheet_path = sheet_directory / "labels.csv"
    with sheet_path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("file", "writer"), ("a.png", name)])
    assert read_labels(sheet_path, FILES).get_writer(FILES[0], 1) == normalize_name(name)


@given(st.binary(max_size=80))
def test_read_labels_returns_labels_or_raises_examiner_error_for_any_bytes(sheet_directory, trailing_bytes):
    with contextlib.suppress(ExaminerError):
        labels = read_csv_labels(sheet_directory, b"file,writer\na.png,Ada\n" + trailing_bytes)
        assert labels.get_writer(FILES[0], 1) == "Ada"


def get_writers(tmp_path, text, paths):
    files = [Path(path) for path in paths]
    labels = read_csv_labels(tmp_path, text, files)
    return [None if file in labels.ambiguity_causes else labels.get_writer(file, 1) for file in files]


@pytest.mark.parametrize(
    ("rows", "paths", "expected"),
    [
        ("Ada/1.png,Ada\nBob/2.png,Bob", ["/s/Bob/1.png", "/s/Bob/2.png"], [None, "Bob"]),
        ("a/requested/1.png,Ada\nb/2.png,Bob", ["/s/b/requested/1.png", "/s/b/2.png"], [None, "Bob"]),
        ("C:\\x\\a\\1.png,Ada\nC:\\x\\b\\2.png,Bob", ["/s/b/1.png", "/s/b/2.png"], [None, "Bob"]),
        ("C:\\x\\a\\1.png,Ada\nC:\\x\\b\\1.png,Bob", ["/s/a/1.png", "/s/b/1.png"], ["Ada", "Bob"]),
        ("C:\\x\\Ada\\1.png,Ada\nD:\\y\\Bob\\1.png,Bob", ["/s/Ada/1.png", "/t/Bob/1.png"], ["Ada", "Bob"]),
        ("/Users/jo/in/1.png,Ada\n/Users/jo/in/2.png,Bob", ["/s/case/1.png", "/s/case/2.png"], ["Ada", "Bob"]),
        ("old/a/1.png,Ada\nold/b/1.png,Bob", ["/new/a/1.png", "/new/b/1.png"], ["Ada", "Bob"]),
        ("a/1.png,Ada\nb/1.png,Bob", ["/s/a/1.png", "/s/b/1.tif", "/s/c/1.png"], ["Ada", "Bob", None]),
    ],
)
def test_read_labels_matches_only_consistent_directories(rows, paths, expected, tmp_path):
    assert get_writers(tmp_path, f"file,writer\n{rows}", paths) == expected


@pytest.mark.parametrize(
    ("rows", "path"),
    [
        ("Ada/1.png,Ada", "/s/Bob/1.png"),
        ("C:\\x\\Ada\\1.png,Ada", "/s/Bob/1.png"),
        ("C:\\x\\s1\\requested\\1.png,Ada", "/s/s2/requested/1.png"),
        ("box1/1.png,Ada\nbox1/2.png,Bob", "/s/box2/1.png"),
        ("/s/box1/1.png,Ada\n/s/box1/2.png,Bob", "/s/box2/1.png"),
    ],
)
def test_read_labels_raises_for_sheet_of_another_directory(rows, path, tmp_path):
    with pytest.raises(ExaminerError, match=r"names none of these files.*in another folder"):
        get_writers(tmp_path, f"file,writer\n{rows}", [path])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("file,hand\na.png,A\nb.tif,R", ["A", "R"]),
        ("File,Name,Hand,Writer\na.png,x,right,Ada\nb.tif,y,left,Bob", ["Ada", "Bob"]),
        ("folder,file,writer\none,a.png,Ada\none,b.tif,Ada", ["Ada", None]),
        ("folder,file,writer\nBox 3,a.png,Ada\nBox 4,b.tif,Bob", ["Ada", "Bob"]),
        ("file,writer\na.png,Ada\nwriter,file\nBob,b.tif", ["Ada", "Bob"]),
        ('file,writer,page\na.png,="007",1.0\nb.tif,Bob,', ["007", "Bob"]),
        ('file,writer,notes\na.png,"Ada\nL","one,\ntwo, three"\nb.tif,"Bob" ,', ["Ada L", "Bob"]),
        ("file,writer,page\na.png,Ada,\nb.tif,Bob,\nb.tif,,1", ["Ada", None]),
    ],
)
def test_read_labels_returns_writers_for_unambiguous_sheet(text, expected, tmp_path):
    assert get_writers(tmp_path, text, FILES) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("File,Name,Hand\na.png,Ada,right", "'Name' and 'Hand' could both be the writer"),
        ("file,hand\na.png,Right-handed\nb.tif,L", "do not identify a writer"),
        ("file,label\na.png,genuine\nb.tif,forged", "do not identify a writer"),
        ("file,writer,pages\nb.tif,Ada,2", "'pages' is ambiguous"),
        ("file,writer,page\nb.tif,Ada,0", "Row 2 .* at least 1"),
        ("file,writer,page\nb.tif,Ada,\n,Bob,2", "Row 3 .* names no file"),
        ('file,writer\na.png,"Ada\nb.tif,Bob\n', "Row 2 .* not closed"),
        ('file,writer\na.png,Ada\nb.tif,"Bob', "Row 3 .* not closed"),
        ('file,writer\na.png,"Ada\nb.tif,"Bob\n', "Row 2 .* not closed"),
        ('file,writer\na,"Ada\nb,Bob"\n', "Row 2 .* not closed"),
        ('file,writer,notes\na.png,Ada,"\nb.tif,Bob,"\n', "Row 2 .* not closed"),
        ("file,writer\na.png,#N/A", "Row 2 .* spreadsheet error #N/A"),
        ("file,writer\na.png,1.23457E+15", "Row 2 .* rounded number"),
    ],
)
def test_read_labels_raises_for_ambiguous_sheet(text, message, tmp_path):
    with pytest.raises(ExaminerError, match=message):
        read_csv_labels(tmp_path, text)


def test_read_labels_reports_blank_writer_and_blank_file(tmp_path):
    assert read_csv_labels(tmp_path, "file,writer\na.png,Ada\nb.tif,\n,Cy").notices == [
        "Row 4 of labels.csv has the writer 'Cy' but no file, so it labels nothing.",
        "Row 3 of labels.csv gives no writer for 'b.tif'.",
    ]


def create_workbook(*rows):
    workbook = openpyxl.Workbook()
    for row in (["file", "writer", "page"], *rows):
        workbook.active.append(row)
    return workbook


def read_workbook(workbook, tmp_path):
    workbook.save(tmp_path / "labels.xlsx")
    return read_labels(tmp_path / "labels.xlsx", FILES)


def test_read_labels_repeats_value_of_merged_cells(tmp_path):
    workbook = create_workbook(["a.png", "Ada"], ["b.tif", None, 1], [None, "Bob", 2])
    workbook.active.merge_cells("B2:B3")
    workbook.active.merge_cells("A3:A4")
    labels = read_workbook(workbook, tmp_path)
    assert labels.writers == {(FILES[0], None): "Ada", (FILES[1], 1): "Ada", (FILES[1], 2): "Bob"}


@pytest.mark.parametrize(
    ("value", "number_format", "message"),
    [
        ("=B2", "General", "formula with no saved result"),
        ("#REF!", "General", "spreadsheet error #REF!"),
        (datetime.date(2024, 1, 2), "d-mmm", "converted to a date"),
        (7, '"W"000', "under the format"),
        (1.1, "0.00", "under the format"),
        (12345678901234567, "General", "more than 15 digits"),
    ],
)
def test_read_labels_raises_for_cell_without_reliable_text(value, number_format, message, tmp_path):
    workbook = create_workbook(["a.png", "Ada"], ["b.tif", value])
    workbook.active["B3"].number_format = number_format
    with pytest.raises(ExaminerError, match=f"Row 3 of labels.xlsx: the writer .*{message}"):
        read_workbook(workbook, tmp_path)


def test_read_labels_reads_hidden_rows_but_not_hidden_worksheets(tmp_path):
    workbook = create_workbook(["a.png", "Ada", None, "=1+1"], ["b.tif", "Bob"])
    workbook.active.row_dimensions[3].hidden = True
    hidden_worksheet = workbook.create_sheet("Old")
    hidden_worksheet.append(["file", "writer"])
    hidden_worksheet.append(["a.png", "Cy"])
    hidden_worksheet.sheet_state = "hidden"
    labels = read_workbook(workbook, tmp_path)
    assert [labels.get_writer(file, 1) for file in FILES] == ["Ada", "Bob"]
    assert labels.notices == [
        "The hidden worksheet 'Old' of labels.xlsx was not read.",
        "Hidden rows of labels.xlsx were read too: 1, from row 3.",
    ]


def test_read_labels_reports_writers_with_similar_spelling(tmp_path):
    (notice,) = read_csv_labels(tmp_path, "file,writer\na.png,O'Neil\nb.tif,o\u2019neil").notices
    assert "count as two writers" in notice
