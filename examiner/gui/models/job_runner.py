"""Run jobs on worker threads, and deliver their results on the GUI thread."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from examiner.core.errors import Cancelled, ExaminerError
from examiner.core.progress import Progress

_logger = logging.getLogger(__name__)

# Runs on a worker thread. It must read only values captured on the GUI thread, never a model or a widget.
type JobFunction[T] = Callable[[Progress], T]
type ResultCallback[T] = Callable[[T], object]
type ErrorCallback = Callable[[Exception], object]


class JobQueue(Enum):
    """A thread pool. Jobs in different queues never wait for each other."""

    BATCH = "batch"  # long jobs, run in order, with progress in the status bar
    INTERACTIVE = "interactive"  # short jobs whose result the user is waiting for
    BACKGROUND = "background"  # prefetching and other jobs whose result nobody is waiting for
    WRITE = "write"  # edits, run in order and never cancelled


CANCELLABLE_QUEUES = (JobQueue.BATCH, JobQueue.INTERACTIVE, JobQueue.BACKGROUND)

_THREAD_COUNTS = {
    JobQueue.BATCH: 1,
    JobQueue.INTERACTIVE: 3,
    JobQueue.BACKGROUND: 1,
    JobQueue.WRITE: 1,
}
_MIN_PROGRESS_INTERVAL_SECONDS = 0.1


class SaveError(ExaminerError):
    """A write failed. It is reported even if its job has been cancelled or replaced."""


@contextmanager
def translate_save_errors() -> Iterator[None]:
    """Re-raise an `ExaminerError` from the block as a `SaveError`."""
    try:
        yield
    except Cancelled:
        raise
    except ExaminerError as error:
        raise SaveError(str(error)) from error


@dataclass(eq=False)
class _Job:
    """A submitted job, until its outcome has been delivered on the GUI thread."""

    queue: JobQueue
    progress: Progress
    on_result: ResultCallback[Any] | None
    on_error: ErrorCallback | None
    error: Exception | None = None  # set by the worker thread

    def has_reportable_error(self) -> bool:
        """Return whether `error` matters even after cancellation. Only the failure of a read does not."""
        if self.error is None or isinstance(self.error, Cancelled):
            return False
        return self.queue in (JobQueue.BATCH, JobQueue.WRITE) or isinstance(self.error, SaveError)


class JobRunner(QObject):
    """Owns the worker threads. Call its methods on the GUI thread, where callbacks and signals are also delivered."""

    progress_changed = Signal(str, int, int)  # stage, completed count and total count of the running batch job
    batch_finished = Signal()
    failed = Signal(object)  # an error to show to the user
    _callback_posted = Signal(object)  # the only way from a worker thread to the GUI thread

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._executors = {
            queue: ThreadPoolExecutor(thread_count, queue.value) for queue, thread_count in _THREAD_COUNTS.items()
        }
        self._pending_jobs: list[_Job] = []
        self._jobs_by_key: dict[object, _Job] = {}
        self._last_progress_time = 0.0
        self._is_closed = False
        self._callback_posted.connect(self._run_callback, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return bool(self._pending_jobs)

    @property
    def has_batch_job(self) -> bool:
        return any(job.queue is JobQueue.BATCH for job in self._pending_jobs)

    def submit_batch[T](self, title: str, function: JobFunction[T], on_result: ResultCallback[T] | None = None) -> None:
        """Run `function` after all earlier batch jobs. `title` is shown until it reports its own progress."""
        if not self.has_batch_job:
            self.progress_changed.emit(title, 0, 0)
        self._submit_job(_Job(JobQueue.BATCH, Progress(self._post_progress), on_result, None), function)

    def submit_latest[T](
        self,
        key: object,
        function: JobFunction[T],
        on_result: ResultCallback[T] | None = None,
        on_error: ErrorCallback | None = None,
        queue: JobQueue = JobQueue.INTERACTIVE,
    ) -> None:
        """Run `function` in `queue`, and cancel the previous job with the same `key`.

        Neither callback is called for a cancelled job. Without `on_error`, an error is emitted as `failed`.
        """
        self.cancel_job(key)
        job = _Job(queue, Progress(), on_result, on_error)
        self._jobs_by_key[key] = job
        self._submit_job(job, function)

    def submit_write[T](
        self,
        function: JobFunction[T],
        on_result: ResultCallback[T] | None = None,
        on_error: ErrorCallback | None = None,
    ) -> None:
        """Run `function` after all earlier write jobs. It is never cancelled, even by `close`."""
        self._submit_job(_Job(JobQueue.WRITE, Progress(), on_result, on_error), function)

    def report_error(self, error: BaseException) -> None:
        """Publish `error` for the main window to show."""
        self.failed.emit(error)

    def cancel_job(self, key: object) -> None:
        """Cancel the job that was passed to `submit_latest` with `key`, if it is pending."""
        if job := self._jobs_by_key.pop(key, None):
            job.progress.cancel()

    def cancel_queues(self, *queues: JobQueue) -> None:
        """Cancel every running or waiting job in `queues`."""
        for job in self._pending_jobs:
            if job.queue in queues:
                job.progress.cancel()

    def close(self) -> list[Exception]:
        """Cancel what can be cancelled, wait for all threads, and return the errors that have not been reported."""
        self._is_closed = True
        self.cancel_queues(*CANCELLABLE_QUEUES)
        for executor in self._executors.values():
            executor.shutdown()
        errors = [job.error for job in self._pending_jobs if job.error is not None and job.has_reportable_error()]
        for job in self._pending_jobs:
            job.error = None  # a second call must not return it again
        _logger.debug("Closed with %d pending jobs and %d unreported errors", len(self._pending_jobs), len(errors))
        return errors

    def _submit_job(self, job: _Job, function: JobFunction[Any]) -> None:
        if not self._is_closed:
            self._pending_jobs.append(job)
            self._executors[job.queue].submit(self._run_job, job, function)

    def _run_job(self, job: _Job, function: JobFunction[Any]) -> None:
        """Call `function` and post its outcome. Runs on a worker thread."""
        result = None
        try:
            job.progress.raise_if_cancelled()
            result = function(job.progress)
        except Exception as error:
            job.error = error
        self._callback_posted.emit(partial(self._deliver_outcome, job, result))

    def _deliver_outcome(self, job: _Job, result: Any) -> None:
        self._pending_jobs.remove(job)
        self._jobs_by_key = {key: other for key, other in self._jobs_by_key.items() if other is not job}
        if job.error is not None:
            self._deliver_error(job, job.error)
        elif job.on_result and not job.progress.is_cancelled:
            job.on_result(result)
        if job.queue is JobQueue.BATCH:
            self.batch_finished.emit()

    def _deliver_error(self, job: _Job, error: Exception) -> None:
        if isinstance(error, Cancelled):
            return
        if not job.progress.is_cancelled:
            on_error = job.on_error or self.report_error
            on_error(error)
        elif job.has_reportable_error():
            # The job's own `on_error` would act on state that a newer job has replaced.
            self.report_error(error)
        else:
            _logger.debug("Ignored %s from a cancelled %s job", type(error).__name__, job.queue.value)

    def _run_callback(self, callback: Callable[[], None]) -> None:
        if not self._is_closed:
            callback()

    def _post_progress(self, stage: str, completed_count: int, total_count: int) -> None:
        """Emit `progress_changed` on the GUI thread, at a limited rate. Runs on a worker thread."""
        if time.monotonic() - self._last_progress_time > _MIN_PROGRESS_INTERVAL_SECONDS:
            self._last_progress_time = time.monotonic()
            self._callback_posted.emit(partial(self.progress_changed.emit, stage, completed_count, total_count))
