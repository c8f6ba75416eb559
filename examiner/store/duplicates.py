"""Shortlist the stored pages that may have the same pixels as a new page, without decoding any."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from examiner.store.collection import Collection
from examiner.store.feature_cache import THUMBNAIL_KIND
from examiner.store.segments import CorruptSegmentError

_logger = logging.getLogger(__name__)

_FINGERPRINT_LENGTH = 64

# The letter count depends on the pixels and the markup, but not on the model. Each page is selected with its vector
# of the kind :vector_kind, or with its thumbnail if only other models have encoded it. CROSS JOIN fixes the join order.
_SHORTLIST_QUERY = """
WITH matches AS (
    SELECT page, letters, markup, max(kind = :vector_kind) AS has_vector FROM arrays
    WHERE letters IN (SELECT value FROM json_each(:letter_counts)) AND problem IS NULL AND kind != :thumbnail_kind
    GROUP BY page, letters, markup
)
SELECT matches.letters, pages.id, pages.writer, arrays.kind, segments.file, segments.sha256, arrays.row
FROM matches CROSS JOIN pages ON pages.id = matches.page
LEFT JOIN arrays ON arrays.page = pages.id
    AND arrays.kind = iif(has_vector, :vector_kind, :thumbnail_kind)
    AND arrays.markup = iif(has_vector, matches.markup, '')
LEFT JOIN segments ON segments.id = arrays.segment
WHERE pages.role = 'known' AND NOT pages.removed AND pages.writer IS NOT NULL
"""


@dataclass(frozen=True)
class DuplicateCandidate:
    """A labeled known page, and the location of its vector or thumbnail, which is None if it has neither."""

    page_id: int
    writer: str
    array_kind: str | None
    segment_file: str | None
    segment_sha256: str
    row_index: int


def compute_fingerprint(values: np.ndarray) -> np.ndarray:
    """Sample `values` at evenly spaced indices. Returns shape (_FINGERPRINT_LENGTH,)."""
    return _sample_rows(values.ravel(), np.array([0, values.size]))[0]


def _sample_rows(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Sample each row of a segment's `values`, which `offsets` delimits.

    Returns shape (row_count, _FINGERPRINT_LENGTH). The samples of an empty row are arbitrary.
    """
    sample_indices = np.diff(offsets)[:, None] * np.arange(_FINGERPRINT_LENGTH) // _FINGERPRINT_LENGTH
    return values.take(offsets[:-1, None] + sample_indices, mode="clip")


class DuplicateIndex:
    """Finds candidates for the model whose identity is `vector_kind`.

    It reads a segment only if that holds a candidate's array, and at most once.
    """

    def __init__(self, collection: Collection, vector_kind: str) -> None:
        self._collection = collection
        self._vector_kind = vector_kind
        self._fingerprints_by_segment: dict[str, np.ndarray | None] = {}

    def find_candidates(self, letter_counts: Iterable[float]) -> dict[float, list[DuplicateCandidate]]:
        """Return the labeled known pages that have each of `letter_counts`, from one table scan."""
        parameters = {
            "vector_kind": self._vector_kind,
            "thumbnail_kind": THUMBNAIL_KIND,
            "letter_counts": json.dumps(list(letter_counts)),
        }
        candidates = defaultdict(list)
        with self._collection.catalog.read_transaction() as connection:
            for row in connection.execute(_SHORTLIST_QUERY, parameters):
                letter_count, page_id, writer, array_kind, segment_file, segment_sha256, row_index = row
                candidate = DuplicateCandidate(
                    page_id=page_id,
                    writer=writer,
                    array_kind=array_kind,
                    segment_file=segment_file,
                    segment_sha256=segment_sha256,
                    row_index=row_index,
                )
                candidates[letter_count].append(candidate)
        return candidates

    def get_fingerprint(self, candidate: DuplicateCandidate) -> np.ndarray | None:
        """Return the fingerprint of the candidate's array, or None if that is missing or corrupt."""
        if candidate.segment_file is None:
            return None
        if candidate.segment_file not in self._fingerprints_by_segment:
            try:
                segment = self._collection.features.load_segment(candidate.segment_file, candidate.segment_sha256)
            except CorruptSegmentError:
                _logger.info("The segment of page %d is corrupt, so it has no fingerprint", candidate.page_id)
                self._fingerprints_by_segment[candidate.segment_file] = None
            else:
                self._fingerprints_by_segment[candidate.segment_file] = _sample_rows(segment.values, segment.offsets)
        fingerprints = self._fingerprints_by_segment[candidate.segment_file]
        return None if fingerprints is None else fingerprints[candidate.row_index]
