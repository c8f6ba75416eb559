"""Synthesize the segmentation network's batches: patches of writing on degraded paper, with their true ink.

A darkness image is 0 on clean paper and about 1 on ink.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from examiner.preprocessing.normalized_ink import ScriptType
from examiner.synthesis.backgrounds import add_capture_noise, generate_blemishes, generate_ruling, generate_texture
from examiner.synthesis.pens import (
    downscale_to_working_size,
    generate_smooth_noise,
    sample_linear_distortion,
    simulate_ink_skips,
    simulate_pen,
)
from examiner.synthesis.specimens import Specimen
from examiner.training.trainer import Batch

type SpecimensByScriptType = dict[ScriptType, list[Specimen]]


@dataclass(frozen=True)
class SegmentationBatchConfig:
    """A range is the bounds of a uniform distribution. Except in `patch_shape_px`, pixels are the specimen's."""

    batch_size: int = 16  # patches
    patch_shape_px: tuple[int, int] = (96, 160)  # at the working resolution
    script_type_probabilities: tuple[tuple[ScriptType, float], ...] = (
        (ScriptType.HANDWRITING, 0.68),
        (ScriptType.PRINT, 0.17),
        (ScriptType.CAPITALS, 0.06),
        (ScriptType.OTHER_SCRIPT, 0.09),
    )

    # Geometry. The log scale has a wide uniform component, because a narrow distribution would bias its estimate to 0.
    normal_scale_probability: float = 0.7
    log_scale_sigma: float = 0.35
    wide_log_scale_range: tuple[float, float] = (-1, 1)
    quarter_turn_probabilities: tuple[float, ...] = (0.7, 0.1, 0.1, 0.1)
    small_skew_probability: float = 0.8
    small_skew_sigma_degrees: float = 3
    large_skew_sigma_degrees: float = 10
    shear_sigma: float = 0.05

    # Ink, either as it was scanned or redrawn with a random pen.
    scanned_print_probability: float = 0.6
    scanned_handwriting_probability: float = 0.25
    scanned_ink_level: float = 170  # the value of the specimen's darkness layer that maps to 1
    pen_width_factor: float = 1.15
    pressure_amplitude_range: tuple[float, float] = (0, 0.25)
    pressure_grain_range_px: tuple[float, float] = (8, 60)
    min_pressure: float = 0.4
    speckle_root_amplitude_range: tuple[float, float] = (0, 0.55)
    speckle_grain_px: float = 2
    ink_skip_probability: float = 0.12

    # The extent of the writing.
    single_line_probability: float = 0.3
    line_length_range_px: tuple[float, float] = (150, 500)
    line_height_range_px: tuple[float, float] = (50, 85)
    text_edge_probability: float = 0.25
    text_edge_grain_px: float = 150
    partial_text_probability: float = 0.6  # otherwise the patch has no writing
    text_noise_threshold_range: tuple[float, float] = (-0.8, 0.5)  # writing is kept where the noise is higher
    texture_probability: float = 0.6
    texture_erosion_size_px: int = 15  # separates the texture from the writing

    # Paper.
    show_through_probability: float = 0.15
    show_through_blur_sigma_range_px: tuple[float, float] = (0.8, 3)
    show_through_divisor_range: tuple[float, float] = (550, 1500)  # of ink values up to 255
    ruling_probability: float = 0.45
    ruling_overlap_range: tuple[float, float] = (0, 0.5)  # the fraction of the lighter mark added where both overlap
    blemish_probability: float = 0.3

    # Capture.
    min_blur_sigma_px: float = 0.3
    max_extra_blur_sigma_px: float = 2
    ink_threshold: float = 0.5  # coverage
    ink_level_percentile: float = 75
    min_ink_pixel_count: int = 50  # the ink level is estimated only above this, and is otherwise 1
    min_ink_level: float = 0.3
    log_gain_sigma: float = 0.2


SEGMENTATION_BATCH_CONFIG = SegmentationBatchConfig()


@dataclass(frozen=True, eq=False)
class _PatchGeometry:
    log_scale: float
    quarter_turn_count: int
    rotation_degrees: float  # including the quarter turns
    transform: np.ndarray  # (2, 2), from the specimen to the patch


