"""Estimate the direction of the text lines."""

import numpy as np

from examiner.preprocessing.config import DEFAULT_CONFIG, SkewConfig


def estimate_skew(mask: np.ndarray, pitch: float, config: SkewConfig = DEFAULT_CONFIG.skew) -> float:
    """Return the clockwise angle in degrees of the lines in `mask`, at which the projection profile is sharpest.

    `pitch` is the distance between adjacent strokes, in pixels. An empty mask has a skew of 0.
    """
    y, x = np.divmod(np.flatnonzero(mask), mask.shape[1])
    if not len(x):
        return 0.0
    if len(x) > config.max_point_count:
        sample_indices = np.random.default_rng(config.sampling_seed).integers(len(x), size=config.max_point_count)
        x = x[sample_indices]
        y = y[sample_indices]
    x_bins, y_bins = np.stack([x, y]).astype(np.float32) / (pitch / config.bins_per_pitch)

    def compute_profile_energy(degrees: float) -> float:
        radians = np.radians(degrees)
        projections = y_bins * np.cos(radians) - x_bins * np.sin(radians)
        histogram = np.bincount((projections - projections.min()).astype(np.intp))
        return float(np.square(np.convolve(histogram, config.smoothing_kernel)).sum())

    step = config.coarse_step_degrees
    # Sorted by magnitude, so that the smallest rotation wins a tie.
    coarse_angles = sorted(np.arange(-config.max_skew_degrees, config.max_skew_degrees + step, step), key=abs)
    coarse_skew = max(coarse_angles, key=compute_profile_energy)
    return float(max(coarse_skew + np.array(config.fine_offsets_degrees), key=compute_profile_energy))
