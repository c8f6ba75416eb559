"""Find the line of a page at which one hand follows another."""

from dataclasses import dataclass

import numpy as np

from examiner.core.vectors import l2_normalize


@dataclass(frozen=True)
class ChangePointConfig:
    """The threshold for accepting a change of hand."""

    # The mean projection that the lines on each side must exceed. 0 is midway between the hands, and 1 is at one hand.
    min_mean_projection: float = 0.15


DEFAULT_CHANGE_POINT_CONFIG = ChangePointConfig()


def find_change_point(
    line_vectors: np.ndarray,
    line_weights: np.ndarray,
    first_hand_vectors: np.ndarray,
    second_hand_vectors: np.ndarray,
    config: ChangePointConfig = DEFAULT_CHANGE_POINT_CONFIG,
) -> int | None:
    """Return the index, at least 1, of the second hand's first line, or None if the hand does not clearly change.

    Args:
        line_vectors: Shape (line_count, dimension), from top to bottom.
        line_weights: Shape (line_count,): the ink area of each line, in pixels.
        first_hand_vectors: Vectors of other pages in the earlier hand, of shape (page_count, dimension).
        second_hand_vectors: The same for the later hand.
        config: The threshold.
    """
    if len(line_vectors) < 2:
        return None
    direction = l2_normalize(first_hand_vectors.mean(0)) - l2_normalize(second_hand_vectors.mean(0))
    projections = line_vectors @ direction / (direction @ direction / 2)  # without noise, 1 or -1 for the two hands
    line_index = int(np.cumsum(line_weights * projections)[:-1].argmax()) + 1
    median_weight = np.median(line_weights)

    def compute_shrunk_mean(lines: slice) -> float:
        """Include one more line with a projection of 0, so that a single unusual line is not taken for a change."""
        return line_weights[lines] @ projections[lines] / (line_weights[lines].sum() + median_weight + 1)

    mean_before = compute_shrunk_mean(slice(line_index))
    mean_after = compute_shrunk_mean(slice(line_index, None))
    return line_index if min(mean_before, -mean_after) > config.min_mean_projection else None
