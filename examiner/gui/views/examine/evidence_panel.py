"""The panel beside the pages: the verdict, the fingerprints and traits, the chart, and the case notes."""

import logging

from PySide6.QtWidgets import QTabWidget, QWidget

from examiner.core.errors import ExaminerError
from examiner.core.progress import Progress
from examiner.explanation.page_analysis import PageAnalysis
from examiner.explanation.traits import TraitRow
from examiner.gui.models.examination_model import ExaminationModel
from examiner.gui.models.rendered_page import RenderedPage
from examiner.gui.views.examine.chart_panel import ChartPanel, RenderedCrop
from examiner.gui.views.examine.region_selector import RegionSelector
from examiner.gui.views.examine.selected_writer import SelectedWriterBox
from examiner.gui.views.examine.verdict_card import VerdictCard
from examiner.gui.widgets import colors
from examiner.gui.widgets.factories import create_button, set_accessible_name
from examiner.gui.widgets.fingerprint_plot import FingerprintPlot
from examiner.gui.widgets.layouts import create_column, create_row, wrap_in_scroll_area, wrap_layout
from examiner.gui.widgets.metadata_form import MetadataForm
from examiner.gui.widgets.table import TextTable
from examiner.reporting.user_crops import UserCrop
from examiner.services.identification.explanations import (
    AnalysisLoader,
    PatchChart,
    build_patch_chart,
    compute_trait_rows,
    get_matched_writer,
)
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

_MIN_PANEL_WIDTH_PX = 340
_TRAIT_TABLE_ROW_COUNT = 8  # including the header
_TRAIT_TABLE_PADDING_PX = 8
_CASE_NOTE_FIELD_NAMES = ("exhibit", "date", "notes", "conclusion")
_FINGERPRINT_JOB_KEY = "fingerprints"
_TRAIT_JOB_KEY = "traits"
_CHART_JOB_KEY = "chart"


