"""Fit a calibrator on Gaussian scores, for which the true likelihood ratio is known."""

import numpy as np
import pytest

from examiner.scoring.calibration import LETTER_COUNT_KNOTS, compute_neg_log10_p
from examiner.training.fit_score_calibrator import ScoreCalibratorConfig, Trial, fit_score_calibrator

WRITER_COUNT = 100
# Different-writer scores are N(0, 1), and same-writer scores N(SEPARATION, 1).
SEPARATION = 2.5
NO_SHRINKAGE = ScoreCalibratorConfig(log_lr_shrinkage=1)


def generate_trials(sigmas=(1, 1, 1, 1)):
    """Generate trials at each knot, with all the scores multiplied by that knot's entry of `sigmas`."""
    rng = np.random.default_rng(0)
    return [
        Trial(letter_count, sigma * rng.normal(SEPARATION), sigma * rng.normal(size=WRITER_COUNT - 1))
        for letter_count, sigma in zip(LETTER_COUNT_KNOTS, sigmas, strict=True)
        for _ in range(250)
    ]


def compute_true_log10_lrs(scores):
    return SEPARATION * (scores - SEPARATION / 2) / np.log(10)


def compute_log10_lrs(calibrator, scores, letter_count):
    scale_factor = np.interp(letter_count, LETTER_COUNT_KNOTS, calibrator.scale_factors)
    return calibrator.compute_log10_lrs(compute_neg_log10_p(scores * scale_factor, calibrator.tail), letter_count)


@pytest.fixture(scope="module")
def calibrator():
    return fit_score_calibrator(generate_trials(), WRITER_COUNT, WRITER_COUNT, NO_SHRINKAGE)


@pytest.mark.parametrize("letter_count", LETTER_COUNT_KNOTS)
def test_log10_lr_is_monotonic_in_score(calibrator, letter_count):
    assert (np.diff(compute_log10_lrs(calibrator, np.linspace(-10, 20, 300), letter_count)) >= 0).all()
    assert (np.diff(compute_log10_lrs(calibrator, np.linspace(0, 4, 40), letter_count)) > 0).all()


@pytest.mark.parametrize("letter_count", LETTER_COUNT_KNOTS)
def test_log10_lr_is_near_truth_where_distributions_overlap(calibrator, letter_count):
    scores = np.linspace(0, 3, 13)
    assert compute_log10_lrs(calibrator, scores, letter_count) == pytest.approx(
        compute_true_log10_lrs(scores), abs=0.25
    )


def test_log10_lr_is_bounded_by_pair_counts_for_extreme_scores():
    calibrator = fit_score_calibrator(generate_trials(), paired_writer_count=9, writer_count=15)
    assert compute_log10_lrs(calibrator, np.array([-100, 100]), 100) == pytest.approx([-1, np.log10(106)])


def test_log10_lr_is_shrunk_toward_zero_by_default(calibrator):
    default_calibrator = fit_score_calibrator(generate_trials(), WRITER_COUNT, WRITER_COUNT)
    scores = np.array([0.0, 3.0])
    expected = 0.85 * compute_log10_lrs(calibrator, scores, 100)
    assert compute_log10_lrs(default_calibrator, scores, 100) == pytest.approx(expected)


def test_scale_factors_compensate_for_lower_scores_of_short_texts():
    sigmas = (LETTER_COUNT_KNOTS / LETTER_COUNT_KNOTS[-1]) ** 0.2
    calibrator = fit_score_calibrator(generate_trials(sigmas), WRITER_COUNT, WRITER_COUNT)
    assert calibrator.scale_factors == pytest.approx(1 / sigmas, rel=0.1)


def test_same_writer_quantiles_ignore_trials_without_same_writer_score():
    trials = generate_trials()
    trials += [Trial(trial.letter_count, np.nan, trial.different_writer_scores) for trial in trials[::5]]
    calibrator = fit_score_calibrator(trials, WRITER_COUNT, WRITER_COUNT)
    assert calibrator.same_writer_quantiles == pytest.approx([SEPARATION, SEPARATION + 1.28], abs=0.2)
