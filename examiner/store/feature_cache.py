"""The arrays computed from each page: vectors, keypoints and thumbnails. All can be recomputed from the originals.

The values are in segment files. The `arrays` table locates each by page, kind and markup.
"""

import logging
import sqlite3
import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path

import numpy as np

from examiner.store import audit
from examiner.store.catalog import Catalog
from examiner.store.page_record import PageRecord
from examiner.store.segments import SEGMENT_DIRECTORY_NAME, CorruptSegmentError, Segment, read_segment, write_segment

_logger = logging.getLogger(__name__)

THUMBNAIL_KIND = "thumbnail"
_TARGET_SEGMENT_BYTES = 4_000_000  # a segment below this size is "small", and may be merged
_MAX_SMALL_SEGMENT_COUNT = 12  # per kind
_CACHED_SEGMENT_COUNT = 12

_SELECT_FEATURE = """
SELECT file, sha256, row, letters, script, problem FROM arrays JOIN segments ON id = segment
WHERE page = ? AND arrays.kind = ? AND markup = ?
"""
_SELECT_KNOWN_VECTORS = """
SELECT segment, row, page, letters, script FROM pages JOIN arrays ON page = id AND kind = ?
AND arrays.markup = pages.markup WHERE role = 'known' AND NOT removed AND problem IS NULL
"""
_SELECT_UNENCODED_PAGE_IDS = """
SELECT id FROM pages WHERE role = 'known' AND NOT removed
AND NOT EXISTS (SELECT 1 FROM arrays WHERE page = id AND kind = ? AND arrays.markup = pages.markup)
"""
_INSERT_ARRAY = """
INSERT OR REPLACE INTO arrays (page, kind, markup, segment, row, letters, script, problem)
VALUES (:page, :kind, :markup, :segment, :row, :letters, :script, :problem)
"""
_SELECT_COMPACTION_CANDIDATES = """
SELECT kind, id, file, sha256,
    CASE WHEN :purge THEN rows > (SELECT count(*) FROM arrays WHERE segment = id) ELSE FALSE END AS needs_purge
FROM segments WHERE bytes < :target_bytes OR needs_purge ORDER BY kind, id
"""


@dataclass(frozen=True, eq=False)
class Feature:
    """One array computed from one page, or the reason why it could not be computed."""

    kind: str  # THUMBNAIL_KIND, or the identity of the model or extractor that computed it
    values: np.ndarray  # flattened when stored; empty if `error_message` is set
    letter_count: float = 0
    script_type: int = 0  # the value of a ScriptType
    error_message: str | None = None


@dataclass(frozen=True, eq=False)
class StoredVectors:
    """The vectors of one kind, of every known page that has one."""

    page_ids: np.ndarray  # (page_count,) int
    matrix: np.ndarray  # (page_count, dimension) float32
    letter_counts: np.ndarray  # (page_count,) float
    script_types: np.ndarray  # (page_count,) int
    unreadable_page_ids: tuple[int, ...] = ()  # pages absent from `page_ids` because their segment is corrupt


@dataclass(frozen=True)
class _CompactionCandidate:
    """A segment that is small, or that must be rewritten because it holds arrays that no page refers to."""

    kind: str
    segment_id: int
    file_name: str
    sha256: str
    needs_purge: bool


@dataclass(frozen=True, eq=False)
class _LiveArray:
    """An array that a page refers to, and that compaction therefore moves to a new segment."""

    page_id: int
    markup_key: str
    values: np.ndarray


