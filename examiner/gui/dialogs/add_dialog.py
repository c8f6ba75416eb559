"""The dialog that asks who wrote the pages that are being added."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from PySide6.QtWidgets import QBoxLayout, QCheckBox, QDialog, QDialogButtonBox, QLineEdit, QRadioButton, QWidget

from examiner.core.errors import ExaminerError
from examiner.gui.widgets import prompts
from examiner.gui.widgets.factories import allow_shrinking, create_button, create_label, set_accessible_name
from examiner.gui.widgets.layouts import create_column, create_row
from examiner.pages.discovery import SHEET_SUFFIXES, find_files
from examiner.pages.readers.labels.directories import infer_writers

_logger = logging.getLogger(__name__)

_MAX_EXAMPLE_COUNT = 4
_MIN_WIDTH_PX = 500
_ROW_SPACING_PX = 9
_HEADING_FONT_SCALE = 1.25


@dataclass(frozen=True)
class InputSummary:
    """What the dropped or selected paths contain."""

    paths: list[Path]  # without label sheets
    file_count: int
    writers: list[str]  # inferred from the directory names
    sheet_path: Path | None  # the first label sheet among the paths or their direct children
    directory_problem: str  # why no writers could be inferred, or empty

    @classmethod
    def from_paths(cls, paths: list[Path]) -> Self:
        """Scan `paths` recursively. Runs on a worker thread."""
        sheet_path = _find_label_sheet(paths)
        page_paths = [path for path in paths if not _is_label_sheet(path)]
        file_paths = find_files(page_paths)
        try:
            writers = list(dict.fromkeys(infer_writers(file_paths, page_paths).values()))
            directory_problem = ""
        except ExaminerError as error:
            writers = []
            directory_problem = str(error)
        _logger.debug("Found %d files and inferred %d writers", len(file_paths), len(writers))
        return cls(
            paths=page_paths,
            file_count=len(file_paths),
            writers=writers,
            sheet_path=sheet_path,
            directory_problem=directory_problem,
        )


def _is_label_sheet(path: Path) -> bool:
    return path.suffix.lower() in SHEET_SUFFIXES


def _find_label_sheet(paths: list[Path]) -> Path | None:
    candidates = list(paths)
    for path in paths:
        if path.is_dir():
            candidates.extend(sorted(path.glob("[!.~]*")))  # neither hidden files nor a spreadsheet's lock files
    return next((path for path in candidates if _is_label_sheet(path)), None)


class AddDialog(QDialog):
    """Collects the labeling and storage options of `examiner.add`."""

    def __init__(self, parent: QWidget, summary: InputSummary) -> None:
        super().__init__(parent)
        self.setWindowTitle("Add known writing")
        self.setMinimumWidth(_MIN_WIDTH_PX)
        self._sheet_path = summary.sheet_path

        self.directory_radio = QRadioButton("Each &folder is one writer")
        self.directory_radio.setEnabled(not summary.directory_problem)
        self.sheet_radio = QRadioButton("A &sheet names the writers")
        self.single_writer_radio = QRadioButton("&One person wrote them all")
        self.unlabeled_radio = QRadioButton("I do &not know, or will say later")
        self.writer_editor = set_accessible_name(QLineEdit(), "The writer's name")
        self.writer_editor.setPlaceholderText("Name")
        self.writer_editor.textEdited.connect(lambda: self.single_writer_radio.setChecked(True))
        self.openings_checkbox = QCheckBox("Each image shows &two facing pages")
        self.in_place_checkbox = QCheckBox("&Leave the files where they are, without copying them")

        writer_examples = _format_writer_examples(summary.writers)
        self.writer_examples_label = allow_shrinking(create_label(writer_examples, muted=True, wrap=False))
        self.directory_problem_label = create_label(summary.directory_problem, muted=True)
        sheet_name = summary.sheet_path.name if summary.sheet_path else ""
        self._sheet_name_label = allow_shrinking(create_label(sheet_name, muted=True, wrap=False))

        button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        add_button = button_box.addButton("Add", QDialogButtonBox.ButtonRole.AcceptRole)
        button_box.accepted.connect(self._accept_if_complete)
        button_box.rejected.connect(self.reject)

        self.setLayout(self._create_layout(summary, button_box))
        add_button.setDefault(True)
        self._get_default_radio(summary).setChecked(True)

    def get_add_options(self) -> dict[str, Any]:
        """Return the user's choices as keyword arguments of `examiner.add`."""
        return {
            "labels": self._sheet_path if self.sheet_radio.isChecked() else None,
            "writer": self.writer_editor.text() if self.single_writer_radio.isChecked() else None,
            "writers_from_folders": self.directory_radio.isChecked(),
            "openings": self.openings_checkbox.isChecked(),
            "in_place": self.in_place_checkbox.isChecked(),
        }

    def _create_layout(self, summary: InputSummary, button_box: QDialogButtonBox) -> QBoxLayout:
        heading = f"Who wrote these {summary.file_count:,} files?" if summary.file_count > 1 else "Who wrote this?"
        sheet_button = create_button(
            "Choose…", self._prompt_for_sheet, "CSV, TSV or XLSX, with columns headed 'file' and 'writer'"
        )
        directory_row = create_row(self.directory_radio, self.writer_examples_label)
        sheet_row = create_row(self.sheet_radio, self._sheet_name_label, sheet_button)
        writer_row = create_row(self.single_writer_radio, self.writer_editor)
        for row in (directory_row, sheet_row, writer_row):
            row.setStretch(1, 1)

        layout = create_column(
            create_label(heading, scale=_HEADING_FONT_SCALE, bold=True),
            directory_row,
            sheet_row,
            writer_row,
            self.unlabeled_radio,
            create_label(),  # a blank line between the two groups of options
            self.openings_checkbox,
            self.in_place_checkbox,
            button_box,
            margin=16,
        )
        if summary.directory_problem:
            layout.insertWidget(layout.indexOf(directory_row) + 1, self.directory_problem_label)
        layout.setSpacing(_ROW_SPACING_PX)
        return layout

    def _get_default_radio(self, summary: InputSummary) -> QRadioButton:
        if summary.sheet_path:
            return self.sheet_radio
        if len(summary.writers) > 1:
            return self.directory_radio
        return self.unlabeled_radio

    def _prompt_for_sheet(self) -> None:
        paths = prompts.prompt_for_files(self, "Choose the label sheet", "Label sheets (*.csv *.tsv *.xlsx *.txt)")
        if paths:
            self._sheet_path = paths[0]
            self._sheet_name_label.setText(self._sheet_path.name)
            self.sheet_radio.setChecked(True)

    def _accept_if_complete(self) -> None:
        """Accept the dialog, or ask for the sheet or the writer's name if the selected option lacks it."""
        if self.sheet_radio.isChecked() and not self._sheet_path:
            self._prompt_for_sheet()
        elif self.single_writer_radio.isChecked() and not self.writer_editor.text().strip():
            self.writer_editor.setFocus()
        else:
            self.accept()


def _format_writer_examples(writers: list[str]) -> str:
    text = ", ".join(writers[:_MAX_EXAMPLE_COUNT])
    if len(writers) > _MAX_EXAMPLE_COUNT:
        text += f"… ({len(writers):,} writers)"
    return text
