"""Statements on the `pages` table. Each runs in the caller's transaction, and none writes to the audit log."""

import sqlite3
from collections.abc import Iterator, Mapping

from examiner.pages.names import get_natural_sort_key
from examiner.store.page_record import STORED_NAMES, PageRecord, PageRole, StoredValue

_SELECT_PAGES = f"SELECT {', '.join(STORED_NAMES)} FROM pages"
_SORT_KEY_COLUMN = "place"


def iter_all_pages(connection: sqlite3.Connection) -> Iterator[PageRecord]:
    """Yield the pages of both roles, including removed ones."""
    return map(PageRecord.from_row, connection.execute(_SELECT_PAGES))


def find_pages_by_role(connection: sqlite3.Connection, role: PageRole) -> list[PageRecord]:
    """Return the pages of `role` that are not removed, in natural order of directory, file name and page number."""
    return _select_pages(connection, f"role = ? AND NOT removed ORDER BY {_SORT_KEY_COLUMN}", role)


def find_pages_by_sha256(connection: sqlite3.Connection, sha256: str) -> list[PageRecord]:
    return _select_pages(connection, "sha256 = ?", sha256)


def find_pages_removed_before(connection: sqlite3.Connection, unix_time: float) -> list[PageRecord]:
    return _select_pages(connection, "removed AND removed < ?", unix_time)


def find_page_by_id(connection: sqlite3.Connection, page_id: int) -> PageRecord | None:
    records = _select_pages(connection, "id = ?", page_id)
    return records[0] if records else None


def find_same_page(connection: sqlite3.Connection, record: PageRecord) -> PageRecord | None:
    """Return the stored page that has the file hash, page number, part and role of `record`."""
    condition = "sha256 = ? AND number = ? AND part = ? AND role = ?"
    records = _select_pages(connection, condition, record.sha256, record.number, record.part, record.role)
    return records[0] if records else None


def insert_page(connection: sqlite3.Connection, record: PageRecord, part_rank: int) -> PageRecord:
    """Insert `record`, and return it with its new id. See `PendingPage.part_rank`."""
    values = record.to_stored_values()
    del values["id"]
    values[_SORT_KEY_COLUMN] = _build_sort_key(record, part_rank)
    placeholders = ", ".join(f":{column}" for column in values)
    cursor = connection.execute(f"INSERT INTO pages ({', '.join(values)}) VALUES ({placeholders})", values)
    return record.apply_changes({"id": cursor.lastrowid})


def update_page(connection: sqlite3.Connection, page_id: int, values: Mapping[str, StoredValue]) -> None:
    """Set `values`, whose keys the caller must have checked to be stored names."""
    assignments = ", ".join(f"{column} = ?" for column in values)
    connection.execute(f"UPDATE pages SET {assignments} WHERE id = ?", (*values.values(), page_id))


def delete_page(connection: sqlite3.Connection, page_id: int, only_removed: bool) -> bool:
    """Delete the page's row and, by cascade, its `arrays` rows. Return whether there was such a row."""
    condition = "id = ? AND removed" if only_removed else "id = ?"
    return connection.execute(f"DELETE FROM pages WHERE {condition}", (page_id,)).rowcount > 0


def _select_pages(connection: sqlite3.Connection, condition: str, *parameters: object) -> list[PageRecord]:
    return [PageRecord.from_row(row) for row in connection.execute(f"{_SELECT_PAGES} WHERE {condition}", parameters)]


def _build_sort_key(record: PageRecord, part_rank: int) -> str:
    # Rank 0 has no prefix, as in existing catalogs. "~" sorts after every letter.
    part = f"~{part_rank}{record.part}" if part_rank else record.part
    return get_natural_sort_key(f"{record.source_directory}/\x01{record.name}\x01{record.number}\x01{part}")
