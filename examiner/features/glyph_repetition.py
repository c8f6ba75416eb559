"""Detect typeset text, which repeats its letters more exactly than a hand can. No font needs to be known."""

import cv2
import numpy as np

from examiner.core.vectors import l2_normalize
from examiner.preprocessing.stroke_width import estimate_stroke_width

# tests/benchmarks/page_checks.py measures handwriting and fonts against this threshold.
MIN_TYPESET_REPETITION = 0.988

# Lengths are in pixels of the normalized ink.
_MAX_WINDOW_SHAPE_PX = (400, 2000)  # rows and columns; only the center of a larger page is measured
_MAX_STROKE_WIDTH_PX = 6  # broader strokes merge into blobs, which resemble each other in any hand
_CORNER_BLUR_SIGMA_PX = 1.2
_CORNER_BLOCK_SIZE_PX = 5
_MIN_CORNER_DISTANCE_PX = 4
_MIN_CORNER_QUALITY = 0.1  # relative to the strongest corner
_MIN_CORNER_COUNT = 30
_MAX_CORNER_COUNT = 800
_PATCH_BLUR_SIGMA_PX = 0.8
_PATCH_SIDE_PX = 20  # about two letters
_REPETITION_QUANTILE = 0.9


def measure_glyph_repetition(coverage: np.ndarray) -> float:
    """Return the correlation with another patch of the page that a tenth of its patches reach, at most 1.

    `coverage` is the uint8 normalized ink. The result is 0 if it has too few corners, or too broad strokes.
    """
    top, left = (np.subtract(coverage.shape, _MAX_WINDOW_SHAPE_PX) // 2).clip(0)
    max_height, max_width = _MAX_WINDOW_SHAPE_PX
    window = coverage[top : top + max_height, left : left + max_width].astype(np.float32)
    corners = _find_corners(window)
    if len(corners) < _MIN_CORNER_COUNT or estimate_stroke_width(coverage) > _MAX_STROKE_WIDTH_PX:
        return 0.0
    blurred = cv2.GaussianBlur(window, (0, 0), _PATCH_BLUR_SIGMA_PX)
    patch_size = (_PATCH_SIDE_PX, _PATCH_SIDE_PX)
    patches = np.array([cv2.getRectSubPix(blurred, patch_size, corner).ravel() for corner in corners.tolist()])
    patches = l2_normalize(patches - patches.mean(axis=1, keepdims=True))
    correlations = patches @ patches.T
    x, y = corners.T
    is_overlapping = (np.abs(x[:, None] - x) < _PATCH_SIDE_PX) & (np.abs(y[:, None] - y) < _PATCH_SIDE_PX)
    correlations[is_overlapping] = -1
    return float(np.quantile(correlations.max(axis=1), _REPETITION_QUANTILE))


def _find_corners(image: np.ndarray) -> np.ndarray:
    """Return the (x, y) of the strongest corners of the float32 `image`, to a fraction of a pixel: (count, 2)."""
    blurred = cv2.GaussianBlur(image, (0, 0), _CORNER_BLUR_SIGMA_PX)
    corners = cv2.goodFeaturesToTrack(
        blurred, _MAX_CORNER_COUNT, _MIN_CORNER_QUALITY, _MIN_CORNER_DISTANCE_PX, blockSize=_CORNER_BLOCK_SIZE_PX
    )
    if corners is None:
        return np.empty((0, 2))
    corners = corners.reshape(-1, 2)
    response = np.pad(cv2.cornerMinEigenVal(blurred, _CORNER_BLOCK_SIZE_PX), 1, "edge")
    x, y = corners.astype(int).T + 1
    x_offsets = _interpolate_peak(response[y, x - 1], response[y, x], response[y, x + 1])
    y_offsets = _interpolate_peak(response[y - 1, x], response[y, x], response[y + 1, x])
    return corners + np.column_stack([x_offsets, y_offsets])


def _interpolate_peak(before: np.ndarray, peak: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the offset from `peak`, in samples, of the maximum of the parabola through three adjacent samples."""
    curvature = np.minimum(before - 2 * peak + after, -np.finfo(np.float32).eps)
    return (before - after) / (2 * curvature)
