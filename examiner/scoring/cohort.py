"""Normalize scores against a cohort of writers. A feature that all of them share identifies none of them."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from examiner.core.vectors import l2_normalize

# Lower bounds that prevent division by zero.
_MIN_VARIANCE = 1e-4
_MIN_SQUARED_NORM = 1e-6
_STANDARD_DEVIATION_EPSILON = 1e-6
# The i-th highest of n standard normal values, from 0, is expected near the quantile 1 - (i + 0.5) / n. The runners-up
# start at i = 1.
_RUNNER_UP_RANK_OFFSET = 1.5


@dataclass(frozen=True)
class CohortConfig:
    """Parameters of cohort normalization."""

    # A smaller cohort has no shared component that can safely be removed.
    min_writer_count: int = 15
    # The fraction of `min_writer_count` that the label-free estimate of the writer count must reach.
    min_effective_writer_fraction: float = 0.7
    max_page_count: int = 600  # pages that the whitening is fitted on
    max_axis_count: int = 256  # principal axes that are attenuated
    # Pages above this cosine similarity, after centering, count as one writer.
    same_writer_similarity: float = 0.3
    # The mean is shrunk as if this many more writers had a zero vector.
    mean_prior_writer_count: int = 3
    # Z-scores are multiplied by n / (n + 30) for n writers, because the variance estimate is noisy for small n.
    z_score_shrinkage_writer_count: int = 30
    runner_up_count: int = 4  # writers after the first whose scores show whether the style is common
    runner_up_penalty_weight: float = 2  # z-score units subtracted per unit of the runners-up's excess
    fold_count: int = 5  # for cross-validated impostor scores
    max_impostor_writer_count: int = 300


DEFAULT_COHORT_CONFIG = CohortConfig()


def select_rows_by_content(vectors: np.ndarray, max_count: int) -> np.ndarray:
    """Return the indices of up to `max_count` rows, chosen by their values so that the row order has no effect."""
    order = np.lexsort(vectors[:, :2].T)
    return order[np.linspace(0, len(order) - 1, min(max_count, len(order))).astype(int)]


@dataclass(frozen=True, eq=False)
class Cohort:
    """A partial whitening: it centers vectors, and attenuates the directions in which the cohort varies most."""

    mean: np.ndarray  # (dimension,)
    axes: np.ndarray  # (dimension, axis_count): orthonormal principal axes
    axis_gains: np.ndarray  # (axis_count,): the factor in (0, 1] that is applied along each axis
    effective_writer_count: float  # an estimate, made without labels, of the number of writers that it was fitted on

    @classmethod
    def fit(cls, vectors: np.ndarray, config: CohortConfig = DEFAULT_COHORT_CONFIG) -> Self:
        """Fit to unit `vectors` of shape (page_count, dimension). Similar pages share one unit of weight."""
        page_vectors = vectors[select_rows_by_content(vectors, config.max_page_count)]
        centered = l2_normalize(page_vectors - page_vectors.mean(0))
        similar_page_counts = (centered @ centered.T > config.same_writer_similarity).sum(1).clip(1)
        weights = (1 / similar_page_counts).astype(np.float32)
        mean = weights @ page_vectors / (weights.sum() + config.mean_prior_writer_count)
        weighted = (page_vectors - mean) * np.sqrt(weights)[:, None]
        weighted *= np.sqrt(weights.sum() / np.square(weighted).sum())
        # The Gram matrix has the same nonzero eigenvalues as the covariance matrix, and is smaller.
        eigenvalues, eigenvectors = np.linalg.eigh(weighted @ weighted.T)
        variances = eigenvalues[-config.max_axis_count :].clip(_MIN_VARIANCE)
        return cls(
            mean=mean,
            axes=weighted.T @ eigenvectors[:, -config.max_axis_count :] / np.sqrt(variances),
            axis_gains=1 / np.sqrt(1 + variances),
            effective_writer_count=float(weights.sum()),
        )

    def compute_norms(self, vectors: np.ndarray) -> np.ndarray:
        """Return the L2 norms that the unit `vectors` would have after whitening.

        No whitened copy is made, since there may be 100,000 vectors.
        """
        coordinates = vectors @ self.axes - self.mean @ self.axes
        centered_squared_norms = 1 - 2 * (vectors @ self.mean) + self.mean @ self.mean
        removed_squared_norms = np.square(coordinates, out=coordinates) @ (1 - self.axis_gains**2)
        return np.sqrt((centered_squared_norms - removed_squared_norms).clip(_MIN_SQUARED_NORM))

    def compute_scores(
        self, questioned: np.ndarray, known: np.ndarray, known_norms: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the cosine similarities of the whitened vectors, of shape (questioned_count, known_count).

        Args:
            questioned: Unit vectors of shape (questioned_count, dimension).
            known: Unit vectors of shape (known_count, dimension).
            known_norms: The result of `compute_norms(known)`, if the caller has cached it.
        """
        if known_norms is None:
            known_norms = self.compute_norms(known)
        # The whitening is applied twice to the questioned vectors, so that the known ones need none.
        centered = questioned - self.mean
        probes = centered - (centered @ self.axes * (1 - self.axis_gains**2)) @ self.axes.T
        probes = probes / self.compute_norms(questioned)[:, None]
        return (probes @ known.T - (probes @ self.mean)[:, None]) / known_norms


