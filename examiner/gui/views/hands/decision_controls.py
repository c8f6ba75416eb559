"""The buttons and menus with which the historian overrides the program's grouping."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtWidgets import QInputDialog, QWidget

from examiner.core.errors import ExaminerError
from examiner.gui.models.hands_model import HandsModel
from examiner.gui.widgets.factories import add_menu_action, create_button, create_menu_button
from examiner.gui.widgets.prompts import show_message
from examiner.services.hands.decisions import (
    get_foliation_changes,
    get_move_changes,
    get_rename_changes,
    get_reset_changes,
)
from examiner.services.hands.results import NO_HAND, HandsResult
from examiner.store.page_record import PageRecord

_MAX_MENU_HAND_COUNT = 40


@dataclass(frozen=True)
class _Selection:
    """What was selected when a dialog or a menu opened. A regrouping that finishes meanwhile does not change it."""

    result: HandsResult
    hand: int | None
    records: list[PageRecord]


class DecisionControls:
    """Creates the four buttons, which the view lays out."""

    def __init__(self, parent: QWidget, model: HandsModel, get_selected_hand: Callable[[], int | None]) -> None:
        self._parent = parent
        self._model = model
        self._collection_model = model.collection_model
        self._get_selected_hand = get_selected_hand
        self.rename_button = create_button("Name…", self._prompt_for_hand_name)
        self.foliate_button = create_button("Number…", self._prompt_for_first_folio)
        self.merge_button, self._merge_menu = create_menu_button("Merge into", "This hand and another are one scribe")
        self.move_button, self._move_menu = create_menu_button(
            "Move to", "Give the selected pages to another hand, or split them off"
        )
        self._merge_menu.aboutToShow.connect(self._populate_merge_menu)
        self._move_menu.aboutToShow.connect(self._populate_move_menu)

    def _capture_selection(self) -> _Selection | None:
        if not self._model.result:
            return None
        return _Selection(self._model.result, self._get_selected_hand(), self._model.selected_records)

    def _populate_merge_menu(self) -> None:
        self._merge_menu.clear()
        selection = self._capture_selection()
        if not selection:
            return
        other_names = [name for hand, name in selection.result.names.items() if hand != selection.hand]
        for name in other_names[:_MAX_MENU_HAND_COUNT]:
            add_menu_action(self._merge_menu, name, partial(self._rename_hand, selection, name))

    def _populate_move_menu(self) -> None:
        menu = self._move_menu
        menu.clear()
        selection = self._capture_selection()
        if not selection:
            return
        for name in list(selection.result.names.values())[:_MAX_MENU_HAND_COUNT]:
            add_menu_action(menu, name, partial(self._move_pages, selection, name))
        menu.addSeparator()
        add_menu_action(menu, "A new hand…", partial(self._prompt_for_new_hand, selection))
        add_menu_action(menu, "No hand", partial(self._move_pages, selection, NO_HAND))
        add_menu_action(menu, "Leave it to the program", partial(self._reset_decisions, selection))

    def _prompt_for_hand_name(self) -> None:
        selection = self._capture_selection()
        if selection and (name := self._prompt_for_text("Name this hand", "Name:")):
            self._rename_hand(selection, name)

    def _prompt_for_new_hand(self, selection: _Selection) -> None:
        if name := self._prompt_for_text("Split these pages off", "The new hand's name:"):
            self._move_pages(selection, name)

    def _prompt_for_first_folio(self) -> None:
        selection = self._capture_selection()
        if selection and (folio := self._prompt_for_text("Number the selected pages", "The first is (1r, 12v, 7):")):
            try:
                self._collection_model.edit_pages("numbering", get_foliation_changes(selection.records, folio))
            except ExaminerError as error:
                show_message(self._parent, str(error))

    def _prompt_for_text(self, title: str, prompt: str) -> str | None:
        """Return None if the user cancels or enters only white space."""
        text, is_accepted = QInputDialog.getText(self._parent, title, prompt)
        return text if is_accepted and text.strip() else None

    def _rename_hand(self, selection: _Selection, name: str) -> None:
        if selection.hand:
            changes = get_rename_changes(selection.result, selection.hand, name)
            self._collection_model.edit_pages("naming of a hand", changes)

    def _move_pages(self, selection: _Selection, hand_name: str) -> None:
        changes = get_move_changes(selection.result, selection.records, hand_name)
        self._collection_model.edit_pages("move to a hand", changes)

    def _reset_decisions(self, selection: _Selection) -> None:
        self._collection_model.edit_pages("decision", get_reset_changes(selection.records))
