"""A collection: a directory with a catalog, the original files, and segments of features computed from them."""

import logging
import shutil
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from examiner.core.errors import UnreadableFileError
from examiner.pages.page import EMPTY_MARKUP, Markup
from examiner.store import audit, history, markup_table, migrations, originals, page_table
from examiner.store.catalog import Catalog
from examiner.store.feature_cache import Feature, FeatureCache
from examiner.store.markers import create_dirty_marker, get_pending_marker_path, list_dirty_markers
from examiner.store.page_record import EDITABLE_STORED_NAMES, PageChanges, PageRecord, PageRole, StoredValue
from examiner.store.removal import DOWNLOAD_DIRECTORY_NAME, finish_removals

_logger = logging.getLogger(__name__)

# A window deletes its removed pages when it closes. If it crashed, garbage collection does so after this time.
_REMOVED_PAGE_RETENTION_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True, eq=False)
class PendingPage:
    """A page to pass to `Collection.add_pages`, which sets the record's `id` and `markup`."""

    record: PageRecord
    path: Path
    markup: Markup = EMPTY_MARKUP
    features: tuple[Feature, ...] = ()
    in_place: bool = False  # whether to refer to `path` instead of copying it
    part_rank: int = 0  # >= 0; the halves of an opening sort by this, then by `record.part`


