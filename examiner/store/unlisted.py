"""Find the files of a collection that its catalog does not list. They show that the catalog is out of date.

Each function reads the directory, then the markers, then the catalog, and then checks that the file still exists. In
that order, a file that another process is adding or deleting is never returned.
"""

from dataclasses import dataclass
from pathlib import Path

from examiner.store import originals
from examiner.store.collection import Collection
from examiner.store.feature_cache import read_segment_file_names
from examiner.store.history import find_removed_file_hashes, read_page_histories
from examiner.store.markers import get_pending_hashes, list_dirty_markers


@dataclass(frozen=True)
class UnlistedOriginal:
    """A file in `originals/` that no page refers to."""

    path: Path
    sha256: str  # according to the file name
    is_pending: bool  # copied by an `add` that is still running, or that was interrupted before its commit


def find_unlisted_originals(collection: Collection) -> list[UnlistedOriginal]:
    """Return the copies in `originals/` that belong to no page and to no unfinished removal."""
    copy_path_by_sha256 = {path.stem: path for path in originals.iter_copies(collection.folder)}
    pending_hashes = get_pending_hashes(collection.folder)
    with collection.catalog.read_transaction() as connection:
        listed_hashes = {sha256 for (sha256,) in connection.execute("SELECT sha256 FROM originals WHERE copied")}
        if hashes_without_pages := originals.get_hashes_without_pages(connection):
            listed_hashes -= hashes_without_pages - find_removed_file_hashes(read_page_histories(connection))
    return [
        UnlistedOriginal(path, sha256, sha256 in pending_hashes)
        for sha256, path in sorted(copy_path_by_sha256.items())
        if sha256 not in listed_hashes and path.exists()
    ]


def find_unlisted_segments(collection: Collection) -> list[Path]:
    """Return the unlisted segment files, or none if an unfinished write may account for them."""
    paths = list(collection.features.directory.glob("*.h5"))
    if list_dirty_markers(collection.folder):
        return []
    with collection.catalog.read_transaction() as connection:
        listed_names = read_segment_file_names(connection)
    return [path for path in paths if path.name not in listed_names and not path.name.startswith(".") and path.exists()]
