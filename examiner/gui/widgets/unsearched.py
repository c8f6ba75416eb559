"""Show which known pages were left out of a search, a grouping or an export."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QPushButton, QWidget

from examiner.gui.widgets.factories import create_button, create_label
from examiner.gui.widgets.layouts import create_column, create_row
from examiner.gui.widgets.table import TextTable
from examiner.services.identification.search_index import UnsearchedPage

_MAX_ROW_COUNT = 2000
_DIALOG_SIZE_PX = QSize(860, 380)


class UnsearchedDialog(QDialog):
    """Lists `pages`, each with its writer and the cause, below the sentence `summary`."""

    def __init__(self, parent: QWidget, pages: Sequence[UnsearchedPage], summary: str) -> None:
        super().__init__(parent.window())
        self.setWindowTitle("Pages that were not searched")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if len(pages) > _MAX_ROW_COUNT:
            summary += f" The first {_MAX_ROW_COUNT:,} of {len(pages):,} are listed."
        self.summary_label = create_label(summary, bold=True)
        self.table = TextTable("Pages that were not searched", ["Page", "Writer", "Cause"])
        self.table.set_rows(
            [(page.entry.title, page.entry.writer or "", page.cause) for page in pages[:_MAX_ROW_COUNT]]
        )
        button_row = create_row(None, create_button("Close", self.accept))
        self.setLayout(create_column(self.summary_label, self.table, button_row, margin=10))
        self.resize(_DIALOG_SIZE_PX)


class UnsearchedButton(QPushButton):
    """Shows the number of unsearched pages and opens their list. Hidden while there are none."""

    def __init__(self) -> None:
        super().__init__()
        self.setAutoDefault(False)
        self._pages: Sequence[UnsearchedPage] = ()
        self.clicked.connect(self._show_dialog)
        self.set_pages(())

    def set_pages(self, pages: Sequence[UnsearchedPage]) -> None:
        self._pages = pages
        noun = "page" if len(pages) == 1 else "pages"
        self.setText(f"⚠ {len(pages):,} {noun} not searched…")
        self.setHidden(not pages)

    def _show_dialog(self) -> None:
        UnsearchedDialog(self, self._pages, "The result is incomplete: these pages were not compared.").open()
