"""The registry of fitters, and the procedure that fits any encoder and then its calibration.

A fitter is a function `(settings, config, examples, run) -> ModelArrays`.
"""

import logging
from pkgutil import resolve_name
from typing import Any

from examiner.encoders.classes import create_encoder, get_default_config, get_encoder_class
from examiner.encoders.protocols import ModelArrays, declares_calibration, select_vector_arrays
from examiner.training.example import TrainingExample
from examiner.training.fit_calibration import fit_calibration
from examiner.training.run import TrainingRun
from examiner.training.splits import BOOK_HAND_SOURCE, split_held_out_writers

_logger = logging.getLogger(__name__)

# By encoder name. An encoder with nothing to fit has no entry.
FITTER_PATHS = {
    "stroke": "examiner.training.fit_stroke:fit_stroke",
    "fisher": "examiner.training.fit_fisher:fit_fisher",
    "bow": "examiner.training.fit_bow:fit_bow",
    "cnn": "examiner.training.fit_cnn:fit_cnn",
    "sdo+bow": "examiner.training.fit_bow:fit_bow",
}


def fit_model_arrays(
    encoder_name: str, settings: Any, examples: list[TrainingExample], run: TrainingRun
) -> ModelArrays:
    """Fit an encoder with its default config, and return the arrays for its model file.

    An encoder that fits `SupportsCalibration` is also calibrated, on writers whom its fitter has not seen. If there
    are too few of those, the result has no calibration arrays.
    """
    config = get_default_config(encoder_name)
    fit_examples, held_out_examples = _split_examples(encoder_name, examples)
    _logger.info("Fitting on %d pages, with %d held out for calibration", len(fit_examples), len(held_out_examples))
    arrays: ModelArrays = {}
    if encoder_name in FITTER_PATHS:
        fit_encoder = resolve_name(FITTER_PATHS[encoder_name])
        arrays = fit_encoder(settings, config, fit_examples, run)
    if held_out_examples:
        encoder = create_encoder(encoder_name, settings, arrays, config)
        calibration_examples = [example for example in held_out_examples if example.source != BOOK_HAND_SOURCE]
        calibration_arrays = fit_calibration(encoder, calibration_examples, run)
        if calibration_arrays:
            # A fitter's book hand classifier replaces the calibration's empty one.
            return calibration_arrays | arrays
    return select_vector_arrays(arrays)


def _split_examples(
    encoder_name: str, examples: list[TrainingExample]
) -> tuple[list[TrainingExample], list[TrainingExample]]:
    """Return the examples for the encoder's fitter, and those for its calibration."""
    if not declares_calibration(get_encoder_class(encoder_name)):
        return examples, []
    if encoder_name not in FITTER_PATHS:
        return [], examples
    return split_held_out_writers(examples)
