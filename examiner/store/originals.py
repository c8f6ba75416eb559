"""The files that pages come from, which are copied byte for byte or left in place, and never modified."""

import hashlib
import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from examiner.core.atomic_write import TEMPORARY_SUFFIX, open_atomic
from examiner.core.errors import UnreadableFileError
from examiner.pages.discovery import PAGE_SUFFIXES, compute_sha256
from examiner.pages.source import get_change_signature, open_source
from examiner.store.markers import get_pending_hashes, get_pending_marker_path

_logger = logging.getLogger(__name__)

ORIGINAL_DIRECTORY_NAME = "originals"
_COPY_NAME_PATTERN = re.compile(r"[0-9a-f]{64}(\.(?!part$)\w+)?")
_COPY_BLOCK_BYTES = 1 << 20
_CACHED_HASH_COUNT = 4096
_WINDOWS_URI_PATTERN = re.compile(r"file://(/[A-Za-z]:|(?!localhost/)[^/])")  # a drive letter or a host
_URI_PREFIX_PATTERN = re.compile(r"^file:(///(?=[A-Za-z]:)|//(?=/))?")
_UPSERT_ORIGINAL = """
INSERT INTO originals (sha256, location, copied) VALUES (:sha256, :location, :copied)
ON CONFLICT DO UPDATE SET location = :location, copied = :copied
"""


@dataclass(frozen=True)
class StoredOriginal:
    """A row of the `originals` table."""

    sha256: str
    location: str  # the copy's file name, or the URI of a file that was left in place
    is_copied: bool

    def resolve_path(self, collection_directory: Path) -> Path:
        """Return the file's path on this system. Raises UnreadableFileError as `convert_uri_to_path` does."""
        if self.is_copied:
            return _get_copy_path(collection_directory, self.location)
        return convert_uri_to_path(self.location)


def find_original(connection: sqlite3.Connection, sha256: str) -> StoredOriginal | None:
    row = connection.execute("SELECT location, copied FROM originals WHERE sha256 = ?", (sha256,)).fetchone()
    if row is None:
        return None
    location, is_copied = row
    return StoredOriginal(sha256=sha256, location=location, is_copied=bool(is_copied))


def store_original(
    connection: sqlite3.Connection, collection_directory: Path, source_path: Path, sha256: str, in_place: bool
) -> None:
    """List the file `source_path`, whose hash is `sha256`, and copy it into the collection unless `in_place`.

    Storing a file again restores a lost or damaged copy, and updates the location of an in-place file that has moved.
    A file that was copied once stays copied.

    Raises:
        UnreadableFileError: `source_path` cannot be read, or no longer matches `sha256`.
    """
    original = find_original(connection, sha256)
    if original and (original.is_copied or in_place) and _is_intact(collection_directory, original):
        return
    if original and original.is_copied:
        copy_path = original.resolve_path(collection_directory)
    elif in_place:
        _upsert_original(connection, StoredOriginal(sha256, source_path.absolute().as_uri(), is_copied=False))
        return
    elif unlisted_paths := _find_copies(collection_directory, sha256):
        copy_path = unlisted_paths[0]
    else:
        suffix = source_path.suffix.lower()
        copy_path = _get_copy_path(collection_directory, sha256 + suffix if suffix in PAGE_SUFFIXES else sha256)
        get_pending_marker_path(collection_directory, sha256).touch()
    if find_integrity_problem(copy_path, sha256):
        _copy_file(source_path, copy_path, sha256)
    _upsert_original(connection, StoredOriginal(sha256, copy_path.name, is_copied=True))


def convert_uri_to_path(uri: str) -> Path:
    """Convert a stored `file:` URI to a path on this system.

    Raises:
        UnreadableFileError: `uri` was stored by another kind of system, such as a Windows share or drive read on
            Linux. `format_uri` still gives a text to show.
    """
    message = f"{format_uri(uri)} is not reachable from this computer"
    if os.name != "nt" and _WINDOWS_URI_PATTERN.match(uri):
        raise UnreadableFileError(message)
    try:
        return Path.from_uri(uri)
    except ValueError as error:
        raise UnreadableFileError(message) from error


def format_uri(uri: str) -> str:
    """Return the path in a stored `file:` URI for display, with forward slashes, whichever system stored it."""
    return unquote(_URI_PREFIX_PATTERN.sub("", uri))


