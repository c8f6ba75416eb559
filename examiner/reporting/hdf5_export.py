"""The HDF5 file of page vectors, for other programs. Scripts depend on the dataset and attribute names."""

import io
from collections.abc import Sequence

import h5py
import numpy as np

from examiner.store.page_record import PageRecord


def serialize_vectors(
    *,
    model_name: str,
    model_identity: str,
    vectors: np.ndarray,
    records: Sequence[PageRecord],
    unsearched_pages: Sequence[tuple[PageRecord, str]],
) -> memoryview:
    """Return the content of the HDF5 file.

    Args:
        model_name: Stored as the attribute `method`.
        model_identity: Stored as the attribute `model`.
        vectors: Shape (len(records), dimension_count).
        records: The page of each row of `vectors`.
        unsearched_pages: The (record, cause) of each page without a usable vector, for the group `unsearched`.
    """
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file.attrs.update(method=model_name, model=model_identity, complete=not unsearched_pages)
        file["vectors"] = vectors
        _write_page_datasets(file, records)
        unsearched_group = file.create_group("unsearched")
        _write_page_datasets(unsearched_group, [record for record, _ in unsearched_pages])
        _write_text_dataset(unsearched_group, "cause", [cause for _, cause in unsearched_pages])
    return buffer.getbuffer()


def _write_page_datasets(group: h5py.Group, records: Sequence[PageRecord]) -> None:
    group.create_dataset("page", data=[record.number for record in records], dtype="int64")
    _write_text_dataset(group, "file", [record.name for record in records])
    _write_text_dataset(group, "path", [record.path for record in records])
    _write_text_dataset(group, "part", [record.part for record in records])
    _write_text_dataset(group, "writer", [record.writer or "" for record in records])
    _write_text_dataset(group, "sha256", [record.sha256 for record in records])


def _write_text_dataset(group: h5py.Group, name: str, texts: Sequence[str]) -> None:
    # An HDF5 string ends at the first NUL.
    group.create_dataset(name, data=[text.replace("\0", "") for text in texts], dtype=h5py.string_dtype())
