"""Evaluate a ranking: check that the pages are comparable, compute likelihood ratios and select candidates."""

import logging
from dataclasses import dataclass, field

import numpy as np

from examiner.preprocessing.normalized_ink import ScriptType
from examiner.scoring.decision import DEFAULT_DECISION_CONFIG, DecisionConfig, NoRatioReason, Verdict, select_candidates
from examiner.scoring.embedding import QueryEmbedding
from examiner.scoring.gallery import Gallery
from examiner.scoring.likelihood_ratio import compute_likelihood_ratios, compute_pairwise_scores
from examiner.scoring.ranking import GalleryScores
from examiner.scoring.script_family import ScriptFamily, classify_script_families

_logger = logging.getLogger(__name__)

_LOG10_LR_DECIMAL_COUNT = 2


@dataclass(frozen=True, eq=False)
class EvidenceResult:
    """The numeric outcome of a search. `examiner.reporting.verdicts` puts it into words."""

    log10_lrs: np.ndarray  # (writer_count,); NaN where a writer has no ratio
    no_ratio_reason: NoRatioReason | None = None
    candidates: list[int] = field(default_factory=list)  # writer indices, highest score first
    is_possible_copy: bool = False  # the closest known page may be the same document, and must be checked
    script_family: ScriptFamily | None = None  # of the questioned text; None if evaluation ended before classifying it

    @property
    def verdict(self) -> Verdict:
        match self.no_ratio_reason:
            case NoRatioReason.NOT_HANDWRITING | NoRatioReason.DIFFERENT_SCRIPT_FAMILY:
                return "not-comparable"
            case NoRatioReason.TOO_FEW_LETTERS:
                return "too-little-writing"
            case _:
                return "candidate" if self.candidates else "no-candidate"

    def get_log10_lr(self, writer_index: int) -> float | None:
        """Return the writer's rounded log10 likelihood ratio, or None if there is none."""
        log10_lr = float(self.log10_lrs[writer_index])
        return None if np.isnan(log10_lr) else round(log10_lr, _LOG10_LR_DECIMAL_COUNT)


def evaluate_evidence(
    gallery: Gallery,
    query: QueryEmbedding,
    scores: GalleryScores,
    unsearched_count: int = 0,
    config: DecisionConfig = DEFAULT_DECISION_CONFIG,
) -> EvidenceResult:
    """Return each writer's likelihood ratio and the candidates, or the reason that there are none.

    Args:
        gallery: The known pages.
        query: The questioned text.
        scores: The result of `gallery.compute_scores(query.vectors)`.
        unsearched_count: The number of known pages that are not in `gallery`. They count toward the search size.
        config: The thresholds of the verdict.
    """
    if query.script_type is ScriptType.PRINT:
        return _create_result_without_ratios(gallery, NoRatioReason.NOT_HANDWRITING)
    if query.letter_count < config.min_letter_count:
        return _create_result_without_ratios(gallery, NoRatioReason.TOO_FEW_LETTERS)
    calibration = gallery.calibration
    if calibration is None:
        # Without a calibration, no score rules out a copy.
        return _create_result_without_ratios(gallery, NoRatioReason.UNCALIBRATED_MODEL, is_possible_copy=True)

    (closest_score,) = compute_pairwise_scores(gallery, calibration, query, np.array([scores.page_scores.argmax()]))
    is_possible_copy = bool(closest_score > calibration.pairwise.copy_score_threshold)
    (family_value,) = classify_script_families(query.vectors[:1], np.array([query.script_type]), calibration)
    family = ScriptFamily(family_value)
    is_same_family = gallery.script_families == family
    if not is_same_family[np.isfinite(scores.page_scores)].any():
        return _create_result_without_ratios(gallery, NoRatioReason.DIFFERENT_SCRIPT_FAMILY, is_possible_copy, family)

    closest_rows = scores.closest_rows[:, 0]
    has_enough_letters = gallery.letter_counts[closest_rows] >= config.min_letter_count
    is_comparable = (closest_rows >= 0) & is_same_family[closest_rows] & has_enough_letters
    if not is_comparable.any():
        return _create_result_without_ratios(gallery, NoRatioReason.NO_NAMED_WRITER, is_possible_copy, family)
    ratios = compute_likelihood_ratios(gallery, calibration, query, scores, family, is_comparable)
    if ratios is None:
        return _create_result_without_ratios(gallery, NoRatioReason.COHORT_TOO_SMALL, is_possible_copy, family)

    search_size = int(is_comparable.sum()) + unsearched_count
    candidates = select_candidates(scores.writer_scores, ratios.neg_log10_p, search_size, config)
    _logger.debug("Evaluated evidence: search_size=%d candidate_count=%d", search_size, len(candidates))
    top_writer_has_ratio = not np.isnan(ratios.log10_lrs[scores.writer_scores.argmax()])
    return EvidenceResult(
        log10_lrs=ratios.log10_lrs,
        no_ratio_reason=None if top_writer_has_ratio else NoRatioReason.TOP_WRITER_NOT_COMPARABLE,
        candidates=candidates,
        is_possible_copy=is_possible_copy,
        script_family=family,
    )


def _create_result_without_ratios(
    gallery: Gallery, reason: NoRatioReason, is_possible_copy: bool = False, script_family: ScriptFamily | None = None
) -> EvidenceResult:
    _logger.debug("Computed no likelihood ratios: reason=%s", reason.name)
    return EvidenceResult(
        log10_lrs=np.full(len(gallery.writer_names), np.nan),
        no_ratio_reason=reason,
        is_possible_copy=is_possible_copy,
        script_family=script_family,
    )
