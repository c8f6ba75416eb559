"""Find the regions of a page that different hands wrote."""

import logging
from itertools import pairwise

import numpy as np

from examiner.clustering.line_groups import LineSimilarities, group_lines
from examiner.core.transforms import find_bounding_box, get_box_corners
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import SupportsSegmentEncoding
from examiner.explanation.page_analysis import PageAnalysis
from examiner.pages.page import Markup, Region
from examiner.preprocessing.config import DEFAULT_CONFIG
from examiner.preprocessing.lines import TextLine, find_lines
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD, NormalizedInk, ScriptType
from examiner.preprocessing.scale import NORMALIZED_PITCH_PX, find_ink_runs

_logger = logging.getLogger(__name__)

_SEGMENT_LETTER_COUNT = 10
_TARGET_MAX_SEGMENT_COUNT = 120  # segments grow on a longer page, to bound the cost of encoding them
_MAX_LINE_COUNT = 300  # a page with more lines is not split
_OUTLINE_MARGIN_PX = 2 * NORMALIZED_PITCH_PX


def find_hand_regions(analysis: PageAnalysis, encoder: SupportsSegmentEncoding) -> list[PageAnalysis]:
    """Return one analysis per hand, largest first, or an empty list unless the page has several hands.

    A page with regions from a user or a layout file is never split. The result is cached with the page.
    """
    cache = analysis.encoder_input.cache
    cache_key = (find_hand_regions, encoder)
    if cache_key not in cache:
        regions = [analysis.select_region(markup) for markup in _find_hand_markups(analysis, encoder)]
        regions = [
            region for region in regions if region.ink_or_none and region.ink.script_type is not ScriptType.PRINT
        ]
        regions.sort(key=lambda region: -region.ink.letter_count)
        cache[cache_key] = regions if len(regions) > 1 else []
    return cache[cache_key]


def compute_line_similarities(
    encoder_input: EncoderInput, lines: list[TextLine], encoder: SupportsSegmentEncoding
) -> LineSimilarities:
    """Cut each of `lines` into segments of a few letters, and compare all the segments."""
    ink = encoder_input.ink
    ink_mask = ink.coverage > COVERAGE_THRESHOLD
    segment_letter_count = max(_SEGMENT_LETTER_COUNT, ink.letter_count / _TARGET_MAX_SEGMENT_COUNT)
    segment_map = np.full(ink_mask.shape, -1, np.int32)
    line_indices: list[int] = []
    letter_counts: list[float] = []
    for line_index, line in enumerate(lines):
        _, run_starts, _ = find_ink_runs(ink_mask[line.top : line.bottom])
        line_letter_count = len(run_starts) / DEFAULT_CONFIG.scale.runs_per_letter
        segment_count = max(1, round(line_letter_count / segment_letter_count))
        boundary_columns = np.quantile(run_starts, np.arange(1, segment_count) / segment_count)
        segment_offsets = np.searchsorted(boundary_columns, np.arange(ink_mask.shape[1]))
        segment_map[line.top : line.bottom] = len(line_indices) + segment_offsets
        line_indices += [line_index] * segment_count
        letter_counts += [line_letter_count / segment_count] * segment_count
    vectors = encoder.encode_segments(encoder_input, segment_map, len(line_indices))
    return LineSimilarities.from_segments(vectors, np.array(line_indices), np.array(letter_counts))


def _find_hand_markups(analysis: PageAnalysis, encoder: SupportsSegmentEncoding) -> list[Markup]:
    """Return the markup that selects each hand's lines, or an empty list if they are all by one hand."""
    page_markup = analysis.encoder_input.markup
    ink = analysis.ink_or_none
    if ink is None or page_markup.regions:
        return []
    ink_mask = ink.coverage > COVERAGE_THRESHOLD
    lines = [line for line in find_lines(ink_mask) if ink_mask[line.top : line.bottom].any()]
    if not 2 <= len(lines) <= _MAX_LINE_COUNT:
        return []
    groups = group_lines(compute_line_similarities(analysis.encoder_input, lines, encoder))
    _logger.debug("Grouped lines by hand: line_count=%d group_count=%d", len(lines), len(groups))
    if len(groups) == 1:
        return []

    gap_rows = [(upper.bottom + lower.top) // 2 for upper, lower in pairwise(lines)]
    boundary_rows = [0, *gap_rows, len(ink.coverage)]
    markups = []
    for group in groups:
        runs = np.split(group, np.flatnonzero(np.diff(group) > 1) + 1)
        regions = tuple(_outline_rows(ink, boundary_rows[run[0]], boundary_rows[run[-1] + 1]) for run in runs)
        markups.append(Markup(regions, page_markup.quarter_turns))
    return markups


def _outline_rows(ink: NormalizedInk, top_row: int, end_row: int) -> Region:
    """Return a quadrilateral, in page pixels, around the ink from `top_row` up to, but not including, `end_row`."""
    left, top, right, bottom = find_bounding_box(ink.coverage[top_row:end_row] > COVERAGE_THRESHOLD)
    corners = get_box_corners(
        left - _OUTLINE_MARGIN_PX,
        max(top_row, top_row + top - _OUTLINE_MARGIN_PX),
        right + _OUTLINE_MARGIN_PX,
        min(end_row, top_row + bottom + _OUTLINE_MARGIN_PX),
    )
    return Region(tuple((x, y) for x, y in ink.map_to_page(corners).round().tolist()))
