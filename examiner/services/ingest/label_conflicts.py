"""Detect a page that is being labeled while another file with the same pixels has another writer."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from examiner.core.errors import UnreadableFileError
from examiner.pages.readers.decode import read_page
from examiner.store.collection import Collection, PendingPage
from examiner.store.duplicates import DuplicateCandidate, DuplicateIndex, compute_fingerprint
from examiner.store.feature_cache import THUMBNAIL_KIND, Feature
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

# Vectors of equal pixels differ by rounding between processors. Relative to the fingerprint's norm.
_FINGERPRINT_TOLERANCE = 0.05


@dataclass(frozen=True, eq=False)
class _FingerprintedPage:
    """A pending page that has a writer and a vector."""

    index: int  # in the list of pending pages
    record: PageRecord
    path: Path
    letter_count: float
    fingerprints: dict[str, np.ndarray]  # by array kind


class ConflictDetector:
    """Shortlists by letter count, then by fingerprint, and decodes only the pages that pass both."""

    def __init__(self, collection: Collection, vector_kind: str) -> None:
        self._collection = collection
        self._vector_kind = vector_kind
        self._index = DuplicateIndex(collection, vector_kind)

    def find_conflicts(self, pending_pages: list[PendingPage]) -> dict[int, PageRecord]:
        """Return, by index in `pending_pages`, a stored or earlier page with the same pixels and another writer.

        A pending page's `record.id` is that of its stored page, if it has one. Pages without writing never conflict.
        """
        optional_pages = [self._fingerprint_page(index, page) for index, page in enumerate(pending_pages)]
        pages = [page for page in optional_pages if page is not None]
        if not pages:
            return {}
        candidates = self._index.find_candidates({page.letter_count for page in pages})
        accepted_pages: dict[float, list[_FingerprintedPage]] = defaultdict(list)
        conflicts = {}
        for page in pages:
            duplicate = self._find_stored_duplicate(page, candidates.get(page.letter_count, []))
            duplicate = duplicate or self._find_pending_duplicate(page, accepted_pages[page.letter_count])
            if duplicate:
                conflicts[page.index] = duplicate
            else:
                accepted_pages[page.letter_count].append(page)
        _logger.debug("%d of %d labeled pages conflict", len(conflicts), len(pages))
        return conflicts

    def _fingerprint_page(self, index: int, pending_page: PendingPage) -> _FingerprintedPage | None:
        """Return None for a page that cannot conflict: it has no writer, no writing, or is labeled already."""
        if not pending_page.record.writer:
            return None
        features = {feature.kind: feature for feature in pending_page.features}
        if not features:
            features = self._load_features(pending_page.record)
        vector = features.get(self._vector_kind)
        if vector is None or vector.error_message:
            return None
        fingerprints = {kind: compute_fingerprint(feature.values) for kind, feature in features.items()}
        return _FingerprintedPage(index, pending_page.record, pending_page.path, vector.letter_count, fingerprints)

    def _load_features(self, record: PageRecord) -> dict[str, Feature]:
        """Load the vector and the thumbnail of a stored page, by kind, unless it has its label already."""
        stored_record = self._collection.get_page(record.id)
        if stored_record is None or (stored_record.writer and not stored_record.removed):
            return {}
        kinds = (self._vector_kind, THUMBNAIL_KIND)
        features = (self._collection.features.get_feature(stored_record, kind) for kind in kinds)
        return {feature.kind: feature for feature in features if feature is not None}

    def _find_stored_duplicate(
        self, page: _FingerprintedPage, candidates: list[DuplicateCandidate]
    ) -> PageRecord | None:
        """Return the first of `candidates` that has the pixels of `page` and another writer."""
        for candidate in candidates:
            if candidate.writer == page.record.writer:
                continue
            fingerprint = self._index.get_fingerprint(candidate)
            own_fingerprint = page.fingerprints.get(candidate.array_kind or "")
            is_fingerprint_match = False
            if fingerprint is not None and own_fingerprint is not None:
                is_fingerprint_match = _are_fingerprints_close(fingerprint, own_fingerprint)
                if not is_fingerprint_match:
                    continue
            if stored_record := self._collection.get_page(candidate.page_id):
                try:
                    is_duplicate = _has_same_pixels(
                        page, stored_record, self._collection.get_original_path(stored_record)
                    )
                except UnreadableFileError:  # an original that was left in place may be offline
                    _logger.debug("Page %d is unreadable, so only its fingerprint is compared", stored_record.id)
                    is_duplicate = is_fingerprint_match
                if is_duplicate:
                    return stored_record
        return None

    def _find_pending_duplicate(
        self, page: _FingerprintedPage, earlier_pages: list[_FingerprintedPage]
    ) -> PageRecord | None:
        """Return the first of `earlier_pages` that has the pixels of `page` and another writer."""
        for earlier_page in earlier_pages:
            if earlier_page.record.writer == page.record.writer:
                continue
            if _are_fingerprints_close(
                earlier_page.fingerprints[self._vector_kind], page.fingerprints[self._vector_kind]
            ):
                try:
                    if _has_same_pixels(page, earlier_page.record, earlier_page.path):
                        return earlier_page.record
                except UnreadableFileError:  # `add_pages` reports a file that changed since it was encoded
                    continue
        return None


def _are_fingerprints_close(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether two fingerprints are equal within _FINGERPRINT_TOLERANCE."""
    first = first.astype(np.float32)
    return bool(np.linalg.norm(first - second) <= _FINGERPRINT_TOLERANCE * np.linalg.norm(first))


def _has_same_pixels(page: _FingerprintedPage, other: PageRecord, other_path: Path) -> bool:
    if other.part != page.record.part:
        return False
    return np.array_equal(read_page(page.path, page.record.number).gray, read_page(other_path, other.number).gray)
