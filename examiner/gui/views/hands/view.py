"""The Hands tab, which lays out its widgets and connects them to one HandsModel."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QStackedWidget, QTabWidget, QWidget

from examiner.explanation.page_analysis import PageAnalysis
from examiner.gui.dialogs.patch_instances_dialog import PatchInstancesDialog
from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.models.hands_model import HandsModel
from examiner.gui.views.hands.map_plot import MapPlot
from examiner.gui.views.hands.matrix_plot import MatrixPlot
from examiner.gui.views.hands.page_preview import PagePreview
from examiner.gui.views.hands.side_panel import HandsSidePanel
from examiner.gui.views.hands.strip_plot import StripPlot
from examiner.gui.views.hands.toolbar import HandsToolbar
from examiner.gui.views.hands.volume_plot import get_hand_color
from examiner.gui.widgets.card_list import Card, CardList
from examiner.gui.widgets.empty_state import EmptyStateWidget
from examiner.gui.widgets.factories import allow_shrinking, create_button, create_label, set_accessible_name
from examiner.gui.widgets.layouts import create_column, create_row, wrap_layout
from examiner.gui.widgets.thumbnail_cache import ThumbnailCache
from examiner.services.hands.patch_search import find_patch_instances
from examiner.services.hands.results import HandsResult

_CARD_SIZE_PX = QSize(104, 138)
_EMPTY_STATE_TEXT = (
    "Add the photographs of a volume, or a box of letters. They are grouped by scribe, with no labels needed."
)


class HandsView(QStackedWidget):
    """Shows an empty state until the collection has pages. Pages are grouped only while the tab is visible."""

    examination_requested = Signal(object)  # a PageRecord

    def __init__(
        self,
        collection_model: CollectionModel,
        thumbnails: ThumbnailCache,
        empty_state_actions: dict[str, Callable[[], object]],
    ) -> None:
        super().__init__()
        self._collection_model = collection_model
        self.model = HandsModel(collection_model)
        self.strip_plot = StripPlot()
        self.matrix_plot = MatrixPlot()
        self.map_plot = MapPlot(thumbnails)
        self._plots = (self.strip_plot, self.matrix_plot, self.map_plot)
        self.page_preview = PagePreview(self.model)
        self.page_cards = CardList("Pages in order", thumbnails, _CARD_SIZE_PX, wrap=False)
        self.page_cards.setSelectionMode(CardList.SelectionMode.ExtendedSelection)
        self.side_panel = HandsSidePanel(self.model)
        self.toolbar = HandsToolbar(self.model, [*self._plots, self.side_panel.hand_summary.fingerprint_plot])
        self.page_title_label = allow_shrinking(create_label(bold=True, wrap=False))
        self._examine_button = create_button(
            "Find this hand elsewhere",
            self._request_examination,
            "Open the page in Examine, where a gloss can be boxed too",
        )
        self._result_widget = self._create_result_widget()
        layout = create_column(self.toolbar, self._result_widget, margin=6)
        layout.setStretch(1, 1)
        self.addWidget(EmptyStateWidget("Who wrote which page?", _EMPTY_STATE_TEXT, empty_state_actions))
        self.addWidget(wrap_layout(layout))
        self._connect_signals()
        self._clear_result()

    def save_pending_edits(self) -> None:
        self.side_panel.metadata_form.save_pending_edits()

    def show_patch_instances(self, analysis: PageAnalysis, point: np.ndarray) -> None:
        """Show, for each hand, the patches most similar to the one at `point`, which is (x, y) in normalized ink."""

        def on_grouped(result: HandsResult) -> None:
            query_crop = analysis.crop_page(point)
            self._collection_model.jobs.submit_batch(
                "Searching",
                partial(find_patch_instances, result, analysis, point),
                lambda instances: PatchInstancesDialog(self, query_crop, instances).show(),
            )

        self.model.regroup_pages(on_grouped)

    def showEvent(self, event: QShowEvent) -> None:
        self._regroup_pages()

    def _create_result_widget(self) -> QWidget:
        plot_tabs = set_accessible_name(QTabWidget(documentMode=True), "Plots")
        plot_tabs.addTab(self.matrix_plot, "Similarity")
        plot_tabs.addTab(self.map_plot, "Map")
        move_button = self.side_panel.decision_controls.move_button
        page_header = create_row(self.page_title_label, move_button, self._examine_button)
        page_header.setStretch(0, 1)
        page_widget = wrap_layout(create_column(page_header, self.page_preview))
        plot_splitter = _create_splitter("hands-middle", plot_tabs, page_widget, [480, 540])

        main_layout = create_column(plot_splitter, self.page_cards)
        main_layout.setStretch(0, 1)
        main_splitter = _create_splitter("hands", wrap_layout(main_layout), self.side_panel, [1020, 330])
        main_splitter.setStretchFactor(0, 1)

        layout = create_column(self.strip_plot, main_splitter)
        layout.setStretch(1, 1)
        widget = wrap_layout(layout)
        size_policy = widget.sizePolicy()
        size_policy.setRetainSizeWhenHidden(True)
        widget.setSizePolicy(size_policy)
        return widget

    def _connect_signals(self) -> None:
        self._collection_model.pages_changed.connect(self._regroup_if_visible)
        self._collection_model.method_changed.connect(self._regroup_if_visible)
        self.toolbar.options_changed.connect(self._regroup_if_visible)
        self.model.cleared.connect(self._clear_result)
        self.model.result_changed.connect(self._show_result)
        self.model.selection_changed.connect(self._show_selection)
        for plot in self._plots:
            plot.pages_clicked.connect(self.model.select_pages)
            plot.double_clicked.connect(self._request_examination)
        self.page_cards.selection_changed_by_user.connect(self._on_cards_selected)
        self.page_cards.activated.connect(self._request_examination)

    def _regroup_if_visible(self) -> None:
        if self.isVisible():
            self._regroup_pages()

    def _regroup_pages(self) -> None:
        records = self._collection_model.known_pages.values()
        self.setCurrentIndex(1 if records else 0)
        self.toolbar.set_shelfmarks(sorted({record.shelfmark for record in records if record.shelfmark}))
        if not self.model.result:
            self.toolbar.summary_label.setText("Grouping…")
        self.model.set_options(self.toolbar.options)
        self.model.regroup_pages()

    def _clear_result(self) -> None:
        """Hide the result until the next grouping, and drop every reference to the previous collection's pages."""
        self._result_widget.hide()
        self.page_cards.clear_cards()
        self.page_title_label.clear()
        for plot in self._plots:
            plot.clear_result()

    def _show_result(self) -> None:
        result = self.model.result
        if not result:
            return
        self._result_widget.show()
        for plot in self._plots:
            plot.show_result(result)
        records = [assignment.entry for assignment in result.leaves]
        accessible_names = [
            f"{assignment.title}: {result.get_hand_name(assignment.hand)}" for assignment in result.leaves
        ]
        self.page_cards.show_cards(records, accessible_names, partial(_create_card, result))

    def _show_selection(self) -> None:
        result = self.model.result
        if not result:
            return
        page_indices = self.model.selected_indices
        for plot in self._plots:
            plot.show_selection(page_indices)
        if self.page_cards.get_selected_rows() != page_indices:
            self.page_cards.select_rows(page_indices)
        self._examine_button.setEnabled(bool(page_indices))
        self.page_title_label.setText(_format_selection_title(result, page_indices))

    def _on_cards_selected(self) -> None:
        self.model.select_pages(self.page_cards.get_selected_rows())

    def _request_examination(self) -> None:
        if records := self.model.selected_records:
            self.examination_requested.emit(records[0])


