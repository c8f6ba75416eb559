"""Migration of the format 1 fixture, with steps that these tests register."""

import errno
import gc
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.samples import ROOT_DIRECTORY

import examiner
from examiner.core.errors import ExaminerError
from examiner.encoders.registry import load_model
from examiner.store import migrations
from examiner.store.catalog import CATALOG_FILE_NAME, CorruptCatalogError
from examiner.store.collection import Collection
from examiner.store.migrations import BACKUP_DIRECTORY_NAME, MigrationError, MigrationStep

TIMEOUT_SECONDS = 60
CREATE_TABLE_STATEMENT = "CREATE TABLE page_names AS SELECT name FROM pages"
# Opens the collection argv[1], and blocks at the point argv[2] of the migration until it is killed.
BLOCKING_MIGRATION_SCRIPT = """
import os, sys
from examiner.store import audit, migrations
from examiner.store.collection import Collection

def wait_for_kill(*args):
    print("blocked", flush=True)
    sys.stdin.read()

def fill_table(connection):
    connection.execute("PRAGMA cache_size = 1")  # so that uncommitted pages reach the file
    connection.execute("CREATE TABLE page_names AS SELECT name, zeroblob(200000) FROM pages")
    if sys.argv[2] == "step":
        wait_for_kill()

def append_record_and_wait(*args, append_record=audit.append_record):
    append_record(*args)
    wait_for_kill()

migrations.MIGRATION_STEPS.append(migrations.MigrationStep("fill a table", fill_table))
if sys.argv[2] == "backup":
    os.fsync = wait_for_kill
if sys.argv[2] == "commit":
    audit.append_record = append_record_and_wait
Collection(sys.argv[1])
"""


@pytest.fixture
def directory(tmp_path):
    """A copy of the format 1 collection."""
    return shutil.copytree(ROOT_DIRECTORY / "tests/support/format-1.examiner", tmp_path / "old.examiner")


@pytest.fixture(autouse=True)
def isolated_steps(monkeypatch):
    monkeypatch.setattr(migrations, "MIGRATION_STEPS", [])


def register_step(*statements):
    def execute_statements(connection):
        for statement in statements:
            connection.execute(statement)

    migrations.MIGRATION_STEPS.append(MigrationStep("a test step", execute_statements))


def dump_database(path):
    """Return the format version and all content of the SQLite file `path`."""
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0], list(connection.iterdump())


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def list_backups(directory):
    return sorted((directory / BACKUP_DIRECTORY_NAME).glob("*"))


def count_rows(collection, table):
    with collection.catalog.read_transaction() as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def get_migration_details(collection):
    return [json.loads(record.details) for record in collection.get_audit_records(100) if record.action == "migrate"]


def test_open_changes_no_file_when_format_is_latest(directory):
    expected_files = read_files(directory)
    Collection(directory)
    assert read_files(directory) == expected_files


def test_open_applies_steps_in_order_once_with_backup_and_audit_record(directory):
    expected_records = Collection(directory).entries()
    old_dump = dump_database(directory / CATALOG_FILE_NAME)
    register_step(CREATE_TABLE_STATEMENT)
    register_step("DELETE FROM page_names WHERE name = 'a.png'")
    Collection(directory)
    collection = Collection(directory)

    assert dump_database(directory / CATALOG_FILE_NAME)[0] == 3
    assert count_rows(collection, "page_names") == 2
    assert collection.entries() == expected_records
    (backup_path,) = list_backups(directory)
    assert dump_database(backup_path) == old_dump
    assert get_migration_details(collection) == [{"from_format": 1, "to_format": 3, "backup": backup_path.name}]
    assert examiner.verify(collection).problems == []


def test_open_applies_only_new_step_to_migrated_catalog(directory):
    register_step(CREATE_TABLE_STATEMENT)
    Collection(directory)
    register_step("DELETE FROM page_names")
    collection = Collection(directory)
    assert [details["from_format"] for details in get_migration_details(collection)] == [2, 1]
    assert count_rows(collection, "page_names") == 0


def test_create_applies_steps_without_backup_or_audit_record(tmp_path):
    register_step(CREATE_TABLE_STATEMENT)
    collection = Collection(tmp_path / "new.examiner", create=True)
    assert count_rows(collection, "page_names") == 0
    assert list_backups(collection.folder) == []
    assert collection.get_audit_records(1) == []


def test_open_keeps_arrays_when_step_rebuilds_their_parent_table(directory):
    expected_count = count_rows(Collection(directory), "arrays")
    register_step(
        "CREATE TABLE old_segments AS SELECT * FROM segments",
        "DELETE FROM segments",
        "INSERT INTO segments SELECT * FROM old_segments",
    )
    assert count_rows(Collection(directory), "arrays") == expected_count > 0


@pytest.mark.parametrize("failing_statement", ["SELECT * FROM absent_table", "DELETE FROM originals"])
@pytest.mark.parametrize("open_collection", [Collection, examiner.recover_originals])
def test_open_changes_no_file_when_a_step_fails(open_collection, failing_statement, directory):
    expected_files = read_files(directory)
    register_step(CREATE_TABLE_STATEMENT)
    register_step(failing_statement)
    with pytest.raises(MigrationError, match="format 3"):
        open_collection(directory)
    assert read_files(directory) == expected_files


