"""Match letter-sized patches between pages, to show where two hands agree and where they differ."""

from dataclasses import dataclass
from math import ceil
from typing import Self

import numpy as np

from examiner.core.vectors import l2_normalize
from examiner.features.dense_descriptors import STRIDE_PX, LocalDescriptors
from examiner.preprocessing.scale import NORMALIZED_PITCH_PX

# All lengths are in pixels of the normalized ink, and distances are Chebyshev distances.
PATCH_RADIUS_PX = 2.2 * NORMALIZED_PITCH_PX  # half the side of a letter-sized crop
_MIN_MATCH_DISTANCE_PX = 1.5 * PATCH_RADIUS_PX  # between two reported matches
_MIN_REPETITION_DISTANCE_PX = 2 * PATCH_RADIUS_PX  # between a patch and its repetition on the same page
_MAX_PATCH_COUNT = 9000  # per page
_MAX_CANDIDATE_COUNT = 500  # questioned patches that are scored
_CONTEXT_RADIUS_CELLS = 2
# A patch concatenates the descriptors at these (x, y) offsets on the descriptor grid.
_CONTEXT_OFFSETS_CELLS = _CONTEXT_RADIUS_CELLS * np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
_EMPTY_CELL_INDEX = -1
_RIVAL_SIMILARITY_WEIGHT = 0.7  # penalty for a patch that other writers share
_REPETITION_WEIGHT = 0.7  # reward for a patch that the questioned page repeats


@dataclass(frozen=True, eq=False)
class PatchDescriptors:
    """The letter-sized patches of one page."""

    xy: np.ndarray  # (patch_count, 2): centers, in pixels of the normalized ink
    descriptors: np.ndarray  # (patch_count, dimension) float16, L2-normalized
    occupancy: np.ndarray  # (patch_count,): the fraction of a patch's cells that contain ink

    @classmethod
    def from_local_descriptors(cls, local_descriptors: LocalDescriptors) -> Self:
        """Concatenate each descriptor with its neighbors, and keep the patches with the most ink and attention."""
        neighbor_indices = _find_neighbor_indices(local_descriptors.xy)
        occupancy = (neighbor_indices != _EMPTY_CELL_INDEX).mean(axis=1)
        priorities = occupancy * local_descriptors.weights.sum(axis=1)
        patch_indices = np.sort(np.argsort(-priorities)[:_MAX_PATCH_COUNT])

        word_features = l2_normalize(np.sqrt(local_descriptors.weights))
        cell_features = np.hstack([local_descriptors.descriptors, word_features]).astype(np.float16)
        # _EMPTY_CELL_INDEX selects this last row of zeros.
        cell_features = np.vstack([cell_features, np.zeros_like(cell_features[:1])])
        patch_features = cell_features[neighbor_indices[patch_indices]].reshape(len(patch_indices), -1)
        return cls(
            xy=local_descriptors.xy[patch_indices].astype(float),
            descriptors=l2_normalize(patch_features.astype(np.float32)).astype(np.float16),
            occupancy=occupancy[patch_indices],
        )

    def find_nearest_index(self, point: np.ndarray) -> int:
        """Return the index of the patch whose center is nearest to `point` (x, y)."""
        return int(np.square(self.xy - point).sum(axis=1).argmin())

    def compute_similarities(self, descriptors: np.ndarray) -> np.ndarray:
        """Return the cosine similarity of `descriptors` (..., dimension) to every patch: (..., patch_count)."""
        return descriptors.astype(np.float32) @ self.descriptors.astype(np.float32).T


@dataclass(frozen=True, eq=False)
class PatchMatch:
    """A patch on one page and its counterpart on another."""

    questioned: np.ndarray  # center (x, y), in pixels of the questioned page's normalized ink
    known: np.ndarray  # center (x, y), in pixels of the known page's normalized ink
    similarity: float  # cosine similarity


