"""The state that every fit shares: the seed, the progress reporter and the checkpoints that a stopped run resumes."""

import hashlib
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from zlib import crc32

import numpy as np

from examiner.core.atomic_write import open_atomic
from examiner.core.errors import ExaminerError, MissingExtraError, NoWritingError
from examiner.core.parallel import map_parallel
from examiner.core.progress import Progress
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import ModelArrays
from examiner.training.example import TrainingExample

_logger = logging.getLogger(__name__)

type PageFunction = Callable[[EncoderInput, np.random.Generator], ModelArrays]
type PageResults = list[tuple[TrainingExample, ModelArrays]]


@dataclass(frozen=True)
class TrainingRun:
    """One fit of one model. `checkpoint_directory` must be specific to its inputs; see `checkpoints`."""

    seed: int
    checkpoint_directory: Path
    progress: Progress

    def map_examples(
        self, process_page: PageFunction, examples: list[TrainingExample], *, checkpoint_name: str, progress_label: str
    ) -> PageResults:
        """Apply `process_page` to every example in parallel, reusing the results that an earlier run checkpointed.

        Args:
            process_page: Takes the loaded page and a generator seeded by `seed` and the example's key. The page is
                omitted from the result if this returns no arrays or raises NoWritingError.
            examples: The pages. The result keeps their order.
            checkpoint_name: The subdirectory for this stage's checkpoints, unique within the run.
            progress_label: The name of the stage that the user sees.

        Raises:
            ExaminerError: Every page was omitted.
        """
        stage_directory = self.checkpoint_directory / checkpoint_name
        stage_directory.mkdir(parents=True, exist_ok=True)
        page_arrays = map_parallel(partial(self._load_or_process, process_page, stage_directory), examples)
        tracked_arrays = self.progress.track(progress_label, page_arrays, len(examples))
        results = [(example, arrays) for example, arrays in zip(examples, tracked_arrays, strict=True) if arrays]
        _logger.info("Stage %s: %d of %d pages have a result", checkpoint_name, len(results), len(examples))
        if not results:
            raise ExaminerError("None of these pages has enough handwriting to fit a model on.")
        return results

    def _load_or_process(
        self, process_page: PageFunction, stage_directory: Path, example: TrainingExample
    ) -> ModelArrays:
        """Return the example's checkpointed arrays, computing and saving them first if there are none."""
        # The key is hashed because it can contain a path separator. Two training sets can have the same key.
        checkpoint_id = hashlib.sha256(json.dumps([example.source, example.key]).encode()).hexdigest()[:32]
        checkpoint_path = stage_directory / f"{checkpoint_id}.npz"
        if checkpoint_path.exists():
            _logger.debug("Reusing checkpoint %s", checkpoint_id)
            with np.load(checkpoint_path) as checkpoint:
                return dict(checkpoint)
        rng = np.random.default_rng([self.seed, crc32(example.key.encode())])
        try:
            arrays = process_page(example.load(), rng)
        except NoWritingError:
            _logger.debug("The page of checkpoint %s has no writing", checkpoint_id)
            arrays = {}
        with open_atomic(checkpoint_path) as file:
            np.savez(file, allow_pickle=False, **arrays)
        return arrays


def require_torch() -> None:
    """Raise MissingExtraError unless the packages that train and export a network are installed."""
    if not all(find_spec(name) for name in ("torch", "onnxscript")):
        raise MissingExtraError("Training a network", "train")
