"""Read a CSV, TSV or XLSX file into tables of text."""

import csv
import io
import logging
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, iterparse

from examiner.core.errors import ExaminerError
from examiner.pages import limits
from examiner.pages.discovery import PAGE_SUFFIXES

_DELIMITERS = ",;\t|"
_MAX_EXPANDED_BYTES = 4 * limits.MAX_TEXT_BYTES
_MAX_WORKSHEET_CELL_COUNT = 10_000_000  # includes the empty cells before the last value of a row
_MAX_EXACT_INTEGER = 10**15  # spreadsheets round to 15 significant digits
_NAMESPACE = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
# Matches a number format that prints more than the number: "W"000, 00-00, 0%.
_DECORATED_FORMAT = re.compile(r'["%/]|\\[^ ()]|[0#]-[0#]|^[A-Za-z]+[0#]')
_FORMULA_PROBLEM = "is a formula with no saved result. Open the workbook in a spreadsheet program and save it again"
_QUOTE_PROBLEM = 'has a quote (") that is not closed. Close or remove it'

_logger = logging.getLogger(__name__)


@dataclass
class Table:
    """A worksheet, or a text file under one delimiter. Row and column indices start at 0."""

    rows: list[list[str]] = field(default_factory=list)
    worksheet_name: str | None = None  # None for a text file
    is_hidden: bool = False
    hidden_row_indices: set[int] = field(default_factory=set)
    # By (row index, column index): why the text may differ from what was entered, and the remedy.
    cell_problems: dict[tuple[int, int], str] = field(default_factory=dict)
    syntax_error: str | None = None  # why parsing stopped after `rows`


def read_tables(path: Path) -> list[Table]:
    """Return each worksheet of a workbook, or one table for each usual delimiter of a text file."""
    try:
        if path.stat().st_size > limits.MAX_TEXT_BYTES:
            raise ExaminerError(f"{path.name} is larger than {limits.MAX_TEXT_BYTES:,} bytes.")
        if zipfile.is_zipfile(path):
            return _read_workbook(path)
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ExaminerError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8' or as XLSX.") from None
    except OSError as error:
        raise ExaminerError(f"{path.name} cannot be read: {error.strerror}.") from error
    # With a final newline, every unclosed quote puts a line break into its cell.
    lines = io.StringIO(text + "\n").readlines()
    _logger.debug("Parsing %d lines of delimited text", len(lines))
    return [_parse_delimited_text(lines, delimiter) for delimiter in _DELIMITERS if delimiter in text]


def _parse_delimited_text(lines: list[str], delimiter: str) -> Table:
    """Parse `lines` up to the first syntax error, which is recorded in the table."""
    table = Table()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start_line_index = 0
    try:
        for row in reader:
            for column_index, cell in enumerate(row):
                if "\n" not in cell:
                    continue
                if _has_unclosed_quote(lines[start_line_index : reader.line_num], delimiter, len(row)):
                    table.syntax_error = _QUOTE_PROBLEM
                    return table
                if delimiter in cell.partition("\n")[2]:
                    table.cell_problems[len(table.rows), column_index] = _QUOTE_PROBLEM
                break
            table.rows.append(row)
            start_line_index = reader.line_num
    except csv.Error:
        table.syntax_error = f"has a cell of more than {csv.field_size_limit():,} characters, or {_QUOTE_PROBLEM}"
    return table


