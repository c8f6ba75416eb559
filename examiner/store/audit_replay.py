"""Replay the audit log, and compare the result with the catalog. Each function yields problems as sentences."""

import json
import sqlite3
from collections.abc import Iterator

from examiner.store import audit, page_table
from examiner.store.history import MALFORMED_RECORD_ERRORS
from examiner.store.markup_table import compute_markup_key
from examiner.store.page_record import STORED_NAMES, PageRecord


def find_audit_problems(connection: sqlite3.Connection) -> Iterator[str]:
    """Yield each break in the hash chain, and each page or markup that differs from what the log records."""
    expected_pages: dict[int, PageRecord] = {}
    previous_hash = ""
    for audit_record in audit.iter_records(connection):
        if not audit_record.has_valid_hash(previous_hash):
            yield f"Record {audit_record.id} of the audit log was altered, or the one before it was taken out."
        previous_hash = audit_record.hash
        try:
            _replay_record(audit_record, expected_pages)
        except MALFORMED_RECORD_ERRORS:
            yield f"Record {audit_record.id} of the audit log does not follow from those before it."
    yield from _find_altered_pages(connection, expected_pages)
    yield from _find_altered_markups(connection)


def _replay_record(audit_record: audit.AuditRecord, pages: dict[int, PageRecord]) -> None:
    """Apply `audit_record` to `pages`, which is keyed by page id."""
    match audit_record.action:
        case "add":
            for values in json.loads(audit_record.details):
                record = PageRecord.from_stored_values(values)
                pages[record.id] = record
        case "edit":
            for page_id, values in json.loads(audit_record.details).items():
                pages[int(page_id)] = pages[int(page_id)].apply_changes(values)
        case "delete":
            for page_id in json.loads(audit_record.details):
                del pages[page_id]


def _find_altered_pages(connection: sqlite3.Connection, expected_pages: dict[int, PageRecord]) -> Iterator[str]:
    """Compare the `pages` table with `expected_pages`, from which the pages that exist are popped."""
    for actual in page_table.iter_all_pages(connection):
        expected = expected_pages.pop(actual.id, None)
        if expected is None:
            yield f"{actual.title} is in the catalogue, but the log never added it."
        elif expected != actual:
            names = [name for name in STORED_NAMES if actual.get_stored_value(name) != expected.get_stored_value(name)]
            yield f"{expected.title} was changed outside Examiner: {', '.join(names)}."
    for expected in expected_pages.values():
        yield f"{expected.title} was taken out of the catalogue outside Examiner."


def _find_altered_markups(connection: sqlite3.Connection) -> Iterator[str]:
    query = "SELECT name, markup, json FROM pages LEFT JOIN markups ON key = markup WHERE markup != ''"
    for file_name, key, markup_json in connection.execute(query):
        if compute_markup_key(markup_json or "") != key:
            yield f"The regions of {file_name} were changed outside Examiner."
