"""Compute each writer's likelihood ratio from cohort z-scores and pairwise similarities. See docs/results.md."""

from dataclasses import dataclass

import numpy as np

from examiner.scoring.calibration import Calibration, ScoreCalibrator, compute_neg_log10_p
from examiner.scoring.cohort import DEFAULT_COHORT_CONFIG, compute_cohort_z_scores, compute_impostor_z_scores
from examiner.scoring.embedding import QueryEmbedding
from examiner.scoring.gallery import Gallery
from examiner.scoring.ranking import GalleryScores
from examiner.scoring.script_family import ScriptFamily


@dataclass(frozen=True)
class LikelihoodRatioConfig:
    """Parameters of the fusion of the cohort and pairwise estimates."""

    # The weight of the pairwise estimate, in writers. The cohort estimate's weight is the number of comparable writers.
    pairwise_weight_writer_count: int = 30
    # The best of n pages is high by chance more often than one page is, so p is multiplied by n to this power.
    selection_penalty_exponent: float = 0.5
    # The number of writers from which the gallery's excess similarity is estimated.
    max_excess_similarity_writer_count: int = 60
    # The excess similarity is multiplied by n / (n + 2) for n pairs of writers.
    excess_similarity_prior_pair_count: int = 2


DEFAULT_LIKELIHOOD_RATIO_CONFIG = LikelihoodRatioConfig()


@dataclass(frozen=True, eq=False)
class WriterLikelihoodRatios:
    """Arrays of shape (writer_count,)."""

    log10_lrs: np.ndarray  # NaN for a writer who is not comparable
    neg_log10_p: np.ndarray  # of the score among different-writer pairs; minus infinity where not comparable


@dataclass(frozen=True, eq=False)
class _PValueEstimate:
    """The comparable writers' p-values according to one kind of score."""

    calibrator: ScoreCalibrator
    neg_log10_p: np.ndarray  # (comparable_writer_count,)
    weight: int


def compute_likelihood_ratios(
    gallery: Gallery,
    calibration: Calibration,
    query: QueryEmbedding,
    scores: GalleryScores,
    script_family: ScriptFamily,
    is_comparable: np.ndarray,
    config: LikelihoodRatioConfig = DEFAULT_LIKELIHOOD_RATIO_CONFIG,
) -> WriterLikelihoodRatios | None:
    """Return a weighted mean of the estimates that apply, or None if neither does.

    The cohort estimate needs enough comparable writers. The pairwise one is calibrated for Latin handwriting only.

    Args:
        gallery: The known pages.
        calibration: The calibration of the gallery's encoder.
        query: The questioned text.
        scores: The result of `gallery.compute_scores(query.vectors)`.
        script_family: That of the questioned text.
        is_comparable: Shape (writer_count,): the mask of the writers who get a ratio.
        config: The weights and penalties.
    """
    closest_rows = scores.closest_rows[is_comparable, 0]
    estimates = []
    if gallery.cohort and len(closest_rows) >= DEFAULT_COHORT_CONFIG.min_writer_count:
        z_scores = compute_cohort_z_scores(scores.writer_scores[is_comparable])
        z_scores = z_scores * calibration.cohort.compute_scale_factors(query.letter_count)
        neg_log10_p = compute_neg_log10_p(z_scores, _get_impostor_tail(gallery, calibration, script_family))
        estimates.append(_PValueEstimate(calibration.cohort, neg_log10_p, weight=len(closest_rows)))
    if script_family is ScriptFamily.HANDWRITING:
        similarities = compute_pairwise_scores(gallery, calibration, query, closest_rows)
        similarities = similarities - _estimate_excess_similarity(gallery, calibration, closest_rows, config)
        neg_log10_p = compute_neg_log10_p(similarities, calibration.pairwise.tail)
        estimates.append(_PValueEstimate(calibration.pairwise, neg_log10_p, config.pairwise_weight_writer_count))
    if not estimates:
        return None

    selection_penalties = config.selection_penalty_exponent * np.log10(scores.selection_factors[is_comparable])
    penalized_neg_log10_p = [(estimate.neg_log10_p - selection_penalties).clip(0) for estimate in estimates]
    letter_counts = np.minimum(query.letter_count, gallery.letter_counts[closest_rows])
    log10_lrs = [
        estimate.calibrator.compute_log10_lrs(neg_log10_p, letter_counts)
        for estimate, neg_log10_p in zip(estimates, penalized_neg_log10_p, strict=True)
    ]
    weights = [estimate.weight for estimate in estimates]
    writer_count = len(gallery.writer_names)
    ratios = WriterLikelihoodRatios(np.full(writer_count, np.nan), np.full(writer_count, -np.inf))
    ratios.log10_lrs[is_comparable] = np.average(log10_lrs, axis=0, weights=weights)
    ratios.neg_log10_p[is_comparable] = np.average(penalized_neg_log10_p, axis=0, weights=weights)
    return ratios


def compute_pairwise_scores(
    gallery: Gallery, calibration: Calibration, query: QueryEmbedding, rows: np.ndarray
) -> np.ndarray:
    """Return the cosine similarity of `query` to each of `rows`, scaled to the range of two whole pages.

    No cohort is applied, so the result does not depend on the rest of the gallery.
    """
    query_scale = calibration.pairwise.compute_scale_factors(query.letter_count)
    known_scales = calibration.pairwise.compute_scale_factors(gallery.letter_counts[rows])
    return (query.vectors @ gallery.vectors[rows].T).max(0) * (query_scale * known_scales)


def _estimate_excess_similarity(
    gallery: Gallery, calibration: Calibration, rows: np.ndarray, config: LikelihoodRatioConfig
) -> float:
    """Return by how much the median similarity among `rows`, one per writer, exceeds the calibration's median.

    Writers of one school, one period or one text are more similar than the calibration's writers.
    """
    vectors = gallery.vectors[rows[: config.max_excess_similarity_writer_count]]
    pair_similarities = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
    pair_count = len(pair_similarities)
    if pair_count == 0:
        return 0.0
    excess = max(0.0, float(np.median(pair_similarities) - calibration.pairwise.tail[0]))
    return excess * pair_count / (pair_count + config.excess_similarity_prior_pair_count)


def _get_impostor_tail(gallery: Gallery, calibration: Calibration, script_family: ScriptFamily) -> np.ndarray:
    """Return the tail model of different-writer z-scores in `script_family`, fitting it on first use."""
    if script_family not in gallery.impostor_tails:
        rows = np.flatnonzero((gallery.script_families == script_family) & (gallery.writer_indices >= 0))
        rows_by_length = rows[np.argsort(-gallery.letter_counts[rows], kind="stable")]
        _, first_indices = np.unique(gallery.writer_indices[rows_by_length], return_index=True)
        longest_page_rows = rows_by_length[first_indices]
        tail = calibration.cohort.adapt_tail(compute_impostor_z_scores(gallery.vectors, longest_page_rows))
        if script_family is ScriptFamily.HANDWRITING:
            # A small gallery may contain no similar writers by chance, so the calibrated tail is a lower bound.
            tail = np.maximum(tail, calibration.cohort.tail)
        gallery.impostor_tails[script_family] = tail
    return gallery.impostor_tails[script_family]
