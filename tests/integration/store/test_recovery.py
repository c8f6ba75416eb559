"""A catalog that is out of date, empty, corrupt or missing loses no original."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from PIL import Image
from support.samples import generate_page, save_image

import examiner
from examiner.core.errors import Cancelled, ExaminerError
from examiner.services.cases.questioned_pages import store_questioned_pages
from examiner.services.ingest.recover import recover_originals
from examiner.services.page_source import list_page_sources
from examiner.store.catalog import CATALOG_FILE_NAME
from examiner.store.feature_cache import FeatureCache


def read_originals(collection):
    return {path.name: path.read_bytes() for path in collection.folder.glob("originals/*/*")}


def get_problems(collection):
    return examiner.verify(collection).problems


def write_page(directory, seed):
    return save_image(generate_page("Ada", seed, line_count=1, words_per_line=2), directory / f"{seed}.png")


@pytest.fixture
def collection(empty_collection, tmp_path):
    examiner.add(empty_collection, [write_page(tmp_path, 0), write_page(tmp_path, 1)], writer="Ada")
    return empty_collection


@pytest.fixture
def catalog_path(collection):
    return collection.folder / CATALOG_FILE_NAME


def test_recover_adds_unlabeled_pages_after_older_catalog_is_restored(collection, catalog_path, tmp_path):
    backup = catalog_path.read_bytes()
    examiner.add(collection, [write_page(tmp_path, 2)], writer="Ben")
    store_questioned_pages(collection, list_page_sources(write_page(tmp_path, 3), "questioned"))
    catalog_path.write_bytes(backup)
    (problem,) = get_problems(collection)
    assert "does not list 2 original(s)" in problem
    assert "examiner recover" in problem

    examiner.remove(collection, examiner.select(collection, "0.png"))
    expected_contents = {(tmp_path / f"{seed}.png").read_bytes() for seed in (1, 2, 3)}
    assert set(read_originals(collection).values()) == expected_contents

    recovery = recover_originals(collection)
    assert (recovery.file_count, recovery.page_count, recovery.damaged_catalog_path) == (2, 2, None)
    assert "may have been questioned pages" in recovery.summary
    assert sorted(record.writer or "" for record in collection.entries()) == ["", "", "Ada"]
    assert get_problems(collection) == []
    assert recover_originals(collection).file_count == 0


@pytest.mark.parametrize(
    "corrupt_content",
    [lambda content: b"", lambda content: b"x" * 5000, lambda content: content[:6000], lambda content: None],
    ids=["empty", "overwritten", "truncated", "missing"],
)
def test_recover_renames_catalog_when_it_is_unusable(corrupt_content, collection, catalog_path):
    expected_originals = read_originals(collection)
    content = corrupt_content(catalog_path.read_bytes())
    catalog_path.unlink()
    if content is not None:
        catalog_path.write_bytes(content)
    for create in (False, True):
        with pytest.raises(ExaminerError, match="examiner recover"):
            examiner.Collection(collection.folder, create=create)

    recovery = recover_originals(str(collection.folder))
    assert (recovery.damaged_catalog_path and recovery.damaged_catalog_path.read_bytes()) == content
    assert [record.writer for record in collection.entries()] == [None, None]
    assert read_originals(collection) == expected_originals
    assert get_problems(collection) == []


def test_recover_replaces_catalog_when_only_a_table_is_corrupt(collection, catalog_path):
    content = catalog_path.read_bytes()
    catalog_path.write_bytes(content[:4096] + b"\xff" * 4096 + content[8192:])
    assert recover_originals(collection).page_count == 2
    assert get_problems(collection) == []


def test_collection_reports_damage_when_catalog_is_truncated_while_open(collection, catalog_path):
    catalog_path.write_bytes(b"")
    with pytest.raises(ExaminerError, match="examiner recover"):
        collection.entries()


def test_recover_changes_nothing_in_foreign_directory(tmp_path):
    path = write_page(tmp_path / "photos" / "originals" / "ab", 0)
    with pytest.raises(ExaminerError, match="no collection"):
        recover_originals(tmp_path / "photos")
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_recover_skips_and_keeps_altered_original(collection, catalog_path, tmp_path):
    altered_path = collection.get_original_path(collection.entries()[0])
    shutil.copy(write_page(tmp_path, 5), altered_path)
    catalog_path.unlink()
    recovery = recover_originals(collection.folder)
    assert (recovery.page_count, [skipped.path for skipped in recovery.skipped]) == (1, [altered_path])
    assert altered_path.exists()


def test_recover_adds_remaining_pages_after_cancellation(empty_collection, tmp_path):
    first_image, *other_images = (
        Image.fromarray(generate_page("Ada", seed, line_count=1, words_per_line=2)) for seed in range(3)
    )
    first_image.save(tmp_path / "volume.tif", save_all=True, append_images=other_images)
    examiner.add(empty_collection, [tmp_path / "volume.tif"])
    (empty_collection.folder / CATALOG_FILE_NAME).unlink()
    progress = examiner.Progress(
        lambda stage, count, total: progress.cancel() if stage == "Encoding" and count else None
    )
    with pytest.raises(Cancelled):
        recover_originals(empty_collection.folder, progress)
    assert len(empty_collection.entries()) == 1
    assert recover_originals(empty_collection.folder).page_count == 2


def test_verify_reports_older_catalog_when_pages_were_added_in_place(collection, catalog_path, tmp_path):
    backup = catalog_path.read_bytes()
    examiner.add(collection, [write_page(tmp_path, 2)], in_place=True)
    catalog_path.write_bytes(backup)
    (problem,) = get_problems(collection)
    assert "older copy" in problem
    recover_originals(collection)
    assert get_problems(collection) == []


def test_recover_keeps_role_when_listed_file_was_copied_later(empty_collection, tmp_path):
    catalog_path = empty_collection.folder / CATALOG_FILE_NAME
    path = write_page(tmp_path, 0)
    examiner.add(empty_collection, [path], writer="Ada", in_place=True)
    backup = catalog_path.read_bytes()
    examiner.add(empty_collection, [path])
    catalog_path.write_bytes(backup)
    recovery = recover_originals(empty_collection)
    assert (recovery.file_count, recovery.page_count) == (1, 0)
    assert [(record.writer, record.notes) for record in empty_collection.entries()] == [("Ada", "")]
    assert get_problems(empty_collection) == []


def test_remove_keeps_original_when_its_page_was_deleted_without_a_record(collection, catalog_path, tmp_path):
    with closing(sqlite3.connect(catalog_path, autocommit=True)) as connection:
        connection.execute("DELETE FROM pages WHERE name = '0.png'")
    examiner.remove(collection, collection.entries())
    assert list(read_originals(collection).values()) == [(tmp_path / "0.png").read_bytes()]


def test_remove_keeps_original_when_older_catalog_records_an_earlier_removal(collection, catalog_path, tmp_path):
    examiner.remove(collection, examiner.select(collection, "0.png"))
    backup = catalog_path.read_bytes()
    examiner.add(collection, [tmp_path / "0.png"])
    catalog_path.write_bytes(backup)
    examiner.remove(collection, collection.entries())
    assert list(read_originals(collection).values()) == [(tmp_path / "0.png").read_bytes()]


def test_verify_reports_no_problem_when_add_stopped_before_commit(collection, tmp_path, monkeypatch):
    def exit_on_insert(self, connection, page_features):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(FeatureCache, "insert_features", exit_on_insert)
        examiner.add(collection, [write_page(tmp_path, 2)])
    collection.collect_garbage()
    verification = examiner.verify(collection)
    assert (verification.problems, verification.pending_originals) == ([], 1)
    assert examiner.add(collection, [tmp_path / "2.png"]).new == 1
    assert list(collection.folder.glob("unfinished-*")) == []
