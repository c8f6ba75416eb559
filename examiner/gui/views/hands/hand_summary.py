"""The most typical lines and the mean fingerprint of one hand."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from examiner.core.progress import Progress
from examiner.gui.models.job_runner import JobRunner
from examiner.gui.views.hands.volume_plot import get_hand_color
from examiner.gui.widgets.factories import create_label
from examiner.gui.widgets.fingerprint_plot import FingerprintPlot
from examiner.gui.widgets.images import create_image_label
from examiner.gui.widgets.layouts import create_column
from examiner.services.hands.changes import crop_typical_lines
from examiner.services.hands.results import HandsResult
from examiner.store.page_record import PageRecord

_LINE_WIDTH_PX = 300
_FINGERPRINT_HEIGHT_PX = 210
_SUMMARIZED_PAGE_COUNT = 2


@dataclass(frozen=True, eq=False)
class _HandSummary:
    hand: int
    line_crops: list[np.ndarray]
    fingerprint: np.ndarray


class HandSummaryWidget(QWidget):
    def __init__(self, jobs: JobRunner) -> None:
        super().__init__()
        self._jobs = jobs
        self._content_key: tuple[int, list[PageRecord]] | None = None
        self.fingerprint_plot = FingerprintPlot()
        self.fingerprint_plot.setFixedHeight(_FINGERPRINT_HEIGHT_PX)
        self.line_layout = create_column()
        self.line_layout.setSpacing(2)
        heading = create_label("Its most typical lines", muted=True)
        self.setLayout(create_column(heading, self.line_layout, self.fingerprint_plot))

    def clear_hand(self) -> None:
        self._jobs.cancel_job(self)
        self._content_key = None
        while item := self.line_layout.takeAt(0):
            if widget := item.widget():
                widget.deleteLater()
        self.fingerprint_plot.show_fingerprints([])

    def show_hand(self, result: HandsResult, hand: int) -> None:
        """Summarize the most typical pages of `hand` in the background, unless they are already shown."""
        written_ids = {result.leaves[index].entry.id for index in result.volume.written_indices}
        typical_records = (assignment.entry for assignment in result.get_typical_pages(hand))
        records = [record for record in typical_records if record.id in written_ids][:_SUMMARIZED_PAGE_COUNT]
        if (hand, records) == self._content_key:
            return
        self.clear_hand()
        self._content_key = (hand, records)
        if records:
            self._jobs.submit_latest(self, partial(_summarize_hand, result, hand, records), self._show_summary)

    def _show_summary(self, summary: _HandSummary) -> None:
        for crop in summary.line_crops:
            self.line_layout.addWidget(create_image_label(crop, _LINE_WIDTH_PX, "A typical line"))
        self.fingerprint_plot.show_fingerprints([(summary.fingerprint, get_hand_color(summary.hand))])


def _summarize_hand(result: HandsResult, hand: int, records: list[PageRecord], progress: Progress) -> _HandSummary:
    """Runs on a worker thread."""
    analyses = []
    for record in records:
        progress.raise_if_cancelled()
        analyses.append(result.volume.search_index.load_analysis(record))
    fingerprint = np.mean([analysis.fingerprint for analysis in analyses], axis=0)
    return _HandSummary(hand, crop_typical_lines(result, hand, analyses[0]), fingerprint)
