"""Estimate the size of writing from the distance between adjacent strokes, which is independent of stroke width."""

import cv2
import numpy as np

from examiner.preprocessing.config import DEFAULT_CONFIG, ScaleConfig

NORMALIZED_PITCH_PX = DEFAULT_CONFIG.scale.normalized_pitch_px


def find_ink_runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, start column and exclusive end column of every horizontal run in `mask`, in row-major order."""
    padded_mask = np.pad(mask.astype(bool), ((0, 0), (1, 1)))
    transition_indices = np.flatnonzero(padded_mask[:, 1:] != padded_mask[:, :-1])
    rows, columns = np.divmod(transition_indices, mask.shape[1] + 1)
    return rows[::2], columns[::2], columns[1::2]


def estimate_pitch(mask: np.ndarray, config: ScaleConfig = DEFAULT_CONFIG.scale) -> float | None:
    """Return the typical distance in pixels between the centers of adjacent runs, or None if `mask` has too few.

    The estimate is a trimmed geometric mean, which excludes noise at the low end and word gaps at the high end.
    """
    rows, starts, ends = find_ink_runs(mask)
    is_same_row = np.diff(rows) == 0
    gaps = np.sort(np.diff((starts + ends) / 2)[is_same_row])
    if len(gaps) < config.min_gap_count:
        return None
    trimmed_gaps = gaps[int(config.lower_gap_quantile * len(gaps)) : int(config.upper_gap_quantile * len(gaps))]
    return float(np.exp(np.log(trimmed_gaps).mean()))


def remove_small_components(mask: np.ndarray, min_area_px: float) -> np.ndarray:
    """Return the uint8 `mask` without its 8-connected components of fewer than `min_area_px` pixels."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask, connectivity=8)
    is_retained = (statistics[:, cv2.CC_STAT_AREA] >= min_area_px).astype(np.uint8)
    is_retained[0] = 0  # label 0 is the background
    return is_retained.take(labels.view(np.int32))
