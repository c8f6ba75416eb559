"""Find the patches most similar to a chosen letter form in each hand."""

import logging
from dataclasses import dataclass

import numpy as np

from examiner.core.errors import NoWritingError, UnreadableFileError
from examiner.core.parallel import map_parallel
from examiner.core.progress import Progress
from examiner.explanation.page_analysis import PageAnalysis
from examiner.explanation.patches import find_similar_patches
from examiner.services.hands.results import HandAssignment, HandsResult

_logger = logging.getLogger(__name__)

_MAX_HAND_COUNT = 12
_MAX_PAGE_COUNT_PER_HAND = 2
_MAX_INSTANCE_COUNT_PER_HAND = 6


@dataclass(frozen=True, eq=False)
class PatchInstance:
    """A patch that resembles the chosen one."""

    page_title: str
    crop: np.ndarray  # an image of the page around the patch
    similarity: float


def find_patch_instances(
    result: HandsResult, source_analysis: PageAnalysis, point: np.ndarray, progress: Progress
) -> dict[str, list[PatchInstance]]:
    """Search the most typical pages of the largest hands for the patch at `point`.

    Args:
        result: The grouping.
        source_analysis: The page that has the chosen patch.
        point: The patch's (x, y), in the normalized ink pixels of `source_analysis`.
        progress: Receives progress reports, and can cancel the search.

    Returns:
        The instances by hand name, in descending similarity.
    """
    hands_by_size = sorted(result.names, key=lambda hand: -len(result.get_typical_pages(hand)))
    assignments = [
        assignment
        for hand in sorted(hands_by_size[:_MAX_HAND_COUNT])
        for assignment in result.get_typical_pages(hand)[:_MAX_PAGE_COUNT_PER_HAND]
    ]
    source_patches = source_analysis.patches

    def search_page(assignment: HandAssignment) -> list[PatchInstance]:
        try:
            analysis = result.volume.search_index.load_analysis(assignment.entry)
            matches = find_similar_patches(source_patches, point, analysis.patches, _MAX_INSTANCE_COUNT_PER_HAND)
        except (UnreadableFileError, NoWritingError) as error:
            _logger.info("Could not search a page: page_id=%d error=%s", assignment.entry.id, type(error).__name__)
            return []
        return [PatchInstance(assignment.title, analysis.crop_page(match.known), match.similarity) for match in matches]

    instances_by_hand: dict[str, list[PatchInstance]] = {}
    instances_by_page = progress.track("Searching", map_parallel(search_page, assignments), len(assignments))
    for assignment, instances in zip(assignments, instances_by_page, strict=True):
        instances_by_hand.setdefault(result.get_hand_name(assignment.hand), []).extend(instances)
    return {
        name: sorted(instances, key=lambda instance: -instance.similarity)[:_MAX_INSTANCE_COUNT_PER_HAND]
        for name, instances in instances_by_hand.items()
    }
