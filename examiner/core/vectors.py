"""Normalization and similarity of feature vectors."""

import numpy as np

_BLOCK_ROW_COUNT = 4096  # bounds the size of the temporary arrays
_EPSILON = 1e-12


def l2_normalize(vectors: np.ndarray) -> np.ndarray:
    """Scale `vectors` to unit length along the last axis. A zero vector stays zero."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(_EPSILON))


def apply_signed_sqrt(values: np.ndarray) -> np.ndarray:
    """Return sign(values) * sqrt(|values|), the power normalization of Fisher and VLAD vectors."""
    return np.sign(values) * np.sqrt(np.abs(values))


def compute_cosine_similarity(questioned: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Compare L2-normalized vectors: shapes (q, d) and (k, d) give (q, k)."""
    return questioned @ known.T


def compute_chi_squared_similarity(questioned: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return 1 minus the chi-squared distance of histograms that sum to 1: shapes (q, d) and (k, d) give (q, k)."""
    similarities = np.empty((len(questioned), len(known)), np.float32)
    for start in range(0, len(known), _BLOCK_ROW_COUNT):
        block = known[start : start + _BLOCK_ROW_COUNT]
        for row, histogram in enumerate(questioned):
            distances = (np.square(block - histogram) / (block + histogram + _EPSILON)).sum(axis=1) / 2
            similarities[row, start : start + len(block)] = 1 - distances
    return similarities


def compute_normalized_histogram(bin_indices: np.ndarray, bin_count: int) -> np.ndarray:
    """Return the float32 frequencies of `bin_indices` below `bin_count`. They sum to 1, or to 0 if there are none."""
    counts = np.bincount(bin_indices, minlength=bin_count)[:bin_count]
    return (counts / (counts.sum() or 1)).astype(np.float32)
