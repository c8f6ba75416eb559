"""Fit the network of the CNN encoder."""

import numpy as np

from examiner.encoders.cnn import CnnConfig, CnnSettings, create_line_strip, find_patch_starts
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import ModelArrays
from examiner.training.example import TrainingExample
from examiner.training.run import TrainingRun, require_torch
from examiner.training.splits import require_labeled_examples

_TRAINING_PATCH_STRIDE_PX = 4


def fit_cnn(settings: CnnSettings, config: CnnConfig, examples: list[TrainingExample], run: TrainingRun) -> ModelArrays:
    """Train the network for `settings.steps` steps to classify patches of text lines by writer."""
    require_torch()
    from examiner.training.networks.caffenet import fit_caffenet

    def extract_lines(encoder_input: EncoderInput, rng: np.random.Generator) -> ModelArrays:
        strip = create_line_strip(encoder_input.get_image(settings.prepared, config.zoom), config)
        return {"strip": strip, "starts": find_patch_starts(strip, _TRAINING_PATCH_STRIDE_PX, config)}

    pages = run.map_examples(
        extract_lines, require_labeled_examples(examples), checkpoint_name="line-strips", progress_label="Cutting lines"
    )
    return {"network": fit_caffenet(pages, config.patch_size_px, settings.steps, run)}
