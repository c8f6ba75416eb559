"""Read ZIP archives in memory. A member is addressed by a virtual path, such as `export.zip/page/1.xml`."""

import errno
import io
import logging
import shutil
import threading
import unicodedata
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

ARCHIVE_SUFFIXES = [".zip"]
ZIP_SIGNATURE = b"PK"

# docs/files.md states these limits.
MAX_MEMBER_COUNT = 100_000
MAX_MEMBER_BYTES = 500_000_000
MAX_EXPANDED_BYTES = 20_000_000_000
MAX_CENTRAL_DIRECTORY_BYTES = 32_000_000

_READ_BLOCK_BYTES = 1 << 20
_MAX_CACHED_INDEX_COUNT = 8
_MAX_CACHED_MEMBER_COUNT = 2
_ENCRYPTED_FLAG = 1 << 0  # APPNOTE.TXT, section 4.4.4
_UTF8_NAME_FLAG = 1 << 11
_OFFICE_MARKER_NAMES = ("[Content_Types].xml", "mimetype")  # at the root of OOXML and of OpenDocument files
_ARCHIVE_LOCK = threading.Lock()  # threads that need the same index or member wait for one cache entry

_logger = logging.getLogger(__name__)


class ArchiveError(OSError):
    """An archive or a member cannot be read. `strerror` is the cause, written for the user."""

    def __str__(self) -> str:
        return str(self.strerror)


@dataclass(frozen=True, eq=False)
class ArchiveIndex:
    """The parsed central directory. Paths are relative to the root of the archive."""

    zip_file: zipfile.ZipFile
    members: dict[PurePosixPath, zipfile.ZipInfo]
    children: dict[PurePosixPath, set[str]]  # the names in each directory


class _ReopeningReader(io.RawIOBase):
    """Opens the file for each read, so that a cached index holds no descriptor: Windows locks an open file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offset = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_CUR:
            offset += self._offset
        elif whence == io.SEEK_END:
            offset += self._path.stat().st_size
        if offset < 0:
            raise OSError(errno.EINVAL, "negative offset")
        self._offset = offset
        return offset

    def read(self, size: int = -1) -> bytes:
        # zipfile reads the central directory in one call, and members are read in smaller blocks.
        if size > MAX_CENTRAL_DIRECTORY_BYTES:
            raise _create_limit_error(f"its list of members is larger than {MAX_CENTRAL_DIRECTORY_BYTES:,} bytes")
        with self._path.open("rb") as file:
            file.seek(self._offset)
            content = file.read(size)
        self._offset += len(content)
        return content


def locate_in_archive(path: Path) -> tuple[Path, PurePosixPath] | None:
    """Split `path` into an archive file and a path within it, which is `.` for the archive itself.

    Returns None if `path` is neither an archive nor within one.
    """
    for candidate in (path, *path.parents):
        if candidate.suffix.lower() in ARCHIVE_SUFFIXES and candidate.is_file():
            return candidate, PurePosixPath(path.relative_to(candidate).as_posix())
    return None


def get_archive_index(archive_path: Path) -> ArchiveIndex:
    """Return the index, which is parsed again only when the file changes. Raises OSError."""
    status = archive_path.stat()
    with _ARCHIVE_LOCK:
        return _parse_index(archive_path.absolute(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def get_member_info(index: ArchiveIndex, member_path: PurePosixPath) -> zipfile.ZipInfo:
    """Raises FileNotFoundError if the archive has no such member."""
    if member_path not in index.members:
        raise FileNotFoundError(errno.ENOENT, "No such member in the archive", str(member_path))
    return index.members[member_path]


def read_member(archive_path: Path, member_path: PurePosixPath) -> bytes:
    """Return the expanded content of a member, verified against its CRC. Raises OSError."""
    index = get_archive_index(archive_path)
    info = get_member_info(index, member_path)
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise _create_error("it is encrypted; extract the archive with its password and use the extracted files")
    if info.file_size > MAX_MEMBER_BYTES:
        raise _create_limit_error(f"it expands to {info.file_size:,} bytes, above the limit of {MAX_MEMBER_BYTES:,}")
    with _ARCHIVE_LOCK:
        return _expand_member(index.zip_file, info)


@lru_cache(_MAX_CACHED_INDEX_COUNT)
def _parse_index(archive_path: Path, _change_signature: tuple[int, ...]) -> ArchiveIndex:
    """Parse and validate the central directory. `_change_signature` is only part of the cache key."""
    try:
        zip_file = zipfile.ZipFile(_ReopeningReader(archive_path))
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError) as error:
        raise _create_error(f"the archive is truncated or damaged ({error})") from error
    infos = [info for info in zip_file.infolist() if not info.filename.endswith(("/", "\\"))]
    if len(infos) > MAX_MEMBER_COUNT:
        raise _create_limit_error(f"it has {len(infos):,} members, above the limit of {MAX_MEMBER_COUNT:,}")
    expanded_bytes = sum(info.file_size for info in infos)
    if expanded_bytes > MAX_EXPANDED_BYTES:
        raise _create_limit_error(f"it expands to {expanded_bytes:,} bytes, above the limit of {MAX_EXPANDED_BYTES:,}")
    if any(name in zip_file.NameToInfo for name in _OFFICE_MARKER_NAMES):
        raise _create_error("it is an office document, not an archive of pages")

    members: dict[PurePosixPath, zipfile.ZipInfo] = {}
    children: dict[PurePosixPath, set[str]] = defaultdict(set)
    for info in infos:
        member_path = _normalize_member_path(info)
        previous = members.setdefault(member_path, info)
        if (previous.CRC, previous.file_size) != (info.CRC, info.file_size):
            raise _create_error(f"the archive has two different members named {member_path}")
        while member_path.name and member_path.name not in children[member_path.parent]:
            children[member_path.parent].add(member_path.name)
            member_path = member_path.parent
    if conflicts := members.keys() & children.keys():
        raise _create_error(f"the archive has both a file and a directory named {min(conflicts)}")
    _logger.debug("Indexed an archive of %d members that expand to %d bytes", len(members), expanded_bytes)
    return ArchiveIndex(zip_file, members, dict(children))


def _normalize_member_path(info: zipfile.ZipInfo) -> PurePosixPath:
    """Return a relative path without `..`, so that a virtual path never names a file outside the archive."""
    name = info.filename
    if not info.flag_bits & _UTF8_NAME_FLAG:
        try:
            name = name.encode("cp437").decode()  # macOS writes UTF-8 without setting the flag
        except UnicodeError:
            name = info.filename
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return PurePosixPath(*(part for part in parts if part != ".."))


@lru_cache(_MAX_CACHED_MEMBER_COUNT)  # a multi-page member is opened once for each page
def _expand_member(zip_file: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    content = io.BytesIO()
    try:
        with zip_file.open(info) as member:
            shutil.copyfileobj(member, content, _READ_BLOCK_BYTES)
    except NotImplementedError as error:
        raise _create_limit_error(f"its compression method, {info.compress_type}, is not supported") from error
    except MemoryError as error:
        raise _create_limit_error("there is not enough memory to expand it") from error
    except Exception as error:  # each decompressor has its own exception type
        raise _create_error(f"its data in the archive is truncated or damaged ({error})") from error
    _logger.debug("Expanded a member of %d bytes", content.tell())
    return content.getvalue()


def _create_error(cause: str) -> ArchiveError:
    return ArchiveError(errno.EIO, cause)


def _create_limit_error(cause: str) -> ArchiveError:
    """Create the error for a valid archive that exceeds a limit or uses an unsupported feature."""
    return _create_error(f"{cause}; extract the archive and use the extracted files")
