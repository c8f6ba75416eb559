import numpy as np
import pytest

from examiner.clustering.change_points import find_change_point

HAND_VECTORS = np.eye(2)


@pytest.mark.parametrize(
    ("line_hands", "expected_index"),
    [([0, 0, 0, 1, 1], 3), ([0, 0, 0, 0], None), ([1, 1, 0, 0], None), ([0], None)],
)
def test_change_point_is_found_only_where_second_hand_follows_first(line_hands, expected_index):
    line_weights = np.full(len(line_hands), 100)
    line_index = find_change_point(HAND_VECTORS[line_hands], line_weights, HAND_VECTORS[:1], HAND_VECTORS[1:])
    assert line_index == expected_index