class FeatureCache:
    """The features of one collection. Thread-safe. A method that takes a `connection` runs in that transaction."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.directory = catalog.directory / SEGMENT_DIRECTORY_NAME
        self._load_cached_segment = lru_cache(_CACHED_SEGMENT_COUNT)(self.load_segment)

    def get_segment_path(self, file_name: str) -> Path:
        """Return the path for a catalog's `file_name`. It is inside `directory` even if the catalog was altered."""
        return self.directory / Path(file_name).name

    def load_segment(self, file_name: str, sha256: str) -> Segment:
        """Read a segment from disk, bypassing the cache. Raises as `read_segment` does."""
        return read_segment(self.get_segment_path(file_name), sha256)

    def has_feature(self, record: PageRecord, kind: str) -> bool:
        """Return whether the catalog lists a feature of `kind` for `record` and its markup. No segment is read."""
        query = "SELECT 1 FROM arrays WHERE page = ? AND kind = ? AND markup = ?"
        with self._catalog.read_transaction() as connection:
            return connection.execute(query, (record.id, kind, _get_markup_key(record, kind))).fetchone() is not None

    def get_feature(self, record: PageRecord, kind: str) -> Feature | None:
        """Return the feature of `kind` for `record` and its markup, or None if it is absent or its segment corrupt."""
        with self._catalog.read_transaction() as connection:
            row = connection.execute(_SELECT_FEATURE, (record.id, kind, _get_markup_key(record, kind))).fetchone()
        if row is None:
            return None
        file_name, sha256, row_index, letter_count, script_type, error_message = row
        try:
            segment = self._load_cached_segment(file_name, sha256)
        except CorruptSegmentError:
            self._discard_corrupt_segments([file_name])
            return None
        return Feature(
            kind=kind,
            values=segment[row_index],
            letter_count=letter_count,
            script_type=script_type,
            error_message=error_message,
        )

    def load_vectors(self, kind: str) -> StoredVectors:
        """Load the vectors of `kind` of all known pages, in storage order, and discard any corrupt segment."""
        page_ids: list[int] = []
        letter_counts: list[float] = []
        script_types: list[int] = []
        unreadable_page_ids: list[int] = []
        corrupt_file_names = []
        matrix = np.empty((0, 0), np.float32)
        # The open transaction keeps another process's compaction from deleting these segments.
        with self._catalog.read_transaction() as connection:
            rows = sorted(connection.execute(_SELECT_KNOWN_VECTORS, (kind,)))
            for segment_id, segment_rows in groupby(rows, itemgetter(0)):
                _, row_indices, row_page_ids, row_letter_counts, row_script_types = zip(*segment_rows, strict=True)
                query = "SELECT file, sha256 FROM segments WHERE id = ?"
                file_name, sha256 = connection.execute(query, (segment_id,)).fetchone()
                try:
                    vectors = _gather_vectors(self.load_segment(file_name, sha256), list(row_indices))
                except CorruptSegmentError:
                    corrupt_file_names.append(file_name)
                    unreadable_page_ids += row_page_ids
                    continue
                if not matrix.size:  # preallocated, because concatenation would double the peak memory
                    matrix = np.empty((len(rows), vectors.shape[1]), np.float32)
                matrix[len(page_ids) : len(page_ids) + len(vectors)] = vectors
                page_ids += row_page_ids
                letter_counts += row_letter_counts
                script_types += row_script_types
        self._discard_corrupt_segments(corrupt_file_names)
        _logger.debug("Loaded %d vectors; %d are unreadable", len(page_ids), len(unreadable_page_ids))
        return StoredVectors(
            page_ids=np.array(page_ids, int),
            matrix=matrix[: len(page_ids)],
            letter_counts=np.array(letter_counts, float),
            script_types=np.array(script_types, int),
            unreadable_page_ids=tuple(unreadable_page_ids),
        )

    def find_unencoded_page_ids(self, kind: str) -> list[int]:
        """Return the ids of the known pages that have no feature of `kind` for their current markup."""
        with self._catalog.read_transaction() as connection:
            return [page_id for (page_id,) in connection.execute(_SELECT_UNENCODED_PAGE_IDS, (kind,))]

    def find_unlisted_paths(self, connection: sqlite3.Connection) -> list[Path]:
        """Return everything in `directory` that the catalog does not list. `connection` must hold the write lock."""
        listed_names = read_segment_file_names(connection)
        return [path for path in self.directory.glob("*") if path.name not in listed_names]

    def insert_features(
        self, connection: sqlite3.Connection, page_features: Iterable[tuple[PageRecord, Feature]]
    ) -> None:
        """Write one segment for each kind in `page_features`, omitting pages that have since been deleted."""
        page_features_by_kind = defaultdict(list)
        for record, feature in page_features:
            if connection.execute("SELECT 1 FROM pages WHERE id = ?", (record.id,)).fetchone():
                page_features_by_kind[feature.kind].append((record, feature))
        for kind, group in page_features_by_kind.items():
            segment_id = self._create_segment(connection, kind, [feature.values for _, feature in group])
            rows = [
                {
                    "page": record.id,
                    "kind": kind,
                    "markup": _get_markup_key(record, kind),
                    "segment": segment_id,
                    "row": row_index,
                    "letters": feature.letter_count,
                    "script": feature.script_type,
                    "problem": feature.error_message,
                }
                for row_index, (record, feature) in enumerate(group)
            ]
            connection.executemany(_INSERT_ARRAY, rows)

    def compact_segments(self, connection: sqlite3.Connection, purge_deleted_rows: bool) -> list[Path]:
        """Merge the small segments of each kind that has too many.

        With `purge_deleted_rows`, also rewrite every segment that holds an array that no page refers to.

        Returns:
            The paths of the replaced segments, which the caller deletes after it has committed.
        """
        replaced_paths = []
        for kind, group in groupby(_find_compaction_candidates(connection, purge_deleted_rows), attrgetter("kind")):
            candidates = list(group)
            if len(candidates) <= _MAX_SMALL_SEGMENT_COUNT:
                candidates = [candidate for candidate in candidates if candidate.needs_purge]
            self._merge_segments(connection, kind, candidates)
            replaced_paths += [self.get_segment_path(candidate.file_name) for candidate in candidates]
        return replaced_paths

    def _merge_segments(
        self, connection: sqlite3.Connection, kind: str, candidates: list[_CompactionCandidate]
    ) -> None:
        """Move the live arrays of `candidates` to new segments of about _TARGET_SEGMENT_BYTES, and unlist the old."""
        buffered_arrays: list[_LiveArray] = []
        for candidate in candidates:
            buffered_arrays += self._load_live_arrays(connection, candidate)
            if sum(array.values.nbytes for array in buffered_arrays) >= _TARGET_SEGMENT_BYTES:
                self._move_arrays(connection, kind, buffered_arrays)
                buffered_arrays = []
        if buffered_arrays:
            self._move_arrays(connection, kind, buffered_arrays)
        connection.executemany(
            "DELETE FROM segments WHERE id = ?", [(candidate.segment_id,) for candidate in candidates]
        )

    def _load_live_arrays(self, connection: sqlite3.Connection, candidate: _CompactionCandidate) -> list[_LiveArray]:
        """Return the arrays of `candidate` that pages refer to. A corrupt segment has none, and is logged."""
        try:
            segment = self.load_segment(candidate.file_name, candidate.sha256)
        except CorruptSegmentError:
            _logger.info("Discarded the corrupt segment %d during compaction", candidate.segment_id)
            audit.append_record(connection, "discard", {"segment": candidate.file_name})
            return []
        rows = connection.execute("SELECT page, markup, row FROM arrays WHERE segment = ?", (candidate.segment_id,))
        return [_LiveArray(page_id, markup_key, segment[row_index]) for page_id, markup_key, row_index in rows]

    def _move_arrays(self, connection: sqlite3.Connection, kind: str, arrays: list[_LiveArray]) -> None:
        """Write `arrays` to a new segment, and point their catalog rows at it."""
        segment_id = self._create_segment(connection, kind, [array.values for array in arrays])
        connection.executemany(
            "UPDATE arrays SET segment = ?, row = ? WHERE page = ? AND kind = ? AND markup = ?",
            [(segment_id, row_index, array.page_id, kind, array.markup_key) for row_index, array in enumerate(arrays)],
        )

    def _create_segment(self, connection: sqlite3.Connection, kind: str, rows: list[np.ndarray]) -> int | None:
        """Write `rows` to a new file, list it in the catalog, and return its id."""
        file_name = f"{uuid.uuid7().hex}.h5"
        self.directory.mkdir(exist_ok=True)
        sha256, size_bytes = write_segment(self.directory / file_name, rows)
        cursor = connection.execute(
            "INSERT INTO segments (file, kind, sha256, rows, bytes) VALUES (?, ?, ?, ?, ?)",
            (file_name, kind, sha256, len(rows), size_bytes),
        )
        return cursor.lastrowid

    def _discard_corrupt_segments(self, file_names: list[str]) -> None:
        """Delete the segments, so that their features count as missing and are recomputed. No-op if read-only."""
        if not file_names:
            return
        _logger.info("%d segments are corrupt", len(file_names))
        if self._catalog.read_only:
            return
        with self._catalog.write_transaction() as connection:
            for file_name in file_names:
                if connection.execute("DELETE FROM segments WHERE file = ?", (file_name,)).rowcount:
                    audit.append_record(connection, "discard", {"segment": file_name})
                    self.get_segment_path(file_name).unlink(missing_ok=True)