def _has_unclosed_quote(record_lines: list[str], delimiter: str, column_count: int) -> bool:
    """Distinguish a cell with line breaks from a stray quote that has consumed the following rows."""
    try:
        list(csv.reader(record_lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return any(
        line.count(delimiter) >= column_count - 1
        and any(suffix + delimiter in line.lower() for suffix in PAGE_SUFFIXES)
        for line in record_lines[1:]
        if '"' + delimiter not in line
    )


def _read_workbook(path: Path) -> list[Table]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_EXPANDED_BYTES:
                raise ValueError(f"it expands to more than {_MAX_EXPANDED_BYTES:,} bytes")
        workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        _logger.debug("Reading a workbook of %d worksheets", len(workbook.worksheets))
        return [_read_worksheet(worksheet) for worksheet in workbook]
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise ExaminerError(f"{path.name} is not a readable XLSX workbook: {error}") from error


def _read_worksheet(worksheet: Any) -> Table:
    table = Table(worksheet_name=worksheet.title, is_hidden=worksheet.sheet_state != "visible")
    worksheet.reset_dimensions()  # some programs record a wrong size
    cell_count = 0
    for row_index, row in enumerate(worksheet.iter_rows()):
        cell_count += len(row) + 1
        _check_cell_count(cell_count)
        table.rows.append([_format_cell(cell) for cell in row])
        for column_index, cell in enumerate(row):
            if problem := _get_cell_problem(cell):
                table.cell_problems[row_index, column_index] = problem
    _fill_merged_cells(table, _read_structure(worksheet, table))
    return table


def _check_cell_count(cell_count: int) -> None:
    if cell_count > _MAX_WORKSHEET_CELL_COUNT:
        raise ValueError(f"a worksheet spans more than {_MAX_WORKSHEET_CELL_COUNT:,} cells")


def _format_cell(cell: Any) -> str:
    """Return the text that a spreadsheet shows: 7 under the format 000 is 007."""
    if cell.value is None:
        return ""
    if isinstance(cell.value, bool):
        return str(cell.value).upper()
    if isinstance(cell.value, int | float) and cell.value == int(cell.value):
        digit_count = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return str(int(cell.value)).zfill(digit_count)
    return str(cell.value)


def _get_cell_problem(cell: Any) -> str | None:
    """Return why the value of an openpyxl `cell` may differ from what was entered, with the remedy, or None."""
    if cell.value is None:
        return None
    remedy = "Format the column as text and enter the value again"
    if cell.data_type == "e":
        return f"is the spreadsheet error {cell.value}. Correct it"
    if cell.data_type == "d":
        return f"was converted to a date or time ({cell.value}). {remedy}"
    if cell.font.strike:
        return "is struck through. Delete the row, or remove the formatting"
    if cell.data_type == "n":
        if abs(cell.value) >= _MAX_EXACT_INTEGER:
            return f"is a number of more than 15 digits, which spreadsheets round. {remedy}"
        is_formatted_fraction = cell.value % 1 and cell.number_format not in ("General", "@")
        if is_formatted_fraction or _DECORATED_FORMAT.search(cell.number_format):
            return f"is the number {cell.value} under the format {cell.number_format}. {remedy}"
    return None


def _read_structure(worksheet: Any, table: Table) -> list[str]:
    """Record hidden rows and uncomputed formulas in `table`, and return the merged ranges, such as "B2:B4".

    openpyxl's read-only mode exposes none of these, and its other mode allocates every cell of a merged range.
    """
    from openpyxl.utils.cell import coordinate_to_tuple

    merged_ranges = []
    row_number = 0
    with worksheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag == f"{_NAMESPACE}mergeCell":
                merged_ranges.append(element.attrib["ref"])
            elif element.tag == f"{_NAMESPACE}row":
                row_number = int(float(element.get("r", row_number + 1)))
                if element.get("hidden") in ("1", "true"):
                    table.hidden_row_indices.add(row_number - 1)
                column_number = 0
                for cell in element:
                    column_number = coordinate_to_tuple(cell.attrib["r"])[1] if cell.get("r") else column_number + 1
                    if _is_uncomputed_formula(cell):
                        table.cell_problems[row_number - 1, column_number - 1] = _FORMULA_PROBLEM
                element.clear()
    return merged_ranges


def _is_uncomputed_formula(cell: Element) -> bool:
    """Libraries that do not calculate save no result, or 0. A computed empty string has the type "str"."""
    if cell.find(f"{_NAMESPACE}f") is None or cell.get("t") in ("str", "inlineStr", "s"):
        return False
    return cell.findtext(f"{_NAMESPACE}v") in (None, "", "0")


def _fill_merged_cells(table: Table, merged_ranges: list[str]) -> None:
    """Repeat the value of each merged range in every row that it spans, in its first column."""
    from openpyxl.worksheet.cell_range import CellRange

    cell_count = 0
    for merged_range in map(CellRange, merged_ranges):
        column_index = merged_range.min_col - 1
        rows = table.rows[merged_range.min_row - 1 : merged_range.max_row]
        cell_count += len(rows) * merged_range.min_col
        _check_cell_count(cell_count)
        for row in rows:
            row.extend([""] * (merged_range.min_col - len(row)))
            row[column_index] = rows[0][column_index]
