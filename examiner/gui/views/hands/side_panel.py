"""The tabs beside the plots: the list of hands, the list of changes, and the selected pages' metadata."""

from collections import Counter

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QTabWidget

from examiner.gui.models.hands_model import HandsModel
from examiner.gui.views.hands.decision_controls import DecisionControls
from examiner.gui.views.hands.hand_summary import HandSummaryWidget
from examiner.gui.views.hands.volume_plot import get_hand_color
from examiner.gui.widgets.factories import set_accessible_name
from examiner.gui.widgets.layouts import create_column, create_row, wrap_in_scroll_area, wrap_layout
from examiner.gui.widgets.metadata_form import MetadataForm
from examiner.reporting.statements import format_count
from examiner.services.hands.results import HandsResult

_MAX_LIST_ROW_COUNT = 300
_MIN_WIDTH_PX = 326
_HAND_LIST_HEIGHT_PX = 104
_SWATCH_SIDE_PX = 14
_METADATA_FIELDS = ("shelfmark", "folio", "quire", "date", "notes")


class HandsSidePanel(QTabWidget):
    """Row `n` of the list of hands is hand `n + 1`."""

    def __init__(self, model: HandsModel) -> None:
        super().__init__(documentMode=True)
        self._model = model
        self.setAccessibleName("Hands, changes and page details")
        self.setMinimumWidth(_MIN_WIDTH_PX)
        self.hand_list = set_accessible_name(QListWidget(), "Hands")
        self.hand_list.setFixedHeight(_HAND_LIST_HEIGHT_PX)
        self.change_list = set_accessible_name(QListWidget(), "Changes of hand")
        self.change_list.setWordWrap(True)
        self.hand_summary = HandSummaryWidget(model.collection_model.jobs)
        self.metadata_form = MetadataForm(model.collection_model, _METADATA_FIELDS)
        self.decision_controls = DecisionControls(self, model, self._get_selected_hand)

        hand_buttons = create_row(self.decision_controls.rename_button, self.decision_controls.merge_button, None)
        hands_layout = create_column(self.hand_list, hand_buttons, self.hand_summary, None, margin=4)
        page_buttons = create_row(self.decision_controls.foliate_button, None)
        page_layout = create_column(self.metadata_form, page_buttons, None, margin=6)
        self.addTab(wrap_in_scroll_area(wrap_layout(hands_layout)), "Hands")
        self.addTab(self.change_list, "Changes")
        self.addTab(wrap_in_scroll_area(wrap_layout(page_layout)), "Page")

        model.cleared.connect(self._clear_result)
        model.result_changed.connect(self._show_result)
        model.selection_changed.connect(self._show_selection)
        # Not currentRowChanged, which a list also emits when it gains the focus.
        self.hand_list.itemSelectionChanged.connect(self._on_hand_selected)
        self.change_list.itemSelectionChanged.connect(self._on_change_selected)

    def _get_selected_hand(self) -> int | None:
        return next((index.row() + 1 for index in self.hand_list.selectedIndexes()), None)

    def _clear_result(self) -> None:
        self.hand_summary.clear_hand()
        self._clear_lists()

    def _clear_lists(self) -> None:
        # While a list is cleared, Qt moves its selection through the remaining rows.
        for list_widget in (self.hand_list, self.change_list):
            with QSignalBlocker(list_widget):
                list_widget.clear()

    def _show_result(self) -> None:
        result = self._model.result
        if not result:
            return
        self._clear_lists()
        page_counts = Counter(assignment.hand for assignment in result.leaves)
        for hand, name in list(result.names.items())[:_MAX_LIST_ROW_COUNT]:
            swatch = QPixmap(_SWATCH_SIDE_PX, _SWATCH_SIDE_PX)
            swatch.fill(get_hand_color(hand))
            text = f"{name}  ({format_count(page_counts[hand], 'page')})"
            self.hand_list.addItem(QListWidgetItem(QIcon(swatch), text))
        self.change_list.addItems([result.describe_change(change) for change in result.changes[:_MAX_LIST_ROW_COUNT]])

    def _show_selection(self) -> None:
        result = self._model.result
        if not result:
            return
        page_indices = self._model.selected_indices
        change_row = self.change_list.currentRow()
        if change_row >= 0 and [result.changes[change_row].leaf_index] != page_indices:
            with QSignalBlocker(self.change_list):
                self.change_list.setCurrentRow(-1)
        self.metadata_form.show_records(self._model.selected_records)
        for button in (self.decision_controls.move_button, self.decision_controls.foliate_button):
            button.setEnabled(bool(page_indices))
        self._show_hand(result, result.leaves[page_indices[0]].hand if page_indices else None)

    def _show_hand(self, result: HandsResult, hand: int | None) -> None:
        with QSignalBlocker(self.hand_list):
            self.hand_list.clearSelection()
            self.hand_list.setCurrentRow(hand - 1 if hand else -1, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        for button in (self.decision_controls.rename_button, self.decision_controls.merge_button):
            button.setEnabled(self._get_selected_hand() is not None)
        if hand:
            self.hand_summary.show_hand(result, hand)
        else:
            self.hand_summary.clear_hand()

    def _on_hand_selected(self) -> None:
        result = self._model.result
        hand = self._get_selected_hand()
        if result and hand:
            most_typical_page = result.get_typical_pages(hand)[0]
            self._model.select_pages([result.leaves.index(most_typical_page)])

    def _on_change_selected(self) -> None:
        if result := self._model.result:
            for index in self.change_list.selectedIndexes():
                self._model.select_pages([result.changes[index.row()].leaf_index])
