"""Decide whether an output file may be written or replaced.

A file counts as Examiner's own only if its SHA-256 was recorded when Examiner wrote it, so a file that has since been
edited or annotated does not. There are two records. The user's registry serves read-only collections and paths that
several collections write to; the collection's audit log serves other users and machines.
"""

import json
import logging
import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_state_path

from examiner.core.errors import ExaminerError, UnreadableFileError
from examiner.pages.discovery import compute_sha256
from examiner.store.audit_transaction import open_audit_for_reading
from examiner.store.catalog import CATALOG_FILE_NAME
from examiner.store.collection import Collection

_OUTPUT_ACTIONS = ("report", "export")
_MIN_COLLECTION_INDICATOR_COUNT = 2
_REGISTRY_DIRECTORY_MODE = 0o700

_logger = logging.getLogger(__name__)


def check_output_path(
    path: Path | str,
    overwrite: bool = False,
    *,
    collection: Collection | None = None,
    inputs: Iterable[Path | str] = (),
) -> None:
    """Raise `ExaminerError` unless `path` is new, holds an unmodified output of Examiner, or `overwrite` is true.

    Whatever `overwrite` is, `path` must not be inside a collection, an original of `collection`, or one of `inputs`.
    """
    path = Path(path)
    try:
        _check_directory(path)
        if not path.exists():
            return
        if any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise ExaminerError(f"The output would overwrite the input file {path}. Choose another name.")
        if not path.is_file():
            raise ExaminerError(f"{path} cannot be written: it is not a regular file.")
        sha256 = compute_sha256(path)
    except OSError as error:
        raise ExaminerError(f"{path} cannot be written: {error.strerror}.") from error
    except UnreadableFileError as error:
        raise ExaminerError(f"{path} exists and cannot be read: {error}. Choose another name.") from error
    if collection and collection.find_pages_by_sha256(sha256):
        raise ExaminerError(f"{path} is an original of {collection.name} and is never replaced. Choose another name.")
    if not overwrite and not _is_own_output(sha256, collection):
        raise ExaminerError(
            f"{path} exists and is not an unmodified output of Examiner. "
            "Choose another name, or replace it with --overwrite."
        )
    _logger.debug("An existing file may be replaced (overwrite=%s)", overwrite)


def check_distinct_paths(paths: Iterable[Path]) -> None:
    """Raise `ExaminerError` if two of `paths` can name one file. Letter case is ignored, as on Windows and macOS."""
    seen_paths = set()
    for path in paths:
        normalized_path = unicodedata.normalize("NFC", str(path.resolve())).casefold()
        if normalized_path in seen_paths:
            raise ExaminerError(f"Two outputs are both named {path}. Give each its own file.")
        seen_paths.add(normalized_path)


def register_output(sha256: str) -> None:
    """Record an output in the user's registry, as an empty file named `sha256`.

    No name or path is stored. An OSError is logged, not raised.
    """
    directory = _get_registry_directory()
    try:
        directory.mkdir(mode=_REGISTRY_DIRECTORY_MODE, parents=True, exist_ok=True)
        (directory / sha256).touch()
    except OSError as error:
        # The output itself is complete; at worst, replacing it will need `overwrite`.
        _logger.info("Cannot register an output: %s", error.strerror)


def log_export(collection: Collection, path: Path | str) -> None:
    """Record the SHA-256 of the exported file `path` in the audit log."""
    collection.append_audit_record("export", {"sha256": compute_sha256(Path(path))})


def _check_directory(path: Path) -> None:
    """Raise `ExaminerError` unless the parent of `path` exists, is writable, and is outside every collection."""
    directory = path.parent.resolve()
    # If `path` is a symbolic link, both the link and its target must be outside every collection.
    for ancestor in (directory, *directory.parents, *path.resolve().parents):
        if _is_collection_directory(ancestor):
            raise ExaminerError(f"{path} is inside the collection {ancestor}. Choose a path outside it.")
    if not directory.is_dir():
        raise ExaminerError(f"{path} cannot be written: the directory {path.parent} does not exist.")
    if not os.access(directory, os.W_OK):
        raise ExaminerError(f"{path} cannot be written: the directory {path.parent} is read-only.")


def _is_collection_directory(directory: Path) -> bool:
    """Return whether `directory` is a collection, even a damaged one."""
    # No single indicator decides: a lone catalog can be a backup copy, and a damaged collection can lack its catalog.
    indicators = (
        directory.suffix == ".examiner",
        (directory / CATALOG_FILE_NAME).is_file(),
        (directory / "segments").is_dir() or (directory / "originals").is_dir(),
    )
    return sum(indicators) >= _MIN_COLLECTION_INDICATOR_COUNT


def _get_registry_directory() -> Path:
    return user_state_path("Examiner", appauthor=False) / "outputs"


def _is_own_output(sha256: str, collection: Collection | None) -> bool:
    """Return whether the user's registry or the audit log of `collection` records an output with hash `sha256`."""
    if (_get_registry_directory() / sha256).is_file():
        return True
    if collection is None:
        return False
    with open_audit_for_reading(collection) as audit_log:
        audit_records = audit_log.find_records(_OUTPUT_ACTIONS, sha256)
    # A report's record also holds the hashes of its questioned files, which must not match.
    return any(json.loads(audit_record.details).get("sha256") == sha256 for audit_record in audit_records)
