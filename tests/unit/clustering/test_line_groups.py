"""Grouping a page's lines by hand, on generated vectors."""

import numpy as np
import pytest

from examiner.clustering.line_groups import LineSimilarities, find_best_split, group_lines
from examiner.core.vectors import l2_normalize

_DIMENSION = 512
_SEGMENTS_PER_LINE = 4


def create_similarities(hand_by_line, seed=0, segments_per_line=_SEGMENTS_PER_LINE):
    """Return similarities in which each segment is its hand's vector plus noise that is twice as large."""
    rng = np.random.default_rng(seed)
    vector_by_hand = {hand: rng.normal(size=_DIMENSION) for hand in sorted(set(hand_by_line))}
    line_indices = np.repeat(np.arange(len(hand_by_line)), segments_per_line)
    vectors = np.array([vector_by_hand[hand_by_line[index]] for index in line_indices])
    vectors = l2_normalize(vectors + 2 * rng.normal(size=vectors.shape))
    return LineSimilarities.from_segments(vectors, line_indices, np.full(len(vectors), 10.0))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("hand_by_line", ["a", "aa", "a" * 30, "aaabbb", "aaaaaaab", "aabbaa", "aabbcc", "aabbaabb"])
def test_group_lines_returns_lines_of_each_hand(hand_by_line, seed):
    groups = group_lines(create_similarities(hand_by_line, seed))
    expected_groups = [
        [index for index, hand in enumerate(hand_by_line) if hand == expected_hand]
        for expected_hand in sorted(set(hand_by_line))
    ]
    assert [group.tolist() for group in groups] == expected_groups


def test_find_best_split_refuses_side_with_one_segment():
    assert find_best_split(create_similarities("ab", segments_per_line=1)).score == -np.inf