def read_segment_file_names(connection: sqlite3.Connection) -> set[str]:
    """Return the name of every segment file that the catalog lists."""
    return {file_name for (file_name,) in connection.execute("SELECT file FROM segments")}


def _find_compaction_candidates(connection: sqlite3.Connection, purge_deleted_rows: bool) -> list[_CompactionCandidate]:
    """Return the candidates sorted by kind, then by age."""
    parameters = {"purge": purge_deleted_rows, "target_bytes": _TARGET_SEGMENT_BYTES}
    rows = connection.execute(_SELECT_COMPACTION_CANDIDATES, parameters)
    return [
        _CompactionCandidate(kind, segment_id, file_name, sha256, bool(needs_purge))
        for kind, segment_id, file_name, sha256, needs_purge in rows
    ]


def _gather_vectors(segment: Segment, row_indices: list[int]) -> np.ndarray:
    """Return shape (len(row_indices), dimension). Every row of `segment` must be empty or have that dimension."""
    dimension = len(segment[row_indices[0]])
    return segment.values.reshape(-1, dimension)[segment.offsets[row_indices] // dimension]


def _get_markup_key(record: PageRecord, kind: str) -> str:
    """Return the `markup` column of the page's feature of `kind`. A thumbnail does not depend on the markup."""
    return "" if kind == THUMBNAIL_KIND else record.markup
