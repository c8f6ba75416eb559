"""The open collection. Every edit to its pages goes through this model, and can be undone."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from PySide6.QtCore import QObject, QTimer, Signal

from examiner.core.progress import Progress
from examiner.encoders.registry import DEFAULT_MODEL_NAME
from examiner.gui.models.job_runner import CANCELLABLE_QUEUES, JobRunner
from examiner.services.cases.edit_history import ChangeSource, EditHistory
from examiner.services.identification.search_index import load_complete_index, load_index
from examiner.services.ingest.batch import AddResult
from examiner.services.page_source import Skipped
from examiner.store.collection import Collection
from examiner.store.page_record import PageChanges, PageRecord

_logger = logging.getLogger(__name__)

# The catalog is polled, because a batch job or another process may be adding pages.
_POLL_INTERVAL_MS = 2000


@dataclass(frozen=True)
class _Listing:
    """A copy of the catalog's contents, so that the GUI thread never queries the database."""

    revision: int = -1  # -1 if no collection is open
    known_pages: dict[int, PageRecord] = field(default_factory=dict)
    questioned_pages: dict[int, PageRecord] = field(default_factory=dict)
    skipped_files: list[tuple[str, str, str]] = field(default_factory=list)

    @classmethod
    def from_collection(cls, collection: Collection) -> Self:
        """Read the catalog. Runs on a worker thread."""
        return cls(
            revision=collection.revision,  # read first, so that a concurrent write causes another refresh
            known_pages={record.id: record for record in collection.entries("known")},
            questioned_pages={record.id: record for record in collection.entries("questioned")},
            skipped_files=collection.get_skipped_files(),
        )


