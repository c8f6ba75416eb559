"""A file that cannot be read at present is neither corrupt nor missing."""

import errno
import os
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from support.samples import generate_page, save_image

import examiner
from examiner.core.atomic_write import open_atomic
from examiner.core.errors import ExaminerError, UnreadableFileError
from examiner.encoders.registry import load_model
from examiner.services.cases.edit import relocate_originals
from examiner.services.cases.questioned_pages import store_questioned_pages
from examiner.services.ingest.recover import recover_originals
from examiner.services.page_source import list_page_sources
from examiner.store.catalog import CATALOG_FILE_NAME
from examiner.store.feature_cache import THUMBNAIL_KIND
from examiner.store.originals import format_uri


@contextmanager
def inject_error(directory, method_name="open", error_number=errno.EIO):
    """Make `Path.<method_name>` fail below `directory`. Permissions would not stop root."""
    original_method = getattr(Path, method_name)

    def raise_below_directory(path, *args, **kwargs):
        if path.is_relative_to(directory):
            raise OSError(error_number, os.strerror(error_number))
        return original_method(path, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, method_name, raise_below_directory)
        yield


@pytest.fixture
def collection(empty_collection, tmp_path):
    examiner.add(
        empty_collection,
        [save_image(generate_page("Ada", seed, line_count=2), tmp_path / f"{seed}.png") for seed in (0, 1)],
    )
    return empty_collection


@pytest.mark.parametrize(
    "read_segments",
    [
        lambda collection: collection.features.load_vectors(load_model("stroke").identity),
        lambda collection: collection.features.get_feature(collection.entries()[0], THUMBNAIL_KIND),
        lambda collection: examiner.remove(collection, collection.entries()[:1]),
    ],
    ids=["load_vectors", "get_feature", "compaction"],
)
def test_segments_are_kept_after_io_error(read_segments, collection):
    expected_paths = set(collection.features.directory.iterdir())
    with (
        inject_error(collection.features.directory),
        pytest.raises(ExaminerError, match="cannot be read: Input/output"),
    ):
        read_segments(collection)
    assert set(collection.features.directory.iterdir()) == expected_paths
    assert collection.features.find_unencoded_page_ids(load_model("stroke").identity) == []
    assert examiner.verify(collection).problems == []


@pytest.mark.parametrize("method_name", ["open", "stat"])
def test_original_is_not_reported_missing_after_permission_error(method_name, collection):
    record, _ = collection.entries()
    with inject_error(collection.folder / "originals", method_name, errno.EACCES):
        with pytest.raises(UnreadableFileError, match="cannot be read: permission denied"):
            collection.get_original_path(record)
        problems = examiner.verify(collection).problems
    assert ["cannot be read: permission denied" in problem for problem in problems] == [True, True]


def test_recover_keeps_catalog_after_io_error(collection):
    with (
        inject_error(collection.folder / CATALOG_FILE_NAME, "stat"),
        pytest.raises(ExaminerError, match="Input/output"),
    ):
        recover_originals(collection.folder)
    assert [record.name for record in collection.entries()] == ["0.png", "1.png"]


def test_load_vectors_lists_unreadable_pages_in_read_only_collection(collection, monkeypatch):
    for path in collection.features.directory.iterdir():
        path.write_bytes(b"corrupt")
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    vectors = examiner.Collection(collection.folder).features.load_vectors(load_model("stroke").identity)
    assert sorted(vectors.unreadable_page_ids) == [record.id for record in collection.entries()]
    assert vectors.page_ids.size == 0


@pytest.mark.skipif(os.name == "nt", reason="Windows would try to reach these paths")
@pytest.mark.parametrize("uri", ["file://server/share/a.png", "file:///C:/scans/a.png"])
@pytest.mark.parametrize("role", ["known", "questioned"])
def test_relocate_finds_original_with_windows_uri(role, uri, empty_collection, tmp_path):
    path = save_image(generate_page("Ada", 0, line_count=1, words_per_line=2), tmp_path / "scans" / "a.png")
    (record,) = store_questioned_pages(empty_collection, list_page_sources(path, role))
    empty_collection.get_original_path(record).unlink()
    with closing(sqlite3.connect(empty_collection.folder / CATALOG_FILE_NAME, autocommit=True)) as connection:
        connection.execute("UPDATE originals SET location = ?, copied = 0", (uri,))
    (problem,) = examiner.verify(empty_collection).problems
    assert "a.png is not reachable" in problem
    with pytest.raises(UnreadableFileError, match="not reachable"):
        empty_collection.get_original_path(record)
    assert relocate_originals(empty_collection, path.parent) == 1
    assert empty_collection.get_original_path(record) == path


def test_format_uri_returns_path_for_uri_of_any_system():
    uris = ["file://server/share/a%20b.png", "file:///C:/a.png", "file:///scans/a.png"]
    assert [format_uri(uri) for uri in uris] == ["//server/share/a b.png", "C:/a.png", "/scans/a.png"]


def test_open_atomic_keeps_other_files_with_concurrent_writers(tmp_path):
    (tmp_path / "a.csv.part").write_bytes(b"unrelated")
    with open_atomic(tmp_path / "a.csv") as outer_file:
        outer_file.write(b"outer")
        with open_atomic(tmp_path / "a.csv") as inner_file:
            inner_file.write(b"inner writer")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "a.csv": b"outer",
        "a.csv.part": b"unrelated",
    }
