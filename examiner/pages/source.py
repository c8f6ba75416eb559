"""Open and inspect input files, on disk or in a ZIP archive. Every reader opens its input through this module."""

import io
import logging
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from examiner.pages.archive import get_archive_index, get_member_info, locate_in_archive, read_member

type Source = Path | bytes  # a file, a member of an archive, or the content of either in memory

_logger = logging.getLogger(__name__)


def open_source(source: Source) -> BinaryIO:
    """Open `source` as a seekable binary stream. Raises OSError."""
    if isinstance(source, bytes):
        return io.BytesIO(source)
    if location := _locate_member(source):
        return io.BytesIO(read_member(*location))
    return source.open("rb")


def read_source(source: Source) -> bytes:
    """Return the whole content of `source`. Raises OSError."""
    with open_source(source) as file:
        return file.read()


def get_change_signature(path: Path) -> tuple[int, ...]:
    """Return a value that changes whenever the content at `path` may have changed. Raises OSError."""
    if location := _locate_member(path):
        path, member_path = location
        index = get_archive_index(path)
        if member_path not in index.children:
            get_member_info(index, member_path)  # raises FileNotFoundError for a missing member
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def is_source_file(path: Path) -> bool:
    """Return whether `path` is a regular file or a member of a readable archive."""
    try:
        location = _locate_member(path)
        if location is None:
            return path.is_file()
        archive_path, member_path = location
        return member_path in get_archive_index(archive_path).members
    except OSError as error:
        _logger.debug("A path cannot be inspected: errno %s", error.errno)
        return False


def list_directory(path: Path) -> list[Path]:
    """Return the children of a directory on disk, of an archive, or of a directory in one. Raises OSError."""
    if location := locate_in_archive(path):
        archive_path, directory = location
        names = list(get_archive_index(archive_path).children.get(directory, ()))
    else:
        names = [child.name for child in path.iterdir()]
    # The "./" keeps a member name such as "c:1.png" from being parsed as a Windows drive.
    return [path / f"./{name}" for name in sorted(names)]


def _locate_member(path: Path) -> tuple[Path, PurePosixPath] | None:
    """Like `locate_in_archive`, but return None for the archive itself."""
    location = locate_in_archive(path)
    return location if location and location[1].name else None
