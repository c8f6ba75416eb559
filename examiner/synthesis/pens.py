"""Redraw a specimen's writing with another pen.

Images are float32 ink coverage in [0, 1], and lengths are in pixels, at the specimens' resolution.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from examiner.synthesis.specimens import DISTANCE_LEVELS_PER_PIXEL, SUPERSAMPLING_FACTOR

type Range = tuple[float, float]  # the bounds of a uniform distribution


@dataclass(frozen=True)
class PenConfig:
    """The distribution of simulated pens. The probability that remains is that of a stroke of even width."""

    original_probability: float = 0.3
    original_or_dilated_probability: float = 0.65
    dilation_range_px: Range = (0.2, 3.8)
    radius_range_px: Range = (1.2, 5)  # log-uniform
    radius_variation_range: Range = (0, 0.2)  # relative to the radius
    radius_variation_length_px: float = 14
    edge_offset_px: float = 0.6
    chisel_nib_probability: float = 0.25
    chisel_nib_radius_px: int = 2
    skip_length_range_px: Range = (3, 10)
    skip_threshold_range: Range = (1.0, 1.9)  # standard deviations of the noise; a lower one removes more ink
    skip_edge_gain: float = 3


_CONFIG = PenConfig()


def generate_smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], correlation_length_px: float) -> np.ndarray:
    """Return float32 noise of shape `shape[:2]`, with mean 0 and a standard deviation of about 1."""
    height, width = shape[:2]
    coarse_shape = (int(height / correlation_length_px) + 2, int(width / correlation_length_px) + 2)
    coarse_noise = rng.standard_normal(coarse_shape, np.float32)
    return cv2.resize(coarse_noise, (width, height), interpolation=cv2.INTER_CUBIC)


def sample_linear_distortion(
    rng: np.random.Generator, log_scale_std: float, rotation_std_degrees: float, shear_std: float
) -> np.ndarray:
    """Return a random (2, 2) matrix near the identity. The log aspect ratio varies by half of `shear_std`."""
    rotation_degrees = rng.normal(0, rotation_std_degrees)
    scale = np.exp(rng.normal(0, log_scale_std))
    aspect_ratio = np.exp(rng.normal(0, shear_std / 2))
    shear = rng.normal(0, shear_std)
    similarity_matrix = cv2.getRotationMatrix2D((0, 0), rotation_degrees, scale)[:, :2]
    return similarity_matrix @ np.array([[aspect_ratio, shear], [0, 1]])


def simulate_pen(layers: np.ndarray, rng: np.random.Generator, scale: float = 1) -> np.ndarray:
    """Return the coverage of a specimen's `layers`, which have been enlarged by `scale`, under a random pen."""
    coverage = layers[..., 0].astype(np.float32) / 255
    pen_variate = rng.random()
    if pen_variate < _CONFIG.original_probability:
        return coverage
    if pen_variate < _CONFIG.original_or_dilated_probability:
        return _dilate_strokes(coverage, scale * rng.uniform(*_CONFIG.dilation_range_px))
    coverage = _redraw_center_lines(layers[..., 1], rng)
    if rng.random() < _CONFIG.chisel_nib_probability:
        coverage[:] = cv2.dilate(coverage, _sample_chisel_nib(rng))
    return coverage


def _dilate_strokes(coverage: np.ndarray, radius_px: float) -> np.ndarray:
    """Widen the original strokes, as a felt pen or feathering ink does."""
    distance_to_ink = cv2.distanceTransform((coverage < 0.5).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.maximum(coverage, (radius_px + 1 - distance_to_ink).clip(0, 1))


def _redraw_center_lines(distance_layer: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw strokes of a random, slowly varying width around the center lines."""
    mean_radius_px = np.exp(rng.uniform(*np.log(_CONFIG.radius_range_px)))
    variation = rng.uniform(*_CONFIG.radius_variation_range)
    noise = generate_smooth_noise(rng, distance_layer.shape, _CONFIG.radius_variation_length_px)
    radius_px = mean_radius_px * (1 + variation * noise)
    distance_px = distance_layer.astype(np.float32) / DISTANCE_LEVELS_PER_PIXEL
    return (radius_px + _CONFIG.edge_offset_px - distance_px).clip(0, 1).astype(np.float32)


def _sample_chisel_nib(rng: np.random.Generator) -> np.ndarray:
    """Return a structuring element that holds a line of random direction and length."""
    radius = _CONFIG.chisel_nib_radius_px
    kernel = np.zeros((2 * radius + 1, 2 * radius + 1), np.uint8)
    end_offset = rng.integers(-radius, radius + 1, 2)
    return cv2.line(kernel, tuple(radius - end_offset), tuple(radius + end_offset), 1)


def simulate_ink_skips(coverage: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Remove random short pieces of the strokes, as a failing ballpoint does."""
    noise = generate_smooth_noise(rng, coverage.shape, rng.uniform(*_CONFIG.skip_length_range_px))
    threshold = rng.uniform(*_CONFIG.skip_threshold_range)
    return coverage * (_CONFIG.skip_edge_gain * (noise + threshold)).clip(0, 1)


def downscale_to_working_size(image: np.ndarray) -> np.ndarray:
    """Reduce `image` from the specimens' resolution to that of normalized ink."""
    scale = 1 / SUPERSAMPLING_FACTOR
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