class CollectionModel(QObject):
    """The open collection, its page listing, its edit history and the selected method.

    Call its methods on the GUI thread. Those that access the disk submit a job and return at once.
    """

    closing = Signal()  # the collection is about to be replaced or closed, and still accepts edits
    collection_opened = Signal()
    open_failed = Signal(object, object)  # the directory and the error
    pages_changed = Signal()  # the listing was reloaded
    pages_edited = Signal(object)  # the PageChanges, once saved
    edit_failed = Signal()  # nothing was saved, so forms must show the stored values again
    history_changed = Signal(object, object)  # the titles of the next undo and redo steps, or None
    method_changed = Signal()
    pages_encoded = Signal()  # missing vectors were computed; in a read-only collection the revision does not change
    notices_changed = Signal()
    status_message = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = JobRunner(self)
        self._collection: Collection | None = None
        self._history: EditHistory | None = None
        self._listing = _Listing()
        self._notices: tuple[str, ...] = ()
        self._method = DEFAULT_MODEL_NAME
        self._method_replaced = threading.Event()  # set, and replaced, when the method changes
        self._removed_page_ids: set[int] = set()  # deleted from the disk when the collection is closed
        self._edit_generation = 0  # incremented when an edit is submitted, and again when it ends
        self._is_refreshing = False

        self._poll_timer = QTimer(self)
        self._poll_timer.timeout.connect(self._poll_catalog)
        self._poll_timer.start(_POLL_INTERVAL_MS)
        self.jobs.batch_finished.connect(self.refresh)

    @property
    def collection(self) -> Collection | None:
        return self._collection

    @property
    def method(self) -> str:
        """The name of the selected model."""
        return self._method

    @property
    def known_pages(self) -> dict[int, PageRecord]:
        """The known pages by id. Callers must not modify it, and must pass a job only a copy."""
        return self._listing.known_pages

    @property
    def questioned_pages(self) -> dict[int, PageRecord]:
        """The questioned pages by id. Callers must not modify it, and must pass a job only a copy."""
        return self._listing.questioned_pages

    @property
    def skipped_files(self) -> list[tuple[str, str, str]]:
        """The files that could not be added, as `Collection.get_skipped_files` returns them."""
        return self._listing.skipped_files

    @property
    def notices(self) -> tuple[str, ...]:
        """The warnings from adding and encoding pages since the collection was opened. They are not stored."""
        return self._notices

    @property
    def revision(self) -> int:
        """The catalog revision at which the listing was read."""
        return self._listing.revision

    @property
    def model_directory(self) -> Path | None:
        return self._collection.model_directory if self._collection else None

    def show_status(self, message: str) -> None:
        """Publish `message` for the status bar."""
        self.status_message.emit(message)

    def get_latest_record(self, record: PageRecord) -> PageRecord:
        """Return the current version of `record`, or `record` itself if the page is not listed."""
        return self.known_pages.get(record.id) or self.questioned_pages.get(record.id) or record

    def insert_questioned_pages(self, records: Iterable[PageRecord]) -> None:
        """List questioned pages that were just stored, ahead of the next `refresh`. Unstored records are ignored."""
        self._listing.questioned_pages.update({record.id: record for record in records if record.is_stored})

    def open_collection(
        self, directory: Path, create: bool = False, on_opened: Callable[[], object] | None = None
    ) -> None:
        """Open the collection in `directory`, replacing the current one, and call `on_opened`.

        On an error, `open_failed` is emitted and the current collection stays open.
        """

        def read_collection(_: Progress) -> tuple[Collection, _Listing]:
            collection = Collection(directory, create)
            return collection, _Listing.from_collection(collection)

        def on_read(result: tuple[Collection, _Listing]) -> None:
            collection, listing = result
            self._replace_collection(collection, listing)
            if on_opened:
                on_opened()

        self.jobs.submit_latest(
            "open collection", read_collection, on_read, lambda error: self.open_failed.emit(directory, error)
        )

    def close(self) -> list[Exception]:
        """Wait for pending saves, and return the errors of those that failed and have not been reported."""
        self._poll_timer.stop()
        self._release_collection()
        return self.jobs.close()

    def refresh(self, only_if_revised: bool = False) -> None:
        """Reload the listing and emit `pages_changed`. With `only_if_revised`, only if the revision has changed."""
        collection = self._collection
        if not collection:
            return
        listed_revision = self.revision
        edit_generation = self._edit_generation
        self._is_refreshing = True

        def read_listing(_: Progress) -> _Listing | None:
            if only_if_revised and collection.revision == listed_revision:
                return None
            return _Listing.from_collection(collection)

        def on_read(listing: _Listing | None) -> None:
            self._is_refreshing = False
            if listing is None:
                return
            if edit_generation != self._edit_generation:
                _logger.debug("Discarded the listing of revision %d, which may precede an edit", listing.revision)
                return
            self._listing = listing
            self.pages_changed.emit()

        self.jobs.submit_latest("read listing", read_listing, on_read, lambda error: self.show_status(str(error)))

    def set_method(self, name: str) -> None:
        """Select the model called `name`, and encode the pages that have no vector from it."""
        if name == self._method:
            return
        self._method = name
        self._method_replaced.set()
        self._method_replaced = threading.Event()
        self.method_changed.emit()
        self.encode_missing_pages()

    def encode_missing_pages(self) -> None:
        """Submit a batch job that encodes the known pages without a vector for the current method, if there are any."""
        collection = self._collection
        if not collection:
            return
        method = self._method
        method_replaced = self._method_replaced

        def has_unsearched_pages(_: Progress) -> bool:
            return bool(load_index(collection, method).unsearched)

        def encode_pages(progress: Progress) -> list[Skipped]:
            if method_replaced.is_set():  # while this job was waiting in the batch queue
                return []
            _, skipped = load_complete_index(collection, method, progress)
            return skipped

        def on_encoded(skipped: list[Skipped]) -> None:
            if skipped:
                self._on_pages_added(AddResult(skipped=skipped))
            self.pages_encoded.emit()

        def on_checked(needs_encoding: bool) -> None:
            if needs_encoding:
                self.jobs.submit_batch("Encoding", encode_pages, on_encoded)

        self.jobs.submit_latest("find unsearched pages", has_unsearched_pages, on_checked)

    def submit_add(self, service: Callable[..., AddResult], *args: object, **kwargs: object) -> None:
        """Run `service(collection, *args, method=..., progress=..., **kwargs)`, which adds pages, as a batch job."""
        collection = self._collection
        method = self._method

        def add_pages(progress: Progress) -> AddResult:
            return service(collection, *args, method=method, progress=progress, **kwargs)

        self.jobs.submit_batch("Adding", add_pages, self._on_pages_added)

    def clear_problems(self) -> None:
        """Discard the notices, and delete the listed skipped files from the catalog."""
        self._notices = ()
        self.notices_changed.emit()
        if collection := self._collection:
            uris = [uri for uri, _, _ in self.skipped_files]
            self.jobs.submit_write(lambda _: collection.update_skipped_files(uris), lambda _: self.refresh())

    def edit_pages(self, title: str, changes: ChangeSource, on_saved: Callable[[], object] | None = None) -> None:
        """Save `changes` as one undo step named `title`, then call `on_saved`.

        If `changes` is a function, it is called on the write queue's thread.
        """
        if not changes or not self._collection:
            return
        if self._collection.read_only:
            self.show_status("This collection is read-only, so that was not changed.")
            self.edit_failed.emit()
            return
        self.history_changed.emit(title, None)  # so that Undo can be queued behind the save
        self._submit_edit(lambda history: history.apply_edit(title, changes), on_saved)

    def undo(self) -> None:
        self._submit_edit(EditHistory.undo)

    def redo(self) -> None:
        self._submit_edit(EditHistory.redo)

    def remove_pages(self, records: Iterable[PageRecord]) -> None:
        """Mark `records` as removed. This can be undone until the collection is closed."""
        changes: PageChanges = {record.id: {"removed": int(time.time())} for record in records}
        self._removed_page_ids.update(changes)
        message = f"Removed {len(changes):,} page(s). Undo brings them back."
        self.edit_pages("remove", changes, lambda: self.show_status(message))

    def _replace_collection(self, collection: Collection, listing: _Listing) -> None:
        self._release_collection()
        self._collection = collection
        self._listing = listing
        self._history = EditHistory(collection)
        self._notices = ()
        self._method = DEFAULT_MODEL_NAME
        _logger.info("Opened a collection with %d known pages", len(listing.known_pages))
        self.history_changed.emit(None, None)
        self.notices_changed.emit()
        self.collection_opened.emit()
        self.pages_changed.emit()
        self.encode_missing_pages()

    def _release_collection(self) -> None:
        """Cancel the collection's jobs, and delete its removed pages, since their removal can no longer be undone."""
        self.closing.emit()
        self.jobs.cancel_queues(*CANCELLABLE_QUEUES)
        self._is_refreshing = False
        collection = self._collection
        removed_page_ids = self._removed_page_ids
        self._removed_page_ids = set()
        if collection and removed_page_ids:
            _logger.info("Deleting up to %d removed pages", len(removed_page_ids))
            self.jobs.submit_write(lambda _: collection.delete_pages(removed_page_ids, only_removed=True))

    def _poll_catalog(self) -> None:
        if not self._is_refreshing:
            self.refresh(only_if_revised=True)

    def _on_pages_added(self, result: AddResult) -> None:
        """Keep the notices of `result`, plus its skipped files that do not exist and that the catalog does not list."""
        listed_causes = {cause for _, cause, _ in self.skipped_files}
        unlisted_skips = [
            str(skipped)
            for skipped in result.skipped
            if not skipped.path.exists() and skipped.cause not in listed_causes
        ]
        self._notices = tuple(dict.fromkeys([*self._notices, *result.notices, *unlisted_skips]))
        self.show_status(result.summary)
        self.notices_changed.emit()

    def _submit_edit(
        self, save_changes: Callable[[EditHistory], PageChanges], on_saved: Callable[[], object] | None = None
    ) -> None:
        """Run `save_changes` in the write queue. The listing is updated only if the same collection is still open."""
        history = self._history
        if not history:
            return
        self._edit_generation += 1

        def on_result(changes: PageChanges) -> None:
            self._edit_generation += 1
            if history is self._history:
                self._apply_changes_to_listing(changes)
                self.history_changed.emit(*history.get_titles())
                self.pages_edited.emit(changes)
                if any("markup" in values for values in changes.values()):
                    self.encode_missing_pages()
                if on_saved:
                    on_saved()
            self.refresh()

        def on_error(error: Exception) -> None:
            _logger.info("An edit was not saved: %s", type(error).__name__)
            self._edit_generation += 1
            if history is self._history:
                self.history_changed.emit(*history.get_titles())
                self.edit_failed.emit()
            self.refresh()
            self.jobs.report_error(error)

        self.jobs.submit_write(lambda _: save_changes(history), on_result, on_error)

    def _apply_changes_to_listing(self, changes: PageChanges) -> None:
        for records_by_id in (self._listing.known_pages, self._listing.questioned_pages):
            for page_id, values in changes.items():
                if page_id in records_by_id:
                    records_by_id[page_id] = records_by_id[page_id].apply_changes(values)
