"""The Examine tab: the questioned page beside a known page, the ranked matches and the evidence."""

from collections.abc import Callable

from PySide6.QtCore import QSettings, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QSplitter, QStackedWidget, QWidget

from examiner.gui.models.examination_model import ExaminationModel
from examiner.gui.models.rendered_page import RenderedPage
from examiner.gui.views.examine.evidence_panel import EvidencePanel
from examiner.gui.views.examine.linked_panes import LinkedPanes
from examiner.gui.views.examine.match_cards import create_line_up_cards, create_match_cards
from examiner.gui.views.examine.page_pane import PagePane
from examiner.gui.views.examine.question_selector import QuestionSelector
from examiner.gui.views.examine.tool_controller import ToolController
from examiner.gui.views.examine.toolbar import ExamineToolbar
from examiner.gui.widgets import colors
from examiner.gui.widgets.card_list import CardList
from examiner.gui.widgets.factories import create_button, create_label, set_accessible_name
from examiner.gui.widgets.layouts import create_column, create_row, wrap_layout
from examiner.gui.widgets.page_layers import wrap_level_as_qimage
from examiner.gui.widgets.thumbnail_cache import ThumbnailCache

_BLIND_REVIEW_SETTING = "blind"
_BY_PAGE_TITLE = "by page"
_BY_WRITER_TITLE = "by writer"
_CARD_SIZE_PX = QSize(158, 122)
_SPLITTER_WIDTHS_PX = (1000, 350)  # the pages, and the evidence panel
_PREFETCHED_MATCH_COUNT = 2


