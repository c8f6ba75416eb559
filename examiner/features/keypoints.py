"""SIFT's difference-of-Gaussian (DoG) keypoints (Lowe, 2004), with the parameters of Garz et al.

OpenCV's detector cannot keep every point on an edge, nor report whether a point lies on ink or on paper.
"""

from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from math import isqrt
from typing import Self

import cv2
import numpy as np

from examiner.features.tiling import DEFAULT_TILING_CONFIG, TilingConfig, detect_in_tiles

KEYPOINT_COLUMN_COUNT = 6
# Row and column offsets of a 3 x 3 neighborhood in row-major order, of shape (2, 9).
_NEIGHBOR_OFFSETS = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1)]).T
_EPSILON = 1e-9


@dataclass(frozen=True)
class KeypointConfig:
    """Parameters of `find_keypoints`. The first four are M, N, sigma and th in Garz et al."""

    octave_count: int = 3
    levels_per_octave: int = 6
    base_sigma_px: float = 1.3  # blur of the first level of each octave
    contrast_threshold: float = 5.0  # minimum absolute DoG response, in gray levels
    input_sigma_px: float = 0.5  # blur that the input image is assumed to have
    min_octave_side_px: int = 8  # smaller octaves are skipped
    orientation_bin_count: int = 36  # bins of the gradient histogram around a keypoint
    orientation_step_sigmas: float = 0.7  # spacing of the grid on which gradients are sampled
    orientation_squared_radius_steps: int = 27  # squared radius of the sampled disk, in grid steps
    orientation_weight_sigmas: float = 1.5  # standard deviation of the Gaussian weight on the samples
    orientation_smoothing_pass_count: int = 2  # convolutions of the histogram with (1, 2, 1)
    min_orientation_peak_ratio: float = 0.8  # each peak above this fraction of the highest yields a keypoint


DEFAULT_KEYPOINT_CONFIG = KeypointConfig()


@dataclass(frozen=True, eq=False)
class Keypoints:
    """The DoG keypoints of one image."""

    rows: np.ndarray  # (keypoint_count, 6) float32: x, y, level, angle, on_ink, roundness
    config: KeypointConfig = DEFAULT_KEYPOINT_CONFIG  # defines the scale space that `level` refers to

    @property
    def xy(self) -> np.ndarray:
        """Positions in pixels of the input image, of shape (keypoint_count, 2)."""
        return self.rows[:, :2]

    @property
    def level(self) -> np.ndarray:
        """Index in the scale space, in [0, octave_count * levels_per_octave)."""
        return self.rows[:, 2].astype(int)

    @property
    def angle(self) -> np.ndarray:
        """Direction of the gradient, which runs across the stroke: degrees counterclockwise from +x, as displayed."""
        return self.rows[:, 3]

    @property
    def on_ink(self) -> np.ndarray:
        """True for a keypoint that is darker than its surroundings."""
        return self.rows[:, 4] > 0

    @property
    def roundness(self) -> np.ndarray:
        """The smaller principal curvature divided by the larger: near 0 on an edge, 1 on a dot."""
        return self.rows[:, 5]

    @property
    def radius(self) -> np.ndarray:
        """Radius of the detected blob, in pixels of the input image."""
        return np.sqrt(2) * self.config.base_sigma_px * 2 ** ((self.level + 1) / self.config.levels_per_octave)

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, selection: np.ndarray) -> Self:
        """Return the keypoints that `selection`, a boolean mask or an index array, selects."""
        return type(self)(self.rows[selection], self.config)


def find_keypoints(
    gray: np.ndarray,
    *,
    tiling_config: TilingConfig = DEFAULT_TILING_CONFIG,
    config: KeypointConfig = DEFAULT_KEYPOINT_CONFIG,
) -> Keypoints:
    """Detect the keypoints of `gray`, a uint8 image (height, width) of dark ink on light paper, tile by tile."""
    return Keypoints(detect_in_tiles(gray, partial(_detect_keypoints, config=config), tiling_config), config)


def _detect_keypoints(gray: np.ndarray, config: KeypointConfig = DEFAULT_KEYPOINT_CONFIG) -> np.ndarray:
    """Return `Keypoints.rows` for `gray`, without tiling."""
    level_count = config.levels_per_octave
    # Each level compares three adjacent DoG images, so an octave needs three more Gaussian images than levels.
    sigmas = config.base_sigma_px * 2 ** (np.arange(level_count + 3) / level_count)
    initial_sigma = np.sqrt(config.base_sigma_px**2 - config.input_sigma_px**2)
    octave_image = cv2.GaussianBlur(gray.astype(np.float32), (0, 0), initial_sigma)
    row_blocks = [np.empty((0, KEYPOINT_COLUMN_COUNT))]
    for octave in range(config.octave_count):
        if min(octave_image.shape) < config.min_octave_side_px:
            break
        gaussian_images = [octave_image]
        for sigma, next_sigma in pairwise(sigmas):
            gaussian_images.append(cv2.GaussianBlur(gaussian_images[-1], (0, 0), np.sqrt(next_sigma**2 - sigma**2)))
        dog_images = [coarser - finer for finer, coarser in pairwise(gaussian_images)]
        for level in range(level_count):
            y, x, responses, roundness = _find_extrema(dog_images[level : level + 3], config.contrast_threshold)
            point_indices, angles = _assign_orientations(gaussian_images[level + 1], y, x, sigmas[level + 1], config)
            columns = [
                x[point_indices] * 2**octave,
                y[point_indices] * 2**octave,
                np.full(len(point_indices), octave * level_count + level),
                angles,
                responses[point_indices] > 0,
                roundness[point_indices],
            ]
            row_blocks.append(np.column_stack(columns))
        octave_image = np.ascontiguousarray(gaussian_images[level_count][::2, ::2])
    return np.concatenate(row_blocks).astype(np.float32)


