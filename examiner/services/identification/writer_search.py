"""Rank the known pages and writers for one questioned text, and evaluate the ranking."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from examiner.encoders.model import Model
from examiner.encoders.protocols import SupportsQueryAugmentation
from examiner.explanation.page_analysis import PageAnalysis
from examiner.preprocessing.lines import find_lines
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD, ScriptType
from examiner.reporting.statements import MIN_SUPPORT_LOG10_LR
from examiner.reporting.verdicts import EMPTY_GALLERY_TEXT, NO_WRITING_TEXT, describe_evidence, format_search_basis
from examiner.scoring.decision import NoRatioReason
from examiner.scoring.embedding import QueryEmbedding, pool_embeddings
from examiner.scoring.evidence import EvidenceResult, evaluate_evidence
from examiner.scoring.ranking import GalleryScores, get_top_k_indices
from examiner.services.identification.answer import Answer, WriterMatch
from examiner.services.identification.match_checks import check_matches
from examiner.services.identification.search_index import (
    PageMatch,
    SearchIndex,
)
from examiner.services.identification.withholding import apply_checks, mark_incomplete, replace_verdict_text
from examiner.services.ingest.encoding import encode_page
from examiner.store.page_record import PageKey, PageRecord

_SCORE_DECIMAL_COUNT = 4
# Shared print raises a score, so it affects the leading writers first. Each check opens one known page.
_MAX_CHECKED_WRITER_COUNT = 3
# These reasons depend on the questioned page alone, so the unsearched pages could not change the verdict.
_GALLERY_INDEPENDENT_REASONS = (NoRatioReason.NOT_HANDWRITING, NoRatioReason.TOO_FEW_LETTERS)


def identify_writer(
    search_index: SearchIndex, analyses: Sequence[PageAnalysis], top: int, leave_out: Iterable[PageKey] = ()
) -> Answer:
    """Search for the writer of the pooled `analyses`. Nothing is written to the audit log.

    Args:
        search_index: The known pages.
        analyses: The questioned pages.
        top: The maximum number of pages, and of writers, in the answer.
        leave_out: The keys of known pages to exclude. Only stored pages are excluded.
    """
    excluded_keys = set(leave_out)
    excluded_rows = _find_stored_rows(search_index, excluded_keys)
    answer = _create_empty_answer(search_index, analyses, excluded_keys)
    embedding = _encode_questioned_pages(analyses, search_index.model)
    if embedding is None:
        return answer
    answer = replace(answer, letters=embedding.letter_count, box=analyses[0].get_writing_box())
    searched_count = len(search_index.records) - len(excluded_rows)
    if searched_count == 0:
        answer = replace_verdict_text(replace(answer, verdict="not-comparable"), EMPTY_GALLERY_TEXT)
        return mark_incomplete(answer) if answer.unsearched else answer

    gallery = search_index.gallery
    scores = gallery.compute_scores(embedding.vectors, excluded_rows)
    evidence = evaluate_evidence(gallery, embedding, scores, len(answer.unsearched))
    candidate_names = [gallery.writer_names[index] for index in evidence.candidates]
    is_closest_page_unlabeled = bool(gallery.writer_indices[scores.page_scores.argmax()] < 0)
    text = describe_evidence(
        candidate_names, evidence.no_ratio_reason, evidence.script_family, is_closest_page_unlabeled
    )
    answer = replace(
        replace_verdict_text(answer, text),
        verdict=evidence.verdict,
        candidates=candidate_names,
        basis=_describe_basis(analyses, scores, searched_count, len(answer.unsearched)),
        matches=_get_page_matches(search_index, scores, top),
        writers=_get_writer_matches(search_index, scores, evidence, top),
        searched=searched_count,
    )
    supporting_pages = _select_supporting_pages(search_index, scores, evidence)
    checks = check_matches(search_index, analyses, answer.matches[0], evidence.is_possible_copy, supporting_pages)
    answer = apply_checks(answer, checks, evidence.is_possible_copy)
    if checks.is_typeset:
        return answer
    if answer.unsearched and evidence.no_ratio_reason not in _GALLERY_INDEPENDENT_REASONS:
        return mark_incomplete(answer)
    return answer


def _find_stored_rows(search_index: SearchIndex, keys: set[PageKey]) -> list[int]:
    """Return the gallery rows of the stored pages that have one of `keys`."""
    if not keys:
        return []  # saves a scan of up to 100,000 records
    return [row for row, record in enumerate(search_index.records) if record.key in keys and record.is_stored]


def _create_empty_answer(
    search_index: SearchIndex, analyses: Sequence[PageAnalysis], excluded_keys: set[PageKey]
) -> Answer:
    """Return the answer for questioned pages that have no writing."""
    return Answer(
        questioned=tuple(analysis.record for analysis in analyses),
        verdict="too-little-writing",
        candidates=[],
        headline=NO_WRITING_TEXT.headline,
        explanation=NO_WRITING_TEXT.explanation,
        basis="",
        why_no_ratio=None,
        copy_of=None,
        letters=0,
        matches=[],
        writers=[],
        method=search_index.model.name,
        model=search_index.model.identity,
        unsearched=[page for page in search_index.unsearched if page.entry.key not in excluded_keys],
    )


def _encode_questioned_pages(analyses: Sequence[PageAnalysis], model: Model) -> QueryEmbedding | None:
    """Return one embedding for all `analyses`, or None if none has writing. A repeated page counts once."""
    distinct_inputs = {
        (analysis.record.sha256, analysis.record.number, analysis.encoder_input.markup): analysis.encoder_input
        for analysis in analyses
    }
    features = [encode_page(encoder_input, model) for encoder_input in distinct_inputs.values()]
    embeddings = [
        QueryEmbedding(feature.values[None].astype(np.float32), feature.letter_count, ScriptType(feature.script_type))
        for feature in features
        if not feature.error_message
    ]
    if not embeddings:
        return None
    if len(distinct_inputs) == 1 and isinstance(model.encoder, SupportsQueryAugmentation):
        augmented_vectors = model.encoder.encode_augmented_queries(analyses[0].encoder_input)
        return replace(embeddings[0], vectors=np.vstack([embeddings[0].vectors, *augmented_vectors]))
    return pool_embeddings(embeddings)


def _get_page_matches(search_index: SearchIndex, scores: GalleryScores, max_count: int) -> list[PageMatch]:
    return [
        PageMatch(search_index.records[row], round(float(scores.page_scores[row]), _SCORE_DECIMAL_COUNT))
        for row in get_top_k_indices(scores.page_scores, max_count)
    ]


def _get_writer_matches(
    search_index: SearchIndex, scores: GalleryScores, evidence: EvidenceResult, max_count: int
) -> list[WriterMatch]:
    return [
        WriterMatch(
            writer=search_index.gallery.writer_names[writer_index],
            score=round(float(scores.writer_scores[writer_index]), _SCORE_DECIMAL_COUNT),
            log10_lr=evidence.get_log10_lr(writer_index),
            pages=tuple(search_index.records[row] for row in scores.get_closest_rows(writer_index)),
        )
        for writer_index in get_top_k_indices(scores.writer_scores, max_count)
    ]


def _select_supporting_pages(
    search_index: SearchIndex, scores: GalleryScores, evidence: EvidenceResult
) -> list[PageRecord]:
    """Return the closest page of each candidate, and of the leading writers whose ratio gives support."""
    supported_scores = np.where(evidence.log10_lrs >= MIN_SUPPORT_LOG10_LR, scores.writer_scores, -np.inf)
    leading_indices = get_top_k_indices(supported_scores, _MAX_CHECKED_WRITER_COUNT)
    writer_indices = dict.fromkeys([*evidence.candidates, *leading_indices])
    return [search_index.records[scores.get_closest_rows(writer_index)[0]] for writer_index in writer_indices]


def _describe_basis(
    analyses: Sequence[PageAnalysis], scores: GalleryScores, searched_count: int, unsearched_count: int
) -> str:
    """Count the questioned lines and the searched writers, and return the sentence for `Answer.basis`."""
    inks = [analysis.ink for analysis in analyses if analysis.ink_or_none]
    return format_search_basis(
        line_count=max(1, sum(len(find_lines(ink.coverage > COVERAGE_THRESHOLD)) for ink in inks)),
        removed_layers=sorted({layer for ink in inks for layer in ink.removed_layers}),
        page_count=searched_count,
        writer_count=int(np.isfinite(scores.writer_scores).sum()),
        unsearched_count=unsearched_count,
    )
