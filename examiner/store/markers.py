"""Empty `unfinished-*` files in a collection's directory, which record that a write may have been interrupted."""

import uuid
from pathlib import Path

_DIRTY_PREFIX = "unfinished-"
_PENDING_PREFIX = "unfinished-copy-"


def create_dirty_marker(collection_directory: Path) -> Path:
    """Record that files and catalog may disagree. `collect_garbage` scans all files only if such a marker exists."""
    path = collection_directory / f"{_DIRTY_PREFIX}{uuid.uuid4().hex}"
    path.touch()
    return path


def list_dirty_markers(collection_directory: Path) -> list[Path]:
    paths = collection_directory.glob(f"{_DIRTY_PREFIX}*")
    return [path for path in paths if not path.name.startswith(_PENDING_PREFIX)]


def get_pending_marker_path(collection_directory: Path, sha256: str) -> Path:
    """Return the marker that exists from before the original `sha256` is copied until its pages are committed."""
    return collection_directory / f"{_PENDING_PREFIX}{sha256}"


def get_pending_hashes(collection_directory: Path) -> set[str]:
    """Return the SHA-256 of each original that has a pending marker."""
    return {path.name.removeprefix(_PENDING_PREFIX) for path in collection_directory.glob(f"{_PENDING_PREFIX}*")}
