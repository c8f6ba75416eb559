"""Results of encoding that are not stored in the collection, and last as long as its `Collection` object."""

import threading
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from examiner.store.collection import Collection
from examiner.store.feature_cache import Feature
from examiner.store.page_record import PageRecord

type _CacheKey = tuple[int, str, int, str]  # page id, file hash, page number and markup key


class UnsavedResults:
    """The vectors of a read-only collection, and why pages could not be read. Safe on any thread."""

    def __init__(self) -> None:
        self.revision = 0  # incremented by every change
        self._vectors: dict[tuple[_CacheKey, str], Feature] = {}
        self._failures: dict[_CacheKey, str] = {}
        self._lock = threading.Lock()

    def get_vector(self, record: PageRecord, model_identity: str) -> Feature | None:
        return self._vectors.get((_get_cache_key(record), model_identity))

    def add_vectors(self, vectors: Iterable[tuple[PageRecord, Feature]]) -> None:
        with self._lock:
            for record, vector in vectors:
                self._vectors[_get_cache_key(record), vector.kind] = vector
                self.revision += 1

    def get_failure(self, record: PageRecord) -> str | None:
        """Return why `record` could not be read at the last attempt, or None."""
        return self._failures.get(_get_cache_key(record))

    def set_failure(self, record: PageRecord, cause: str | None) -> None:
        """Remember why `record` could not be read. A `cause` of None clears the failure."""
        with self._lock:
            if cause == self.get_failure(record):
                return
            if cause is None:
                del self._failures[_get_cache_key(record)]
            else:
                self._failures[_get_cache_key(record)] = cause
            self.revision += 1


_results_by_collection: WeakKeyDictionary[Collection, UnsavedResults] = WeakKeyDictionary()


def get_unsaved_results(collection: Collection) -> UnsavedResults:
    """Return the results that belong to this `collection` object, creating them on first use."""
    return _results_by_collection.setdefault(collection, UnsavedResults())


def _get_cache_key(record: PageRecord) -> _CacheKey:
    return record.id, record.sha256, record.number, record.markup
