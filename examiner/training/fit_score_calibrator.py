"""Fit the mapping from one kind of score to a likelihood ratio, given same-writer and different-writer scores."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from examiner.scoring.calibration import LETTER_COUNT_KNOTS, ScoreCalibrator, compute_neg_log10_p, fit_score_tail

_WEIGHT_EPSILON = 1e-9  # keeps the sum of weights positive at a knot that has no trials

# The regression's measure of the amount of writing, at each of LETTER_COUNT_KNOTS.
_KNOT_POSITIONS = np.linspace(-1, 1, len(LETTER_COUNT_KNOTS))


@dataclass(frozen=True)
class ScoreCalibratorConfig:
    # Different-writer scores above this quantile are scaled to the same mean for every letter count.
    tail_quantile: float = 0.9995
    # Multiplies each log likelihood ratio, because a writer's training pages were written in one sitting.
    log_lr_shrinkage: float = 0.85
    # Of same-writer scores: the typical score, and one high enough to suggest a copy.
    same_writer_quantiles: tuple[float, float] = (0.5, 0.9)


_DEFAULT_CONFIG = ScoreCalibratorConfig()


@dataclass(frozen=True, eq=False)
class Trial:
    """The scores of one questioned excerpt against a gallery."""

    letter_count: float
    same_writer_score: float  # NaN if the writer has no other page
    different_writer_scores: np.ndarray  # (n,)


def fit_score_calibrator(
    trials: list[Trial], paired_writer_count: int, writer_count: int, config: ScoreCalibratorConfig = _DEFAULT_CONFIG
) -> ScoreCalibrator:
    """Fit a calibrator on `trials` of `writer_count` writers, of whom `paired_writer_count` have a second page."""
    letter_counts = np.array([trial.letter_count for trial in trials])
    same_scores = np.array([trial.same_writer_score for trial in trials])
    has_same_score = ~np.isnan(same_scores)
    same_scores = same_scores[has_same_score]
    same_knot_weights = _compute_knot_weights(letter_counts[has_same_score])
    different_scores = np.concatenate([trial.different_writer_scores for trial in trials])
    different_counts = [len(trial.different_writer_scores) for trial in trials]
    different_knot_weights = _compute_knot_weights(np.repeat(letter_counts, different_counts))

    score_scales = _fit_score_scales(different_scores, different_knot_weights, config.tail_quantile)
    same_scores = same_scores * (same_knot_weights @ score_scales)
    different_scores = different_scores * (different_knot_weights @ score_scales)
    tail = fit_score_tail(different_scores)

    neg_log10_p = compute_neg_log10_p(np.concatenate([same_scores, different_scores]), tail)
    slopes, offsets = _fit_log10_lr_lines(
        neg_log10_p,
        knot_weights=np.vstack([same_knot_weights, different_knot_weights]),
        is_same_writer=np.arange(len(neg_log10_p)) < len(same_scores),
        shrinkage=config.log_lr_shrinkage,
    )
    bounds = _compute_log10_lr_bounds(paired_writer_count, writer_count)
    same_writer_quantiles = np.quantile(same_scores, config.same_writer_quantiles)
    return ScoreCalibrator(score_scales, tail, slopes, offsets, bounds, same_writer_quantiles)


def _compute_knot_weights(letter_counts: np.ndarray) -> np.ndarray:
    """Return the weights, of shape (n, knot_count), that interpolate between the knots in log letter count."""
    log_knots = np.log(LETTER_COUNT_KNOTS)
    return np.column_stack([np.interp(np.log(letter_counts), log_knots, basis) for basis in np.eye(len(log_knots))])


def _fit_score_scales(different_scores: np.ndarray, knot_weights: np.ndarray, tail_quantile: float) -> np.ndarray:
    """Return the factor at each knot that raises the highest different-writer scores to those of the last knot.

    The factors follow a power law in the letter count, because each knot's own estimate depends on the few pairs of
    writers who are similar by chance.
    """
    log_knots = np.log(LETTER_COUNT_KNOTS / LETTER_COUNT_KNOTS[-1])
    tail_means = [_compute_tail_mean(different_scores, weights, tail_quantile) for weights in knot_weights.T]
    exponent = np.polyfit(log_knots, np.log(tail_means), 1)[0]
    return np.exp(min(0, -exponent) * log_knots)


def _compute_tail_mean(scores: np.ndarray, weights: np.ndarray, quantile: float) -> float:
    """Return the weighted mean of the scores at or above the weighted `quantile`."""
    weights = weights + _WEIGHT_EPSILON
    is_in_tail = scores >= np.quantile(scores, quantile, weights=weights, method="inverted_cdf")
    return float(np.average(scores[is_in_tail], weights=weights[is_in_tail]))


def _fit_log10_lr_lines(
    neg_log10_p: np.ndarray, knot_weights: np.ndarray, is_same_writer: np.ndarray, shrinkage: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the slope and the offset at each knot of the log10 likelihood ratio against `sqrt(neg_log10_p)`.

    Both are linear in the knot position: a free value at each knot would overfit the few misclassified trials.
    """
    roots = np.sqrt(neg_log10_p)
    positions = knot_weights @ _KNOT_POSITIONS
    predictors = np.column_stack([roots, roots * positions, positions])
    regression = LogisticRegression(class_weight="balanced").fit(predictors, is_same_writer)
    slope, slope_gradient, offset_gradient = regression.coef_[0] * shrinkage / np.log(10)
    offset = regression.intercept_[0] * shrinkage / np.log(10)
    return slope + slope_gradient * _KNOT_POSITIONS, offset + offset_gradient * _KNOT_POSITIONS


def _compute_log10_lr_bounds(paired_writer_count: int, writer_count: int) -> np.ndarray:
    """Return the lowest and the highest log10 likelihood ratio that the data support.

    After Vergeer et al. (2016): one more trial might have been misleading, so no ratio exceeds the number of trials.
    """
    different_pair_count = writer_count * (writer_count - 1) / 2
    return np.array([-np.log10(paired_writer_count + 1), np.log10(different_pair_count + 1)])
