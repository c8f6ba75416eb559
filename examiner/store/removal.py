"""Delete what removed pages leave in the catalog and on disk. Every step can be repeated after a kill."""

import logging
import sqlite3
import unicodedata
from collections import defaultdict
from pathlib import Path

from examiner.pages.names import decode_file_name
from examiner.store import migrations, originals
from examiner.store.history import PageHistory, find_removed_file_hashes, read_page_histories
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

DOWNLOAD_DIRECTORY_NAME = "downloads"


def finish_removals(connection: sqlite3.Connection, collection_directory: Path) -> None:
    """Delete the originals, downloads, skipped rows and markups of deleted pages, in the caller's write transaction.

    An original is deleted only if the audit log records the removal of all its pages and its row in `originals`
    still exists. That row is deleted last, so a file that is added again is never named by an old removal.
    """
    histories = read_page_histories(connection)
    removed_hashes = find_removed_file_hashes(histories) & originals.get_hashes_without_pages(connection)
    removed_records = [
        history.initial_record for history in histories.values() if history.initial_record.sha256 in removed_hashes
    ]
    unused_markup_keys = _find_unused_markup_keys(connection, histories)
    if removed_hashes or unused_markup_keys:
        # A migration may have backed up these rows after the deletion of their pages was committed.
        migrations.delete_backups(collection_directory)
    _delete_downloads(collection_directory / DOWNLOAD_DIRECTORY_NAME, removed_records)
    _delete_skipped_rows(connection, removed_records)
    _erase_rows(connection, "markups", "key", unused_markup_keys)
    for sha256 in removed_hashes:
        originals.delete_original(connection, collection_directory, sha256)
    _logger.debug("Deleted %d originals and %d markups", len(removed_hashes), len(unused_markup_keys))


def _delete_downloads(download_directory: Path, records: list[PageRecord]) -> None:
    """Delete the second copies of `records` that an interrupted IIIF import has left."""
    hashes_by_name = defaultdict(set)
    for record in records:
        hashes_by_name[record.name].add(record.sha256)
    for path in download_directory.rglob("*"):
        hashes = hashes_by_name[decode_file_name(path.name)]
        if any(originals.find_integrity_problem(path, sha256) is None for sha256 in hashes):
            path.unlink(missing_ok=True)


def _delete_skipped_rows(connection: sqlite3.Connection, records: list[PageRecord]) -> None:
    """Delete the `skipped` rows of the files of `records`.

    Otherwise "Try again" would add a removed file again if one of its pages was unreadable.
    """
    paths = {_normalize_path(record.path) for record in records}
    uris = [uri for (uri,) in connection.execute("SELECT path FROM skipped")]
    _erase_rows(
        connection, "skipped", "path", {uri for uri in uris if _normalize_path(originals.format_uri(uri)) in paths}
    )


def _normalize_path(path: str) -> str:
    return unicodedata.normalize("NFC", path).replace("\\", "/")


def _find_unused_markup_keys(connection: sqlite3.Connection, histories: dict[int, PageHistory]) -> set[str]:
    """Return the keys that no remaining page has ever had. Undo in an open window refers to earlier ones by key."""
    used_keys = set()
    for page_id, key in connection.execute("SELECT id, markup FROM pages"):
        used_keys.add(key)
        if page_id in histories:
            used_keys |= histories[page_id].markup_keys
    stored_keys = {key for (key,) in connection.execute("SELECT key FROM markups")}
    return stored_keys - used_keys


def _erase_rows(connection: sqlite3.Connection, table: str, key_column: str, keys: set[str]) -> None:
    """Delete the rows with `keys`, and rewrite `table` so that no byte of them remains.

    `secure_delete` zeroes deleted rows and freed pages, but not the stale copies that rebalancing leaves in pages that
    are still in use. VACUUM would copy the whole catalog to memory or to the temporary directory.
    """
    if not keys:
        return
    connection.executemany(f"DELETE FROM {table} WHERE {key_column} = ?", ((key,) for key in keys))
    connection.execute(f"CREATE TABLE remaining_rows AS SELECT * FROM {table}")
    connection.execute(f"DELETE FROM {table}")
    connection.execute(f"INSERT INTO {table} SELECT * FROM remaining_rows")
    connection.execute("DROP TABLE remaining_rows")
