"""The status bar: messages, the progress of the running batch job, and the number of problems."""

import time
from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QProgressBar, QStatusBar

from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.models.job_runner import JobQueue
from examiner.gui.widgets.factories import create_button, create_label, set_accessible_name

_PROGRESS_BAR_SIZE_PX = QSize(180, 12)
_VERTICAL_PADDING_PX = 6
_MESSAGE_TIMEOUT_MS = 15_000
_ESTIMATE_DELAY_SECONDS = 1  # a stage runs this long before its remaining time is estimated
_MINUTES_THRESHOLD_SECONDS = 100  # longer estimates are shown in minutes


class StatusBar(QStatusBar):
    """Follows `collection_model` and its jobs. The problems button calls `show_problems`."""

    def __init__(self, collection_model: CollectionModel, show_problems: Callable[[], object]) -> None:
        super().__init__()
        self._collection_model = collection_model
        self._stage = ""
        self._stage_start_time = 0.0
        self._stage_start_count = 0  # the completed count at _stage_start_time

        self.progress_label = create_label(wrap=False)
        self.progress_bar = set_accessible_name(QProgressBar(), "Progress")
        self.progress_bar.setTextVisible(False)
        self.progress_bar.setFixedSize(_PROGRESS_BAR_SIZE_PX)
        self.cancel_button = create_button("Cancel", self._cancel_batch_jobs, "Pages that are finished are kept")
        self.problems_button = create_button("Problems", show_problems)
        for widget in (self.progress_label, self.progress_bar, self.cancel_button, self.problems_button):
            self.addPermanentWidget(widget)
            widget.hide()
        # Reserves the buttons' height, so that the window's layout does not shift when they appear.
        self.setMinimumHeight(self.cancel_button.sizeHint().height() + _VERTICAL_PADDING_PX)

        collection_model.jobs.progress_changed.connect(self._show_progress)
        collection_model.jobs.batch_finished.connect(self._on_batch_finished)
        collection_model.collection_opened.connect(self.clearMessage)
        collection_model.status_message.connect(lambda text: self.showMessage(text, _MESSAGE_TIMEOUT_MS))
        collection_model.pages_changed.connect(self._update_problems_button)
        collection_model.notices_changed.connect(self._update_problems_button)

    def _show_progress(self, stage: str, completed_count: int, total_count: int) -> None:
        """Show the progress of `stage`. A `total_count` of 0 means that the total is unknown."""
        if stage != self._stage or completed_count < self._stage_start_count:
            self._stage = stage
            self._stage_start_time = time.monotonic()
            self._stage_start_count = completed_count

        text = f"{stage}: {completed_count:,} of {total_count:,}" if total_count else f"{stage}…"
        elapsed_seconds = time.monotonic() - self._stage_start_time
        timed_count = completed_count - self._stage_start_count
        if elapsed_seconds > _ESTIMATE_DELAY_SECONDS and timed_count:
            remaining_seconds = elapsed_seconds / timed_count * (total_count - completed_count)
            text += f", {_format_duration(remaining_seconds)} left"

        self.progress_label.setText(text)
        self.progress_bar.setRange(0, total_count)
        self.progress_bar.setValue(completed_count)
        self._set_progress_visible(True)

    def _set_progress_visible(self, is_visible: bool) -> None:
        for widget in (self.progress_label, self.progress_bar, self.cancel_button):
            widget.setVisible(is_visible)

    def _cancel_batch_jobs(self) -> None:
        self._collection_model.jobs.cancel_queues(JobQueue.BATCH)
        self._collection_model.show_status("Cancelled. Work that was finished has been kept.")

    def _on_batch_finished(self) -> None:
        self._stage = ""
        self._set_progress_visible(self._collection_model.jobs.has_batch_job)

    def _update_problems_button(self) -> None:
        count_texts = []
        if skipped_files := self._collection_model.skipped_files:
            count_texts.append(f"{len(skipped_files):,} skipped")
        if notices := self._collection_model.notices:
            count_texts.append(f"{len(notices):,} to note")
        self.problems_button.setText("⚠ " + ", ".join(count_texts))
        self.problems_button.setVisible(bool(count_texts))


def _format_duration(seconds: float) -> str:
    if seconds < _MINUTES_THRESHOLD_SECONDS:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min"