def find_similar_patches(
    source: PatchDescriptors, point: np.ndarray, target: PatchDescriptors, count: int
) -> list[PatchMatch]:
    """Return the `count` patches of `target` most similar to the patch of `source` at `point`, best first."""
    source_index = source.find_nearest_index(point)
    similarities = target.compute_similarities(source.descriptors[source_index])
    return [
        PatchMatch(questioned=source.xy[source_index], known=target.xy[index], similarity=float(similarities[index]))
        for index in _suppress_non_maxima(similarities, [target.xy], count)
    ]


def select_discriminative_patches(
    questioned: PatchDescriptors, known: PatchDescriptors, rivals: list[PatchDescriptors], count: int
) -> tuple[list[PatchMatch], list[PatchMatch]]:
    """Return up to `count` agreements and up to `count` differences between two pages, best first.

    An agreement is a questioned patch that has a close match in `known` but not in `rivals`, the pages of other
    writers. A difference is a patch that the questioned page repeats and `known` lacks, paired with its closest match.
    """
    dense_indices = np.flatnonzero(questioned.occupancy >= np.median(questioned.occupancy))
    candidate_indices = dense_indices[:: ceil(len(dense_indices) / _MAX_CANDIDATE_COUNT)]
    candidate_xy = questioned.xy[candidate_indices]
    descriptors = questioned.descriptors[candidate_indices]

    similarities = known.compute_similarities(descriptors)
    known_similarities = similarities.max(axis=1)
    known_xy = known.xy[similarities.argmax(axis=1)]
    per_rival_similarities = [rival.compute_similarities(descriptors).max(axis=1) for rival in rivals]
    rival_similarities = np.mean(per_rival_similarities, axis=0) if rivals else 0
    is_distant = np.abs(candidate_xy[:, None] - questioned.xy).max(axis=2) > _MIN_REPETITION_DISTANCE_PX
    repetition_similarities = (questioned.compute_similarities(descriptors) * is_distant).max(axis=1)

    def create_matches(indices: list[int]) -> list[PatchMatch]:
        return [
            PatchMatch(
                questioned=candidate_xy[index], known=known_xy[index], similarity=float(known_similarities[index])
            )
            for index in indices
        ]

    agreement_scores = known_similarities - _RIVAL_SIMILARITY_WEIGHT * rival_similarities
    difference_scores = _REPETITION_WEIGHT * repetition_similarities - known_similarities
    agreements = create_matches(_suppress_non_maxima(agreement_scores, [candidate_xy, known_xy], count))
    differences = create_matches(_suppress_non_maxima(difference_scores, [candidate_xy], count))
    return agreements, differences


def _find_neighbor_indices(xy: np.ndarray) -> np.ndarray:
    """Return the index into `xy` at each context offset of each point, or _EMPTY_CELL_INDEX: (point_count, 5)."""
    cells = xy // STRIDE_PX + _CONTEXT_RADIUS_CELLS
    index_grid = np.full(cells.max(axis=0, initial=0) + _CONTEXT_RADIUS_CELLS + 1, _EMPTY_CELL_INDEX)
    index_grid[*cells.T] = np.arange(len(cells))
    return np.column_stack([index_grid[*(cells + offset).T] for offset in _CONTEXT_OFFSETS_CELLS])


def _suppress_non_maxima(scores: np.ndarray, positions_by_page: list[np.ndarray], count: int) -> list[int]:
    """Return the indices of up to `count` highest `scores`, best first, no two of which are close on any page.

    Each array of `positions_by_page` has shape (len(scores), 2).
    """
    remaining_scores = scores.copy()
    selected_indices: list[int] = []
    while len(selected_indices) < count and np.isfinite(remaining_scores).any():
        best_index = int(remaining_scores.argmax())
        selected_indices.append(best_index)
        for xy in positions_by_page:
            remaining_scores[np.abs(xy - xy[best_index]).max(axis=1) < _MIN_MATCH_DISTANCE_PX] = -np.inf
    return selected_indices
