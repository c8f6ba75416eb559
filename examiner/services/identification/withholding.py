"""Withhold the ratios and verdicts that a copy, print or an incomplete search would make misleading."""

import logging
from collections.abc import Container
from dataclasses import replace

from examiner.reporting.verdicts import (
    TYPESET_TEXT,
    UNCHECKED_COPY_TEXT,
    VerdictText,
    describe_copy,
    describe_incomplete_search,
    describe_shared_marks,
)
from examiner.services.identification.answer import Answer
from examiner.services.identification.match_checks import MatchChecks
from examiner.services.identification.search_index import summarize_unsearched

_logger = logging.getLogger(__name__)


def apply_checks(answer: Answer, checks: MatchChecks, is_possible_copy: bool) -> Answer:
    """Return `answer` with the findings in `checks`, and without the ratios and candidates that they invalidate."""
    answer = replace(answer, copy_of=checks.copy_of, shared_marks=checks.sharing_pages, unchecked=checks.unchecked)
    closest_page = answer.matches[0].entry
    if checks.sharing_pages or checks.is_typeset:
        # The questioned page's vector includes print, which distorts its score against every writer.
        _logger.info("Withholding all ratios for print: is_typeset=%s", checks.is_typeset)
        text = TYPESET_TEXT if checks.is_typeset else describe_shared_marks(checks.sharing_pages[0].title)
        answer = _withhold_ratios(answer, {match.writer for match in answer.writers}, text)
        answer = replace(answer, verdict="not-comparable", candidates=[])
    elif is_possible_copy and any(page.entry == closest_page for page in checks.unchecked):
        _logger.info("Withholding a ratio for an unchecked possible copy: page_id=%d", closest_page.id)
        answer = _withhold_ratios(answer, {closest_page.writer}, UNCHECKED_COPY_TEXT)
        answer = replace(answer, verdict="incomplete", candidates=[])
    if checks.copy_of:
        _logger.info("Withholding a ratio for a copy: page_id=%d", checks.copy_of.id)
        answer = _withhold_ratios(answer, {checks.copy_of.writer}, describe_copy(checks.copy_of.title))
    return replace(answer, explanation=" ".join([answer.explanation, *map(str, checks.unchecked)]))


def mark_incomplete(answer: Answer) -> Answer:
    """Name no candidate and give no negative verdict: the writer may be among the unsearched pages."""
    _logger.info("Withholding the verdict: unsearched_count=%d", len(answer.unsearched))
    text = describe_incomplete_search(
        unsearched_count=len(answer.unsearched),
        unsearched_summary=summarize_unsearched(answer.unsearched),
        is_encoding_pending=all(page.is_pending for page in answer.unsearched),
        copy_title=answer.copy_of.title if answer.copy_of else None,
        unchecked_sentences=[str(page) for page in answer.unchecked],
        candidate_names=answer.candidates,
    )
    return replace(answer, verdict="incomplete", candidates=[], headline=text.headline, explanation=text.explanation)


def replace_verdict_text(answer: Answer, text: VerdictText) -> Answer:
    """Return `answer` with the headline, explanation and `why_no_ratio` of `text`."""
    return replace(answer, headline=text.headline, explanation=text.explanation, why_no_ratio=text.why_no_ratio)


def _withhold_ratios(answer: Answer, writers: Container[str | None], text: VerdictText) -> Answer:
    """Remove the likelihood ratios of `writers`, and give `text` as the reason."""
    matches = [replace(match, log10_lr=None) if match.writer in writers else match for match in answer.writers]
    return replace_verdict_text(replace(answer, writers=matches), text)
