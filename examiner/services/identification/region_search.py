"""Search for the writer of each hand on a questioned page."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

from examiner.core.parallel import map_parallel
from examiner.encoders.model import Model
from examiner.encoders.protocols import SupportsSegmentEncoding
from examiner.explanation.hand_regions import find_hand_regions
from examiner.explanation.page_analysis import PageAnalysis
from examiner.reporting.verdicts import VerdictText, describe_region, get_region_name
from examiner.services.identification.answer import Answer
from examiner.services.identification.search_index import SearchIndex
from examiner.services.identification.withholding import replace_verdict_text
from examiner.services.identification.writer_search import identify_writer
from examiner.store.page_record import PageKey

_logger = logging.getLogger(__name__)


def identify_region_writers(
    search_index: SearchIndex, analyses: Sequence[PageAnalysis], top: int, leave_out: Collection[PageKey] = ()
) -> Answer:
    """Return the answer for the largest hand, with every hand's answer in `regions`.

    Several `analyses` are pooled as one hand. The arguments are those of `identify_writer`.
    """
    page_answer = identify_writer(search_index, analyses, top, leave_out)
    region_analyses = _split_page(page_answer, analyses, search_index.model)
    if not region_analyses:
        return wrap_single_region(page_answer)
    _logger.info("Searching for each hand: region_count=%d", len(region_analyses))
    regions = []
    answers = map_parallel(
        lambda analysis: identify_writer(search_index, [analysis], top, leave_out), region_analyses, keep_priority=True
    )
    for index, (analysis, answer) in enumerate(zip(region_analyses, answers, strict=True)):
        name = get_region_name(index)
        text = VerdictText(answer.headline, answer.explanation, answer.why_no_ratio)
        answer = replace_verdict_text(answer, describe_region(text, name, len(region_analyses)))
        regions.append(replace(answer, region_name=name, region_markup=analysis.encoder_input.markup))
    return replace(regions[0], regions=regions)


def wrap_single_region(answer: Answer) -> Answer:
    """Return `answer` with itself as its only region, or with no region if there is no writing."""
    return replace(answer, regions=[answer] if answer.letters else [])


def _split_page(page_answer: Answer, analyses: Sequence[PageAnalysis], model: Model) -> list[PageAnalysis]:
    """Return the analysis of each hand, or an empty list if `page_answer` stands for the whole of `analyses`."""
    # These findings are about the whole page. Its parts could escape them, and be matched with their own copy.
    is_unchecked = page_answer.verdict == "incomplete" and page_answer.unchecked
    is_withheld = page_answer.copy_of or page_answer.shared_marks or is_unchecked
    if len(analyses) > 1 or is_withheld or not page_answer.matches:
        return []
    if not isinstance(model.encoder, SupportsSegmentEncoding):
        return []
    return find_hand_regions(analyses[0], model.encoder)
