"""Assign a writer to each file or page, from a label sheet or from directory names."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from examiner.core.errors import ExaminerError
from examiner.pages.names import decode_file_name
from examiner.pages.readers.labels.directories import infer_writers
from examiner.pages.readers.labels.matching import FileMatcher
from examiner.pages.readers.labels.rows import LabelRow, read_label_sheet

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labels:
    """The writers of a batch of files, and the problems with them."""

    # By file and page number, where None is every page. An empty string is explicitly no writer.
    writers: dict[tuple[Path, int | None], str] = field(default_factory=dict)
    ambiguity_causes: dict[Path, str] = field(default_factory=dict)  # why these files cannot be labeled
    notices: list[str] = field(default_factory=list)
    last_page_rows: dict[Path, LabelRow] = field(default_factory=dict)  # the row with the highest page number

    def get_writer(self, path: Path, page: int) -> str | None:
        """Return the writer of page number `page`, or else that of the whole file, or None."""
        return self.writers.get((path, page), self.writers.get((path, None))) or None

    def get_page_count_problem(self, path: Path, page_count: int) -> str | None:
        """Describe a row that names a page beyond `page_count`. The file's other page numbers may be offset too."""
        row = self.last_page_rows.get(path)
        if row and (row.page_number or 0) > page_count:
            return (
                f"row {row.number} of the label sheet names page {row.page_number}, but its last is page {page_count}"
            )
        return None


def label_by_directory(files: list[Path], paths: list[Path]) -> Labels:
    """Label `files`, which were found under `paths`, as `infer_writers` does."""
    writers = infer_writers(files, paths)
    notices = [
        f"{decode_file_name(file.name)} is in no writer's folder: it has no writer."
        for file in files
        if file not in writers
    ]
    return Labels({(file, None): writer for file, writer in writers.items()}, notices=notices)


def read_labels(sheet: Path, files: list[Path], context_files: list[Path] | None = None) -> Labels:
    """Label `files` from a CSV, TSV or XLSX sheet.

    Args:
        sheet: The label sheet.
        files: The files to label.
        context_files: If `files` are only part of a batch, others of that batch, which compete for the rows.
            Rows that match none of `files` are then expected, and are not reported.

    Raises:
        ExaminerError: The sheet is unreadable or ambiguous, or names no file of a whole batch.
    """
    label_sheet = read_label_sheet(sheet)
    matcher = FileMatcher(list(dict.fromkeys([*files, *(context_files or [])])), label_sheet.rows)
    labels = Labels(notices=label_sheet.notices)
    rows_by_file = defaultdict(list)
    unmatched_notices = []
    ambiguous_matches = set()
    for row in label_sheet.rows:
        matches = matcher.match_row(row)
        row_path = matcher.get_row_path(row)
        if len(matches) == 1:
            rows_by_file[matches[0]].append(row)
        elif not matches:
            notice = f"Row {row.number} of {sheet.name} names '{row_path}', which is not among the files"
            suffix = ": a file of that name is in another folder." if matcher.has_file_name(row) else "."
            unmatched_notices.append(notice + suffix)
        elif (matches[0], matches[-1], len(matches)) not in ambiguous_matches:
            ambiguous_matches.add((matches[0], matches[-1], len(matches)))
            cause = f"'{row_path}' in row {row.number} of {sheet.name} fits {len(matches)} files"
            labels.ambiguity_causes.update(dict.fromkeys(matches, f"{cause}; give its folder and extension"))
    if context_files is None:
        if files and not rows_by_file and not labels.ambiguity_causes:
            message = f"{sheet.name} names none of these files. Nothing was added."
            raise ExaminerError(" ".join([message, *unmatched_notices[:1]]))
        labels.notices.extend(unmatched_notices)
    for file in files:
        if file in rows_by_file:
            _apply_rows(labels, file, rows_by_file[file], sheet.name)
        elif file not in labels.ambiguity_causes:
            labels.notices.append(f"{decode_file_name(file.name)} is not in {sheet.name}: it has no writer.")
    _logger.debug(
        "Matched %d files; %d are ambiguous, and %d rows match none",
        len(rows_by_file),
        len(labels.ambiguity_causes),
        len(unmatched_notices),
    )
    return labels


def _apply_rows(labels: Labels, file: Path, rows: list[LabelRow], sheet_name: str) -> None:
    """Record in `labels` the writers that `rows` give to `file`. Conflicting rows make the file ambiguous."""
    for row in rows:
        earlier_writer = labels.writers.get((file, row.page_number))
        if not earlier_writer:
            labels.writers[file, row.page_number] = row.writer
        elif row.writer and row.writer != earlier_writer:
            labels.ambiguity_causes[file] = (
                f"{sheet_name} gives it both to '{earlier_writer}' and, in row {row.number}, to '{row.writer}'"
            )
    labels.notices.extend(
        f"Row {row.number} of {sheet_name} gives no writer for '{row.file_name}'."
        for row in rows
        if not labels.writers[file, row.page_number]
    )
    labels.last_page_rows[file] = max(rows, key=lambda row: row.page_number or 0)
