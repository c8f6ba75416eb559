"""A collection's known pages and their vectors, loaded for searching."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial

import numpy as np

from examiner.core.progress import Progress
from examiner.encoders.model import Model
from examiner.encoders.registry import load_model
from examiner.explanation.page_analysis import PageAnalysis
from examiner.explanation.shared_marks import PageMarks
from examiner.preprocessing.normalized_ink import NormalizedInk
from examiner.reporting.verdicts import format_unsearched_page, format_unsearched_summary
from examiner.scoring.gallery import Gallery
from examiner.services.ingest.encoding import encode_missing_pages, encode_pages
from examiner.services.ingest.unsaved_results import get_unsaved_results
from examiner.services.page_source import PageSource, Skipped
from examiner.store.collection import Collection
from examiner.store.feature_cache import Feature, StoredVectors
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

_MARK_CACHE_PAGE_COUNT = 16
_PENDING_CAUSE = "it has not been encoded yet"
_UNREADABLE_SEGMENT_CAUSE = "its stored vector cannot be read"


@dataclass(frozen=True)
class PageMatch:
    """A known page and its score against the questioned text."""

    entry: PageRecord
    score: float


@dataclass(frozen=True)
class UnsearchedPage:
    """A known page that was not compared, because it has no usable vector."""

    entry: PageRecord
    cause: str
    is_pending: bool = False  # no attempt to encode it has failed

    def __str__(self) -> str:
        return format_unsearched_page(self.entry.title, self.cause)


@dataclass(frozen=True, eq=False)
class SearchIndex:
    """An immutable snapshot of the known pages under one model. It may be shared between threads."""

    model: Model
    records: list[PageRecord]  # one for each row of `gallery`
    gallery: Gallery
    load_analysis: Callable[[PageRecord], PageAnalysis]  # reads a known page's image
    unsearched: list[UnsearchedPage] = field(default_factory=list)

    @property
    def unencoded_count(self) -> int:
        """The number of unsearched pages that encoding may still make searchable."""
        return sum(page.is_pending for page in self.unsearched)

    @cached_property
    def load_marks(self) -> Callable[[PageRecord], tuple[NormalizedInk, PageMarks]]:
        """A cached reader of known pages, since successive queries often match the same ones."""
        return lru_cache(_MARK_CACHE_PAGE_COUNT)(partial(_load_marks, self.load_analysis))

    @property
    def vectors(self) -> np.ndarray:
        """Shape (page_count, dimension)."""
        return self.gallery.vectors


_index_cache_lock = threading.Lock()
_index_cache: dict[tuple, SearchIndex] = {}  # holds only the most recently loaded index


def load_complete_index(collection: Collection, method: str, progress: Progress) -> tuple[SearchIndex, list[Skipped]]:
    """Encode the known pages that lack a vector under the model `method`, and load the index.

    Returns:
        The index, and the known pages that could not be read.
    """
    model = load_model(method, collection.model_directory)
    skipped = encode_missing_pages(collection, [model], progress)
    search_index = load_index(collection, method)
    if len(search_index.unsearched) > len(skipped):  # only loading detects a corrupt segment
        page_ids = [page.entry.id for page in search_index.unsearched]
        _logger.info("Encoding pages that have no readable vector: page_count=%d", len(page_ids))
        skipped = encode_pages(collection, {model: page_ids}, progress)
        search_index = load_index(collection, method)
    return search_index, skipped


def load_index(collection: Collection, method: str) -> SearchIndex:
    """Load the pages that are already encoded under the model `method`. Cached until the collection changes."""
    model = load_model(method, collection.model_directory)
    with _index_cache_lock:
        key = (collection, model.identity, collection.revision, get_unsaved_results(collection).revision)
        if key not in _index_cache:
            _index_cache.clear()  # before loading, so that two large collections are never in memory at once
            _index_cache[key] = _read_index(collection, model)
        return _index_cache[key]


def summarize_unsearched(pages: list[UnsearchedPage]) -> str:
    """Name the first of `pages` with its cause, and count the others."""
    return format_unsearched_summary(pages[0].entry.title, pages[0].cause, len(pages))


def _read_index(collection: Collection, model: Model) -> SearchIndex:
    # Read before the vectors: a page that another thread encodes meanwhile is then in one of the two results.
    missing_ids = set(collection.features.find_unencoded_page_ids(model.identity))
    vectors = collection.features.load_vectors(model.identity)
    unreadable_ids = set(vectors.unreadable_page_ids)
    missing_ids.update(unreadable_ids)
    missing_ids.difference_update(vectors.page_ids.tolist())
    record_by_id = {record.id: record for record in collection.entries()}
    missing_records = [record for record in record_by_id.values() if record.id in missing_ids]
    unsaved_features, unsearched = _resolve_missing_pages(collection, model, missing_records, unreadable_ids)
    vectors = _append_vectors(vectors, unsaved_features)
    # A page may have been removed between the reads.
    records = [
        record_by_id.get(page_id) or collection.get_page(page_id) or PageRecord(page_id, sha256="", name="")
        for page_id in vectors.page_ids.tolist()
    ]
    _logger.info("Loaded a search index: page_count=%d unsearched_count=%d", len(records), len(unsearched))
    writers = [record.writer for record in records]
    gallery = Gallery(model.encoder, vectors.matrix, vectors.letter_counts, vectors.script_types, writers)
    return SearchIndex(model, records, gallery, partial(_load_analysis, collection), unsearched)


def _resolve_missing_pages(
    collection: Collection, model: Model, records: list[PageRecord], unreadable_ids: set[int]
) -> tuple[dict[int, Feature], list[UnsearchedPage]]:
    """Look up `records`, which have no readable stored vector, in the results that are held only in memory.

    Returns:
        The in-memory vectors by page id, and the pages that have none. A page with no writing is in neither.
    """
    unsaved_results = get_unsaved_results(collection)
    feature_by_id = {}
    unsearched = []
    for record in records:
        if feature := unsaved_results.get_vector(record, model.identity):
            if not feature.error_message:
                feature_by_id[record.id] = feature
            continue
        failure = unsaved_results.get_failure(record)
        causes = [_UNREADABLE_SEGMENT_CAUSE] if record.id in unreadable_ids else []
        if failure:
            causes.append(failure)
        unsearched.append(UnsearchedPage(record, ", and ".join(causes) or _PENDING_CAUSE, is_pending=not failure))
    return feature_by_id, unsearched


def _append_vectors(stored: StoredVectors, feature_by_id: dict[int, Feature]) -> StoredVectors:
    """Return `stored` with one more row for each page in `feature_by_id`."""
    if not feature_by_id:
        return stored
    features = feature_by_id.values()
    matrix = np.array([feature.values for feature in features], np.float32)
    return StoredVectors(
        page_ids=np.append(stored.page_ids, list(feature_by_id)),
        matrix=np.vstack([stored.matrix.reshape(-1, matrix.shape[1]), matrix]),
        letter_counts=np.append(stored.letter_counts, [feature.letter_count for feature in features]),
        script_types=np.append(stored.script_types, [feature.script_type for feature in features]),
    )


def _load_marks(
    load_analysis: Callable[[PageRecord], PageAnalysis], record: PageRecord
) -> tuple[NormalizedInk, PageMarks]:
    """Return only what `check_matches` needs, so that the cache holds no page image."""
    analysis = load_analysis(record)
    return analysis.ink, analysis.marks


def _load_analysis(collection: Collection, record: PageRecord) -> PageAnalysis:
    return PageAnalysis.from_source(PageSource.from_collection(collection, record), collection)
