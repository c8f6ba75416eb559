"""Locate changes of hand within pages, and crop a hand's most typical lines."""

import logging
from dataclasses import replace

import numpy as np

from examiner.clustering.change_points import find_change_point
from examiner.core.errors import NoWritingError, UnreadableFileError
from examiner.core.parallel import map_parallel
from examiner.core.progress import Progress
from examiner.encoders.protocols import SupportsSegmentEncoding
from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.explanation.page_analysis import PageAnalysis
from examiner.preprocessing.scale import NORMALIZED_PITCH_PX
from examiner.services.hands.line_encoding import encode_lines
from examiner.services.hands.results import HandChange, HandsResult

_logger = logging.getLogger(__name__)

_MAX_INSPECTED_PAGE_COUNT = 40
_TYPICAL_LINE_COUNT = 3
# The crop of a typical line, in normalized ink pixels.
_LINE_CROP_HALF_WIDTH_PX = 170
_LINE_CROP_HALF_HEIGHT_PX = 2.1 * NORMALIZED_PITCH_PX
_LINE_CROP_LEFT_MARGIN_PX = 4
_LINE_CROP_ZOOM = 2

# The numbers of an earlier and a later hand.
type _Transition = tuple[int, int]


def locate_changes_within_pages(result: HandsResult, progress: Progress) -> HandsResult:
    """Return `result` with each change of hand moved to its line, if that is inside a page.

    The pages on both sides of each change are inspected, and then the doubtful pages. `result` is returned unchanged
    if the encoder cannot encode lines.
    """
    volume = result.volume
    encoder = volume.search_index.model.encoder
    if not isinstance(encoder, SupportsSegmentEncoding) or len(result.names) < 2:
        return result
    hand_numbers = np.array([result.leaves[index].hand or 0 for index in volume.written_indices])
    page_vectors = volume.search_index.vectors[volume.gallery_rows]
    transitions_by_page = _list_possible_transitions(result, hand_numbers)

    def inspect_page(page_index: int) -> HandChange | None:
        """Return the first of the page's possible transitions that its lines show. Runs on a worker thread."""
        record = result.leaves[page_index].entry
        try:
            analysis = volume.search_index.load_analysis(record)
            lines = encode_lines(analysis, encoder)
        except (UnreadableFileError, NoWritingError) as error:
            _logger.info("Could not encode a page's lines: page_id=%d error=%s", record.id, type(error).__name__)
            return None
        is_other_page = volume.written_indices != page_index
        for earlier_hand, later_hand in transitions_by_page[page_index]:
            earlier_vectors = page_vectors[is_other_page & (hand_numbers == earlier_hand)]
            later_vectors = page_vectors[is_other_page & (hand_numbers == later_hand)]
            if len(earlier_vectors) == 0 or len(later_vectors) == 0:
                continue
            line_index = find_change_point(lines.vectors, lines.ink_areas, earlier_vectors, later_vectors)
            if line_index is not None:
                top_edge = _map_top_edge_to_page(analysis, lines.boxes[line_index])
                return HandChange(page_index, earlier_hand, later_hand, line_index + 1, top_edge)
        return None

    page_indices = list(transitions_by_page)[:_MAX_INSPECTED_PAGE_COUNT]
    outcomes = progress.track("Looking inside pages", map_parallel(inspect_page, page_indices), len(page_indices))
    line_changes = [change for change in outcomes if change is not None]
    _logger.info("Inspected pages: page_count=%d change_count=%d", len(page_indices), len(line_changes))
    return replace(result, changes=_merge_changes(result.changes, line_changes, volume.written_indices))