def sample_segmentation_batch(
    specimens: SpecimensByScriptType,
    rng: np.random.Generator,
    config: SegmentationBatchConfig = SEGMENTATION_BATCH_CONFIG,
) -> Batch:
    """Return darkness and ink, each (n, 1, height, width), and log scales, script types and turn counts, each (n,)."""
    patches = [_sample_patch(specimens, rng, config) for _ in range(config.batch_size)]
    darkness, ink, log_scales, script_types, quarter_turn_counts = map(np.array, zip(*patches, strict=True))
    return (
        darkness[:, None].astype(np.float32),
        ink[:, None].astype(np.float32),
        log_scales.astype(np.float32),
        script_types,
        quarter_turn_counts,
    )


def _sample_patch(
    specimens: SpecimensByScriptType, rng: np.random.Generator, config: SegmentationBatchConfig
) -> tuple[np.ndarray, np.ndarray, float, int, int]:
    """Return the darkness, ink, log scale, script type and quarter turn count of one random patch."""
    script_types, probabilities = zip(*config.script_type_probabilities, strict=True)
    script_type = script_types[rng.choice(len(script_types), p=probabilities)]
    geometry = _sample_geometry(rng, config)
    layers = _sample_layers(specimens[script_type], geometry.transform, rng, config)
    ink, darkness = _render_ink(layers, script_type, geometry, rng, config)
    if rng.random() < config.single_line_probability:
        ink, darkness = _crop_to_single_line(ink, darkness, geometry, rng, config)
    elif rng.random() < config.text_edge_probability:
        ink, darkness = _add_text_edge(ink, darkness, rng, config)
    darkness = _add_paper_marks(darkness, specimens[script_type], geometry, rng, config)
    ink = downscale_to_working_size(ink.astype(np.float32))
    darkness = _simulate_capture(darkness, ink, rng, config)
    return darkness, ink, geometry.log_scale, script_type.value, geometry.quarter_turn_count


def _sample_geometry(rng: np.random.Generator, config: SegmentationBatchConfig) -> _PatchGeometry:
    if rng.random() < config.normal_scale_probability:
        log_scale = rng.normal(0, config.log_scale_sigma)
    else:
        log_scale = rng.uniform(*config.wide_log_scale_range)
    quarter_turn_count = int(rng.choice(4, p=config.quarter_turn_probabilities))
    is_skew_small = rng.random() < config.small_skew_probability
    skew_sigma_degrees = config.small_skew_sigma_degrees if is_skew_small else config.large_skew_sigma_degrees
    rotation_degrees = 90 * quarter_turn_count + rng.normal(0, skew_sigma_degrees)
    similarity_transform = cv2.getRotationMatrix2D((0, 0), rotation_degrees, np.exp(log_scale))[:, :2]
    transform = similarity_transform @ sample_linear_distortion(rng, 0, 0, config.shear_sigma)
    return _PatchGeometry(log_scale, quarter_turn_count, rotation_degrees, transform)


def _sample_layers(
    specimens: list[Specimen], transform: np.ndarray, rng: np.random.Generator, config: SegmentationBatchConfig
) -> np.ndarray:
    """Return the layers of a random patch of a random specimen."""
    return specimens[rng.integers(len(specimens))].sample_patch(rng, config.patch_shape_px, transform)