def find_integrity_problem(path: Path, sha256: str) -> str | None:
    """Return why `path` is not a readable file with the hash `sha256`, or None if it is.

    The file is hashed again only if its size or timestamps have changed.
    """
    try:
        actual_sha256 = _compute_cached_sha256(path, get_change_signature(path))
    except FileNotFoundError, NotADirectoryError:
        return f"its original is missing from {path}"
    except OSError as error:
        return f"its original, {path}, cannot be read: {UnreadableFileError.from_os_error(error)}"
    except UnreadableFileError as error:
        return f"its original, {path}, cannot be read: {error}"
    return None if actual_sha256 == sha256 else f"its original, {path}, has changed since it was added"


def iter_copies(collection_directory: Path) -> Iterator[Path]:
    """Yield the files in `originals/` that are named as copies, whether or not the catalog lists them."""
    for path in (collection_directory / ORIGINAL_DIRECTORY_NAME).glob("??/*"):
        if _COPY_NAME_PATTERN.fullmatch(path.name) and path.name.startswith(path.parent.name):
            yield path


def get_hashes_without_pages(connection: sqlite3.Connection) -> set[str]:
    """Return the SHA-256 of each listed original that no page refers to."""
    rows = connection.execute("SELECT sha256 FROM originals EXCEPT SELECT sha256 FROM pages")
    return {sha256 for (sha256,) in rows}


def delete_original(connection: sqlite3.Connection, collection_directory: Path, sha256: str) -> None:
    """Delete the row of `sha256`, which must exist, and its copy. A file that was left in place stays."""
    statement = "DELETE FROM originals WHERE sha256 = ? RETURNING location, copied"
    location, is_copied = connection.execute(statement, (sha256,)).fetchone()
    if is_copied:
        for path in {_get_copy_path(collection_directory, location), *_find_copies(collection_directory, sha256)}:
            path.unlink(missing_ok=True)


def clean_up_interrupted_copies(connection: sqlite3.Connection, collection_directory: Path) -> None:
    """Delete partial copies and obsolete pending markers. `connection` must hold the write lock, so no copy is running.

    A complete copy is kept, with its marker, until `add` or `recover` lists it.
    """
    for path in (collection_directory / ORIGINAL_DIRECTORY_NAME).glob(f"??/*{TEMPORARY_SUFFIX}"):
        path.unlink(missing_ok=True)
    for sha256 in get_pending_hashes(collection_directory):
        original = find_original(connection, sha256)
        is_listed = original is not None and original.is_copied
        if is_listed or not _find_copies(collection_directory, sha256):
            get_pending_marker_path(collection_directory, sha256).unlink(missing_ok=True)


def _upsert_original(connection: sqlite3.Connection, original: StoredOriginal) -> None:
    row = {"sha256": original.sha256, "location": original.location, "copied": original.is_copied}
    connection.execute(_UPSERT_ORIGINAL, row)


def _get_copy_path(collection_directory: Path, file_name: str) -> Path:
    """Return `originals/<first two characters>/<file_name>`, which is inside `originals/` for any `file_name`."""
    safe_name = Path(file_name).name
    return collection_directory / ORIGINAL_DIRECTORY_NAME / safe_name[:2].strip(".") / safe_name


def _is_intact(collection_directory: Path, original: StoredOriginal) -> bool:
    try:
        return find_integrity_problem(original.resolve_path(collection_directory), original.sha256) is None
    except UnreadableFileError:
        return False


def _find_copies(collection_directory: Path, sha256: str) -> list[Path]:
    """Return the existing copies of `sha256`, with any suffix."""
    paths = (_get_copy_path(collection_directory, sha256 + suffix) for suffix in ("", *PAGE_SUFFIXES))
    return [path for path in paths if path.exists()]


@lru_cache(_CACHED_HASH_COUNT)
def _compute_cached_sha256(path: Path, change_signature: tuple[int, ...]) -> str:
    """Hash `path`. `change_signature` serves only as part of the cache key."""
    return compute_sha256(path)


def _copy_file(source_path: Path, copy_path: Path, sha256: str) -> None:
    """Copy atomically. Raises UnreadableFileError, and leaves no copy, unless the bytes match `sha256`."""
    copy_path.parent.mkdir(parents=True, exist_ok=True)
    with open_atomic(copy_path) as copy_file:
        digest = hashlib.sha256()
        for block in _read_blocks(source_path):
            digest.update(block)
            copy_file.write(block)
        if digest.hexdigest() != sha256:
            raise UnreadableFileError("it changed while it was being added")
        _logger.debug("Copied an original of %d bytes", copy_file.tell())


def _read_blocks(source_path: Path) -> Iterator[bytes]:
    """Yield the content of `source_path`.

    A read error, unlike a write error, concerns only this file, and so is raised as UnreadableFileError.
    """
    try:
        with open_source(source_path) as stream:
            while block := stream.read(_COPY_BLOCK_BYTES):
                yield block
    except OSError as error:
        raise UnreadableFileError.from_os_error(error) from error
