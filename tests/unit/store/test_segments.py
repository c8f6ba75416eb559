"""Segment files round-trip their rows, and corruption is detected."""

import numpy as np
import pytest

from examiner.store.segments import CorruptSegmentError, read_segment, write_segment


def test_read_segment_returns_written_rows_with_dtype_of_nonempty_rows(tmp_path):
    rows = [np.array([[1, 2], [3, 4]], np.uint8), np.empty(0, np.float32), np.array([5], np.uint8)]
    path = tmp_path / "segment.h5"
    sha256, size_bytes = write_segment(path, rows)
    segment = read_segment(path, sha256)
    assert [segment[row_index].tolist() for row_index in range(3)] == [[1, 2, 3, 4], [], [5]]
    assert segment.values.dtype == np.uint8
    assert size_bytes == path.stat().st_size


def test_read_segment_raises_for_altered_or_missing_file(tmp_path):
    path = tmp_path / "segment.h5"
    sha256, _ = write_segment(path, [np.ones(4)])
    path.write_bytes(path.read_bytes() + b"\0")
    with pytest.raises(CorruptSegmentError):
        read_segment(path, sha256)
    path.unlink()
    with pytest.raises(CorruptSegmentError):
        read_segment(path, sha256)
