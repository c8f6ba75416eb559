"""A read-only table of plain text."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from examiner.gui.widgets.factories import escape_tooltip

_MAX_CELL_LENGTH = 300  # characters
_MAX_TOOLTIP_LENGTH = 1000  # characters
_ROW_PADDING_PX = 8


class TextTable(QTableWidget):
    """A table with one column for each of `headings`. `name` is its accessible name."""

    def __init__(self, name: str, headings: Sequence[str]) -> None:
        super().__init__(0, len(headings))
        self.setAccessibleName(name)
        self.setHorizontalHeaderLabels(headings)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + _ROW_PADDING_PX)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)

    def set_rows(self, rows: Sequence[Sequence[object]]) -> None:
        """Replace the contents with the `str` of each cell in `rows`, and fit the columns to them."""
        self.setRowCount(len(rows))
        for row_index, cells in enumerate(rows):
            for column_index, cell in enumerate(cells):
                item = QTableWidgetItem(str(cell)[:_MAX_CELL_LENGTH])
                item.setToolTip(escape_tooltip(str(cell)[:_MAX_TOOLTIP_LENGTH]))
                self.setItem(row_index, column_index, item)
        self.horizontalHeader().setStretchLastSection(False)
        self.horizontalHeader().resizeSections(QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setStretchLastSection(True)
