"""Read and write segments: write-once, checksummed HDF5 files that each hold a list of one-dimensional arrays."""

import hashlib
import io
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from examiner.core.atomic_write import open_atomic
from examiner.core.errors import ExaminerError

_logger = logging.getLogger(__name__)

SEGMENT_DIRECTORY_NAME = "segments"
_VALUES_DATASET = "values"
_OFFSETS_DATASET = "offsets"


class CorruptSegmentError(Exception):
    """A segment file is missing or fails its checksum. No other read error is evidence of corruption."""


@dataclass(frozen=True, eq=False)
class Segment:
    """Rows of varying length, concatenated."""

    values: np.ndarray  # (value_count,)
    offsets: np.ndarray  # (row_count + 1,) the index in `values` at which each row starts, then value_count

    def __getitem__(self, row_index: int) -> np.ndarray:
        return self.values[self.offsets[row_index] : self.offsets[row_index + 1]]


def write_segment(path: Path, rows: list[np.ndarray]) -> tuple[str, int]:
    """Write `rows`, flattened, to `path` atomically. Return the file's SHA-256 and its size in bytes.

    HDF5 writes to memory, because a file that it has open does not survive a kill or a full disk.
    """
    import h5py

    # Empty rows are left out, so that their dtype does not promote that of the others.
    nonempty_rows = [row.ravel() for row in rows if row.size]
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as hdf5_file:
        hdf5_file[_VALUES_DATASET] = np.concatenate(nonempty_rows) if nonempty_rows else np.empty(0, np.uint8)
        hdf5_file[_OFFSETS_DATASET] = np.cumsum([0, *(row.size for row in rows)])
    content = buffer.getbuffer()
    with open_atomic(path) as output_file:
        output_file.write(content)
    _logger.debug("Wrote a segment of %d rows and %d bytes", len(rows), content.nbytes)
    return hashlib.sha256(content).hexdigest(), content.nbytes


def read_segment(path: Path, sha256: str) -> Segment:
    """Read the segment at `path`. HDF5 parses its bytes only after they have matched `sha256`.

    Raises:
        CorruptSegmentError: The file is missing, or does not match `sha256`.
        ExaminerError: The file cannot be read for another reason, which may be temporary.
    """
    import h5py

    try:
        content = path.read_bytes()
    except FileNotFoundError as error:
        raise CorruptSegmentError from error
    except OSError as error:
        raise ExaminerError(
            f"The segment {path} cannot be read: {error.strerror or error}. Nothing was discarded. "
            "Check the drive and the file's permissions, and try again."
        ) from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise CorruptSegmentError
    with h5py.File(io.BytesIO(content)) as hdf5_file:
        return Segment(values=hdf5_file[_VALUES_DATASET][()], offsets=hdf5_file[_OFFSETS_DATASET][()])
