"""The trait table and the patch chart that explain an answer, in the window and in the report."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from examiner.core.errors import UnreadableFileError
from examiner.core.parallel import map_parallel
from examiner.explanation.page_analysis import PageAnalysis
from examiner.explanation.patches import PatchMatch, select_discriminative_patches
from examiner.explanation.traits import TraitRow, compare_traits
from examiner.services.identification.answer import Answer
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

type AnalysisLoader = Callable[[PageRecord], PageAnalysis]

_CHART_PAIR_COUNT = 5
_MAX_OTHER_WRITER_COUNT = 3


@dataclass(frozen=True, eq=False)
class PatchChart:
    """Pairs of image crops. In each pair, the questioned page's crop comes first."""

    similar_pairs: list[tuple[np.ndarray, np.ndarray]]
    dissimilar_pairs: list[tuple[np.ndarray, np.ndarray]]
    other_writer_count: int  # the number of other writers that the patches were compared with to find rare ones


def get_matched_writer(answer: Answer, record: PageRecord) -> str | None:
    """Return the writer that `answer` gives the page, which may differ from `record.writer` for an unsaved page."""
    return next((match.entry.writer for match in answer.matches if match.entry.key == record.key), record.writer)


def compute_trait_rows(
    answer: Answer, questioned: PageAnalysis, known: PageAnalysis, load_analysis: AnalysisLoader
) -> list[TraitRow]:
    """Compare the traits of `questioned` with their range over `known` and its writer's other closest pages."""
    writer = get_matched_writer(answer, known.record)
    writer_records = [record for match in answer.writers if match.writer == writer for record in match.pages]
    other_records = [record for record in writer_records if record.key != known.record.key]
    known_analyses = [known, *_load_pages_with_writing(other_records, load_analysis)]
    return compare_traits(questioned.traits, [analysis.traits for analysis in known_analyses])


def build_patch_chart(
    answer: Answer, questioned: PageAnalysis, known: PageAnalysis, load_analysis: AnalysisLoader
) -> PatchChart:
    """Crop the patches that best distinguish the writer of `known` from the other top-ranked writers."""
    writer = get_matched_writer(answer, known.record)
    other_records = [match.best for match in answer.writers if match.writer != writer][:_MAX_OTHER_WRITER_COUNT]
    other_analyses = _load_pages_with_writing(other_records, load_analysis)
    questioned_patches, known_patches, *other_patches = map_parallel(
        attrgetter("patches"), [questioned, known, *other_analyses]
    )
    similar_matches, dissimilar_matches = select_discriminative_patches(
        questioned_patches, known_patches, other_patches, _CHART_PAIR_COUNT
    )

    def crop_pair(match: PatchMatch) -> tuple[np.ndarray, np.ndarray]:
        return questioned.crop_page(match.questioned), known.crop_page(match.known)

    return PatchChart(
        similar_pairs=[crop_pair(match) for match in similar_matches],
        dissimilar_pairs=[crop_pair(match) for match in dissimilar_matches],
        other_writer_count=len(other_analyses),
    )


def _load_pages_with_writing(records: Iterable[PageRecord], load_analysis: AnalysisLoader) -> list[PageAnalysis]:
    """Load `records` in parallel, omitting pages that are unreadable or blank."""

    def load_page(record: PageRecord) -> PageAnalysis | None:
        try:
            analysis = load_analysis(record)
            return analysis if analysis.ink_or_none else None
        except UnreadableFileError:
            _logger.info("Omitted an unreadable page from an explanation: page_id=%d", record.id)
            return None

    return [analysis for analysis in map_parallel(load_page, records) if analysis is not None]
