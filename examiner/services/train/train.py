"""Fit a model on a collection's own pages."""

import logging
import re
import shutil
from typing import Any

from examiner.core.errors import ExaminerError
from examiner.core.progress import Progress
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.model import Model
from examiner.encoders.model_file import write_model_file
from examiner.encoders.registry import DEFAULT_MODEL_NAME, get_shipped_models, load_model
from examiner.encoders.settings import parse_settings
from examiner.services.page_source import PageSource
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord
from examiner.training.checkpoints import compute_encoder_checkpoint_key
from examiner.training.example import TrainingExample
from examiner.training.fitters import fit_model_arrays
from examiner.training.run import TrainingRun

_logger = logging.getLogger(__name__)

_MODEL_NAME_PATTERN = re.compile(r"\w[\w+-]{0,60}")


def train(
    collection: Collection,
    method: str = DEFAULT_MODEL_NAME,
    name: str | None = None,
    settings: dict[str, Any] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Model:
    """Fit a model on the known pages and save it in `collection`. A stopped run resumes from its checkpoints.

    Args:
        collection: The source of the pages, and the destination of the model file.
        method: The name of the encoder.
        name: The name that selects the model afterwards. The default is `my-<method>`.
        settings: Values that replace the encoder's default settings.
        seed: The seed of every random choice; at least 0.
        progress: Receives progress, and can cancel the run.
    """
    name = name or f"my-{method}"
    encoder_settings = parse_settings(method, settings or {})
    if name in get_shipped_models() or not _MODEL_NAME_PATTERN.fullmatch(name):
        raise ExaminerError(
            f"Give the model a name of letters, digits and hyphens that no shipped model has, not {name!r}."
        )
    if seed < 0:
        raise ExaminerError(f"The seed must be a whole number from 0, got {seed}.")
    records = collection.entries()
    if not records:
        raise ExaminerError("The collection has no pages to fit a model on.")
    collection.check_writable()

    examples = [_create_training_example(collection, record) for record in records]
    checkpoint_key = compute_encoder_checkpoint_key(method, encoder_settings, examples, seed)
    run = TrainingRun(seed, collection.checkpoint_directory / checkpoint_key, progress or Progress())
    run.checkpoint_directory.mkdir(parents=True, exist_ok=True)
    arrays = fit_model_arrays(method, encoder_settings, examples, run)

    # A model without arrays has learned nothing from the pages.
    fitted_on = frozenset(record.sha256 for record in records) if arrays else frozenset()
    model = Model(name, method, encoder_settings, arrays, fitted_on)
    collection.model_directory.mkdir(exist_ok=True)
    write_model_file(model, collection.model_directory / f"{name}.npz")
    collection.append_audit_record("train", {"name": name, "model": model.identity, "seed": seed})
    shutil.rmtree(run.checkpoint_directory)
    _logger.info("Fitted model %s on %d pages", model.identity, len(records))
    return load_model(name, collection.model_directory)


def _create_training_example(collection: Collection, record: PageRecord) -> TrainingExample:
    def load_page() -> EncoderInput:
        return PageSource.from_collection(collection, record).load_encoder_input()

    return TrainingExample(
        key=f"{record.sha256[:16]}-{record.number}{record.part}{record.markup}",
        writer=record.writer,
        load=load_page,
        sha256=record.sha256,
    )