def _render_ink(
    layers: np.ndarray,
    script_type: ScriptType,
    geometry: _PatchGeometry,
    rng: np.random.Generator,
    config: SegmentationBatchConfig,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ink and the darkness of `layers`, either as scanned or redrawn with a random pen."""
    is_print = script_type is ScriptType.PRINT
    scanned_probability = config.scanned_print_probability if is_print else config.scanned_handwriting_probability
    if rng.random() < scanned_probability:
        return layers[..., 0] / np.float32(255), layers[..., 2] / np.float32(config.scanned_ink_level)
    ink = simulate_pen(layers, rng, config.pen_width_factor * np.exp(geometry.log_scale))
    pressure_amplitude = rng.uniform(*config.pressure_amplitude_range)
    pressure_grain_px = rng.uniform(*config.pressure_grain_range_px)
    pressure = 1 + pressure_amplitude * generate_smooth_noise(rng, ink.shape, pressure_grain_px)
    speckle_amplitude = rng.uniform(*config.speckle_root_amplitude_range) ** 2
    speckle = 1 + speckle_amplitude * generate_smooth_noise(rng, ink.shape, config.speckle_grain_px)
    darkness = ink * pressure.clip(config.min_pressure) * speckle
    if rng.random() < config.ink_skip_probability:
        darkness = simulate_ink_skips(darkness, rng)
    return ink, darkness


def _crop_to_single_line(
    ink: np.ndarray,
    darkness: np.ndarray,
    geometry: _PatchGeometry,
    rng: np.random.Generator,
    config: SegmentationBatchConfig,
) -> tuple[np.ndarray, np.ndarray]:
    """Erase all but a band as high as one line, so that the network cannot infer the scale from the line spacing."""
    height, width = ink.shape
    line_length_px = rng.uniform(*config.line_length_range_px)
    line_height_px = rng.uniform(*config.line_height_range_px) * np.exp(geometry.log_scale)
    corners = cv2.boxPoints(((width / 2, height / 2), (line_length_px, line_height_px), -geometry.rotation_degrees))
    line_mask = np.zeros(ink.shape, np.uint8)
    cv2.fillConvexPoly(line_mask, corners.astype(np.int32), 1)
    return ink * line_mask, darkness * line_mask


def _add_text_edge(
    ink: np.ndarray, darkness: np.ndarray, rng: np.random.Generator, config: SegmentationBatchConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Erase the writing outside a random region, as at the edge of a note, and sometimes put a texture there."""
    noise = generate_smooth_noise(rng, ink.shape, config.text_edge_grain_px)
    if rng.random() < config.partial_text_probability:
        text_mask = noise > rng.uniform(*config.text_noise_threshold_range)
    else:
        text_mask = np.zeros(ink.shape, bool)
    darkness = darkness * text_mask
    if rng.random() < config.texture_probability:
        kernel = np.ones((config.texture_erosion_size_px, config.texture_erosion_size_px), np.uint8)
        darkness += generate_texture(ink.shape, rng) * cv2.erode((~text_mask).astype(np.uint8), kernel)
    return ink * text_mask, darkness


def _add_paper_marks(
    darkness: np.ndarray,
    specimens: list[Specimen],
    geometry: _PatchGeometry,
    rng: np.random.Generator,
    config: SegmentationBatchConfig,
) -> np.ndarray:
    """Randomly add show-through of one of `specimens`, ruled lines and blemishes."""
    if rng.random() < config.show_through_probability:
        verso_ink = _sample_layers(specimens, geometry.transform * [-1, 1], rng, config)[..., 0]
        blurred_verso = cv2.GaussianBlur(verso_ink, (0, 0), rng.uniform(*config.show_through_blur_sigma_range_px))
        darkness = np.maximum(darkness, blurred_verso / rng.uniform(*config.show_through_divisor_range))
    if rng.random() < config.ruling_probability:
        ruling = generate_ruling(darkness.shape, rng, geometry.rotation_degrees)
        overlap = rng.uniform(*config.ruling_overlap_range) * np.minimum(darkness, ruling)
        darkness = np.maximum(darkness, ruling) + overlap
    if rng.random() < config.blemish_probability:
        darkness = np.maximum(darkness, generate_blemishes(darkness.shape, rng))
    return darkness


def _simulate_capture(
    darkness: np.ndarray, ink: np.ndarray, rng: np.random.Generator, config: SegmentationBatchConfig
) -> np.ndarray:
    """Blur `darkness`, downscale it to the working resolution of `ink`, normalize its ink level, and add noise."""
    blur_sigma_px = config.min_blur_sigma_px + config.max_extra_blur_sigma_px * rng.random() ** 2
    darkness = downscale_to_working_size(cv2.GaussianBlur(darkness.astype(np.float32), (0, 0), blur_sigma_px))
    is_ink = ink > config.ink_threshold
    ink_level = 1.0
    if is_ink.sum() > config.min_ink_pixel_count:
        ink_level = np.percentile(darkness[is_ink], config.ink_level_percentile)
    gain = np.exp(rng.normal(0, config.log_gain_sigma))
    return add_capture_noise(darkness * gain / max(ink_level, config.min_ink_level), rng)