class Collection:
    """The collection in the directory `folder`. Safe on any thread, and beside other processes.

    With `create`, a collection that does not exist is created. One in an older format is migrated.
    """

    def __init__(self, folder: Path | str, create: bool = False) -> None:
        self.folder = Path(folder).absolute()
        self.catalog = Catalog(self.folder, create)
        self.features = FeatureCache(self.catalog)
        self.model_directory = self.folder / "models"
        self.download_directory = self.folder / DOWNLOAD_DIRECTORY_NAME
        self.checkpoint_directory = self.folder / "checkpoints"  # of unfinished training; they contain page patches
        # A removal between `store_markup` and `edit_pages` deletes the markup's row, which no page refers to yet.
        self._markup_json_by_key: dict[str, str] = {}

    @property
    def name(self) -> str:
        return self.folder.name.removesuffix(".examiner")

    @property
    def read_only(self) -> bool:
        return self.catalog.read_only

    @property
    def revision(self) -> int:
        """A counter that increases whenever a ranking could change."""
        with self.catalog.read_transaction() as connection:
            return connection.execute("SELECT revision FROM state").fetchone()[0]

    def check_writable(self) -> None:
        """Raise ExaminerError unless the catalog and the directory can be written. Call it before long work."""
        with self._open_file_transaction():
            pass

    def entries(self, role: PageRole = "known") -> list[PageRecord]:
        """Return the pages of `role` that are not removed, in natural order of directory and file name."""
        with self.catalog.read_transaction() as connection:
            return page_table.find_pages_by_role(connection, role)

    def get_page(self, page_id: int) -> PageRecord | None:
        """Return the page with `page_id`, even if it is marked as removed, or None if there is none."""
        with self.catalog.read_transaction() as connection:
            return page_table.find_page_by_id(connection, page_id)

    def find_pages_by_sha256(self, sha256: str) -> list[PageRecord]:
        """Return the pages of the file with `sha256`, of both roles, including those marked as removed."""
        with self.catalog.read_transaction() as connection:
            return page_table.find_pages_by_sha256(connection, sha256)

    def get_page_histories(self) -> dict[int, history.PageHistory]:
        """Return, by page id, what the audit log records of every page that was ever added."""
        with self.catalog.read_transaction() as connection:
            return history.read_page_histories(connection)

    def get_original_path(self, record: PageRecord) -> Path:
        """Return the path of the page's file. Raises UnreadableFileError if it is missing, unreadable or changed."""
        with self.catalog.read_transaction() as connection:
            original = originals.find_original(connection, record.sha256)
        if original is None:
            raise UnreadableFileError("it has been removed from the collection")
        path = original.resolve_path(self.folder)
        if problem := originals.find_integrity_problem(path, record.sha256):
            raise UnreadableFileError(problem)
        return path

    def get_markup(self, record: PageRecord) -> Markup:
        with self.catalog.read_transaction() as connection:
            return markup_table.load_markup(connection, record.markup)

    def add_pages(self, pending_pages: list[PendingPage]) -> list[PageRecord | UnreadableFileError]:
        """Store `pending_pages` in one transaction. A page that is already stored only gains the features.

        Returns:
            For each page, in order, its stored record or the error that kept its file from being copied.
        """
        results: list[PageRecord | UnreadableFileError] = []
        page_features: list[tuple[PageRecord, Feature]] = []
        inserted_records = []
        with self._open_file_transaction() as connection:
            for page in pending_pages:
                try:
                    originals.store_original(connection, self.folder, page.path, page.record.sha256, page.in_place)
                except UnreadableFileError as error:
                    results.append(error)
                    continue
                markup_json = page.markup.to_json()
                record = replace(page.record, markup=markup_table.compute_markup_key(markup_json))
                stored_record = page_table.find_same_page(connection, record)
                if stored_record is None:
                    markup_table.insert_markup(connection, markup_json)
                    stored_record = page_table.insert_page(connection, record, page.part_rank)
                    inserted_records.append(stored_record)
                results.append(stored_record)
                # The features belong to the pending markup, which may differ from the stored page's.
                page_features += [(replace(record, id=stored_record.id), feature) for feature in page.features]
            self.features.insert_features(connection, page_features)
            if inserted_records:
                audit.append_record(connection, "add", history.build_add_details(inserted_records))
            if any(record.role == "known" for record, _ in page_features):
                _increment_revision(connection)
        for result in results:
            if isinstance(result, PageRecord):
                get_pending_marker_path(self.folder, result.sha256).unlink(missing_ok=True)
        _logger.debug("Inserted %d of %d pending pages", len(inserted_records), len(pending_pages))
        return results

    def store_features(self, page_features: list[tuple[PageRecord, Feature]], affects_ranking: bool) -> None:
        """Store features of existing pages. `affects_ranking` increments the revision."""
        with self._open_file_transaction() as connection:
            self.features.insert_features(connection, page_features)
            if affects_ranking:
                _increment_revision(connection)

    def relocate_originals(self, path_by_sha256: dict[str, Path]) -> None:
        """Record the new paths of originals that were added in place, and restore lost copies from those paths."""
        with self._open_file_transaction() as connection:
            for sha256, path in path_by_sha256.items():
                originals.store_original(connection, self.folder, path, sha256, in_place=True)
            audit.append_record(connection, "relocate", {sha256: str(path) for sha256, path in path_by_sha256.items()})

    def register_unlisted_copy(self, path: Path, sha256: str) -> None:
        """List `path`, an unlisted file in `originals/`, as the original of the existing pages of `sha256`."""
        with self._open_file_transaction() as connection:
            originals.store_original(connection, self.folder, path, sha256, in_place=False)

    def store_markup(self, markup: Markup) -> str:
        """Store `markup`, and return its key, which `edit_pages` can set as a page's "markup"."""
        markup_json = markup.to_json()
        with self.catalog.write_transaction() as connection:
            key = markup_table.insert_markup(connection, markup_json)
        if key:
            self._markup_json_by_key[key] = markup_json
        return key

    def edit_pages(self, changes: PageChanges) -> PageChanges:
        """Apply `changes` in one transaction, and return the changes that undo them. Unknown page ids are ignored."""
        applied_changes: PageChanges = {}
        undo_changes: PageChanges = {}
        with self.catalog.write_transaction() as connection:
            for page_id, values in changes.items():
                if invalid_names := values.keys() - EDITABLE_STORED_NAMES:
                    raise ValueError(f"changes[{page_id}] has fields that cannot be edited: {sorted(invalid_names)}.")
                record = page_table.find_page_by_id(connection, page_id)
                if record is None:
                    continue
                new_values = {name: value for name, value in values.items() if value != record.get_stored_value(name)}
                if new_values:
                    self._update_page(connection, record, new_values)
                    applied_changes[page_id] = new_values
                    undo_changes[page_id] = {name: record.get_stored_value(name) for name in new_values}
            if applied_changes:
                audit.append_record(connection, "edit", applied_changes)
        _logger.debug("Edited %d pages", len(applied_changes))
        return undo_changes

    def delete_pages(self, page_ids: Iterable[int], only_removed: bool = False) -> None:
        """Permanently delete pages, with their originals, markups, thumbnails and vectors.

        With `only_removed`, a page is deleted only if it is still marked as removed.
        """
        self._delete_page_rows(page_ids, only_removed)
        self.collect_garbage()

    def collect_garbage(self, force_scan: bool = False) -> None:
        """Merge small segments, and delete what a deletion or a crash has left behind.

        The scan for garbage runs only if a dirty marker exists or `force_scan` is true. It never deletes an original
        that the catalog does not list.
        """
        self._delete_expired_pages()
        with self.catalog.write_transaction() as connection:
            dirty_markers = list_dirty_markers(self.folder)
            needs_scan = force_scan or bool(dirty_markers)
            if needs_scan:
                # Before compaction, which needs free space and readable segments.
                finish_removals(connection, self.folder)
                originals.clean_up_interrupted_copies(connection, self.folder)
        with self.catalog.write_transaction() as connection:
            dirty_markers.append(create_dirty_marker(self.folder))
            obsolete_paths = self.features.compact_segments(connection, purge_deleted_rows=needs_scan)
        # A separate transaction: a replaced segment may be deleted only after the compaction has been committed.
        with self.catalog.write_transaction() as connection:
            if needs_scan:
                obsolete_paths += self.features.find_unlisted_paths(connection)
            for path in obsolete_paths:
                if not path.is_dir():
                    path.unlink(missing_ok=True)
        for marker in dirty_markers:
            marker.unlink(missing_ok=True)
        _logger.debug("Deleted %d obsolete segment files; full scan: %s", len(set(obsolete_paths)), needs_scan)

    def append_audit_record(self, action: str, details: Any) -> None:
        """Log `action` with `details`, which must be serializable as JSON. A read-only collection logs nothing."""
        if self.read_only:
            _logger.debug("No audit record was written, because the collection is read-only")
            return
        with self.catalog.write_transaction() as connection:
            audit.append_record(connection, action, details)

    def get_audit_records(self, max_count: int) -> list[audit.AuditRecord]:
        """Return the `max_count` newest audit records, newest first."""
        with self.catalog.read_transaction() as connection:
            return audit.get_newest_records(connection, max_count)

    def get_skipped_files(self) -> list[tuple[str, str, str]]:
        """Return (file URI, cause, retry options as JSON) for each file that could not be added."""
        with self.catalog.read_transaction() as connection:
            return connection.execute("SELECT path, cause, options FROM skipped ORDER BY path").fetchall()

    def update_skipped_files(
        self, cleared_uris: Iterable[str], skipped_rows: Iterable[tuple[str, str, str]] = ()
    ) -> None:
        """Delete the rows of `cleared_uris`, then store `skipped_rows`, in the form of `get_skipped_files`."""
        with self.catalog.write_transaction() as connection:
            connection.executemany("DELETE FROM skipped WHERE path = ?", ((uri,) for uri in cleared_uris))
            connection.executemany(
                "INSERT OR REPLACE INTO skipped (path, cause, options) VALUES (?, ?, ?)", skipped_rows
            )

    def _update_page(self, connection: sqlite3.Connection, record: PageRecord, values: dict[str, StoredValue]) -> None:
        page_table.update_page(connection, record.id, values)
        if markup_json := self._markup_json_by_key.get(str(values.get("markup"))):
            markup_table.insert_markup(connection, markup_json)
        if record.role == "known":
            _increment_revision(connection)

    def _delete_expired_pages(self) -> None:
        expiry_time = time.time() - _REMOVED_PAGE_RETENTION_SECONDS
        with self.catalog.read_transaction() as connection:
            expired_records = page_table.find_pages_removed_before(connection, expiry_time)
        if expired_records:
            self._delete_page_rows((record.id for record in expired_records), only_removed=True)

    def _delete_page_rows(self, page_ids: Iterable[int], only_removed: bool) -> None:
        """Delete and log the rows, and the checkpoints and backups that may contain the pages' data."""
        with self.catalog.write_transaction() as connection:
            deleted_ids = [page_id for page_id in page_ids if page_table.delete_page(connection, page_id, only_removed)]
            if not deleted_ids:
                return
            create_dirty_marker(self.folder)
            shutil.rmtree(self.checkpoint_directory, ignore_errors=True)
            migrations.delete_backups(self.folder)
            audit.append_record(connection, "delete", deleted_ids)
            _increment_revision(connection)
        _logger.info("Deleted %d pages", len(deleted_ids))

    @contextmanager
    def _open_file_transaction(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction that also writes files. Its dirty marker remains unless it commits."""
        with self.catalog.write_transaction() as connection:
            dirty_marker = create_dirty_marker(self.folder)
            yield connection
        dirty_marker.unlink(missing_ok=True)


def _increment_revision(connection: sqlite3.Connection) -> None:
    connection.execute("UPDATE state SET revision = revision + 1")
