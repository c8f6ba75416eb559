"""Convert a score to a p-value among different-writer pairs, and the p-value to a likelihood ratio."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from examiner.encoders.protocols import ModelArrays

# The letter counts at which the calibration is fitted. Values between them are interpolated on a log scale.
LETTER_COUNT_KNOTS = np.array([12, 35, 100, 300])
# The values of -log10(p) at which a tail model stores the score. p is the fraction of pairs that score higher.
_NEG_LOG10_P_KNOTS = np.array([0.3, 1.0, 2.0])
# With this many impostor scores, a gallery's own tail model has the same weight as the calibrated one.
_TAIL_PRIOR_PAIR_COUNT = 250
# Prefixes of the `.npz` keys of the two calibrators. They are part of the model file format.
_PAIRWISE_KEY_PREFIX = "alone"
_COHORT_KEY_PREFIX = "among"


def fit_score_tail(scores: np.ndarray) -> np.ndarray:
    """Fit a tail model to `scores`, of shape (pair_count,), from pairs of pages by different writers.

    Returns:
        Shape (4,): the score at each of `_NEG_LOG10_P_KNOTS`, then the increase in score for each further factor of
        ten in p, under an exponential tail.
    """
    knot_scores = np.quantile(scores, 1 - 10**-_NEG_LOG10_P_KNOTS)
    mean_excess = np.mean(scores[scores >= knot_scores[-1]] - knot_scores[-1])
    return np.append(knot_scores, np.log(10) * mean_excess)


def compute_neg_log10_p(scores: np.ndarray, tail: np.ndarray) -> np.ndarray:
    """Return -log10 of the fraction of different-writer pairs that reach each of `scores`.

    `tail` comes from `fit_score_tail`. The result is piecewise linear up to the last knot, and beyond it follows an
    exponential tail that decays no faster than between the last two knots.
    """
    knot_scores = tail[:-1]
    score_per_decade = max(tail[-1], knot_scores[-1] - knot_scores[-2])
    zero_score = 2 * knot_scores[0] - knot_scores[1]
    interpolated = np.interp(scores, [zero_score, *knot_scores], [0, *_NEG_LOG10_P_KNOTS])
    return interpolated + (scores - knot_scores[-1]).clip(0) / score_per_decade


def _interpolate_knot_values(knot_values: np.ndarray, letter_counts: np.ndarray | float) -> np.ndarray:
    """Interpolate `knot_values`, one for each of `LETTER_COUNT_KNOTS`, at `letter_counts`."""
    return np.interp(np.log(letter_counts), np.log(LETTER_COUNT_KNOTS), knot_values)


@dataclass(frozen=True, eq=False)
class ScoreCalibrator:
    """The calibration of one kind of score. Arrays of shape (4,) have a value for each of `LETTER_COUNT_KNOTS`."""

    scale_factors: np.ndarray  # (4,): the factor that brings a score to the range of a whole page's
    tail: np.ndarray  # the tail model of scaled different-writer scores; see `fit_score_tail`
    slopes: np.ndarray  # (4,): of the log10 likelihood ratio against sqrt(-log10(p))
    intercepts: np.ndarray  # (4,): of the same line
    log10_lr_bounds: np.ndarray  # (2,): the lowest and highest log10 likelihood ratio that the data support
    same_writer_quantiles: np.ndarray  # (2,): the median and 90th percentile of scaled same-writer scores

    @classmethod
    def from_arrays(cls, arrays: ModelArrays, prefix: str) -> Self:
        """Read the arrays that `to_arrays(prefix)` returned."""
        return cls(
            scale_factors=arrays[f"{prefix}.stretch"],
            tail=arrays[f"{prefix}.tail"],
            slopes=arrays[f"{prefix}.slope"],
            intercepts=arrays[f"{prefix}.offset"],
            log10_lr_bounds=arrays[f"{prefix}.bounds"],
            same_writer_quantiles=arrays[f"{prefix}.usual"],
        )

    def to_arrays(self, prefix: str) -> ModelArrays:
        """Return the arrays by their `.npz` keys, each of which starts with `prefix` and a dot."""
        return {
            f"{prefix}.stretch": self.scale_factors,
            f"{prefix}.tail": self.tail,
            f"{prefix}.slope": self.slopes,
            f"{prefix}.offset": self.intercepts,
            f"{prefix}.bounds": self.log10_lr_bounds,
            f"{prefix}.usual": self.same_writer_quantiles,
        }

    @property
    def median_same_writer_score(self) -> float:
        return self.same_writer_quantiles[0]

    @property
    def copy_score_threshold(self) -> float:
        """The scaled score above which two pages may be scans of one document."""
        return self.same_writer_quantiles[1]

    def compute_scale_factors(self, letter_counts: np.ndarray | float) -> np.ndarray:
        """Return the factors that bring scores of texts with `letter_counts` to the range of a whole page's."""
        return _interpolate_knot_values(self.scale_factors, letter_counts)

    def compute_log10_lrs(self, neg_log10_p: np.ndarray, letter_counts: np.ndarray | float) -> np.ndarray:
        """Convert `neg_log10_p` to log10 likelihood ratios, clipped to `log10_lr_bounds`."""
        slopes = _interpolate_knot_values(self.slopes, letter_counts)
        intercepts = _interpolate_knot_values(self.intercepts, letter_counts)
        return (slopes * np.sqrt(neg_log10_p) + intercepts).clip(*self.log10_lr_bounds)

    def adapt_tail(self, impostor_scores: np.ndarray) -> np.ndarray:
        """Return a weighted mean of `tail` and a tail model of a gallery's own `impostor_scores`.

        The weight of the gallery's model grows with the number of scores.
        """
        gallery_weight = len(impostor_scores) / (len(impostor_scores) + _TAIL_PRIOR_PAIR_COUNT)
        return gallery_weight * fit_score_tail(impostor_scores) + (1 - gallery_weight) * self.tail


@dataclass(frozen=True, eq=False)
class Calibration:
    """The calibrators that a model file carries."""

    pairwise: ScoreCalibrator  # for the cosine similarity of two pages
    cohort: ScoreCalibrator  # for a writer's z-score in a cohort
    book_hand: np.ndarray  # (0 or 1, dimension + 1): the weights of a linear book hand classifier, then its threshold

    @classmethod
    def from_arrays(cls, arrays: ModelArrays) -> Self | None:
        """Read the arrays that `to_arrays` returned. Return None if `arrays` holds no calibration."""
        if f"{_PAIRWISE_KEY_PREFIX}.tail" not in arrays:
            return None
        return cls(
            pairwise=ScoreCalibrator.from_arrays(arrays, _PAIRWISE_KEY_PREFIX),
            cohort=ScoreCalibrator.from_arrays(arrays, _COHORT_KEY_PREFIX),
            book_hand=arrays.get("book_hand", np.empty((0, 1), np.float32)),
        )

    def to_arrays(self) -> ModelArrays:
        """Return the arrays by their `.npz` keys."""
        return {
            **self.pairwise.to_arrays(_PAIRWISE_KEY_PREFIX),
            **self.cohort.to_arrays(_COHORT_KEY_PREFIX),
            "book_hand": self.book_hand,
        }

    def is_book_hand(self, vectors: np.ndarray) -> np.ndarray:
        """Classify `vectors`, of shape (page_count, dimension). Without a classifier, every result is False."""
        if len(self.book_hand) == 0:
            return np.zeros(len(vectors), bool)
        weights = self.book_hand[:, :-1]
        thresholds = self.book_hand[:, -1]
        return (vectors @ weights.T > thresholds).any(1)
