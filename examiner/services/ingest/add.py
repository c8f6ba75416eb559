"""Add known pages to a collection, and retry the files that could not be added."""

import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from examiner.core.errors import ExaminerError
from examiner.core.progress import Progress
from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.pages.discovery import PathArgument, find_files, to_path_list
from examiner.pages.names import decode_file_name, normalize_name
from examiner.pages.readers.labels.matching import find_context_files
from examiner.pages.readers.labels.sheet import Labels, label_by_directory, read_labels
from examiner.services.ingest.batch import AddResult, IngestBatch
from examiner.services.ingest.retry import BatchOptions, RetryOptions, restore_labels
from examiner.services.page_source import Skipped
from examiner.store.collection import Collection

_logger = logging.getLogger(__name__)


def add(
    collection: Collection,
    paths: PathArgument,
    *,
    labels: Path | str | None = None,
    writer: str | None = None,
    writers_from_folders: bool = False,
    method: str = DEFAULT_MODEL_NAME,
    in_place: bool = False,
    openings: bool = False,
    right_to_left: bool = False,
    scheduler: str | None = None,
    details: dict[Path, dict[str, str]] | None = None,
    progress: Progress | None = None,
) -> AddResult:
    """Encode and store the pages in `paths` as known pages. A page that is already stored is not stored twice.

    Args:
        collection: The collection to add to.
        paths: Files, directories or ZIP archives.
        labels: The path of a label sheet. It takes precedence over `writers_from_folders` and `writer`.
        writer: The writer of every page.
        writers_from_folders: Whether directory names give the writers. It takes precedence over `writer`.
        method: The name of the model to encode with.
        in_place: Whether to refer to the files instead of copying them into the collection.
        openings: Whether to split each image into a left and a right page.
        right_to_left: Whether the right page of an opening sorts first.
        scheduler: The address of a Dask scheduler to encode on, instead of this machine's cores.
        details: For each file, page fields by stored name, such as "folio".
        progress: Receives progress, and can cancel. Pages that were finished before a cancellation are kept.
    """
    model = load_model(method, collection.model_directory)
    input_paths = to_path_list(paths)
    files = find_files(input_paths)
    if not files:
        raise ExaminerError("There are no page images there.")
    batch_options = BatchOptions(in_place=in_place, openings=openings, right_to_left=right_to_left)
    same_name_files: dict[Path, list[Path]] = {}
    if labels:
        file_labels = read_labels(Path(labels), files)
        root_files, same_name_files = find_context_files(files)
        batch_options = replace(batch_options, sheet_path=Path(labels), root_files=tuple(root_files))
    elif writers_from_folders:
        file_labels = label_by_directory(files, input_paths)
    else:
        writer_name = normalize_name(writer or "")
        file_labels = Labels({(file, None): writer_name for file in files})
    options_by_file = {
        file: RetryOptions(
            batch_options,
            writer=None if labels else file_labels.get_writer(file, 1),
            same_name_files=tuple(same_name_files.get(file, ())),
            details=(details or {}).get(file, {}),
        )
        for file in files
    }
    batch = IngestBatch(collection, model, file_labels, batch_options, options_by_file, progress or Progress())
    return batch.add_files(scheduler_address=scheduler)


def retry_skipped_files(
    collection: Collection, method: str = DEFAULT_MODEL_NAME, progress: Progress | None = None
) -> AddResult:
    """Add the files of the `skipped` table with their original options. A label sheet is read again."""
    model = load_model(method, collection.model_directory)
    result = AddResult()
    files_by_batch: dict[BatchOptions, dict[Path, RetryOptions]] = defaultdict(dict)
    for uri, cause, options_json in collection.get_skipped_files():
        file = Path.from_uri(uri)
        file_options = RetryOptions.from_json(options_json)
        if file_options.is_retryable(cause):
            files_by_batch[file_options.batch][file] = file_options
        else:
            result.skipped.append(Skipped(file, cause))
            result.notices.append(f"Correct the label sheet, and add {decode_file_name(file.name)} with it again.")
    for batch_options, options_by_file in files_by_batch.items():
        try:
            labels = restore_labels(batch_options, options_by_file)
        except ExaminerError as error:
            _logger.info("The label sheet of %d skipped files is unusable", len(options_by_file))
            labels = Labels(ambiguity_causes=dict.fromkeys(options_by_file, str(error)))
        batch = IngestBatch(collection, model, labels, batch_options, options_by_file, progress or Progress())
        result.merge_result(batch.add_files())
    return result
