"""Leave-one-out retrieval criteria (Fiel's thesis, section 2.1.7), and the cost of likelihood ratios."""

from dataclasses import dataclass

import numpy as np

MAX_RANK = 20
_Z_95_PERCENT = 1.96  # the standard normal quantile for a two-sided 95% interval


@dataclass(frozen=True)
class Percentage:
    """A value in percent, with the bounds of its 95% confidence interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1f} ({self.low:.1f}–{self.high:.1f})"


@dataclass(frozen=True)
class RetrievalMetrics:
    """Retrieval accuracy. Each dictionary is keyed by N, the number of top-ranked pages that are considered."""

    queries: int  # the number of pages that were left out in turn
    soft: dict[int, Percentage]  # queries for which at least one of the top N pages is by the same writer
    hard: dict[int, Percentage]  # queries for which all of the top N pages are
    retrieval: dict[int, Percentage]  # the mean fraction of the top N pages that are
    mean_average_precision: Percentage


def compute_relevant_ranks(scores: np.ndarray, is_same_writer: np.ndarray) -> np.ndarray:
    """Return the ascending ranks, from 1, of the pages where the mask `is_same_writer` is True.

    Another writer's page wins a tie, so that the order of the pages cannot improve the result.
    """
    irrelevant_scores = np.sort(scores[~is_same_writer])
    relevant_scores = np.sort(scores[is_same_writer])[::-1]
    preceding_irrelevant_counts = len(irrelevant_scores) - np.searchsorted(irrelevant_scores, relevant_scores, "left")
    return preceding_irrelevant_counts + np.arange(1, len(relevant_scores) + 1)


def compute_retrieval_metrics(ranks_by_query: list[np.ndarray], writer_indices: np.ndarray) -> RetrievalMetrics:
    """Summarize the results of `compute_relevant_ranks`. `writer_indices` has each query's writer.

    The hard and retrieval criteria at N count only the queries that have at least N relevant pages.
    """
    relevant_counts = np.array([len(ranks) for ranks in ranks_by_query])
    # hit_counts[query, n] is the number of relevant pages among the top n.
    hit_counts = np.array([np.searchsorted(ranks, np.arange(MAX_RANK + 1), "right") for ranks in ranks_by_query])
    soft = {top_n: compute_percentage(hit_counts[:, top_n] > 0, writer_indices) for top_n in range(1, MAX_RANK + 1)}
    hard = {}
    retrieval = {}
    for top_n in range(1, min(MAX_RANK, int(relevant_counts.max())) + 1):
        is_counted = relevant_counts >= top_n
        hard[top_n] = compute_percentage(hit_counts[is_counted, top_n] == top_n, writer_indices[is_counted])
        retrieval[top_n] = compute_percentage(hit_counts[is_counted, top_n] / top_n, writer_indices[is_counted])
    average_precisions = np.array([np.mean(np.arange(1, len(ranks) + 1) / ranks) for ranks in ranks_by_query])
    return RetrievalMetrics(
        queries=len(ranks_by_query),
        soft=soft,
        hard=hard,
        retrieval=retrieval,
        mean_average_precision=compute_percentage(average_precisions, writer_indices),
    )


def compute_percentage(values: np.ndarray, writer_indices: np.ndarray) -> Percentage:
    """Return the mean of `values`, each in [0, 1], with a Wilson score interval.

    The outcomes of one writer's pages are correlated, so the sample size is the number of distinct `writer_indices`.
    """
    mean = float(np.mean(values))
    sample_size = len(np.unique(writer_indices))
    z_squared = _Z_95_PERCENT**2
    center = mean + z_squared / (2 * sample_size)
    half_width = _Z_95_PERCENT * np.sqrt(mean * (1 - mean) / sample_size + z_squared / (4 * sample_size**2))
    denominator = 1 + z_squared / sample_size
    return Percentage(
        value=100 * mean,
        low=max(0.0, float(100 * (center - half_width) / denominator)),
        high=min(100.0, float(100 * (center + half_width) / denominator)),
    )


def compute_cllr(same_writer_log10_lrs: np.ndarray, different_writer_log10_lrs: np.ndarray) -> float:
    """Return the log-likelihood-ratio cost (Brümmer and du Preez, 2006).

    0 is perfect, 1 is uninformative, and above 1 is misleading.
    """
    same_writer_cost = np.logaddexp2(0, -np.log2(10) * same_writer_log10_lrs).mean()
    different_writer_cost = np.logaddexp2(0, np.log2(10) * different_writer_log10_lrs).mean()
    return float(same_writer_cost + different_writer_cost) / 2


def compute_tippett_curve(log10_lrs: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return the percentage of `log10_lrs` that are at least each of `thresholds`."""
    return 100 * (1 - np.searchsorted(np.sort(log10_lrs), thresholds, "left") / len(log10_lrs))
