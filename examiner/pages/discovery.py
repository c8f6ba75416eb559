"""Expand files, directories and archives into an ordered list of input files."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from examiner.core.errors import ExaminerError, UnreadableFileError
from examiner.pages.archive import ARCHIVE_SUFFIXES, ZIP_SIGNATURE, get_archive_index, locate_in_archive
from examiner.pages.names import get_natural_sort_key
from examiner.pages.source import open_source

type PathArgument = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]  # one path or several

PAGE_SUFFIXES = [
    ".png",
    ".jpg",
    ".jpeg",
    ".tif",
    ".tiff",
    ".webp",
    ".bmp",
    ".gif",
    ".jp2",
    ".j2k",
    ".heic",
    ".heif",
    ".avif",
    ".pdf",
]
SHEET_SUFFIXES = [".csv", ".tsv", ".xlsx"]
_SIDECAR_SUFFIXES = {*SHEET_SUFFIXES, ".xml", ".json", ".txt", ".md", ".xmp", ".part"}
_COLLECTION_SUFFIX = ".examiner"
# What operating systems and office programs create beside a user's files. The names are in lower case.
_SYSTEM_FILE_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "@eadir", "icon\r"}
_SYSTEM_FILE_PREFIXES = (".", "~$")
_APPLE_DOUBLE_PREFIX = "._"  # macOS stores the metadata of `a.png` as `._a.png`
_HASH_BLOCK_BYTES = 1 << 20

_logger = logging.getLogger(__name__)


def to_path_list(paths: PathArgument) -> list[Path]:
    """Convert one path, or an iterable of paths, to a list. Raises ExaminerError for an empty string."""
    items = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if "" in items:  # Path("") is the current directory
        raise ExaminerError("A path is an empty string. Name a file or a directory, or '.' for the current directory.")
    return [Path(item) for item in items]


def find_files(paths: PathArgument) -> list[Path]:
    """Return the files under `paths`, without duplicates, in argument order and then in natural sort order.

    Directories are searched recursively. System files, sidecar files and collections in them are omitted.

    A ZIP archive is expanded like a directory, into virtual paths. One that is unreadable or has no pages is returned
    itself, and `reject_archive` gives the cause.
    """
    root_paths = to_path_list(paths)
    files = list(dict.fromkeys(file for path in root_paths for file in _iterate_files(path, frozenset())))
    _logger.debug("Found %d files under %d paths", len(files), len(root_paths))
    return files


def reject_archive(path: Path) -> None:
    """Raise UnreadableFileError, with the cause, if `path` is a ZIP archive that `find_files` did not expand."""
    if path.suffix.lower() not in ARCHIVE_SUFFIXES:
        return
    try:
        with open_source(path) as file:
            if file.read(len(ZIP_SIGNATURE)) != ZIP_SIGNATURE:
                return  # the content decides, not the extension
        if not path.is_file():
            raise UnreadableFileError("it is an archive nested in another; extract the outer archive and use its files")
        get_archive_index(path)
    except OSError as error:
        raise UnreadableFileError.from_os_error(error) from error
    raise UnreadableFileError("the archive contains no page images; export it again with the images included")


def _iterate_files(path: Path, ancestor_directories: frozenset[Path]) -> Iterator[Path]:
    """Yield the files under `path`. An unreadable directory is yielded itself, so that opening it reports the cause.

    Args:
        path: A file, a directory or an archive.
        ancestor_directories: The resolved directories that are being traversed, to detect a cycle of symbolic links.
    """
    if not path.is_dir() or not os.access(path, os.R_OK):
        is_page_name = path.suffix.lower() in PAGE_SUFFIXES and not path.name.startswith(_APPLE_DOUBLE_PREFIX)
        if is_page_name or not _is_system_file(path.name):
            yield from _find_archive_members(path) or [path]
        return
    resolved_directory = path.resolve()
    if resolved_directory in ancestor_directories:
        _logger.debug("Skipped a cyclic link at depth %d", len(ancestor_directories))
        return
    for child in sorted(path.iterdir(), key=lambda child: get_natural_sort_key(child.name)):
        if not _is_ignored(child.name):
            yield from _iterate_files(child, ancestor_directories | {resolved_directory})


def _find_archive_members(path: Path) -> list[Path]:
    """Return the pages under `path` if it is a readable archive or a directory in one, otherwise an empty list."""
    try:
        location = locate_in_archive(path)
        if location is None:
            return []
        archive_path, directory = location
        index = get_archive_index(archive_path)
    except OSError as error:
        _logger.debug("An archive cannot be indexed: errno %s", error.errno)
        return []
    if directory not in index.children:
        return []
    members = [member.relative_to(directory) for member in index.members if member.is_relative_to(directory)]
    members = [member for member in members if not any(map(_is_ignored, member.parts))]
    members.sort(key=lambda member: [get_natural_sort_key(part) for part in member.parts])
    return [path / f"./{member}" for member in members]


def _is_ignored(name: str) -> bool:
    """Return whether the entry `name` of a directory or an archive is omitted from a search."""
    return Path(name).suffix.lower() in (*_SIDECAR_SUFFIXES, _COLLECTION_SUFFIX) or _is_system_file(name)


def _is_system_file(name: str) -> bool:
    return name.startswith(_SYSTEM_FILE_PREFIXES) or name.lower() in _SYSTEM_FILE_NAMES


def compute_sha256(path: Path) -> str:
    """Return the hexadecimal SHA-256 of a file or an archive member. Raises UnreadableFileError."""
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            raise UnreadableFileError("it is not an ordinary file")
        with open_source(path) as file:
            digest = hashlib.sha256()
            while block := file.read(_HASH_BLOCK_BYTES):
                digest.update(block)
            return digest.hexdigest()
    except OSError as error:
        raise UnreadableFileError.from_os_error(error) from error
