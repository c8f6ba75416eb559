"""Decide whether the window may show an answer, given the blind reviews in the audit log."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from examiner.services.cases.blind_review import (
    begin_blind_review,
    find_open_reviews,
    get_review_key,
    load_review_state,
)
from examiner.services.cases.line_up import LineUp, load_line_up, select_line_up_pages
from examiner.services.identification.answer import Answer
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

_UNTICK_HINT = "To see the answer now, untick Blind review; no blind review of this page is possible after that."


@dataclass(frozen=True)
class Disclosure:
    """What the window shows. By default that is the answer; `line_up` or `withheld_reason` replaces it."""

    line_up: LineUp | None = None
    withheld_reason: str | None = None
    notice: str | None = None  # why a requested review did not begin

    @property
    def shows_answer(self) -> bool:
        return self.line_up is None and self.withheld_reason is None


def decide_disclosure(
    collection: Collection | None,
    answer: Answer,
    against: Sequence[PageRecord],
    *,
    is_review_requested: bool,
    is_gallery_complete: bool,
) -> Disclosure:
    """Resume or begin a review, or withhold `answer`, or allow it to be shown. Runs off the GUI thread.

    A review needs one whole, stored, questioned page.

    Args:
        collection: The collection whose audit log records the reviews.
        answer: The result that the window would show.
        against: The known pages of a direct comparison; empty if the collection was searched.
        is_review_requested: Whether to begin a review. An open review is resumed regardless.
        is_gallery_complete: Whether every known page was searched, which a line-up requires.
    """
    if collection is None:
        reason = f"A blind review needs a collection, in whose audit log it is recorded. {_UNTICK_HINT}"
        return Disclosure(withheld_reason=reason if is_review_requested else None)
    pages = answer.questioned
    is_reviewable = len(pages) == 1 and not against and pages[0].is_stored and pages[0].role == "questioned"
    open_reviews = find_open_reviews(collection)
    reviewed_page = next((page for page in (*pages, *against) if get_review_key(page) in open_reviews), None)
    if reviewed_page:
        _logger.debug("Page %d has an open blind review; resumed: %s.", reviewed_page.id, is_reviewable)
        if is_reviewable:
            return Disclosure(line_up=load_line_up(collection, load_review_state(collection, reviewed_page)))
        return Disclosure(
            withheld_reason=f"A blind review of {reviewed_page.title} is open. Choose that page and record your view."
        )
    if not is_review_requested:
        return Disclosure()
    return _try_begin_review(collection, answer, is_reviewable=is_reviewable, is_gallery_complete=is_gallery_complete)


def _try_begin_review(
    collection: Collection, answer: Answer, *, is_reviewable: bool, is_gallery_complete: bool
) -> Disclosure:
    """Begin the requested review. If it could still begin later, withhold `answer`; if it never can, show it."""
    states = {
        page: load_review_state(collection, page) for page in answer.questioned if not _is_known_page(collection, page)
    }
    unanswered_page = next((page for page, state in states.items() if state.can_begin), None)
    if unanswered_page is None:
        unreviewed_page = next((page for page, state in states.items() if state.begin_record is None), None)
        return Disclosure(notice=_describe_refusal(unreviewed_page) if unreviewed_page else None)
    if collection.read_only:
        return Disclosure(withheld_reason=f"A read-only collection cannot record a blind review. {_UNTICK_HINT}")
    if not is_reviewable:
        return Disclosure(
            withheld_reason=f"For a blind review, open {unanswered_page.title} by itself first. {_UNTICK_HINT}"
        )
    closest_pages = select_line_up_pages(answer)
    if not closest_pages:
        return Disclosure(withheld_reason=f"{answer.headline}. {answer.explanation}")
    if not is_gallery_complete:
        return Disclosure(withheld_reason=f"The review begins once every known page has been read. {_UNTICK_HINT}")
    state = begin_blind_review(collection, unanswered_page, closest_pages)
    if not state.is_open:  # another process logged an answer since the state was loaded
        return Disclosure(notice=_describe_refusal(unanswered_page))
    _logger.info("Began a blind review of page %d with %d samples.", unanswered_page.id, len(state.samples))
    return Disclosure(line_up=load_line_up(collection, state))


def _is_known_page(collection: Collection, page: PageRecord) -> bool:
    """Return whether `page` is, or is a passage of, a known page of `collection`."""
    records = collection.find_pages_by_sha256(page.sha256)
    return any(record.role == "known" and record.number == page.number for record in records)


def _describe_refusal(page: PageRecord) -> str:
    return f"A blind review of {page.title} is not possible: the audit log already has an answer for it."
