"""A form that edits the metadata of the selected pages."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.widgets.factories import create_label, set_accessible_name
from examiner.pages.names import normalize_name
from examiner.store.page_record import PageChanges, PageRecord

# Every other field is labeled with its capitalized name.
_LABELS_BY_FIELD_NAME = {
    "exhibit": "Exhibit no.",
    "obtained": "Sample was",
    "quire": "Starts quire",
    "conclusion": "Your conclusion",
}
_MULTILINE_FIELD_NAMES = ("notes", "conclusion")
_OBTAINED_CHOICES = ("", "requested", "collected")
_MAX_MULTILINE_HEIGHT_PX = 90


class _MultilineEdit(QPlainTextEdit):
    """A multi-line editor with the `text`, `setText` and `editingFinished` of a QLineEdit."""

    editingFinished = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setTabChangesFocus(True)
        self.setMaximumHeight(_MAX_MULTILINE_HEIGHT_PX)

    def text(self) -> str:
        return self.toPlainText()

    def setText(self, text: str) -> None:
        self.setPlainText(text)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.editingFinished.emit()


type _Editor = QLineEdit | _MultilineEdit | QComboBox


class MetadataForm(QWidget):
    """One editor for each of `field_names`, which are stored names of `PageRecord` fields.

    A changed field is saved to all the shown pages, as one undo step, when its editor loses the focus.
    """

    def __init__(self, collection_model: CollectionModel, field_names: Sequence[str]) -> None:
        super().__init__()
        self._collection_model = collection_model
        self._records: list[PageRecord] = []
        # The text that each editor last loaded or saved. An editor with other text has an unsaved edit.
        self._committed_texts = dict.fromkeys(field_names, "")
        self.editors: dict[str, _Editor] = {}

        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for field_name in field_names:
            label = _LABELS_BY_FIELD_NAME.get(field_name, field_name.capitalize())
            editor = set_accessible_name(self._create_editor(field_name), label)
            self.editors[field_name] = editor
            if isinstance(editor, _MultilineEdit):
                layout.addRow(create_label(label))
                layout.addRow(editor)
            else:
                layout.addRow(label, editor)

        collection_model.pages_edited.connect(self._show_stored_values)
        collection_model.edit_failed.connect(self._show_stored_values)
        collection_model.closing.connect(lambda: self.show_records([]))
        self.setEnabled(False)

    def show_records(self, records: list[PageRecord]) -> None:
        """Show the values that `records` share.

        If they are the pages already shown, unsaved edits stay in their editors. Otherwise those are saved first.
        """
        is_same_selection = [record.key for record in records] == [record.key for record in self._records]
        if not is_same_selection:
            self.save_pending_edits()
        self._records = records
        self.setEnabled(self._can_edit_records())
        for field_name in self.editors:
            if not (is_same_selection and self._has_unsaved_edit(field_name)):
                self._load_field(field_name)

    def save_pending_edits(self) -> None:
        """Save every field whose text has changed, including the one that has the focus."""
        for field_name in self.editors:
            self._save_field(field_name)

    def _create_editor(self, field_name: str) -> _Editor:
        if field_name == "obtained":
            combo_box = QComboBox()
            combo_box.addItems(_OBTAINED_CHOICES)
            combo_box.activated.connect(lambda: self._save_field(field_name))
            return combo_box
        editor = _MultilineEdit() if field_name in _MULTILINE_FIELD_NAMES else QLineEdit()
        editor.editingFinished.connect(partial(self._save_field, field_name))
        return editor

    def _can_edit_records(self) -> bool:
        collection = self._collection_model.collection
        if not self._records or not collection:
            return False
        return not collection.read_only and self._records[0].is_stored

    def _show_stored_values(self) -> None:
        self.show_records([self._collection_model.get_latest_record(record) for record in self._records])

    def _get_editor_text(self, field_name: str) -> str:
        editor = self.editors[field_name]
        return editor.currentText() if isinstance(editor, QComboBox) else editor.text()

    def _has_unsaved_edit(self, field_name: str) -> bool:
        return self._get_editor_text(field_name) != self._committed_texts[field_name]

    def _load_field(self, field_name: str) -> None:
        """Show the pages' value of `field_name`, or an empty editor if their values differ."""
        values = {record.get_stored_value(field_name) or "" for record in self._records}
        text = next(iter(values)) if len(values) == 1 else ""
        self._committed_texts[field_name] = text
        editor = self.editors[field_name]
        if isinstance(editor, QComboBox):
            editor.setCurrentText(text)
            return
        editor.setPlaceholderText("(various)" if len(values) > 1 else "")
        if editor.text() != text:  # setText would move the cursor
            editor.setText(text)

    def _save_field(self, field_name: str) -> None:
        if not self._has_unsaved_edit(field_name):
            return
        text = self._get_editor_text(field_name)
        self._committed_texts[field_name] = text
        value: str | None = text
        if field_name == "writer":
            value = normalize_name(text) or None
        changes: PageChanges = {record.id: {field_name: value} for record in self._records}
        self._collection_model.edit_pages(f"change of {field_name}", changes)
