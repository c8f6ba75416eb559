"""A collection survives kills, concurrent programs, a full disk and being moved, and `verify` detects edits."""

import errno
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from support import crash_worker
from support.samples import ROOT_DIRECTORY, generate_page, save_image

import examiner
from examiner.core.errors import ExaminerError
from examiner.store.catalog import CATALOG_FILE_NAME
from examiner.store.migrations import get_latest_format_version

KILL_COUNT = int(os.environ.get("EXAMINER_KILLS", "6"))
JOB_COUNT_BEFORE_KILL = 3


def get_problems(collection):
    return examiner.verify(collection).problems


def get_writers_by_name(collection):
    return {record.name: record.writer for record in collection.entries()}


def execute_sql(collection, statement):
    """Change the catalog as another program would, without an audit record."""
    with closing(sqlite3.connect(collection.folder / CATALOG_FILE_NAME, autocommit=True)) as connection:
        connection.execute(statement)


def simulate_job(writers_by_name, job):
    """Return what `get_writers_by_name` should give after `job`."""
    file_name = job.path.name
    if job.action == "add":
        return {file_name: None} | writers_by_name
    if job.action == "label":
        return writers_by_name | {file_name: job.writer} if file_name in writers_by_name else writers_by_name
    return {name: writer for name, writer in writers_by_name.items() if name != file_name}


