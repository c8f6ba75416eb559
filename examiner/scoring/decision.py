"""Decide which writers are candidates. docs/results.md explains the verdicts."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

import numpy as np

from examiner.scoring.ranking import get_top_k_indices

type Verdict = Literal["candidate", "no-candidate", "incomplete", "too-little-writing", "not-comparable"]


class NoRatioReason(Enum):
    """Why the highest-scoring writer has no likelihood ratio. For all but the last reason, no writer has one."""

    NOT_HANDWRITING = auto()
    TOO_FEW_LETTERS = auto()
    UNCALIBRATED_MODEL = auto()
    DIFFERENT_SCRIPT_FAMILY = auto()  # no known page is in the questioned page's script family
    NO_NAMED_WRITER = auto()  # no comparable known page has a writer
    COHORT_TOO_SMALL = auto()  # the pairwise calibration does not apply to the script family either
    TOP_WRITER_NOT_COMPARABLE = auto()  # that writer's closest page is in another script family, or is too short


@dataclass(frozen=True)
class DecisionConfig:
    """Thresholds of the verdict."""

    # The accepted probability, for a whole search, of naming a candidate when the writer is absent.
    false_alarm_rate: float = 0.008
    # A shorter questioned or known page gets no ratio.
    min_letter_count: int = 4
    # A smaller search is treated as this large: it has too few writers to justify a lower threshold.
    min_search_writer_count: int = 40
    # Writers within this distance of the first, in -log10(p), cannot be distinguished from the first.
    tie_margin_neg_log10_p: float = 1.0
    max_candidate_count: int = 10


DEFAULT_DECISION_CONFIG = DecisionConfig()


def select_candidates(
    writer_scores: np.ndarray,
    neg_log10_p: np.ndarray,
    search_size: int,
    config: DecisionConfig = DEFAULT_DECISION_CONFIG,
) -> list[int]:
    """Return the indices of the candidate writers, highest score first.

    There are none unless the first writer's p-value is significant after a Bonferroni correction for `search_size`
    writers. Other writers are then included if they are significant too, or cannot be distinguished from the first.
    """
    significance_threshold = np.log10(max(search_size, config.min_search_writer_count) / config.false_alarm_rate)
    top_writer_indices = get_top_k_indices(writer_scores, config.max_candidate_count)
    top_neg_log10_p = neg_log10_p[top_writer_indices[0]]
    if top_neg_log10_p >= significance_threshold:
        threshold = min(significance_threshold, top_neg_log10_p - config.tie_margin_neg_log10_p)
        return [index for index in top_writer_indices if neg_log10_p[index] >= threshold]
    return []
