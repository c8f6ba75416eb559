import numpy as np
import pytest

from examiner.scoring.decision import select_candidates

WRITER_SCORES = np.array([0.5, 0.6, 0.1])


@pytest.mark.parametrize(
    ("neg_log10_p", "search_size", "expected_candidates"),
    [
        ([1.0, 3.6, 0.0], 3, []),  # the threshold is log10(40 / 0.008) = 3.7
        ([1.0, 3.8, 0.0], 3, [1]),
        ([2.9, 3.8, 0.0], 3, [1, 0]),  # within the tie margin of the first
        ([3.8, 9.0, 0.0], 3, [1, 0]),  # significant in its own right
        ([1.0, 3.8, 0.0], 400, []),
    ],
)
def test_candidates_are_significant_for_search_size(neg_log10_p, search_size, expected_candidates):
    assert select_candidates(WRITER_SCORES, np.array(neg_log10_p), search_size) == expected_candidates
