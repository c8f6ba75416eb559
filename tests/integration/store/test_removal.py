"""A removed page leaves nothing but its records in the audit log."""

import random
import re
import shutil
from itertools import batched
from pathlib import Path

import pytest
from support.samples import generate_page, save_image

import examiner
from examiner.pages.page import Markup, Region
from examiner.store.collection import Collection, PendingPage
from examiner.store.page_record import PageRecord


def create_markup(x):
    return Markup((Region.from_box(x, 0, x, 50, include=True),))


def set_markup(collection, record, markup):
    return collection.edit_pages({record.id: {"markup": collection.store_markup(markup)}})


def is_on_disk(collection, content):
    return any(content in path.read_bytes() for path in collection.folder.rglob("*") if path.is_file())


@pytest.fixture
def collection(empty_collection, tmp_path):
    examiner.add(
        empty_collection,
        [
            save_image(generate_page("Ada", seed, line_count=1, words_per_line=2), tmp_path / f"{seed}.png")
            for seed in (0, 1)
        ],
    )
    return empty_collection


def test_remove_erases_every_markup_version_of_page(collection, tmp_path):
    record, _ = collection.entries()
    markups = [create_markup(x) for x in (101, 102, 103)]
    set_markup(collection, record, markups[0])
    set_markup(collection, record, markups[1])
    collection.store_markup(markups[2])
    assert all(is_on_disk(collection, markup.to_json().encode()) for markup in markups)
    examiner.remove(collection, [record])
    assert not any(is_on_disk(collection, markup.to_json().encode()) for markup in markups)


def test_delete_leaves_no_markup_in_unused_catalog_space(empty_collection):
    """SQLite leaves stale copies of rows when it rebalances a table, which takes many rows of varied size."""
    rng = random.Random(1)
    coordinates = range(100_000, 101_500)
    pending_pages = [
        PendingPage(
            PageRecord(0, f"{x:064x}", "a.png"),
            Path("a.png"),
            Markup(create_markup(x).regions * rng.randint(1, 6)),
            in_place=True,
        )
        for x in coordinates
    ]
    pages = list(zip(empty_collection.add_pages(pending_pages), coordinates, strict=True))
    rng.shuffle(pages)
    for batch in batched(pages[:1000], 200, strict=True):
        empty_collection.delete_pages(record.id for record, _ in batch)
    content = (empty_collection.folder / "catalogue.sqlite").read_bytes()
    assert {int(x) for x in re.findall(rb"[\[ ](10\d{4})[,.]", content)} == {x for _, x in pages[1000:]}


def test_undo_restores_markup_after_another_page_is_removed(collection):
    removed_record, remaining_record = collection.entries()
    set_markup(collection, removed_record, create_markup(1))
    set_markup(collection, remaining_record, create_markup(1))
    undo_changes = set_markup(collection, remaining_record, create_markup(2))
    examiner.remove(Collection(collection.folder), [removed_record])
    collection.edit_pages(undo_changes)
    assert collection.get_markup(collection.get_page(remaining_record.id)) == create_markup(1)


def test_edit_stores_markup_when_removal_follows_store_markup(collection):
    removed_record, remaining_record = collection.entries()
    key = collection.store_markup(create_markup(1))
    examiner.remove(Collection(collection.folder), [removed_record])
    collection.edit_pages({remaining_record.id: {"markup": key}})
    assert collection.get_markup(collection.get_page(remaining_record.id)) == create_markup(1)


def test_remove_deletes_skipped_row_download_and_unlisted_segment(collection, tmp_path):
    uris = [(tmp_path / name).as_uri() for name in ("0.png", "other.png")]
    collection.update_skipped_files([], [(uri, "page 2: truncated", "{}") for uri in uris])
    download_directory = collection.folder / "downloads" / "volume"
    download_directory.mkdir(parents=True)
    for name in ("0.png", "1.png"):
        shutil.copy(tmp_path / name, download_directory)
    segment_path = shutil.copy(
        next(collection.features.directory.iterdir()), collection.features.directory / "unlisted.h5"
    )
    examiner.remove(collection, examiner.select(collection, "0.png"))
    assert [uri for uri, _, _ in collection.get_skipped_files()] == uris[1:]
    assert [path.name for path in download_directory.iterdir()] == ["1.png"]
    assert not segment_path.exists()
    assert not is_on_disk(collection, (tmp_path / "0.png").read_bytes())


def test_collect_garbage_finishes_removal_that_stopped_after_its_commit(collection, monkeypatch):
    record, _ = collection.entries()
    path = collection.get_original_path(record)
    with monkeypatch.context() as patch:
        patch.setattr(Collection, "collect_garbage", lambda self: None)
        examiner.remove(collection, [record])
    assert path.exists()
    assert examiner.verify(collection).problems == []
    collection.collect_garbage()
    assert not path.exists()
