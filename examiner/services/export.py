"""Write output files safely, and export a collection's vectors for other programs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from examiner.core.atomic_write import open_atomic
from examiner.core.errors import ExaminerError
from examiner.core.progress import Progress
from examiner.encoders.registry import DEFAULT_MODEL_NAME
from examiner.pages.discovery import compute_sha256
from examiner.services.identification.search_index import SearchIndex, load_complete_index
from examiner.services.output_guard import check_output_path, log_export, register_output
from examiner.store.collection import Collection

_logger = logging.getLogger(__name__)


@contextmanager
def open_output_file(
    path: Path | str, overwrite: bool = False, *, collection: Collection | None = None
) -> Iterator[BinaryIO]:
    """Write `path` atomically, if `check_output_path` permits it, and register the result as Examiner's own."""
    check_output_path(path, overwrite, collection=collection)
    try:
        with open_atomic(Path(path)) as file:
            yield file
    except OSError as error:
        raise ExaminerError(f"{path} cannot be written: {error.strerror}.") from error
    register_output(compute_sha256(Path(path)))


def require_suffix(path: Path | str, *suffixes: str) -> None:
    """Raise `ExaminerError` unless `path` ends in one of the lowercase `suffixes`.

    This stops swapped arguments from overwriting a scan.
    """
    if Path(path).suffix.lower() not in suffixes:
        raise ExaminerError(f"The name of the file to write must end in {' or '.join(suffixes)}.")


def export(
    collection: Collection,
    target: Path | str,
    method: str = DEFAULT_MODEL_NAME,
    progress: Progress | None = None,
    overwrite: bool = False,
) -> int:
    """Write the HDF5 file `target`, with one row for each known page that has writing, and return the row count.

    Pages that have no usable vector are listed in the file's `unsearched` group, and logged as warnings.
    """
    search_index = write_vectors(collection, target, method, progress or Progress(), overwrite)
    for page in search_index.unsearched:
        _logger.warning("%s", page)
    return len(search_index.records)


def write_vectors(
    collection: Collection, target: Path | str, method: str, progress: Progress, overwrite: bool = False
) -> SearchIndex:
    """Write the HDF5 file of `export`. The result's `records` are its rows, and `unsearched` the omitted pages."""
    from examiner.reporting.hdf5_export import serialize_vectors  # Imports h5py, which would slow the window's start.

    require_suffix(target, ".h5", ".hdf5")
    check_output_path(target, overwrite, collection=collection)
    search_index, _ = load_complete_index(collection, method, progress)
    content = serialize_vectors(
        model_name=search_index.model.name,
        model_identity=search_index.model.identity,
        vectors=search_index.vectors,
        records=search_index.records,
        unsearched_pages=[(page.entry, page.cause) for page in search_index.unsearched],
    )
    with open_output_file(target, overwrite, collection=collection) as file:
        file.write(content)
    log_export(collection, target)
    _logger.info("Exported %d vectors in %d bytes", len(search_index.records), len(content))
    return search_index
