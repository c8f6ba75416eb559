"""Open the best-matching known pages, to find similarity that is not due to the hand: a copy, a form or a font."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from examiner.core.errors import NoWritingError, UnreadableFileError
from examiner.core.parallel import map_parallel
from examiner.explanation.duplicates import is_same_document
from examiner.explanation.page_analysis import PageAnalysis
from examiner.explanation.shared_marks import PageMarks, measure_shared_marks
from examiner.features.glyph_repetition import MIN_TYPESET_REPETITION, measure_glyph_repetition
from examiner.preprocessing.normalized_ink import NormalizedInk
from examiner.reporting.verdicts import format_unchecked_page
from examiner.services.identification.search_index import PageMatch, SearchIndex
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

# Two regions of one page have the same hash and page number, so a copy must also exceed this score.
_MIN_IDENTICAL_SCORE = 0.99


@dataclass(frozen=True)
class UncheckedPage:
    """A known page that was compared by its stored vector, but whose original could not be read."""

    entry: PageRecord
    cause: str

    def __str__(self) -> str:
        return format_unchecked_page(self.entry.title, self.cause)


@dataclass
class MatchChecks:
    """The findings of `check_matches`."""

    copy_of: PageRecord | None = None
    sharing_pages: list[PageRecord] = field(default_factory=list)  # these have marks identical to the questioned page's
    unchecked: list[UncheckedPage] = field(default_factory=list)
    is_typeset: bool = False  # a questioned page is set in a font


def check_matches(
    search_index: SearchIndex,
    analyses: Sequence[PageAnalysis],
    closest_match: PageMatch,
    is_possible_copy: bool,
    supporting_pages: Sequence[PageRecord],
) -> MatchChecks:
    """Check `closest_match` for being a copy if `is_possible_copy`, and each of `supporting_pages` for shared marks.

    `analyses` are the questioned pages. If there are `supporting_pages`, they are also checked for a script font.
    """
    checks = MatchChecks()
    analyses = [analysis for analysis in analyses if analysis.ink_or_none]
    if _is_same_page(analyses, closest_match):
        checks.copy_of = closest_match.entry
    possible_copies = [closest_match.entry] if is_possible_copy else []
    records = [record for record in dict.fromkeys([*possible_copies, *supporting_pages]) if record != checks.copy_of]
    loaded_pages = list(map_parallel(partial(_load_known_page, search_index), records, keep_priority=True))
    for record, loaded_page in zip(records, loaded_pages, strict=True):
        if isinstance(loaded_page, UncheckedPage):
            checks.unchecked.append(loaded_page)
            continue
        ink, marks = loaded_page
        overlaps = [measure_shared_marks(analysis.marks, marks) for analysis in analyses]
        if record in possible_copies and any(
            not overlap.is_form and is_same_document(analysis.ink, ink)
            for analysis, overlap in zip(analyses, overlaps, strict=True)
        ):
            checks.copy_of = record
        elif any(overlap.is_substantial for overlap in overlaps):
            checks.sharing_pages.append(record)
            break  # one such page withholds every ratio
    if supporting_pages and not checks.copy_of and not checks.sharing_pages:
        checks.is_typeset = any(
            measure_glyph_repetition(analysis.ink.coverage) >= MIN_TYPESET_REPETITION for analysis in analyses
        )
    return checks


def _load_known_page(search_index: SearchIndex, record: PageRecord) -> tuple[NormalizedInk, PageMarks] | UncheckedPage:
    """Return the page's ink and marks, or the reason that they cannot be loaded. Runs on a worker thread."""
    try:
        return search_index.load_marks(record)
    except (UnreadableFileError, NoWritingError) as error:
        _logger.info("Could not check a known page: page_id=%d error=%s", record.id, type(error).__name__)
        return UncheckedPage(record, str(error).rstrip("."))


def _is_same_page(analyses: Sequence[PageAnalysis], match: PageMatch) -> bool:
    """Return whether `match` is the same page of the same file as one of `analyses`, with the same regions."""
    file_pages = {(analysis.record.sha256, analysis.record.number) for analysis in analyses}
    return (match.entry.sha256, match.entry.number) in file_pages and match.score > _MIN_IDENTICAL_SCORE
