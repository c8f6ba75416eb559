"""Synthesize the descriptor network's batches: patches of each writer's pages, redrawn with random pens."""

from dataclasses import dataclass

import cv2
import numpy as np

from examiner.synthesis.backgrounds import generate_ruling
from examiner.synthesis.pens import (
    downscale_to_working_size,
    generate_smooth_noise,
    sample_linear_distortion,
    simulate_ink_skips,
    simulate_pen,
)
from examiner.synthesis.specimens import DISTANCE_LEVELS_PER_PIXEL, Specimen
from examiner.training.trainer import Batch

# Writing that is mirrored, upside down or strongly sheared counts as another writer's, so each writer gives one class
# per transform.
WRITER_VARIANT_TRANSFORMS = np.array(
    [
        [[1, 0], [0, 1]],
        [[-1, 0], [0, 1]],
        [[1, 0.4], [0, 0.8]],
        [[1, -0.4], [0, 1.2]],
        [[-1, 0], [0, -1]],
    ],
    float,
)


@dataclass(frozen=True)
class DescriptorBatchConfig:
    """A range is the bounds of a uniform distribution. Except in `patch_shape_px`, pixels are the specimen's."""

    batch_size: int = 48  # patches
    patch_shape_px: tuple[int, int] = (56, 160)  # at the working resolution
    variant_probabilities: tuple[float, ...] = (0.36, 0.16, 0.17, 0.17, 0.14)  # of WRITER_VARIANT_TRANSFORMS
    log_scale_sigma: float = 0.085
    rotation_sigma_degrees: float = 1.5
    shear_sigma: float = 0.045
    ink_skip_probability: float = 0.12
    ruling_artifact_probability: float = 0.15
    ruling_noise_grain_px: float = 16
    ruling_noise_threshold_range: tuple[float, float] = (0, 1.2)  # the artifact appears where the noise is higher
    ruling_residue_probability: float = 0.7  # that the artifact adds ink, rather than erasing it
    min_blur_sigma_px: float = 0.3
    max_extra_blur_sigma_px: float = 1.5
    contrast_range: tuple[float, float] = (1, 2)
    contrast_midpoint_range: tuple[float, float] = (0.47, 0.53)  # ink coverage
    min_coverage: float = 0.04  # lower coverage is set to 0
    centerline_radius_px: float = 2.5  # the distance at which the centerline target reaches 0


DESCRIPTOR_BATCH_CONFIG = DescriptorBatchConfig()


def sample_descriptor_batch(
    specimens_by_writer: list[list[Specimen]],
    rng: np.random.Generator,
    config: DescriptorBatchConfig = DESCRIPTOR_BATCH_CONFIG,
) -> Batch:
    """Return ink (n, 1, height, width), centerlines (n, 1, height / 2, width / 2) and class indices (n,)."""
    patches = [_sample_patch(specimens_by_writer, rng, config) for _ in range(config.batch_size)]
    ink, centerlines, class_indices = map(np.array, zip(*patches, strict=True))
    return ink[:, None].astype(np.float32), centerlines[:, None].astype(np.float32), class_indices


def _sample_patch(
    specimens_by_writer: list[list[Specimen]], rng: np.random.Generator, config: DescriptorBatchConfig
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the ink, the centerline and the class index of one random patch."""
    writer_index = int(rng.integers(len(specimens_by_writer)))
    variant_index = int(rng.choice(len(WRITER_VARIANT_TRANSFORMS), p=config.variant_probabilities))
    distortion = sample_linear_distortion(
        rng, config.log_scale_sigma, config.rotation_sigma_degrees, config.shear_sigma
    )
    specimens = specimens_by_writer[writer_index]
    specimen = specimens[rng.integers(len(specimens))]
    layers = specimen.sample_patch(rng, config.patch_shape_px, distortion @ WRITER_VARIANT_TRANSFORMS[variant_index])

    ink = simulate_pen(layers, rng)
    if rng.random() < config.ink_skip_probability:
        ink = simulate_ink_skips(ink, rng)
    if rng.random() < config.ruling_artifact_probability:
        ink = _add_ruling_artifact(ink, rng, config)
    ink = _vary_sharpness(ink, rng, config)

    centerline_distance_px = layers[..., 1].astype(np.float32) / DISTANCE_LEVELS_PER_PIXEL
    centerline = (config.centerline_radius_px - centerline_distance_px).clip(0, 1)
    return (
        downscale_to_working_size(ink),
        downscale_to_working_size(downscale_to_working_size(centerline)),
        writer_index * len(WRITER_VARIANT_TRANSFORMS) + variant_index,
    )


def _add_ruling_artifact(ink: np.ndarray, rng: np.random.Generator, config: DescriptorBatchConfig) -> np.ndarray:
    """Simulate the imperfect removal of ruled lines, which leaves fragments of them or erases ink along them."""
    ruling = generate_ruling(ink.shape, rng, 0).clip(0, 1)
    noise = generate_smooth_noise(rng, ink.shape, config.ruling_noise_grain_px)
    artifact = ruling * (noise > rng.uniform(*config.ruling_noise_threshold_range))
    if rng.random() < config.ruling_residue_probability:
        return np.maximum(ink, artifact)
    return ink * (1 - artifact)


def _vary_sharpness(ink: np.ndarray, rng: np.random.Generator, config: DescriptorBatchConfig) -> np.ndarray:
    """Blur `ink`, with values in [0, 1], and then raise its contrast."""
    blur_sigma_px = config.min_blur_sigma_px + config.max_extra_blur_sigma_px * rng.random() ** 2
    ink = cv2.GaussianBlur(ink.astype(np.float32), (0, 0), blur_sigma_px)
    contrast = rng.uniform(*config.contrast_range)
    midpoint = rng.uniform(*config.contrast_midpoint_range)
    return (0.5 + contrast * (ink - midpoint)).clip(0, 1) * (ink > config.min_coverage)
