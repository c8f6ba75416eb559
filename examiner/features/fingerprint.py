"""The histogram of keypoints over scale and dominant orientation (SDO), and its polar curves."""

import numpy as np

from examiner.core.vectors import compute_normalized_histogram
from examiner.features.keypoints import Keypoints

SECTOR_COUNT = 12  # orientation bins of 30 degrees
PLOTTED_SCALE_COUNT = 4  # the polar plot shows the smallest scales, as in figure 2 of Garz et al.
_EPSILON = 1e-9


def get_sector_indices(keypoints: Keypoints) -> np.ndarray:
    """Return each keypoint's orientation bin, in [0, SECTOR_COUNT)."""
    return (keypoints.angle * SECTOR_COUNT / 360).astype(int) % SECTOR_COUNT


def compute_fingerprint(keypoints: Keypoints, truncated: bool = True) -> np.ndarray:
    """Return the SDO histogram, of shape (scale_count, SECTOR_COUNT), with the smallest scale first and a sum of 1.

    With `truncated`, only the smaller half of the scales is counted.
    """
    scale_count = keypoints.config.octave_count * keypoints.config.levels_per_octave
    if truncated:
        scale_count //= 2
    bin_indices = keypoints.level * SECTOR_COUNT + get_sector_indices(keypoints)
    return compute_normalized_histogram(bin_indices, scale_count * SECTOR_COUNT).reshape(scale_count, SECTOR_COUNT)


def compute_polar_curves(fingerprints: list[np.ndarray]) -> list[np.ndarray]:
    """Return for each fingerprint its closed curves, as complex points (PLOTTED_SCALE_COUNT, SECTOR_COUNT + 1).

    All curves share one scale factor, at which the largest radius is 1.
    """
    distributions = []
    for fingerprint in fingerprints:
        plotted_rows = fingerprint[:PLOTTED_SCALE_COUNT]
        distributions.append(plotted_rows / (plotted_rows.sum(axis=1, keepdims=True) + _EPSILON))
    max_radius = max((distribution.max() for distribution in distributions), default=0) or 1
    sector_indices = np.arange(SECTOR_COUNT + 1)
    directions = np.exp(2j * np.pi * (sector_indices + 0.5) / SECTOR_COUNT)
    return [distribution[:, sector_indices % SECTOR_COUNT] / max_radius * directions for distribution in distributions]
