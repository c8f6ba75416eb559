from pathlib import Path

import pytest

import examiner
from examiner.core.errors import ExaminerError
from examiner.store.collection import PendingPage
from examiner.store.page_record import UNSAVED_PAGE_ID, PageRecord

PAGE_RECORDS = [
    PageRecord(UNSAVED_PAGE_ID, "aaaaaaaa1".ljust(64, "0"), "1.png", "/scans/Ada"),
    PageRecord(UNSAVED_PAGE_ID, "aaaaaaaa2".ljust(64, "0"), "1.png", "C:\\scans\\Bob"),
    PageRecord(UNSAVED_PAGE_ID, "b" * 64, "scan2.png", "/scans"),
    PageRecord(UNSAVED_PAGE_ID, "c" * 64, "scan[3].png", "/scans"),
    PageRecord(UNSAVED_PAGE_ID, "d" * 64, "volume.pdf", "/scans/Ada", number=1, page_count=2),
    PageRecord(UNSAVED_PAGE_ID, "d" * 64, "volume.pdf", "/scans/Ada", number=2, page_count=2),
    PageRecord(UNSAVED_PAGE_ID, "e" * 64, "scan?.png", "/scans"),
]


@pytest.fixture
def collection(empty_collection):
    empty_collection.add_pages([PendingPage(record, Path(record.name), in_place=True) for record in PAGE_RECORDS])
    return empty_collection


@pytest.mark.parametrize(
    ("name", "expected_ids"),
    [
        ("Ada/1.png", [1]),
        ("Ada\\1.png", [1]),
        ("./Ada/1.png", [1]),
        ("/scans/Ada/1.png", [1]),
        ("Bob/1.png", [2]),
        ("C:\\scans\\Bob\\1.png", [2]),
        ("AAAAAAAA2", [2]),
        ("scan[3].png", [4]),
        ("volume.pdf", [5, 6]),
        ("Ada/volume.pdf:2", [6]),
        ("dddddddd:1", [5]),
        ("scan?.png", [7]),
    ],
)
@pytest.mark.parametrize("patterns", [True, False])
def test_select_returns_pages_for_literal_name(name, expected_ids, patterns, collection):
    assert [record.id for record in examiner.select(collection, name, patterns=patterns)] == expected_ids


@pytest.mark.parametrize(("pattern", "expected_ids"), [("Ada/*", {1, 5, 6}), ("*[3]*", {4}), ("?.png", {1, 2})])
def test_select_expands_wildcards_only_when_patterns_is_true(pattern, expected_ids, collection):
    assert {record.id for record in examiner.select(collection, [pattern])} == expected_ids
    with pytest.raises(ExaminerError, match="no known page"):
        examiner.select(collection, [pattern], patterns=False)


@pytest.mark.parametrize("name", ["scan[2].png", "da/1.png", "/Ada/1.png", "volume.pdf:3", "", "."])
def test_select_raises_for_absent_name(name, collection):
    with pytest.raises(ExaminerError, match="no known page"):
        examiner.select(collection, name)


@pytest.mark.parametrize("name", ["1.png", "1.png:1", "aaaaaaaa"])
def test_select_lists_choices_for_ambiguous_name(name, collection):
    with pytest.raises(ExaminerError) as error:
        examiner.select(collection, name)
    assert "/scans/Ada/1.png" in str(error.value)
    assert "C:\\scans\\Bob\\1.png" in str(error.value)


@pytest.mark.parametrize(("left_rank", "expected"), [(0, ["left", "right"]), (1, ["right", "left"])])
def test_entries_orders_halves_by_part_rank(left_rank, expected, empty_collection):
    empty_collection.add_pages(
        [
            PendingPage(
                PageRecord(UNSAVED_PAGE_ID, "a" * 64, "1.png", part=part), Path("1.png"), in_place=True, part_rank=rank
            )
            for part, rank in (("left", left_rank), ("right", 0))
        ]
    )
    assert [record.part for record in empty_collection.entries()] == expected
