"""The audit log's "add", "edit" and "delete" records: what they hold of each page that was ever added.

Their details are, for "add", a list of pages as values by stored name; for "edit", PageChanges; and for "delete", a
list of page ids.
"""

import json
import logging
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from examiner.store.page_record import UNSAVED_PAGE_ID, PageRecord, StoredValue

_logger = logging.getLogger(__name__)

# What interpreting the details of an altered record can raise.
MALFORMED_RECORD_ERRORS = (ValueError, TypeError, KeyError, AttributeError)
_DEFAULT_VALUES = PageRecord(id=UNSAVED_PAGE_ID, sha256="", name="").to_stored_values()


@dataclass
class PageHistory:
    """What garbage collection and recovery need to know of one page."""

    initial_record: PageRecord  # as it was added
    markup_keys: set[str]  # of every version, because Undo may return to any of them
    is_deleted: bool = False


def build_add_details(records: Iterable[PageRecord]) -> list[dict[str, StoredValue]]:
    """Return the details of the "add" record for `records`. Default values are omitted."""
    return [
        {name: value for name, value in record.to_stored_values().items() if value != _DEFAULT_VALUES[name]}
        for record in records
    ]


def read_page_histories(connection: sqlite3.Connection) -> dict[int, PageHistory]:
    """Return the history of each page by its id. Malformed records are skipped: `verify` reports them."""
    histories: dict[int, PageHistory] = {}
    query = "SELECT id, action, details FROM audit WHERE action IN ('add', 'edit', 'delete') ORDER BY id"
    for record_id, action, details_json in connection.execute(query):
        try:
            _apply_audit_record(histories, action, json.loads(details_json))
        except MALFORMED_RECORD_ERRORS:
            _logger.info("Skipped the malformed audit record %d", record_id)
    return histories


def find_removed_file_hashes(histories: dict[int, PageHistory]) -> set[str]:
    """Return the SHA-256 of each file all of whose pages have a recorded deletion."""
    all_hashes = {history.initial_record.sha256 for history in histories.values()}
    remaining_hashes = {history.initial_record.sha256 for history in histories.values() if not history.is_deleted}
    return all_hashes - remaining_hashes


def _apply_audit_record(histories: dict[int, PageHistory], action: str, details: Any) -> None:
    match action:
        case "add":
            for values in details:
                record = PageRecord.from_stored_values(values)
                histories[record.id] = PageHistory(initial_record=record, markup_keys={record.markup})
        case "edit":
            for page_id, values in details.items():
                if "markup" in values:
                    histories[int(page_id)].markup_keys.add(values["markup"])
        case "delete":
            for page_id in histories.keys() & details:
                histories[page_id].is_deleted = True