class ExamineView(QStackedWidget):
    """Displays an ExaminationModel, and passes the user's input to its methods.

    Args:
        examination: The model.
        thumbnails: The source of the matches' thumbnails.
        empty_state: Shown instead of everything else while there is no question.
        open_page: Prompts for a questioned page and opens it.
        report_button: Placed at the end of the toolbar.
    """

    patch_selected = Signal(object, object)  # the PageAnalysis, and the patch's center (x, y) in its normalized ink

    def __init__(
        self,
        examination: ExaminationModel,
        thumbnails: ThumbnailCache,
        empty_state: QWidget,
        open_page: Callable[[], object],
        report_button: QWidget,
    ) -> None:
        super().__init__()
        self._examination = examination
        self._thumbnails = thumbnails
        self._is_match_selected_by_user = False  # otherwise the selection follows the best match
        jobs = examination.collection_model.jobs
        self.question_selector = QuestionSelector(examination)
        self.known_title_label = create_label(bold=True, wrap=False)
        self.questioned_pane = PagePane("Questioned", colors.QUESTIONED, self.question_selector, jobs)
        self.known_pane = PagePane("Known", colors.KNOWN, self.known_title_label, jobs)
        self.linked_panes = LinkedPanes(self.questioned_pane, self.known_pane)
        self.evidence_panel = EvidencePanel(examination)
        self.toolbar = ExamineToolbar(create_button("Open a questioned page…", open_page), report_button)
        self._tool_controller = ToolController(examination, self.linked_panes, self.toolbar)
        self.match_list = CardList("Ranked matches", thumbnails, _CARD_SIZE_PX, wrap=False)
        self.grouping_selector = set_accessible_name(QComboBox(), "Rank by")
        self.grouping_selector.addItems([_BY_PAGE_TITLE, _BY_WRITER_TITLE])
        self._content = self._create_content()
        self._empty_state = empty_state
        self.addWidget(empty_state)
        self.addWidget(self._content)
        self._connect_model()
        self._connect_widgets()
        self.toolbar.blind_review_checkbox.setChecked(bool(QSettings().value(_BLIND_REVIEW_SETTING, False, bool)))

    def save_pending_edits(self) -> None:
        """Queue the save of the case notes and captions that are still being typed."""
        self.evidence_panel.save_pending_edits()

    def zoom_by(self, factor: float) -> None:
        """Scale both pages by `factor` about their centers."""
        self.linked_panes.zoom_by(factor)

    def fit_to_view(self) -> None:
        """Fit the lines of writing to the width of the panes."""
        self.linked_panes.fit_to_view()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Step through the matches with the left and right arrow keys, whichever child has the focus."""
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self.match_list.keyPressEvent(event)
            event.accept()
        else:
            super().keyPressEvent(event)

    def _create_content(self) -> QWidget:
        match_heading_column = create_column(
            create_label("Closest\nmatches", bold=True),
            self.grouping_selector,
            create_label("← → to step", muted=True, wrap=False),
            None,
        )
        page_column = create_column(self.linked_panes, create_row(match_heading_column, self.match_list))
        page_column.setStretch(0, 1)
        splitter = QSplitter()
        splitter.setObjectName("examine")  # the main window saves the splitter's state under this name
        splitter.setChildrenCollapsible(False)
        splitter.addWidget(wrap_layout(page_column))
        splitter.addWidget(self.evidence_panel)
        splitter.setStretchFactor(0, 1)
        splitter.setSizes(list(_SPLITTER_WIDTHS_PX))
        layout = create_column(self.toolbar, splitter, margin=6)
        layout.setStretch(1, 1)
        return wrap_layout(layout)

    def _connect_model(self) -> None:
        examination = self._examination
        examination.question_changed.connect(self._on_question_changed)
        examination.questioned_page_loaded.connect(
            lambda: self._show_page(self.questioned_pane, examination.questioned_page)
        )
        examination.known_page_loaded.connect(lambda: self._show_page(self.known_pane, examination.known_page))
        examination.answer_changed.connect(self._show_matches)
        examination.answer_changed.connect(lambda: self.questioned_pane.show_hand_outlines(examination.answer))
        examination.grouping_changed.connect(self._on_grouping_changed)
        examination.user_crops_changed.connect(self._show_user_crops)

    def _connect_widgets(self) -> None:
        examination = self._examination
        self.match_list.selection_changed_by_user.connect(self._on_match_selected_by_user)
        self.grouping_selector.currentTextChanged.connect(
            lambda title: examination.set_grouped_by_writer(title == _BY_WRITER_TITLE)
        )
        self.toolbar.overlays_changed.connect(self._show_overlays)
        self.toolbar.display_changed.connect(lambda: examination.set_display(self.toolbar.display_settings))
        self.toolbar.blind_review_checkbox.toggled.connect(self._on_blind_review_toggled)
        for pane in self.linked_panes.panes:
            self.evidence_panel.fingerprint_plot.sector_hovered.connect(pane.highlight_sector)
        self.evidence_panel.region_selector.region_selected.connect(self._on_region_selected)
        self._tool_controller.crop_added.connect(self.evidence_panel.show_chart_tab)
        self._tool_controller.patch_selected.connect(self.patch_selected)

    def _on_question_changed(self) -> None:
        self._is_match_selected_by_user = False
        self.setCurrentWidget(self._content if self._examination.question else self._empty_state)
        for pane in self.linked_panes.panes:
            pane.show_page(None)
        self.linked_panes.fit_to_view()
        self._show_matches()
        self.match_list.setFocus()

    def _on_grouping_changed(self) -> None:
        self._is_match_selected_by_user = False
        self._show_matches()

    def _on_region_selected(self, region_index: int) -> None:
        self._is_match_selected_by_user = False
        self._examination.select_region(region_index)

    def _on_match_selected_by_user(self) -> None:
        self._is_match_selected_by_user = True
        self._load_selected_match()

    def _on_blind_review_toggled(self, is_checked: bool) -> None:
        QSettings().setValue(_BLIND_REVIEW_SETTING, is_checked)
        self._examination.set_blind_review(is_checked)

    def _show_matches(self) -> None:
        """List the ranked matches or, during a blind review, the line-up."""
        examination = self._examination
        if line_up := examination.disclosure.line_up:
            records = list(line_up.records_by_letter.values())
            cards = create_line_up_cards(line_up)
        else:
            matches = examination.get_matches()
            records = [match.entry for match in matches]
            answer = examination.answer
            cards = create_match_cards(answer, matches, examination.is_grouped_by_writer) if answer else []
        self.match_list.show_cards(records, [card.heading for card in cards], cards.__getitem__)
        self.grouping_selector.setEnabled(not examination.is_blind)
        keeps_selection = self._is_match_selected_by_user and self.match_list.get_selected_rows()
        if records and not keeps_selection:
            self.match_list.select_rows([0])
        self._load_selected_match()

    def _load_selected_match(self) -> None:
        selected_rows = self.match_list.get_selected_rows()
        if not selected_rows:
            self.known_title_label.clear()
            self._examination.select_known_page(None)
            return
        row = selected_rows[0]
        record = self.match_list.records[row]
        heading = self.match_list.get_card(row).heading
        self.known_title_label.setText(heading if self._examination.is_blind else f"{heading}  ·  {record.title}")
        next_records = self.match_list.records[row + 1 : row + 1 + _PREFETCHED_MATCH_COUNT]
        self._examination.select_known_page(record, next_records)

    def _show_page(self, pane: PagePane, page: RenderedPage | None) -> None:
        pane.show_page(page)
        self.linked_panes.get_other_pane(pane).clear_marks()
        pane.show_overlays(self.toolbar.overlay_settings)
        self.linked_panes.update_viewport(pane)
        self._show_user_crops()
        if page and not page.analysis.record.is_stored:  # only a collection has thumbnails of its own
            self._thumbnails.insert_image(page.analysis.record, wrap_level_as_qimage(page.pyramid, -1).copy())

    def _show_overlays(self) -> None:
        for pane in self.linked_panes.panes:
            pane.show_overlays(self.toolbar.overlay_settings)

    def _show_user_crops(self) -> None:
        crops = self._examination.get_user_crops()
        for pane in self.linked_panes.panes:
            pane.show_user_crops(crops)
