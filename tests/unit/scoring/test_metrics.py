import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from examiner.scoring.metrics import (
    compute_cllr,
    compute_percentage,
    compute_relevant_ranks,
    compute_retrieval_metrics,
    compute_tippett_curve,
)


def rank_pages(pages):
    """Return the relevant ranks of `pages`, a list of (score, is_same_writer)."""
    scores, is_same_writer = zip(*pages, strict=True)
    return compute_relevant_ranks(np.array(scores), np.array(is_same_writer)).tolist()


def test_relevant_ranks_favor_other_writers_for_tied_scores():
    scores = np.array([0.9, 0.8, 0.8, 0.5, 0.1])
    is_same_writer = np.array([True, True, False, False, True])
    assert compute_relevant_ranks(scores, is_same_writer).tolist() == [1, 3, 5]
    assert compute_relevant_ranks(np.zeros(5), is_same_writer).tolist() == [3, 4, 5]


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1), st.randoms())
def test_relevant_ranks_are_equal_for_any_page_order(pages, random):
    assert rank_pages(pages) == rank_pages(random.sample(pages, len(pages)))


def test_retrieval_metrics_match_worked_example():
    ranks_by_query = [np.array([1, 2]), np.array([1, 3]), np.array([2, 4]), np.array([3])]
    metrics = compute_retrieval_metrics(ranks_by_query, np.arange(4))
    assert [metrics.soft[rank].value for rank in (1, 2, 3)] == [50, 75, 100]
    assert metrics.hard[2].value == pytest.approx(100 / 3)
    assert metrics.retrieval[2].value == pytest.approx(100 * (1 + 0.5 + 0.5) / 3)
    assert metrics.mean_average_precision.value == pytest.approx(100 * (1 + 5 / 6 + 0.5 + 1 / 3) / 4)


def test_percentage_has_wilson_interval_for_eight_of_ten():
    percentage = compute_percentage(np.arange(10) < 8, np.arange(10))
    assert (percentage.low, percentage.value, percentage.high) == pytest.approx((49.0, 80, 94.3), abs=0.05)


def test_cllr_matches_worked_examples():
    assert compute_cllr(np.zeros(3), np.zeros(5)) == 1
    assert compute_cllr(np.log10([3]), np.log10([1 / 3])) == pytest.approx(np.log2(4 / 3))


def test_tippett_curve_matches_worked_example():
    assert compute_tippett_curve(np.array([-1, 0, 2, 2]), np.array([-2, 0, 2, 3])).tolist() == [100, 75, 50, 0]