def test_open_changes_no_file_when_backup_cannot_be_synced(directory, monkeypatch):
    def fail_sync(file_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    expected_files = read_files(directory)
    register_step(CREATE_TABLE_STATEMENT)
    monkeypatch.setattr(os, "fsync", fail_sync)
    with pytest.raises(ExaminerError, match="No space left"):
        Collection(directory)
    assert read_files(directory) == expected_files


def test_open_reports_corruption_when_old_catalog_is_corrupt(directory):
    catalog_path = directory / CATALOG_FILE_NAME
    content = catalog_path.read_bytes()
    catalog_path.write_bytes(content[:4096] + b"\xff" * 4096 + content[8192:])
    register_step(CREATE_TABLE_STATEMENT)
    with pytest.raises(CorruptCatalogError):
        Collection(directory)


@pytest.mark.parametrize("kill_point", ["backup", "step", "commit"])
def test_open_migrates_intact_catalog_after_kill(kill_point, directory):
    catalog_path = directory / CATALOG_FILE_NAME
    old_content = catalog_path.read_bytes()
    old_dump = dump_database(catalog_path)
    command = [sys.executable, "-c", BLOCKING_MIGRATION_SCRIPT, directory, kill_point]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        line = process.stdout.readline()
        process.kill()
    assert line == "blocked\n"
    assert (catalog_path.read_bytes() == old_content) == (kill_point == "backup")

    register_step(CREATE_TABLE_STATEMENT)
    collection = Collection(directory)
    (backup_path,) = list_backups(directory)
    assert dump_database(backup_path) == old_dump
    assert count_rows(collection, "page_names") == 3
    assert len(get_migration_details(collection)) == 1
    assert examiner.verify(collection).problems == []


def test_open_migrates_once_when_two_connections_have_seen_old_format(directory, monkeypatch):
    old_dump = dump_database(directory / CATALOG_FILE_NAME)
    register_step(CREATE_TABLE_STATEMENT)
    barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)
    # The integrity check lies between the first read of the version and the write lock.
    monkeypatch.setattr("examiner.store.catalog.Catalog.check_integrity", lambda self: barrier.wait())
    with ThreadPoolExecutor(2) as executor:
        collections = list(executor.map(Collection, [directory, directory]))
    assert [len(get_migration_details(collection)) for collection in collections] == [1, 1]
    assert [dump_database(path) for path in list_backups(directory)] == [old_dump]


def test_edit_fails_after_newer_release_migrates_open_collection(directory):
    collection = Collection(directory)
    record, _ = collection.entries()
    register_step(CREATE_TABLE_STATEMENT)
    Collection(directory)
    migrations.MIGRATION_STEPS.clear()
    with pytest.raises(ExaminerError, match="newer Examiner"):
        collection.edit_pages({record.id: {"writer": "Ben"}})


def test_open_serves_migrated_copy_when_read_only(directory, monkeypatch):
    expected_head = examiner.verify(Collection(directory)).head
    expected_files = read_files(directory)
    register_step(CREATE_TABLE_STATEMENT)
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root may write anywhere
    collection = Collection(directory)
    gc.collect()

    with collection.catalog.read_transaction(), ThreadPoolExecutor(2) as executor:
        assert list(executor.map(count_rows, [collection] * 4, ["page_names"] * 4)) == [3] * 4
    assert collection.features.find_unencoded_page_ids(load_model("stroke").identity) == []
    (questioned,) = collection.entries("questioned")
    (answer,) = examiner.query(collection, [collection.get_original_path(questioned)])
    assert answer.writers[0].writer == "Ada"
    verification = examiner.verify(collection)
    assert verification.problems == []
    assert verification.head == expected_head
    with pytest.raises(ExaminerError, match="read-only"):
        collection.edit_pages({questioned.id: {"notes": "changed"}})
    assert read_files(directory) == expected_files


def test_backup_is_kept_until_a_page_is_deleted(directory):
    register_step(CREATE_TABLE_STATEMENT)
    collection = Collection(directory)
    record, _ = collection.entries()
    examiner.label(collection, [record], "Ben")
    collection.collect_garbage(force_scan=True)
    assert len(list_backups(directory)) == 1
    examiner.remove(collection, [record])
    assert not (directory / BACKUP_DIRECTORY_NAME).exists()


def test_backup_is_deleted_when_removal_from_before_migration_finishes(directory, monkeypatch):
    old_collection = Collection(directory)
    (questioned,) = old_collection.entries("questioned")
    markup_json = old_collection.get_markup(questioned).to_json().encode()
    monkeypatch.setattr(old_collection, "collect_garbage", lambda: None)
    old_collection.delete_pages([questioned.id])
    register_step(CREATE_TABLE_STATEMENT)
    collection = Collection(directory)
    assert markup_json in list_backups(directory)[0].read_bytes()
    collection.collect_garbage()
    assert not any(markup_json in content for content in read_files(directory).values())
