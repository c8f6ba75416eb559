"""Sample the SIFT descriptors on which a codebook or a Gaussian mixture is fitted."""

import math

import numpy as np

from examiner.core.errors import ExaminerError
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import ModelArrays
from examiner.encoders.sift_input import SiftInputConfig, SiftSettings, get_sift_descriptors
from examiner.training.example import TrainingExample
from examiner.training.run import TrainingRun

_TARGET_DESCRIPTOR_COUNT = 100_000
_MAX_PAGE_COUNT = 150


def sample_sift_descriptors(
    settings: SiftSettings,
    config: SiftInputConfig,
    examples: list[TrainingExample],
    run: TrainingRun,
    min_descriptor_count: int,
) -> np.ndarray:
    """Return descriptors of shape (n, 128), an equal number from each page of a random subset of `examples`.

    Raises ExaminerError if n is below `min_descriptor_count`.
    """
    page_indices = np.random.default_rng(run.seed).permutation(len(examples))[:_MAX_PAGE_COUNT]
    sampled_examples = [examples[index] for index in page_indices]
    descriptors_per_page = math.ceil(_TARGET_DESCRIPTOR_COUNT / len(sampled_examples))

    def sample_page_descriptors(encoder_input: EncoderInput, rng: np.random.Generator) -> ModelArrays:
        page_descriptors = get_sift_descriptors(encoder_input, settings, config)
        return {"descriptors": rng.permutation(page_descriptors)[:descriptors_per_page]}

    results = run.map_examples(
        sample_page_descriptors,
        sampled_examples,
        checkpoint_name="sift-descriptors",
        progress_label="Finding keypoints",
    )
    descriptors = np.concatenate([arrays["descriptors"] for _, arrays in results])
    if len(descriptors) < min_descriptor_count:
        raise ExaminerError(
            f"These settings need {min_descriptor_count:,} keypoints, and the pages have {len(descriptors):,}."
        )
    return descriptors
