"""Group the lines of one page by hand, without known writing. docs/methods.md gives the method and its thresholds."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class LineGroupConfig:
    """tests/benchmarks/page_checks.py measures these thresholds on the training pages."""

    min_split_score: float = 0.5
    min_letter_count: float = 12  # of each group
    # The score is lowered by this, divided by each side's letter count, because short texts differ by chance.
    length_penalty_letters: float = 4
    min_within_similarity: float = 0.02  # bounds the score's denominator
    max_group_count: int = 6


DEFAULT_LINE_GROUP_CONFIG = LineGroupConfig()


@dataclass(frozen=True, eq=False)
class LineSimilarities:
    """The similarities of a page's segments, summed over each pair of lines. No segment is paired with itself."""

    sums: np.ndarray  # (line_count, line_count): each similarity times the product of the two letter counts
    weights: np.ndarray  # (line_count, line_count): the sums of those products
    letter_counts: np.ndarray  # (line_count,)

    @classmethod
    def from_segments(
        cls, vectors: np.ndarray, line_indices: np.ndarray, letter_counts: np.ndarray
    ) -> LineSimilarities:
        """Sum the cosines of the unit `vectors`. `line_indices` is ascending, and has every line at least once."""
        weights = np.outer(letter_counts, letter_counts)
        np.fill_diagonal(weights, 0)
        _, line_starts = np.unique(line_indices, return_index=True)

        def sum_by_line(matrix: np.ndarray) -> np.ndarray:
            return np.add.reduceat(np.add.reduceat(matrix, line_starts, axis=0), line_starts, axis=1)

        return cls(
            sums=sum_by_line(vectors @ vectors.T * weights),
            weights=sum_by_line(weights),
            letter_counts=np.add.reduceat(letter_counts, line_starts),
        )

    def select_lines(self, line_indices: np.ndarray) -> LineSimilarities:
        pairs = np.ix_(line_indices, line_indices)
        return LineSimilarities(self.sums[pairs], self.weights[pairs], self.letter_counts[line_indices])


@dataclass(frozen=True, eq=False)
class Split:
    """A division of lines into two sides."""

    score: float  # about 0 for one hand, and about 1 for two unrelated hands; -inf if no split is possible
    is_selected: np.ndarray  # (line_count,) bool


def group_lines(
    similarities: LineSimilarities, config: LineGroupConfig = DEFAULT_LINE_GROUP_CONFIG
) -> list[np.ndarray]:
    """Return the ascending line indices of each hand, ordered by first line. A page by one hand gives one group."""
    groups = [np.arange(len(similarities.letter_counts))]
    while len(groups) < config.max_group_count:
        splits = [find_best_split(similarities.select_lines(group), config) for group in groups]
        best_index = int(np.argmax([split.score for split in splits]))
        best_split = splits[best_index]
        if best_split.score < config.min_split_score:
            break
        group = groups.pop(best_index)
        groups += [group[best_split.is_selected], group[~best_split.is_selected]]
    return sorted(_merge_similar_groups(similarities, groups, config), key=min)


def find_best_split(similarities: LineSimilarities, config: LineGroupConfig = DEFAULT_LINE_GROUP_CONFIG) -> Split:
    """Split off the run of consecutive lines that is least like the rest, with any other lines of its hand."""
    line_indices = np.arange(len(similarities.letter_counts))
    starts, ends = np.triu_indices(len(line_indices), 1)
    if len(starts) == 0:
        return Split(-np.inf, line_indices > 0)
    scores = _score_runs(similarities, starts + 1, ends + 1, config)
    best_index = scores.argmax()
    is_in_run = (line_indices > starts[best_index]) & (line_indices <= ends[best_index])
    run_split = Split(float(scores[best_index]), is_in_run)

    # Where two hands alternate, one side is mixed, so each line moves to the side that it is more similar to.
    sides = np.column_stack([is_in_run, ~is_in_run])
    run_similarities, rest_similarities = (similarities.sums @ sides / (similarities.weights @ sides).clip(1)).T
    is_selected = run_similarities > rest_similarities
    score = _score_groups(similarities, line_indices[~is_selected], line_indices[is_selected], config)
    return Split(score, is_selected) if score > run_split.score else run_split


def _merge_similar_groups(
    similarities: LineSimilarities, groups: list[np.ndarray], config: LineGroupConfig
) -> list[np.ndarray]:
    """Merge groups that would not be split from each other, which arise where two hands alternate."""
    merged_groups: list[np.ndarray] = []
    for group in groups:
        for index, earlier_group in enumerate(merged_groups):
            if _score_groups(similarities, earlier_group, group, config) < config.min_split_score:
                merged_groups[index] = np.union1d(earlier_group, group)
                break
        else:
            merged_groups.append(group)
    return merged_groups


def _score_groups(
    similarities: LineSimilarities, first_group: np.ndarray, second_group: np.ndarray, config: LineGroupConfig
) -> float:
    """Return the split score of two disjoint arrays of line indices."""
    reordered = similarities.select_lines(np.concatenate([first_group, second_group]))
    starts = np.array([len(first_group)])
    return float(_score_runs(reordered, starts, starts + len(second_group), config)[0])


def _score_runs(
    similarities: LineSimilarities, starts: np.ndarray, ends: np.ndarray, config: LineGroupConfig
) -> np.ndarray:
    """Return the split score of each run of lines from `starts` up to, but not including, `ends`.

    The score is 1 minus the ratio of the mean similarity between the two sides to that within them, less a penalty
    for a short side.
    """
    sums = _sum_blocks(similarities.sums, starts, ends)
    weights = _sum_blocks(similarities.weights, starts, ends)
    cumulative_letter_counts = np.pad(similarities.letter_counts.cumsum(), (1, 0))
    run_letter_counts = cumulative_letter_counts[ends] - cumulative_letter_counts[starts]
    side_letter_counts = np.array([run_letter_counts, cumulative_letter_counts[-1] - run_letter_counts])
    # A side with a single segment has no pairs, and so a weight of 0 up to rounding.
    is_valid = (side_letter_counts.min(axis=0) >= config.min_letter_count) & (weights.min(axis=0) > 1)

    run_similarities, other_similarities, between_similarities = sums / weights.clip(1)
    within_similarities = ((run_similarities + other_similarities) / 2).clip(config.min_within_similarity)
    penalties = (config.length_penalty_letters / side_letter_counts.clip(1)).sum(axis=0)
    return np.where(is_valid, 1 - between_similarities / within_similarities - penalties, -np.inf)


def _sum_blocks(matrix: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Sum the symmetric `matrix` within each run, within its complement, and between the two: (3, run_count)."""
    integral = np.pad(matrix.cumsum(axis=0).cumsum(axis=1), (1, 0))
    run_sums = integral[ends, ends] - 2 * integral[starts, ends] + integral[starts, starts]
    between_sums = integral[ends, -1] - integral[starts, -1] - run_sums
    return np.array([run_sums, integral[-1, -1] - run_sums - 2 * between_sums, between_sums])
