"""Write a file atomically and durably: after a crash, its path has either the old content or all of the new."""

import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

TEMPORARY_SUFFIX = ".part"

_logger = logging.getLogger(__name__)


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Write to a temporary file beside `path`, and rename it to `path` on success.

    The temporary name is unique, so it collides with no user's file and no other writer. `tempfile` is not used
    because it creates files that only their owner may read.
    """
    temporary_path = path.with_name(f"examiner-{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")
    try:
        with temporary_path.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            byte_count = os.fstat(file.fileno()).st_size
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
    _sync_directory(path.parent)
    _logger.debug("Wrote a file of %d bytes", byte_count)


def _sync_directory(directory: Path) -> None:
    """Flush the entries of `directory`, which makes a rename in it durable. Only POSIX can open a directory."""
    if os.name != "posix":
        return
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
