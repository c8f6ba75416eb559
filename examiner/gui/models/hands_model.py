"""The grouping of pages into hands, and the page selection that the widgets of the Hands tab share."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from examiner.core.errors import ExaminerError
from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.models.job_runner import JobQueue
from examiner.services.hands.changes import locate_changes_within_pages
from examiner.services.hands.regrouping import GroupingOptions, GroupingRequest, regroup_pages
from examiner.services.hands.results import HandsResult
from examiner.store.page_record import PageRecord

_GROUPING_JOB = "hands"
_CHANGE_SEARCH_JOB = "hand changes"
_logger = logging.getLogger(__name__)


class HandsModel(QObject):
    """All methods run on the GUI thread. A page index is a position in `result.leaves`."""

    cleared = Signal()
    result_changed = Signal()
    selection_changed = Signal()
    failed = Signal(str)

    def __init__(self, collection_model: CollectionModel) -> None:
        super().__init__(collection_model)
        self.collection_model = collection_model
        self.result: HandsResult | None = None
        self.selected_indices: list[int] = []
        self._options = GroupingOptions()
        collection_model.collection_opened.connect(self.clear)

    @property
    def selected_records(self) -> list[PageRecord]:
        if not self.result:
            return []
        records = (self.result.leaves[index].entry for index in self.selected_indices)
        return [self.collection_model.get_latest_record(record) for record in records]

    def select_pages(self, page_indices: list[int]) -> None:
        self.selected_indices = sorted(page_indices)
        self.selection_changed.emit()

    def set_options(self, options: GroupingOptions) -> None:
        """Set the options for the next call of `regroup_pages`."""
        self._options = options

    def regroup_pages(self, on_grouped: Callable[[HandsResult], object] | None = None) -> None:
        """Group the known pages in the background, then search for changes of hand within pages."""
        collection_model = self.collection_model
        if not collection_model.collection or not collection_model.known_pages:
            return
        request = GroupingRequest(
            collection=collection_model.collection,
            method=collection_model.method,
            records=tuple(collection_model.known_pages.values()),
            options=self._options,
            previous_volume=self.result.volume if self.result else None,
        )
        jobs = collection_model.jobs

        def on_result(result: HandsResult) -> None:
            self._set_result(result)
            locate_changes = partial(locate_changes_within_pages, result)
            jobs.submit_latest(_CHANGE_SEARCH_JOB, locate_changes, self._set_result, queue=JobQueue.BACKGROUND)
            if on_grouped:
                on_grouped(result)

        jobs.cancel_job(_CHANGE_SEARCH_JOB)
        jobs.submit_latest(_GROUPING_JOB, lambda _: regroup_pages(request), on_result, self._on_error)

    def clear(self) -> None:
        self.result = None
        self.selected_indices = []
        self._options = replace(self._options, shelfmark=None)
        self.cleared.emit()

    def _set_result(self, result: HandsResult) -> None:
        """Keep the same pages selected. Only the first grouping of a collection selects a page by itself."""
        if self.result:
            selected_ids = {record.id for record in self.selected_records}
            self.selected_indices = [
                index for index, assignment in enumerate(result.leaves) if assignment.entry.id in selected_ids
            ]
        else:
            self.selected_indices = result.volume.written_indices[:1].tolist() or [0]
        self.result = result
        self.result_changed.emit()
        self.selection_changed.emit()

    def _on_error(self, error: Exception) -> None:
        _logger.debug("Grouping failed with %s", type(error).__name__)
        if isinstance(error, ExaminerError):
            self.failed.emit(str(error))
        else:
            self.collection_model.jobs.report_error(error)
