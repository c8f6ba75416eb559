"""Measure and reduce the width of strokes."""

import cv2
import numpy as np

from examiner.preprocessing.config import DEFAULT_CONFIG, StrokeWidthConfig
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD

_SCHARR_GAIN = 32  # response of the Scharr kernel to a unit slope


def compute_gradients(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the float32 derivatives of `image` along x and along y, per pixel."""
    dx = cv2.Scharr(image, cv2.CV_32F, 1, 0) / _SCHARR_GAIN
    dy = cv2.Scharr(image, cv2.CV_32F, 0, 1) / _SCHARR_GAIN
    return dx, dy


def estimate_stroke_width(ink: np.ndarray) -> float:
    """Return the mean stroke width in pixels of the uint8 coverage `ink`: twice its area divided by its perimeter."""
    dx, dy = compute_gradients(ink)
    return float(2 * ink.sum() / np.hypot(dx, dy).sum())


def thin_strokes(
    ink: np.ndarray, erosion_px: float, config: StrokeWidthConfig = DEFAULT_CONFIG.stroke_width
) -> np.ndarray:
    """Return the uint8 coverage `ink` with `erosion_px` pixels removed from each side of every stroke."""
    factor = config.supersampling_factor
    mask = cv2.resize(ink, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC) > COVERAGE_THRESHOLD
    edge_distances = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    eroded_ink = (255 * (edge_distances - factor * erosion_px).clip(0, 1)).astype(np.uint8)
    return cv2.resize(eroded_ink, ink.shape[::-1], interpolation=cv2.INTER_AREA)
