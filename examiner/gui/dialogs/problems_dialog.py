"""The dialog that lists the skipped files and the notices from adding pages."""

from pathlib import PurePosixPath

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QWidget

from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.widgets.factories import create_button
from examiner.gui.widgets.layouts import create_column, create_row
from examiner.gui.widgets.table import TextTable
from examiner.pages.names import decode_file_name
from examiner.services.ingest.add import retry_skipped_files
from examiner.store.originals import format_uri

_MAX_ROW_COUNT = 500
_DIALOG_SIZE_PX = QSize(860, 380)


class ProblemsDialog(QDialog):
    """Lists the problems, with buttons to retry the skipped files and to clear the list."""

    def __init__(self, parent: QWidget, collection_model: CollectionModel) -> None:
        super().__init__(parent)
        self.setWindowTitle("Skipped files and notices")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._collection_model = collection_model

        skipped_rows = [(_get_file_name(uri), cause) for uri, cause, _ in collection_model.skipped_files]
        notice_rows = [("", notice) for notice in collection_model.notices]
        self.table = TextTable("Problems", ["File", "Cause"])
        self.table.set_rows([*skipped_rows, *notice_rows][:_MAX_ROW_COUNT])

        retry_button = create_button("Try again", self._retry_skipped_files)
        retry_button.setEnabled(bool(skipped_rows))
        clear_button = create_button("Clear the list", self._clear_problems)
        button_row = create_row(retry_button, clear_button, None, create_button("Close", self.accept))
        self.setLayout(create_column(self.table, button_row, margin=10))
        self.resize(_DIALOG_SIZE_PX)

    def _retry_skipped_files(self) -> None:
        self._collection_model.submit_add(retry_skipped_files)
        self.accept()

    def _clear_problems(self) -> None:
        self._collection_model.clear_problems()
        self.accept()


def _get_file_name(uri: str) -> str:
    return decode_file_name(PurePosixPath(format_uri(uri)).name)