class EvidencePanel(QWidget):
    """Explains the model's answer for the two displayed pages. Its jobs compute the fingerprints, traits and chart."""

    def __init__(self, examination: ExaminationModel) -> None:
        super().__init__()
        self.setMinimumWidth(_MIN_PANEL_WIDTH_PX)
        self._examination = examination
        self._jobs = examination.collection_model.jobs
        self.region_selector = RegionSelector()
        self.verdict_card = VerdictCard()
        self.selected_writer_box = SelectedWriterBox()
        self.fingerprint_plot = FingerprintPlot()
        self.trait_table = _create_trait_table()
        self.chart_panel = ChartPanel()
        self.case_notes_form = MetadataForm(examination.collection_model, _CASE_NOTE_FIELD_NAMES)
        self.tabs = self._create_tabs()
        layout = create_column(self.region_selector, self.verdict_card, self.selected_writer_box, self.tabs)
        layout.setStretchFactor(self.tabs, 1)
        self.setLayout(layout)
        self._connect_signals()

    def save_pending_edits(self) -> None:
        """Queue the save of the case notes and captions that are still being typed."""
        self.case_notes_form.save_pending_edits()
        self.chart_panel.save_pending_edits()

    def show_chart_tab(self) -> None:
        self.tabs.setCurrentWidget(self.chart_panel)

    def _create_tabs(self) -> QTabWidget:
        remove_button = create_button("Remove from the case", self._examination.remove_questioned_page)
        fingerprint_column = create_column(self.fingerprint_plot, self.trait_table)
        notes_column = create_column(self.case_notes_form, create_row(remove_button, None), None, margin=6)
        tabs = set_accessible_name(QTabWidget(), "Evidence")
        tabs.setDocumentMode(True)
        tabs.addTab(wrap_in_scroll_area(wrap_layout(fingerprint_column)), "Fingerprint")
        tabs.addTab(self.chart_panel, "Why they match")
        tabs.addTab(wrap_in_scroll_area(wrap_layout(notes_column)), "Case notes")
        return tabs

    def _connect_signals(self) -> None:
        examination = self._examination
        examination.question_about_to_change.connect(self._on_question_about_to_change)
        for signal in (examination.question_changed, examination.questioned_page_loaded, examination.known_page_loaded):
            signal.connect(self._on_pages_changed)
        for signal in (examination.question_changed, examination.answer_changed, examination.known_page_loaded):
            signal.connect(self._show_verdict)
        examination.failed.connect(self._show_failure)
        examination.user_crops_changed.connect(self._update_chart)
        examination.collection_model.edit_failed.connect(self._update_chart)
        self.tabs.currentChanged.connect(self._update_chart)
        self.chart_panel.crops_edited.connect(examination.set_user_crops)
        self.verdict_card.view_submitted.connect(examination.record_view)

    def _on_question_about_to_change(self) -> None:
        """Save unfinished text to the page that it was typed for, then clear everything about that page."""
        self.case_notes_form.show_records([])
        self.chart_panel.save_pending_edits()
        self._jobs.cancel_job(_CHART_JOB_KEY)
        self.chart_panel.show_chart(None, [])
        self.fingerprint_plot.show_fingerprints([])
        self.verdict_card.view_editor.clear()

    def _on_pages_changed(self) -> None:
        record = self._examination.questioned_record
        self.case_notes_form.show_records([record] if record else [])
        self._update_fingerprints()
        self._update_traits()
        self._update_chart()

    def _show_failure(self, cause: str) -> None:
        sentence = cause[:1].upper() + cause[1:]
        self.verdict_card.show_message("This cannot be examined", sentence, colors.CAUTION)
        self.selected_writer_box.hide()

    def _show_verdict(self) -> None:
        examination = self._examination
        answer = examination.answer
        disclosure = examination.disclosure
        if disclosure.line_up:
            self.verdict_card.show_blind_review(disclosure.line_up.is_spoiled)
        elif disclosure.withheld_reason:
            self.verdict_card.show_message("The answer is hidden", disclosure.withheld_reason)
        elif answer:
            self.verdict_card.show_answer(answer)
        else:
            self.verdict_card.show_message("Reading the page…", "")
        self.region_selector.show_answer(answer if examination.is_answer_shown else None)
        self.verdict_card.unsearched_button.set_pages(examination.unsearched_pages)
        if answer and examination.known_page and not examination.is_blind:
            writer = get_matched_writer(answer, examination.known_page.analysis.record)
            self.selected_writer_box.show_writer(answer, writer)
        else:
            self.selected_writer_box.hide()

    def _update_fingerprints(self) -> None:
        sides = (
            (_get_analysis_with_ink(self._examination.questioned_page), colors.QUESTIONED),
            (_get_analysis_with_ink(self._examination.known_page), colors.KNOWN),
        )
        self._jobs.submit_latest(
            _FINGERPRINT_JOB_KEY,
            lambda _: [(analysis.fingerprint, color) for analysis, color in sides if analysis],
            self.fingerprint_plot.show_fingerprints,
        )

    def _update_traits(self) -> None:
        self.trait_table.set_rows([])
        self._jobs.cancel_job(_TRAIT_JOB_KEY)
        answer = self._examination.answer
        questioned = _get_analysis_with_ink(self._examination.questioned_page)
        known = _get_analysis_with_ink(self._examination.known_page)
        if answer and questioned and known:
            load_analysis = self._examination.create_analysis_loader()
            self._jobs.submit_latest(
                _TRAIT_JOB_KEY,
                lambda _: compute_trait_rows(answer, questioned, known, load_analysis),
                self._show_traits,
            )

    def _show_traits(self, rows: list[TraitRow]) -> None:
        cells = []
        for row in rows:
            questioned_text = f"{row.questioned} ≠" if row.is_within_range is False else row.questioned
            cells.append((row.name, questioned_text, row.known))
        self.trait_table.set_rows(cells)

    def _update_chart(self) -> None:
        """Build the chart if its tab is the current one. The panel is disabled until the job finishes."""
        if self.tabs.currentWidget() is not self.chart_panel:
            return
        examination = self._examination
        answer = examination.answer
        questioned = _get_analysis_with_ink(examination.questioned_page)
        known = _get_analysis_with_ink(examination.known_page)
        crops_with_records = [(crop, examination.find_record(crop.page)) for crop in examination.get_user_crops()]
        load_analysis = examination.create_analysis_loader()

        def build_chart(progress: Progress) -> tuple[PatchChart | None, list[RenderedCrop]]:
            chart = None
            if answer and questioned and known:
                chart = build_patch_chart(answer, questioned, known, load_analysis)
            return chart, [_render_crop(crop, record, load_analysis) for crop, record in crops_with_records]

        self.chart_panel.setEnabled(False)
        self._jobs.submit_latest(_CHART_JOB_KEY, build_chart, lambda result: self.chart_panel.show_chart(*result))


def _create_trait_table() -> TextTable:
    table = TextTable("Traits, side by side", ["", "Questioned", "Known"])
    table.setToolTip(
        "≠ marks a value outside the known writer's range.\n× is letter heights, where the resolution is unknown."
    )
    row_height = table.verticalHeader().defaultSectionSize()
    table.setFixedHeight(row_height * _TRAIT_TABLE_ROW_COUNT + _TRAIT_TABLE_PADDING_PX)
    return table


def _get_analysis_with_ink(page: RenderedPage | None) -> PageAnalysis | None:
    """Return the analysis of `page`, or None if there is no page or it has no writing."""
    return page.analysis if page and page.analysis.ink_or_none else None


def _render_crop(crop: UserCrop, record: PageRecord | None, load_analysis: AnalysisLoader) -> RenderedCrop:
    """Render `crop` from the page of `record`, on a worker thread. A missing or unreadable page gives no pixels."""
    if record is None:
        return RenderedCrop(crop, None)
    try:
        return RenderedCrop(crop, crop.render(load_analysis(record)))
    except ExaminerError as error:
        _logger.debug("Rendering a crop of page %d failed with %s.", record.id, type(error).__name__)
        return RenderedCrop(crop, None)
