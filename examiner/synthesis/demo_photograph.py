"""The demo's questioned note: a generated page that looks like a phone photograph."""

import cv2
import numpy as np

from examiner.core.transforms import create_similarity_matrix

_SOURCE_PAPER_LEVEL = 245  # the gray level of paper in a generated page
_SOURCE_INK_CONTRAST = 200  # gray levels between paper and full ink
_INK_ABSORPTION_RGB = (0.85, 0.75, 0.35)  # the fraction of each channel that full ink absorbs
_PAPER_RGB = (250.0, 243.0, 220.0)
_RULING_RGB = (150, 175, 210)
_RULING_SPACING_PIXELS = 110
_RULING_WIDTH_PIXELS = 3
_MARGIN_LINE_RGB = (220, 130, 130)
_MARGIN_LINE_COLUMNS = slice(54, 57)
_RIGHT_EDGE_ILLUMINATION = 0.78  # relative to the left edge
_TABLE_RGB = (92, 68, 50)
_EXTRA_WIDTH_PIXELS = 160
_EXTRA_HEIGHT_PIXELS = 210
_SHEET_ROTATION_DEGREES = 2.5
_SHEET_OFFSET_PIXELS = (62, 128)  # x, y


def render_demo_photograph(gray: np.ndarray) -> np.ndarray:
    """Render the uint8 page `gray`, of shape (height, width), in blue ink on ruled paper, rotated on a table.

    The result is uint8 RGB, larger than `gray`, and deterministic.
    """
    height, width = gray.shape
    sheet = np.full((height, width, 3), _PAPER_RGB)
    is_ruled_row = np.arange(height) % _RULING_SPACING_PIXELS < _RULING_WIDTH_PIXELS
    sheet[is_ruled_row] = _RULING_RGB
    sheet[:, _MARGIN_LINE_COLUMNS] = _MARGIN_LINE_RGB
    ink_coverage = (_SOURCE_PAPER_LEVEL - gray[..., None]) / _SOURCE_INK_CONTRAST
    illumination = np.linspace(1, _RIGHT_EDGE_ILLUMINATION, width)[:, None]
    sheet *= (1 - ink_coverage * _INK_ABSORPTION_RGB) * illumination
    sheet_to_photograph = create_similarity_matrix(1, _SHEET_ROTATION_DEGREES, _SHEET_OFFSET_PIXELS)
    photograph_size = (width + _EXTRA_WIDTH_PIXELS, height + _EXTRA_HEIGHT_PIXELS)
    return cv2.warpPerspective(sheet.astype(np.uint8), sheet_to_photograph, photograph_size, borderValue=_TABLE_RGB)
