"""Find the columns of a label sheet, and validate its rows."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path

from examiner.core.errors import ExaminerError
from examiner.pages.names import normalize_name
from examiner.pages.readers.labels.tables import Table, read_tables

_MAX_HEADER_ROW_NUMBER = 50
# Headings by column, in lower case and without punctuation or spaces.
_HEADINGS = {
    "file": {"file", "filename", "files", "path", "filepath", "image", "imagename", "imagefile", "scan", "document"},
    "writer": {"writer", "writerid", "writername", "author", "scribe", "hand", "label", "suspect"},
    "page": {"page", "pagenumber", "pageno", "pagenr", "pagenum", "pg", "pdfpage"},
    "directory": {"folder", "foldername", "subfolder", "directory", "dir"},
}
# These can head something other than the writer: handedness, a class, the author of the copied text.
_AMBIGUOUS_WRITER_HEADINGS = {"author", "hand", "label", "suspect"}
_PERSON_HEADING = re.compile(
    r"name|person|subject|participant|student|copyist|scribe|writer|writtenby|signer|^who$|^id$"
)
# These can head a page count or a range.
_AMBIGUOUS_PAGE_HEADINGS = {"pages", "pagenumbers", "pagerange", "pageindex", "frompage", "firstpage", "startpage"}
_ATTRIBUTE_VALUE = re.compile(
    r"(left|right|l|r|both|either|mixed|(non)?dominant)(h|hand|handed|hands)?|ambi(dextrous)?"
    r"|yes|no|true|false|genuine|forged|forgery|known|questioned|requested|collected"
)
_ERROR_VALUE = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|CALC!|ERROR!|#{3,})|Err:5\d\d")
_ROUNDED_NUMBER = re.compile(r"\d([.,]\d+)?E\+\d\d")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')  # how exports keep a spreadsheet from dropping leading zeros
_PAGE_NUMBER = re.compile(r"0*([1-9][0-9]{0,8})([.,]0+)?")

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelRow:
    """One row of a label sheet that names a file."""

    number: int  # as a spreadsheet shows it, from 1
    file_name: str  # with any directories that the cell gives
    writer: str  # may be empty
    page_number: int | None  # from 1; None for every page of the file
    directory: str  # from a column of its own


@dataclass
class LabelSheet:
    """The rows of a label sheet, and warnings about it for the user."""

    rows: list[LabelRow] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def read_label_sheet(path: Path) -> LabelSheet:
    """Read the rows of the one table in `path` that has a file column and a writer column.

    Raises:
        ExaminerError: A heading or a cell is ambiguous or invalid.
    """
    sheet = LabelSheet()
    table, header_index = _select_table(path, sheet.notices)
    if table.syntax_error:
        raise ExaminerError(f"Row {len(table.rows) + 1} of {path.name} {table.syntax_error}.")
    header = table.rows[header_index]
    columns = _find_columns(path, header)
    for row_index, row in enumerate(table.rows[header_index + 1 :], header_index + 1):
        location = f"Row {row_index + 1} of {path.name}"
        if _is_header(row):  # concatenated sheets repeat the header, possibly in another order
            header = row
            columns = _find_columns(path, header)
            continue
        if table.worksheet_name is None and any(map(normalize_name, row[len(header) :])):
            raise ExaminerError(f"{location} has more cells than the heading. Quote names with commas.")
        cells = dict.fromkeys(_HEADINGS, "")
        for column, column_index in columns.items():
            cells[column] = _get_cell_text(row, column_index)
            problem = table.cell_problems.get((row_index, column_index)) or _get_text_problem(cells[column])
            if problem and column != "directory":
                raise ExaminerError(f"{location}: the {column} {problem}.")
        if cells["file"]:
            page_number = _parse_page_number(cells["page"], location)
            sheet.rows.append(
                LabelRow(
                    number=row_index + 1,
                    file_name=cells["file"],
                    writer=cells["writer"],
                    page_number=page_number,
                    directory=cells["directory"],
                )
            )
        elif cells["writer"] and cells["page"]:
            raise ExaminerError(f"{location} gives page {cells['page']} to '{cells['writer']}' but names no file.")
        elif cells["writer"]:
            sheet.notices.append(f"{location} has the writer '{cells['writer']}' but no file, so it labels nothing.")
    _check_writer_values(path, header[columns["writer"]], sheet.rows)
    sheet.notices += _describe_similar_writers(path, sheet.rows)
    hidden_row_numbers = [row.number for row in sheet.rows if row.number - 1 in table.hidden_row_indices]
    if hidden_row_numbers:
        sheet.notices.append(
            f"Hidden rows of {path.name} were read too: {len(hidden_row_numbers):,}, from row {hidden_row_numbers[0]}."
        )
    _logger.debug("Read %d label rows below header row %d", len(sheet.rows), header_index + 1)
    return sheet


def _select_table(path: Path, notices: list[str]) -> tuple[Table, int]:
    """Return the one visible table that has a header, and the index of that row."""
    candidates = []
    for table in read_tables(path):
        top_rows = table.rows[:_MAX_HEADER_ROW_NUMBER]
        header_index = next((index for index, row in enumerate(top_rows) if _is_header(row)), None)
        if header_index is None:
            continue
        if table.is_hidden:
            notices.append(f"The hidden worksheet '{table.worksheet_name}' of {path.name} was not read.")
        else:
            candidates.append((table, header_index))
    if len(candidates) > 1:
        raise ExaminerError(f"{path.name} has labels on several sheets; keep one.")
    if not candidates:
        raise ExaminerError(" ".join([f"{path.name} needs columns headed 'file' and 'writer'.", *notices]))
    return candidates[0]


def _to_keyword(cell: str) -> str:
    """Return `cell` in the form of `_HEADINGS`: case-folded, without punctuation or spaces."""
    return re.sub(r"[\W_]", "", cell.casefold())


def _is_header(row: list[str]) -> bool:
    keywords = set(map(_to_keyword, row))
    return bool(keywords & _HEADINGS["file"] and keywords & _HEADINGS["writer"])


def _find_columns(path: Path, header: list[str]) -> dict[str, int]:
    """Return the column index for each key of `_HEADINGS` that `header` has."""
    keywords = [_to_keyword(cell) for cell in header]
    columns: dict[str, int] = {}
    for column, spellings in _HEADINGS.items():
        indices = [index for index, keyword in enumerate(keywords) if keyword == column]
        indices = indices or [index for index, keyword in enumerate(keywords) if keyword in spellings]
        if column == "writer" and keywords[indices[0]] in _AMBIGUOUS_WRITER_HEADINGS:
            indices += [
                index for index, keyword in enumerate(keywords) if index not in indices and _is_person_heading(keyword)
            ]
        if len(indices) > 1 and column != "directory":
            first, second = (header[index].strip() for index in sorted(indices[:2]))
            raise ExaminerError(
                f"{path.name}: '{first}' and '{second}' could both be the {column}. "
                f"Give exactly one column the heading '{column}'."
            )
        if indices:
            columns[column] = indices[0]
    for heading, keyword in zip(header, keywords, strict=True):
        if keyword in _AMBIGUOUS_PAGE_HEADINGS and "page" not in columns:
            raise ExaminerError(
                f"{path.name}: the heading '{heading.strip()}' is ambiguous. Rename it to 'page' if each row labels "
                "that one page, counted from 1, or to 'page count' if each row labels a whole file."
            )
    return columns


def _is_person_heading(keyword: str) -> bool:
    return keyword not in _HEADINGS["file"] | _HEADINGS["directory"] and bool(_PERSON_HEADING.search(keyword))


def _get_cell_text(row: list[str], column_index: int) -> str:
    text = normalize_name(row[column_index]) if column_index < len(row) else ""
    formula = _TEXT_FORMULA.fullmatch(text)
    return formula[1].strip() if formula else text


def _get_text_problem(text: str) -> str | None:
    """Detect what a spreadsheet program exports instead of a value."""
    if _ERROR_VALUE.fullmatch(text):
        return f"is the spreadsheet error {text}. Correct it"
    if _ROUNDED_NUMBER.fullmatch(text):
        return f"is the rounded number {text}. Format the column as text and enter the value again"
    return None


def _parse_page_number(text: str, location: str) -> int | None:
    """Parse a page cell, or return None if it is empty. `location` names the row in the error message."""
    if not text:
        return None
    if match := _PAGE_NUMBER.fullmatch(text):
        return int(match[1])
    raise ExaminerError(f"{location}: the page '{text}' is not a whole number of at least 1.")


def _check_writer_values(path: Path, heading: str, rows: list[LabelRow]) -> None:
    """Refuse a column under an ambiguous heading if most values are attributes, such as handedness."""
    if _to_keyword(heading) not in _AMBIGUOUS_WRITER_HEADINGS:
        return
    writers = [row.writer for row in rows if row.writer]
    attributes = [writer for writer in writers if _ATTRIBUTE_VALUE.fullmatch(_to_keyword(writer))]
    if 2 * len(attributes) > len(writers):
        raise ExaminerError(
            f"{path.name}: the column '{heading.strip()}' has values such as '{attributes[0]}', which do not identify "
            "a writer. Give the column of writers the heading 'writer'."
        )


def _describe_similar_writers(path: Path, rows: list[LabelRow]) -> list[str]:
    """Report names that differ only in case or apostrophe, as autocorrection leaves them. Sigla may be distinct."""
    first_spellings: dict[str, str] = {}
    notices = []
    for writer in dict.fromkeys(row.writer for row in rows):
        first_spelling = first_spellings.setdefault(writer.casefold().replace("\u2019", "'"), writer)
        if first_spelling != writer:
            notices.append(f"{path.name} has both '{first_spelling}' and '{writer}', which count as two writers.")
    return notices