def run_worker_until_killed(collection, page_directory, seed, delay_seconds):
    """Return the number of jobs that the worker acknowledged."""
    command = [sys.executable, crash_worker.__file__, collection.folder, page_directory, str(seed)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert all(process.stdout.readline() for _ in range(JOB_COUNT_BEFORE_KILL))
        time.sleep(delay_seconds)
        process.kill()
        return JOB_COUNT_BEFORE_KILL + len(process.stdout.readlines())


def test_collection_keeps_acknowledged_changes_after_kill(empty_collection, tmp_path):
    page_directory = tmp_path / "pages"
    for seed in range(30):
        save_image(generate_page("Ada", seed, line_count=1, words_per_line=2), page_directory / f"{seed}.png")
    expected_writers = {}
    rng = random.Random(0)
    for seed in range(KILL_COUNT):
        acknowledged_count = run_worker_until_killed(empty_collection, page_directory, seed, rng.uniform(0, 0.5))
        jobs = list(crash_worker.generate_jobs(page_directory, seed))
        *finished_jobs, interrupted_job = jobs[: acknowledged_count + 1]
        for job in finished_jobs:
            expected_writers = simulate_job(expected_writers, job)
        acknowledged_writers = expected_writers
        expected_writers = simulate_job(expected_writers, interrupted_job)
        assert get_writers_by_name(empty_collection) in (acknowledged_writers, expected_writers)
        assert get_problems(examiner.Collection(empty_collection.folder)) == []

        crash_worker.run_job(empty_collection, interrupted_job)
        empty_collection.collect_garbage()
        assert get_writers_by_name(empty_collection) == expected_writers
        original_count = sum(path.is_file() for path in (empty_collection.folder / "originals").rglob("*"))
        assert original_count == len(expected_writers)


def test_add_stores_each_page_once_with_two_concurrent_programs(scan_directory, tmp_path):
    command = [sys.executable, "-m", "examiner", "add", tmp_path / "shared.examiner"]
    processes = [
        subprocess.Popen([*command, *paths])
        for paths in ([scan_directory], sorted(scan_directory.iterdir(), reverse=True))
    ]
    assert [process.wait() for process in processes] == [0, 0]
    collection = examiner.Collection(tmp_path / "shared.examiner")
    assert len(collection.entries()) == 10
    assert get_problems(collection) == []


@pytest.mark.parametrize("successful_sync_count", range(5))
def test_add_reports_cause_and_loses_nothing_when_disk_is_full(
    successful_sync_count, known_collection, note_path, monkeypatch
):
    remaining_syncs = iter(range(successful_sync_count))

    def sync_until_full(file_descriptor):
        if next(remaining_syncs, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync_until_full)
        with pytest.raises(ExaminerError, match="No space left"):
            examiner.add(known_collection, [note_path])
    assert len(known_collection.entries()) == 10
    assert get_problems(known_collection) == []
    assert examiner.add(known_collection, [note_path]).new == 1


def test_collection_answers_queries_and_rejects_changes_when_read_only(known_collection, note_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root may write anywhere
    catalog_path = known_collection.folder / CATALOG_FILE_NAME
    expected_content = catalog_path.read_bytes()
    collection = examiner.Collection(known_collection.folder)
    assert next(examiner.query(collection, [note_path])).candidates == ["Cy"]
    with pytest.raises(ExaminerError, match="read-only"):
        examiner.add(collection, [note_path])
    assert catalog_path.read_bytes() == expected_content


def test_collection_opens_after_directory_is_moved(known_collection, note_path, tmp_path):
    moved_collection = examiner.Collection(known_collection.folder.rename(tmp_path / "ein Fall #2?.examiner"))
    assert get_problems(moved_collection) == []
    assert next(examiner.query(moved_collection, [note_path])).candidates == ["Cy"]
    with pytest.raises(ExaminerError, match="moved"):
        known_collection.entries()


@pytest.mark.parametrize(
    "corrupt_file",
    [lambda path: path.unlink(), lambda path: path.write_bytes(b"\0" * 99)],
    ids=["missing", "overwritten"],
)
def test_query_encodes_pages_again_when_segments_are_corrupt(corrupt_file, known_collection, note_path):
    (expected_answer,) = examiner.query(known_collection, [note_path])
    for segment_path in known_collection.features.directory.iterdir():
        corrupt_file(segment_path)
    problems = get_problems(known_collection)
    assert problems
    assert all("segment" in problem for problem in problems)
    (answer,) = examiner.query(examiner.Collection(known_collection.folder), [note_path])
    assert answer.writers == expected_answer.writers


def test_collection_rejects_newer_format(known_collection):
    execute_sql(known_collection, f"PRAGMA user_version = {get_latest_format_version() + 1}")
    with pytest.raises(ExaminerError, match="newer Examiner"):
        examiner.Collection(known_collection.folder)


def test_collection_is_not_created_in_foreign_directory(scan_directory):
    with pytest.raises(ExaminerError, match="not a collection"):
        examiner.Collection(scan_directory, create=True)


@pytest.mark.parametrize(
    ("statement", "expected_problem"),
    [
        ("UPDATE pages SET writer = 'Ben' WHERE name = 'ada-1.png'", "ada-1.png was changed outside Examiner: writer"),
        ("UPDATE pages SET origin = '/' WHERE name = 'ada-1.png'", "ada-1.png was changed outside Examiner: origin"),
        ("DELETE FROM pages WHERE name = 'ada-1.png'", "ada-1.png was taken out"),
        ("UPDATE audit SET user = 'another' WHERE id = 1", "Record 1 of the audit log was altered"),
    ],
)
def test_verify_reports_change_after_direct_sql(statement, expected_problem, known_collection):
    execute_sql(known_collection, statement)
    assert expected_problem in " ".join(get_problems(known_collection))


def test_verify_reports_altered_original(known_collection):
    (record,) = examiner.select(known_collection, ["cy-2.png"])
    known_collection.get_original_path(record).write_bytes(b"another")
    (problem,) = get_problems(known_collection)
    assert problem.startswith("The original of cy-2.png has been altered")


def test_collection_has_all_data_of_format_1_fixture(tmp_path):
    directory = shutil.copytree(ROOT_DIRECTORY / "tests/support/format-1.examiner", tmp_path / "old.examiner")
    collection = examiner.Collection(directory)
    assert get_problems(collection) == []
    known_pages = [(record.name, record.writer, record.hand) for record in collection.entries()]
    assert known_pages == [("a.png", "Ada", ""), ("b.png", "007", "Scribe B")]
    (questioned,) = collection.entries("questioned")
    assert questioned.exhibit == "Q1"
    assert questioned.conclusion == "Ada's."
    assert len(collection.get_markup(questioned).regions) == 1
    (answer,) = examiner.query(collection, [collection.get_original_path(questioned)])
    assert answer.writers[0].writer == "Ada"