def fit_cohort_if_large(vectors: np.ndarray, config: CohortConfig = DEFAULT_COHORT_CONFIG) -> Cohort | None:
    """Fit a cohort to `vectors`. Return None if they seem to come from too few writers."""
    if len(vectors) < config.min_writer_count:
        return None
    cohort = Cohort.fit(vectors, config)
    is_large = cohort.effective_writer_count >= config.min_effective_writer_fraction * config.min_writer_count
    return cohort if is_large else None


def compute_cohort_z_scores(scores: np.ndarray, config: CohortConfig = DEFAULT_COHORT_CONFIG) -> np.ndarray:
    """Standardize `scores`, of shape (..., writer_count), along the last axis.

    The mean and standard deviation exclude the maximum, which may be the true writer. If the runners-up score higher
    than a normal distribution predicts, the style is a common one, and every z-score is lowered.
    """
    writer_count = scores.shape[-1]
    other_scores = np.sort(scores, axis=-1)[..., :-1]
    mean = other_scores.mean(-1, keepdims=True)
    standard_deviation = other_scores.std(-1, keepdims=True) + _STANDARD_DEVIATION_EPSILON
    quantiles = [1 - (rank + _RUNNER_UP_RANK_OFFSET) / writer_count for rank in range(config.runner_up_count)]
    expected_runner_up_z_score = np.mean([NormalDist().inv_cdf(quantile) for quantile in quantiles])
    runner_up_mean = other_scores[..., -config.runner_up_count :].mean(-1, keepdims=True)
    runner_up_excess = (runner_up_mean - mean) / standard_deviation - expected_runner_up_z_score
    z_scores = (scores - mean) / standard_deviation - config.runner_up_penalty_weight * runner_up_excess
    return z_scores * writer_count / (writer_count + config.z_score_shrinkage_writer_count)


def compute_absent_writer_z_scores(
    known: np.ndarray,
    questioned: np.ndarray,
    writer_indices: np.ndarray,
    config: CohortConfig = DEFAULT_COHORT_CONFIG,
) -> list[np.ndarray]:
    """Return each questioned page's z-scores against the known writers outside its own writer's fold.

    Args:
        known: One vector per writer, of shape (writer_count, dimension).
        questioned: Shape (page_count, augmentation_count, dimension).
        writer_indices: Shape (page_count,): the row of `known` that has each questioned page's writer.
        config: Gives the number of folds.
    """
    z_scores_by_page: list[np.ndarray] = [np.empty(0)] * len(questioned)
    for fold in range(config.fold_count):
        impostors = known[np.arange(len(known)) % config.fold_count != fold]
        page_indices = np.flatnonzero(writer_indices % config.fold_count == fold)
        query_vectors = questioned[page_indices].reshape(-1, known.shape[1])
        scores = Cohort.fit(impostors, config).compute_scores(query_vectors, impostors)
        best_scores = scores.reshape(len(page_indices), -1, len(impostors)).max(1)
        for page_index, z_scores in zip(page_indices, compute_cohort_z_scores(best_scores, config), strict=True):
            z_scores_by_page[page_index] = z_scores
    return z_scores_by_page


def compute_impostor_z_scores(
    vectors: np.ndarray, writer_rows: np.ndarray, config: CohortConfig = DEFAULT_COHORT_CONFIG
) -> np.ndarray:
    """Return a flat array of z-scores between different writers. `writer_rows` has one row of `vectors` per writer."""
    sampled_rows = writer_rows[select_rows_by_content(vectors[writer_rows, :2], config.max_impostor_writer_count)]
    page_vectors = vectors[sampled_rows]
    writer_indices = np.arange(len(page_vectors))
    return np.concatenate(compute_absent_writer_z_scores(page_vectors, page_vectors[:, None], writer_indices, config))
