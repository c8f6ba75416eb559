"""Detect the text lines of deskewed ink."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from examiner.core.transforms import downscale_image
from examiner.preprocessing.config import DEFAULT_CONFIG, LineConfig
from examiner.preprocessing.scale import NORMALIZED_PITCH_PX, find_ink_runs


@dataclass(frozen=True)
class TextLine:
    """The rows of one text line."""

    top: int  # the first row
    middle: int  # the row that crosses the most strokes
    bottom: int  # one past the last row


def has_line_structure(ink: np.ndarray, config: LineConfig = DEFAULT_CONFIG.lines) -> bool:
    """Return whether `ink` is more concentrated in rows than in columns, unlike leather, wood or a picture."""
    density = downscale_image(ink, config.structure_image_scale).astype(np.float32)
    row_means = cv2.blur(density, (config.structure_window_px, 1), borderType=cv2.BORDER_CONSTANT)
    column_means = cv2.blur(density, (1, config.structure_window_px), borderType=cv2.BORDER_CONSTANT)
    return bool(np.square(row_means).sum() > config.min_structure_energy_ratio * np.square(column_means).sum())


def find_lines(
    mask: np.ndarray, pitch: float = NORMALIZED_PITCH_PX, config: LineConfig = DEFAULT_CONFIG.lines
) -> list[TextLine]:
    """Return the text lines of the ink `mask`, top to bottom. `pitch` is the distance between strokes, in pixels.

    A line is a peak in the number of strokes that each row crosses. Sparse lines, such as glosses, are ignored.
    """
    profile = _compute_row_profile(mask, config.profile_sigma_pitches * pitch)
    middle_rows = _find_peak_rows(profile, pitch, config)
    if not middle_rows:
        return []
    valley_rows = [upper + int(profile[upper:lower].argmin()) for upper, lower in pairwise(middle_rows)]
    boundary_rows = [0, *valley_rows, len(mask)]
    max_half_height = int(config.max_half_height_pitches * pitch)
    return [
        TextLine(top=max(top, middle - max_half_height), middle=middle, bottom=min(bottom, middle + max_half_height))
        for middle, (top, bottom) in zip(middle_rows, pairwise(boundary_rows), strict=True)
    ]


def _compute_row_profile(mask: np.ndarray, sigma_px: float) -> np.ndarray:
    """Return the smoothed number of ink runs in each row, of shape (height,)."""
    run_rows, _, _ = find_ink_runs(mask)
    run_counts = np.bincount(run_rows, minlength=len(mask)).astype(np.float32)
    return cv2.GaussianBlur(run_counts[None], (0, 1), sigma_px, borderType=cv2.BORDER_CONSTANT)[0]


def _find_peak_rows(profile: np.ndarray, pitch: float, config: LineConfig) -> list[int]:
    """Return the indices of the prominent local maxima of `profile`, with only the first of a plateau."""
    odd_window_size = int(config.peak_window_pitches * pitch) | 1
    local_maxima = cv2.dilate(profile[None], np.ones((1, odd_window_size), np.uint8))[0]
    peak_rows = np.flatnonzero((profile == local_maxima) & (profile > config.min_peak_fraction * profile.max()))
    peak_distances = np.diff(peak_rows, prepend=-len(profile))
    return peak_rows[peak_distances > config.min_peak_distance_pitches * pitch].tolist()