def _find_extrema(
    dog_images: list[np.ndarray], contrast_threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return y, x, response and roundness of the scale-space extrema in the second of three adjacent `dog_images`."""
    finer_image, image, coarser_image = dog_images
    width = image.shape[1]
    kernel = np.ones((3, 3), np.uint8)
    is_maximum = image >= np.maximum(cv2.dilate(image, kernel), contrast_threshold)
    is_minimum = image <= np.minimum(cv2.erode(image, kernel), -contrast_threshold)
    interior_y, interior_x = np.divmod(np.flatnonzero((is_maximum | is_minimum)[1:-1, 1:-1]), width - 2)
    y = interior_y + 1
    x = interior_x + 1
    neighbor_indices = (y[:, None] + _NEIGHBOR_OFFSETS[0]) * width + x[:, None] + _NEIGHBOR_OFFSETS[1]
    responses = image[y, x]
    adjacent_responses = np.hstack([finer_image.take(neighbor_indices), coarser_image.take(neighbor_indices)])
    is_extremum = np.abs(responses) > (adjacent_responses * np.sign(responses)[:, None]).max(axis=1)
    roundness = _compute_curvature_ratios(image.take(neighbor_indices[is_extremum]))
    return y[is_extremum], x[is_extremum], responses[is_extremum], roundness


def _compute_curvature_ratios(neighborhoods: np.ndarray) -> np.ndarray:
    """Return the ratio of the Hessian's eigenvalues for flattened 3 x 3 `neighborhoods`, of shape (point_count, 9)."""
    top_left, top, top_right, left, center, right, bottom_left, bottom, bottom_right = neighborhoods.T
    dxx = left + right - 2 * center
    dyy = top + bottom - 2 * center
    dxy = (top_left + bottom_right - top_right - bottom_left) / 4
    mean_curvature = np.abs(dxx + dyy) / 2
    half_difference = np.hypot((dxx - dyy) / 2, dxy)
    return (mean_curvature - half_difference) / (mean_curvature + half_difference + _EPSILON)


def _assign_orientations(
    image: np.ndarray, y: np.ndarray, x: np.ndarray, sigma: float, config: KeypointConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Return the point index and the angle in degrees of every dominant orientation. A point can have several."""
    histograms = _compute_orientation_histograms(image, y, x, sigma, config)
    for _ in range(config.orientation_smoothing_pass_count):
        histograms = 2 * histograms + np.roll(histograms, 1, axis=1) + np.roll(histograms, -1, axis=1)
    previous_bins = np.roll(histograms, 1, axis=1)
    next_bins = np.roll(histograms, -1, axis=1)
    min_heights = config.min_orientation_peak_ratio * histograms.max(axis=1, keepdims=True)
    is_peak = (histograms > previous_bins) & (histograms >= next_bins) & (histograms >= min_heights)
    point_indices, peak_bins = np.nonzero(is_peak)
    # The vertex of the parabola through a peak and its two neighbors gives the sub-bin offset.
    second_differences = previous_bins[is_peak] - 2 * histograms[is_peak] + next_bins[is_peak]
    offsets = (previous_bins[is_peak] - next_bins[is_peak]) / (2 * second_differences)
    return point_indices, (peak_bins + offsets) * 360 / config.orientation_bin_count % 360


def _compute_orientation_histograms(
    image: np.ndarray, y: np.ndarray, x: np.ndarray, sigma: float, config: KeypointConfig
) -> np.ndarray:
    """Return the weighted histogram of gradient directions around each point: (point_count, orientation_bin_count)."""
    height, width = image.shape
    bin_count = config.orientation_bin_count
    window = _create_sampling_window(config)
    y_offsets, x_offsets = np.rint(window * sigma).astype(int)
    flat_indices = (y[:, None] + y_offsets).clip(1, height - 2) * width + (x[:, None] + x_offsets).clip(1, width - 2)
    rightward_gradients = image.take(flat_indices + 1) - image.take(flat_indices - 1)
    upward_gradients = image.take(flat_indices - width) - image.take(flat_indices + width)
    gaussian_weights = np.exp(-np.square(window).sum(axis=0) / (2 * config.orientation_weight_sigmas**2))
    weights = np.hypot(rightward_gradients, upward_gradients) * gaussian_weights
    angles = np.arctan2(upward_gradients, rightward_gradients)
    bin_indices = np.rint(angles * bin_count / (2 * np.pi)).astype(int) % bin_count
    bin_indices += bin_count * np.arange(len(y))[:, None]
    return np.bincount(bin_indices.ravel(), weights.ravel(), bin_count * len(y)).reshape(-1, bin_count)


@cache
def _create_sampling_window(config: KeypointConfig) -> np.ndarray:
    """Return the (y, x) offsets at which gradients are sampled, of shape (2, sample_count), in units of sigma."""
    squared_radius = config.orientation_squared_radius_steps
    steps = range(-isqrt(squared_radius), isqrt(squared_radius) + 1)
    grid_points = [(y, x) for y in steps for x in steps if x * x + y * y <= squared_radius]
    return np.array(grid_points).T * config.orientation_step_sigmas
