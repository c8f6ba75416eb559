"""Pin the names that format 1 stores. A Python rename must not change any of them."""

import hashlib
import json
import sqlite3
from contextlib import closing
from dataclasses import astuple
from pathlib import Path

import pytest

from examiner.services.ingest.retry import BatchOptions, RetryOptions
from examiner.store import audit, page_table
from examiner.store.history import build_add_details
from examiner.store.page_record import EDITABLE_STORED_NAMES, PageRecord
from examiner.store.schema import create_format_1_schema

# Every value differs from the default and from the others, so that two swapped names are detected.
PAGE_VALUES = {
    "id": 1,
    "sha256": "a" * 64,
    "name": "letters.pdf",
    "origin": "/scans",
    "number": 2,
    "of": 3,
    "part": "left",
    "role": "questioned",
    "writer": "Ada",
    "markup": "b" * 32,
    "exhibit": "Q1",
    "date": "1850",
    "obtained": "collected",
    "notes": "torn",
    "conclusion": "Ada's",
    "blind_view": "Sample B",
    "chart": "[]",
    "shelfmark": "MS 1",
    "folio": "2r",
    "quire": "I",
    "attribution": "A library",
    "hand": "Scribe A",
    "removed": 4,
}


@pytest.fixture
def connection():
    with closing(sqlite3.connect(":memory:")) as connection:
        create_format_1_schema(connection)
        connection.row_factory = sqlite3.Row
        yield connection


def test_page_record_maps_fields_to_format_1_names():
    record = PageRecord.from_stored_values(PAGE_VALUES)
    assert astuple(record) == tuple(PAGE_VALUES.values())
    assert record.to_stored_values() == PAGE_VALUES
    assert record.path == "/scans/letters.pdf"
    assert record.title == "letters.pdf, page 2, left"


def test_editable_names_exclude_page_identity():
    read_only_names = PAGE_VALUES.keys() - EDITABLE_STORED_NAMES
    assert read_only_names == {"id", "sha256", "name", "origin", "number", "of", "part", "role"}


def test_apply_changes_returns_copy_with_values_by_stored_name():
    record = PageRecord.from_stored_values(PAGE_VALUES)
    changes = {"of": 9, "writer": None}
    assert record.apply_changes(changes).to_stored_values() == PAGE_VALUES | changes


def test_apply_changes_raises_for_unknown_name():
    with pytest.raises(ValueError, match="scribe"):
        PageRecord.from_stored_values(PAGE_VALUES).apply_changes({"scribe": "Ada"})


def test_insert_page_writes_each_field_to_its_column(connection):
    record = page_table.insert_page(connection, PageRecord.from_stored_values(PAGE_VALUES), part_rank=0)
    row = dict(connection.execute("SELECT * FROM pages").fetchone())
    assert row.pop("place")
    assert row == PAGE_VALUES
    assert page_table.find_page_by_id(connection, 1) == record


def test_add_details_use_stored_names_and_omit_defaults():
    required_values = {"id": 7, "sha256": "c" * 64, "name": "a.png"}
    records = [PageRecord.from_stored_values(values) for values in (PAGE_VALUES, required_values)]
    assert build_add_details(records) == [PAGE_VALUES, required_values]


def test_audit_hash_covers_previous_hash_and_documented_columns(connection):
    audit.append_record(connection, "delete", [1])
    audit.append_record(connection, "delete", [2])
    first_row, second_row = connection.execute("SELECT * FROM audit ORDER BY id")
    hashed_values = [first_row["hash"], second_row["time"], second_row["user"], "delete", "[2]"]
    assert second_row["hash"] == hashlib.sha256(json.dumps(hashed_values).encode()).hexdigest()


def test_retry_options_round_trip_through_format_1_keys():
    sheet_path, root_path, same_name_path = (Path(name).absolute() for name in ("labels.csv", "a.png", "a.tif"))
    batch = BatchOptions(in_place=True, right_to_left=True, sheet_path=sheet_path, root_files=(root_path,))
    options = RetryOptions(batch, writer="Ada", same_name_files=(same_name_path,), details={"folio": "2r"})
    assert json.loads(options.to_json()) == {
        "version": 2,
        "writer": "Ada",
        "in_place": True,
        "openings": False,
        "right_to_left": True,
        "sheet": sheet_path.as_uri(),
        "root_files": [root_path.as_uri()],
        "namesakes": [same_name_path.as_uri()],
        "details": {"folio": "2r"},
    }
    assert RetryOptions.from_json(options.to_json()) == options
