"""Label and remove the pages of a collection, and locate originals that have moved."""

import logging
from collections.abc import Iterable
from pathlib import Path

from examiner.core.errors import UnreadableFileError
from examiner.core.parallel import map_parallel
from examiner.core.progress import Progress
from examiner.pages.discovery import compute_sha256, find_files
from examiner.pages.names import normalize_name
from examiner.store.collection import Collection
from examiner.store.page_record import PageChanges, PageRecord

_logger = logging.getLogger(__name__)


def get_label_changes(pages: Iterable[PageRecord], writer: str | None) -> PageChanges:
    """Return the changes that `label` saves."""
    normalized_writer = normalize_name(writer or "") or None
    return {record.id: {"writer": normalized_writer} for record in pages}


def label(collection: Collection, pages: Iterable[PageRecord], writer: str | None) -> None:
    """Set the writer of `pages`. None or an empty name removes the label."""
    collection.edit_pages(get_label_changes(pages, writer))


def remove(collection: Collection, pages: Iterable[PageRecord]) -> None:
    """Permanently delete `pages` and all data derived from them. Originals that were added in place are kept."""
    collection.delete_pages(record.id for record in pages)


def relocate_originals(collection: Collection, directory: Path | str, progress: Progress | None = None) -> int:
    """Search `directory`, by SHA-256, for originals that were added in place and have moved.

    Returns the number of originals whose new path was stored.
    """
    progress = progress or Progress()
    missing_hashes = _find_missing_hashes(collection)
    paths = find_files([Path(directory)]) if missing_hashes else []
    hashes = progress.track("Looking for originals", map_parallel(_hash_readable_file, paths), len(paths))
    path_by_hash = {
        sha256: path for sha256, path in zip(hashes, paths, strict=True) if sha256 and sha256 in missing_hashes
    }
    if path_by_hash:
        collection.relocate_originals(path_by_hash)
    _logger.info("Located %d of %d missing originals in %d files", len(path_by_hash), len(missing_hashes), len(paths))
    return len(path_by_hash)


def _find_missing_hashes(collection: Collection) -> set[str]:
    """Return the SHA-256 of each known or questioned file whose original is not at its stored path."""
    records = [*collection.entries(), *collection.entries("questioned")]
    record_by_hash = {record.sha256: record for record in records}
    missing_hashes = set()
    for sha256, record in record_by_hash.items():
        try:
            collection.get_original_path(record)
        except UnreadableFileError:
            missing_hashes.add(sha256)
    return missing_hashes


def _hash_readable_file(path: Path) -> str | None:
    """Return the SHA-256 of the file at `path`, or None if it cannot be read."""
    try:
        return compute_sha256(path)
    except UnreadableFileError:
        _logger.debug("Skipped an unreadable file while searching for originals")
        return None
