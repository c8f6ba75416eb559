"""Convert training examples to the specimens from which the networks' batches are synthesized."""

from dataclasses import asdict

import numpy as np

from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import ModelArrays
from examiner.synthesis.specimens import Specimen, create_specimen_from_page
from examiner.training.example import TrainingExample
from examiner.training.run import TrainingRun


def load_specimens(examples: list[TrainingExample], run: TrainingRun) -> list[tuple[TrainingExample, Specimen]]:
    """Return each example that has enough writing, with its specimen."""
    results = run.map_examples(
        _create_specimen_arrays, examples, checkpoint_name="specimens", progress_label="Cleaning the pages"
    )
    return [(example, Specimen(**arrays)) for example, arrays in results]


def _create_specimen_arrays(encoder_input: EncoderInput, rng: np.random.Generator) -> ModelArrays:
    specimen = create_specimen_from_page(encoder_input.page.gray)
    return asdict(specimen) if specimen else {}