def _create_splitter(settings_name: str, left: QWidget, right: QWidget, widths_px: list[int]) -> QSplitter:
    """The main window saves the splitter's position under `settings_name`."""
    splitter = QSplitter()
    splitter.setObjectName(settings_name)
    splitter.setChildrenCollapsible(False)
    splitter.addWidget(left)
    splitter.addWidget(right)
    splitter.setSizes(widths_px)
    return splitter


def _create_card(result: HandsResult, page_index: int) -> Card:
    assignment = result.leaves[page_index]
    heading = result.get_hand_name(assignment.hand)
    if assignment.entry.hand:
        heading = f"✓ {heading}"
    if assignment.doubtful:
        heading = f"{heading} ?"
    starts_group = page_index == 0 or result.leaves[page_index - 1].hand != assignment.hand
    return Card(heading, get_hand_color(assignment.hand), assignment.title, starts_group)


def _format_selection_title(result: HandsResult, page_indices: list[int]) -> str:
    if not page_indices:
        return "No page is selected"
    if len(page_indices) > 1:
        return f"{len(page_indices):,} pages"
    (page_index,) = page_indices
    assignment = result.leaves[page_index]
    title = f"{assignment.title}: {result.get_hand_name(assignment.hand)}"
    change_lines = [change.line for change in result.changes if change.leaf_index == page_index and change.line]
    if change_lines:
        return title + "".join(f", changes at line {line}" for line in change_lines)
    if assignment.entry.hand:
        return f"{title}, your decision"
    return f"{title}, doubtful" if assignment.doubtful else title
