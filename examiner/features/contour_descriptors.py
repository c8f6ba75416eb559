"""Upright gradient histograms along the contours of the ink. They need no training, so they apply to any script."""

from dataclasses import dataclass

import cv2
import numpy as np

from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD

# A descriptor has 4 x 4 cells of 8 orientation bins. The 8 uint8 bins of a pixel are read as one uint64.
_CELLS_PER_SIDE = 4
_ORIENTATION_BIN_COUNT = 8
_SOBEL_GAIN = 4  # response of the 3 x 3 Sobel kernel to a unit step
_EPSILON = np.float32(1e-6)


@dataclass(frozen=True)
class ContourConfig:
    """Parameters of `compute_contour_descriptors`. Lengths are in pixels of the normalized ink."""

    cell_sizes_px: tuple[int, ...] = (3, 6)  # each point gets one descriptor per cell size
    max_point_count: int = 3000  # longer contours are subsampled uniformly
    padding_px: int = 12  # must exceed 1.5 times the largest cell size
    smoothing_sigma_px: float = 0.6  # Gaussian blur before the gradient is computed
    min_gradient: int = 30  # L1 norm of the Sobel response, in gray levels; weaker gradients are ignored
    pooling_sigma_cells: float = 0.4  # Gaussian pooling within a cell, as a multiple of the cell size


DEFAULT_CONTOUR_CONFIG = ContourConfig()
CONTOUR_CELL_SIZES_PX = DEFAULT_CONTOUR_CONFIG.cell_sizes_px


def compute_contour_descriptors(
    ink: np.ndarray, config: ContourConfig = DEFAULT_CONTOUR_CONFIG
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Describe the contour points of `ink`, a uint8 coverage image of shape (height, width).

    Returns:
        The points (x, y), of shape (point_count, 2), and for each of `config.cell_sizes_px` their float32 descriptors,
        of shape (point_count, 128), L1-normalized and then square-rooted.
    """
    padded_ink = np.pad(ink, config.padding_px)
    orientation_maps = _compute_orientation_maps(padded_ink, config)
    point_indices = _sample_contour_indices(padded_ink, config.max_point_count)
    descriptors = [
        _pool_descriptors(orientation_maps, point_indices, cell_size_px, config.pooling_sigma_cells)
        for cell_size_px in config.cell_sizes_px
    ]
    y, x = np.divmod(point_indices, padded_ink.shape[1])
    return np.column_stack([x, y]) - config.padding_px, descriptors


def _compute_orientation_maps(ink: np.ndarray, config: ContourConfig) -> np.ndarray:
    """Return uint8 maps (height, width, 8), with each gradient magnitude split between its two nearest bins."""
    smoothed_ink = cv2.GaussianBlur(ink, (0, 0), config.smoothing_sigma_px)
    dx, dy = (derivative.ravel() for derivative in cv2.spatialGradient(smoothed_ink))
    edge_indices = np.flatnonzero(np.abs(dx) + np.abs(dy) > config.min_gradient)
    gradients = (dx[edge_indices] + np.complex64(1j) * dy[edge_indices]).astype(np.complex64)
    # Adding one period makes the positions positive, so that truncation rounds down.
    bin_positions = np.angle(gradients) * np.float32(_ORIENTATION_BIN_COUNT / (2 * np.pi)) + _ORIENTATION_BIN_COUNT
    lower_bins = bin_positions.astype(int)
    magnitudes = np.abs(gradients) / _SOBEL_GAIN
    lower_votes = magnitudes * (1 + lower_bins - bin_positions)
    upper_votes = magnitudes * (bin_positions - lower_bins)
    orientation_maps = np.zeros((ink.size, _ORIENTATION_BIN_COUNT), np.uint8)
    orientation_maps[edge_indices, lower_bins % _ORIENTATION_BIN_COUNT] = lower_votes.clip(0, 255)
    orientation_maps[edge_indices, (lower_bins + 1) % _ORIENTATION_BIN_COUNT] = upper_votes.clip(0, 255)
    return orientation_maps.reshape(*ink.shape, _ORIENTATION_BIN_COUNT)


def _sample_contour_indices(ink: np.ndarray, max_point_count: int) -> np.ndarray:
    """Return the flat indices of at most `max_point_count` contour pixels, evenly spaced in row-major order."""
    ink_mask = (ink > COVERAGE_THRESHOLD).astype(np.uint8)
    contour_indices = np.flatnonzero(ink_mask - cv2.erode(ink_mask, np.ones((2, 2), np.uint8)))
    point_count = min(len(contour_indices), max_point_count)
    return contour_indices[np.linspace(0, len(contour_indices) - 1, point_count).astype(int)]


def _pool_descriptors(
    orientation_maps: np.ndarray, point_indices: np.ndarray, cell_size_px: int, pooling_sigma_cells: float
) -> np.ndarray:
    """Return the descriptors (point_count, 128) of the cell grids centered on the flat `point_indices`."""
    kernel_size = 2 * cell_size_px + 1
    pooled_maps = cv2.GaussianBlur(orientation_maps, (kernel_size, kernel_size), pooling_sigma_cells * cell_size_px)
    cell_centers = np.arange(_CELLS_PER_SIDE) - (_CELLS_PER_SIDE - 1) / 2
    cell_offsets = np.floor(cell_centers * cell_size_px + 0.5).astype(int)
    flat_offsets = (cell_offsets[:, None] * orientation_maps.shape[1] + cell_offsets).ravel()
    # Viewed as one uint64, the eight bins of a pixel are gathered in a single operation.
    packed_histograms = pooled_maps.view(np.uint64).ravel().take(point_indices[:, None] + flat_offsets)
    histograms = packed_histograms.view(np.uint8).astype(np.float32)
    return np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + _EPSILON))
