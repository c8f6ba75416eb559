"""Aggregate page scores into writer scores, and rank them."""

from dataclasses import dataclass

import numpy as np

# Greater than the range of a score, [-1, 1], so that one sort orders rows by writer and then by score.
_WRITER_SORT_STRIDE = 4.0


@dataclass(frozen=True)
class RankingConfig:
    """A writer's score is the mean of the higher-scoring half of their pages, up to `max_averaged_page_count`."""

    max_averaged_page_count: int = 3


DEFAULT_RANKING_CONFIG = RankingConfig()


@dataclass(frozen=True, eq=False)
class GalleryScores:
    """The scores of one questioned text. An excluded page, or a writer with no other page, scores minus infinity."""

    page_scores: np.ndarray  # (page_count,)
    writer_scores: np.ndarray  # (writer_count,)
    closest_rows: np.ndarray  # (writer_count, max_averaged_page_count): gallery rows, best first, padded with -1
    selection_factors: np.ndarray  # (writer_count,): each writer's page count divided by the count that was averaged

    def get_closest_rows(self, writer_index: int) -> list[int]:
        """Return the gallery rows of the writer's highest-scoring pages, best first."""
        return [int(row) for row in self.closest_rows[writer_index] if row >= 0]


def aggregate_writer_scores(
    page_scores: np.ndarray,
    writer_indices: np.ndarray,
    writer_count: int,
    config: RankingConfig = DEFAULT_RANKING_CONFIG,
) -> GalleryScores:
    """Compute each writer's score from `page_scores`. `writer_indices` has each page's writer, or -1 for none."""
    labeled_rows = np.flatnonzero((writer_indices >= 0) & np.isfinite(page_scores))
    sort_keys = _WRITER_SORT_STRIDE * writer_indices[labeled_rows] - page_scores[labeled_rows]
    sorted_rows = labeled_rows[np.argsort(sort_keys)]
    page_counts = np.bincount(writer_indices[sorted_rows], minlength=writer_count)
    start_offsets = page_counts.cumsum() - page_counts
    ranks = np.arange(config.max_averaged_page_count)
    # An offset of -1 selects the padding value that is appended to `sorted_rows`.
    offsets = np.where(ranks < page_counts[:, None], start_offsets[:, None] + ranks, -1)
    closest_rows = np.append(sorted_rows, -1)[offsets]
    averaged_counts = ((page_counts + 1) // 2).clip(1, config.max_averaged_page_count)
    mean_scores = np.where(ranks < averaged_counts[:, None], page_scores[closest_rows], 0).sum(1) / averaged_counts
    return GalleryScores(
        page_scores=page_scores,
        writer_scores=np.where(page_counts > 0, mean_scores, -np.inf),
        closest_rows=closest_rows,
        selection_factors=page_counts.clip(1) / averaged_counts,
    )


def get_top_k_indices(scores: np.ndarray, count: int) -> list[int]:
    """Return the indices of the `count` highest finite `scores`, highest first."""
    indices = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    sorted_indices = indices[np.argsort(-scores[indices], kind="stable")]
    return [int(index) for index in sorted_indices if np.isfinite(scores[index])]
