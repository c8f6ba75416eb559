"""Encode each text line of a page separately."""

from dataclasses import dataclass

import cv2
import numpy as np

from examiner.core.errors import NoWritingError
from examiner.core.transforms import find_bounding_box
from examiner.encoders.protocols import SupportsSegmentEncoding
from examiner.explanation.page_analysis import PageAnalysis
from examiner.preprocessing.lines import find_lines
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD


@dataclass(frozen=True, eq=False)
class EncodedLines:
    """The lines of a page, in reading order."""

    boxes: np.ndarray  # (line_count, 4): left, top, right and bottom, in normalized ink pixels
    vectors: np.ndarray  # (line_count, dimension)
    ink_areas: np.ndarray  # (line_count,): pixels


def encode_lines(analysis: PageAnalysis, encoder: SupportsSegmentEncoding) -> EncodedLines:
    """Encode the lines that the page's layout file gives, or else the detected ones.

    Raises:
        NoWritingError: If the page has no line.
    """
    ink_mask = analysis.ink.coverage > COVERAGE_THRESHOLD
    line_map, line_count = _create_line_map(analysis, ink_mask)
    if line_count == 0:
        raise NoWritingError
    ink_line_map = np.where(ink_mask, line_map, -1)
    return EncodedLines(
        boxes=np.array([find_bounding_box(ink_line_map == index) for index in range(line_count)], float),
        vectors=encoder.encode_segments(analysis.encoder_input, line_map, line_count),
        ink_areas=np.bincount(ink_line_map.ravel() + 1, minlength=line_count + 1)[1:],
    )


def _create_line_map(analysis: PageAnalysis, ink_mask: np.ndarray) -> tuple[np.ndarray, int]:
    """Return an image of each pixel's line index, with -1 outside every line, and the number of lines."""
    line_map = np.full(ink_mask.shape, -1, np.int32)
    if outlines := analysis.encoder_input.markup.lines:
        for index, outline in enumerate(outlines):
            cv2.fillPoly(line_map, [analysis.ink.map_from_page(np.array(outline)).astype(np.int32)], index)
        return line_map, len(outlines)
    lines = find_lines(ink_mask)
    for index, line in enumerate(lines):
        line_map[line.top : line.bottom] = index
    return line_map, len(lines)
