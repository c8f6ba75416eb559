"""The job runner: cancellation, and which errors outlive it."""

import threading

import pytest

from examiner.core.errors import ExaminerError
from examiner.gui.models.job_runner import JobQueue, JobRunner, translate_save_errors

_DISK_FULL_MESSAGE = "The disk is full."
_TIMEOUT_SECONDS = 10


@pytest.fixture
def jobs():
    job_runner = JobRunner()
    yield job_runner
    job_runner.close()


def wait_until_idle(qtbot, jobs):
    qtbot.waitUntil(lambda: not jobs.is_busy, timeout=_TIMEOUT_SECONDS * 1000)


@pytest.mark.parametrize(
    ("queue", "is_save_error", "expected_messages"),
    [
        (JobQueue.BATCH, False, [_DISK_FULL_MESSAGE]),
        (JobQueue.INTERACTIVE, True, [_DISK_FULL_MESSAGE]),
        (JobQueue.INTERACTIVE, False, []),
    ],
)
def test_cancelled_job_reports_error_unless_it_only_read(qtbot, jobs, queue, is_save_error, expected_messages):
    job_started = threading.Event()
    job_cancelled = threading.Event()
    errors = []
    jobs.failed.connect(errors.append)

    def raise_after_cancellation(_):
        job_started.set()
        job_cancelled.wait(_TIMEOUT_SECONDS)
        if is_save_error:
            with translate_save_errors():
                raise ExaminerError(_DISK_FULL_MESSAGE)
        raise ExaminerError(_DISK_FULL_MESSAGE)

    submit_job = jobs.submit_batch if queue is JobQueue.BATCH else jobs.submit_latest
    submit_job("test", raise_after_cancellation)
    assert job_started.wait(_TIMEOUT_SECONDS)
    jobs.cancel_queues(queue)
    job_cancelled.set()
    wait_until_idle(qtbot, jobs)
    assert [str(error) for error in errors] == expected_messages


def test_submit_latest_delivers_only_newest_result_for_same_key(qtbot, jobs):
    results = []
    jobs.submit_latest("key", lambda _: "replaced", results.append)
    jobs.submit_latest("key", lambda _: "newest", results.append)
    jobs.submit_latest("other key", lambda _: "unrelated", results.append, queue=JobQueue.BACKGROUND)
    wait_until_idle(qtbot, jobs)
    assert sorted(results) == ["newest", "unrelated"]