def crop_typical_lines(result: HandsResult, hand: int, analysis: PageAnalysis) -> list[np.ndarray]:
    """Return image crops of the lines of `analysis` that are most similar to `hand` as a whole, in page order.

    The lines are always encoded with the default model. If `result` used another model, they are compared with the
    page's own vector instead of the hand's mean vector.
    """
    encoder = load_model(DEFAULT_MODEL_NAME).encoder
    if not isinstance(encoder, SupportsSegmentEncoding):
        return []
    volume = result.volume
    lines = encode_lines(analysis, encoder)
    hand_rows = [
        row
        for row, page_index in zip(volume.gallery_rows, volume.written_indices, strict=True)
        if result.leaves[page_index].hand == hand
    ]
    if volume.search_index.model.encoder is encoder and hand_rows:
        reference_vector = volume.search_index.vectors[hand_rows].mean(0)
    else:
        reference_vector = encoder.encode(analysis.encoder_input)
    line_indices = np.sort(np.argsort(-(lines.vectors @ reference_vector))[:_TYPICAL_LINE_COUNT])
    return [_crop_line_start(analysis, box) for box in lines.boxes[line_indices]]


def _list_possible_transitions(result: HandsResult, hand_numbers: np.ndarray) -> dict[int, list[_Transition]]:
    """Return the transitions to test, by page index, in order of priority.

    `hand_numbers` has the hand of each of `result.volume.written_indices`, or 0 for none.
    """
    written_indices = result.volume.written_indices.tolist()
    transitions_by_page: dict[int, list[_Transition]] = {}
    for change in result.changes:
        previous_index = max(index for index in range(change.leaf_index) if result.leaves[index].hand)
        for page_index in {previous_index, change.leaf_index}.intersection(written_indices):
            transitions_by_page.setdefault(page_index, []).append((change.earlier_hand, change.later_hand))
    page_counts = np.bincount(hand_numbers).clip(1)
    for written_index, page_index in enumerate(written_indices):
        own_hand = int(hand_numbers[written_index])
        if own_hand and result.leaves[page_index].doubtful and page_index not in transitions_by_page:
            similarities = result.volume.dendrogram.similarity[written_index]
            mean_similarities = np.bincount(hand_numbers, weights=similarities) / page_counts
            mean_similarities[[0, own_hand]] = -np.inf
            nearest_hand = int(mean_similarities.argmax())
            transitions_by_page[page_index] = [(own_hand, nearest_hand), (nearest_hand, own_hand)]
    return transitions_by_page


def _merge_changes(
    page_changes: list[HandChange], line_changes: list[HandChange], written_indices: np.ndarray
) -> list[HandChange]:
    """Combine both lists in reading order.

    A change within a page replaces the same transition at the start of that page or of the next written page.
    """
    replaced_changes: set[HandChange] = set()
    for change in line_changes:
        next_indices = written_indices[written_indices > change.leaf_index][:1].tolist()
        replaced_changes.update(
            HandChange(index, change.earlier_hand, change.later_hand) for index in [change.leaf_index, *next_indices]
        )
    remaining_changes = [
        change
        for change in page_changes
        if HandChange(change.leaf_index, change.earlier_hand, change.later_hand) not in replaced_changes
    ]
    return sorted(remaining_changes + line_changes, key=lambda change: (change.leaf_index, change.line or 0))


def _map_top_edge_to_page(analysis: PageAnalysis, box: np.ndarray) -> tuple[tuple[float, float], ...]:
    """Return the two ends of the top edge of `box`, which is in normalized ink pixels, in page pixels."""
    left, top, right, _ = box
    points = analysis.ink.map_to_page(np.array([(left, top), (right, top)])).round(1)
    return tuple((x, y) for x, y in points.tolist())


def _crop_line_start(analysis: PageAnalysis, box: np.ndarray) -> np.ndarray:
    """Crop a region of fixed size at the left end of `box`, which is in normalized ink pixels."""
    left, top, _, bottom = box
    center = np.array([left + _LINE_CROP_HALF_WIDTH_PX - _LINE_CROP_LEFT_MARGIN_PX, (top + bottom) / 2])
    return analysis.crop_page(center, (_LINE_CROP_HALF_WIDTH_PX, _LINE_CROP_HALF_HEIGHT_PX), _LINE_CROP_ZOOM)
