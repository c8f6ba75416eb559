"""Rebuild the shipped models from the training sets, whose sources resources/models/README.md lists."""

import logging
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from examiner.core.atomic_write import open_atomic
from examiner.core.errors import ExaminerError
from examiner.core.progress import Progress
from examiner.core.resources import MODEL_DIRECTORY
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.model import Model
from examiner.encoders.model_file import write_model_file
from examiner.encoders.registry import clear_model_cache, get_shipped_models
from examiner.encoders.settings import parse_settings
from examiner.pages.discovery import compute_sha256, find_files
from examiner.pages.readers.decode import read_page
from examiner.pages.readers.labels.sheet import Labels, read_labels
from examiner.preprocessing import segmentation
from examiner.preprocessing.pipeline import get_preprocessing_identity
from examiner.preprocessing.segmentation import load_segmentation_network
from examiner.training.checkpoints import compute_checkpoint_key, compute_encoder_checkpoint_key
from examiner.training.example import TrainingExample
from examiner.training.fitters import fit_model_arrays
from examiner.training.run import TrainingRun, require_torch

_logger = logging.getLogger(__name__)

_SEGMENTATION_MODEL_NAME = "cleaner"  # as `--method` takes it


def rebuild_shipped_models(sets_directory: Path, name: str, seed: int, progress: Progress) -> Iterator[Path]:
    """Fit shipped models again, replace their files, and yield the path of each.

    Args:
        sets_directory: See `load_training_examples`.
        name: "cleaner" for the segmentation network, a shipped model whose file has the same name, or "all".
        seed: The seed of every random choice.
        progress: Receives progress, and can cancel the run.
    """
    model_names = _select_model_names(name)
    examples = load_training_examples(sets_directory)
    for model_name in model_names:
        checkpoint_root = user_cache_path("Examiner", appauthor=False) / "rebuild" / model_name
        _logger.info("Rebuilding the shipped model %s from %d pages", model_name, len(examples))
        if model_name == _SEGMENTATION_MODEL_NAME:
            path = _rebuild_segmentation_model(examples, seed, checkpoint_root, progress)
        else:
            path = _rebuild_encoder_model(model_name, examples, seed, checkpoint_root, progress)
        clear_model_cache()
        shutil.rmtree(checkpoint_root)  # including the checkpoints of abandoned runs on other inputs
        yield path


def load_training_examples(sets_directory: Path) -> list[TrainingExample]:
    """List the pages in `sets_directory`, which has a subdirectory for each training set.

    A set's writers are read from its `labels.csv`. Pages without a writer are treated as print.
    """
    examples = []
    for set_directory in sorted(path for path in sets_directory.glob("*") if path.is_dir()):
        page_paths = find_files([set_directory])
        sheet_path = set_directory / "labels.csv"
        labels = read_labels(sheet_path, page_paths) if sheet_path.exists() else Labels()
        examples += [
            TrainingExample(
                key=f"{set_directory.name}-{path.relative_to(set_directory).as_posix()}",
                writer=labels.get_writer(path, 1),
                load=partial(_load_encoder_input, path),
                source=set_directory.name,
                sha256=compute_sha256(path),
            )
            for path in page_paths
        ]
    if not examples:
        raise ExaminerError(f"{sets_directory} holds no folders of pages.")
    return examples


def _select_model_names(requested_name: str) -> list[str]:
    """Return the models to rebuild. The segmentation model is first, because the others are fitted on its output."""
    model_names = [_SEGMENTATION_MODEL_NAME]
    model_names += [name for name, entry in get_shipped_models().items() if entry.get("file") == f"{name}.npz"]
    if requested_name == "all":
        return model_names
    if requested_name not in model_names:
        raise ExaminerError(f"Cannot rebuild '{requested_name}'. Choose one of: all, {', '.join(model_names)}.")
    return [requested_name]


def _rebuild_segmentation_model(
    examples: list[TrainingExample], seed: int, checkpoint_root: Path, progress: Progress
) -> Path:
    require_torch()
    from examiner.synthesis.font_rendering import list_training_fonts
    from examiner.training.networks.segmentation import fit_segmentation_network

    checkpoint_key = compute_checkpoint_key(examples, seed, _SEGMENTATION_MODEL_NAME, list_training_fonts())
    run = _create_run(seed, checkpoint_root / checkpoint_key, progress)
    network = fit_segmentation_network(examples, run)
    with open_atomic(segmentation.SEGMENTATION_MODEL_PATH) as file:
        file.write(network.tobytes())
    # The models that follow must be fitted on the new network's output.
    load_segmentation_network.cache_clear()
    get_preprocessing_identity.cache_clear()
    return segmentation.SEGMENTATION_MODEL_PATH


def _rebuild_encoder_model(
    name: str, examples: list[TrainingExample], seed: int, checkpoint_root: Path, progress: Progress
) -> Path:
    index_entry = get_shipped_models()[name]
    encoder_name = index_entry["method"]
    settings = parse_settings(encoder_name, index_entry.get("settings", {}))
    labeled_examples = [example for example in examples if example.writer]
    checkpoint_key = compute_encoder_checkpoint_key(encoder_name, settings, labeled_examples, seed)
    run = _create_run(seed, checkpoint_root / checkpoint_key, progress)
    arrays = fit_model_arrays(encoder_name, settings, labeled_examples, run)
    path = MODEL_DIRECTORY / f"{name}.npz"
    write_model_file(Model(name, encoder_name, settings, arrays), path)
    return path


def _create_run(seed: int, checkpoint_directory: Path, progress: Progress) -> TrainingRun:
    checkpoint_directory.mkdir(parents=True, exist_ok=True)
    return TrainingRun(seed, checkpoint_directory, progress)


def _load_encoder_input(path: Path) -> EncoderInput:
    return EncoderInput(read_page(path))
