"""The output of preprocessing: handwriting without its background, upright, deskewed and at a fixed scale."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import cv2
import numpy as np

from examiner.core.transforms import transform_points
from examiner.preprocessing.config import DEFAULT_CONFIG, ScaleConfig
from examiner.preprocessing.scale import find_ink_runs

COVERAGE_THRESHOLD = 127  # a pixel with a higher uint8 coverage counts as ink


class ScriptType(IntEnum):
    """The kind of writing on a page. The values are stored, and are the segmentation network's class indices."""

    HANDWRITING = 0  # the Latin alphabet, in lower case
    PRINT = 1  # or a picture
    CAPITALS = 2
    OTHER_SCRIPT = 3


@dataclass(frozen=True, eq=False)
class NormalizedInk:
    """The handwriting of one page, with the transform back to the page."""

    coverage: np.ndarray  # (height, width) uint8, 255 on ink; adjacent strokes are NORMALIZED_PITCH_PX apart
    to_page_matrix: np.ndarray  # (3, 3) homography from (x, y) in `coverage` to page pixels
    script_type: ScriptType
    removed_layers: tuple[str, ...] = ()  # what was removed from the page: "print", "rules"

    @cached_property
    def letter_count(self) -> float:
        return estimate_letter_count(self.coverage)

    @property
    def scale(self) -> float:
        """Page pixels per pixel of `coverage`, at its center."""
        dx, dy = self._compute_x_axis_on_page()
        return float(np.hypot(dx, dy))

    @property
    def rotation_degrees(self) -> float:
        """The direction of the text lines on the page, clockwise from horizontal."""
        dx, dy = self._compute_x_axis_on_page()
        return float(np.degrees(np.arctan2(dy, dx)))

    def map_to_page(self, points: np.ndarray) -> np.ndarray:
        """Transform `points` (point_count, 2) from pixels of `coverage` to page pixels."""
        return transform_points(points, self.to_page_matrix)

    def map_from_page(self, points: np.ndarray) -> np.ndarray:
        """Transform `points` (point_count, 2) from page pixels to pixels of `coverage`."""
        return transform_points(points, np.linalg.inv(self.to_page_matrix))

    def render_black_on_white(self, zoom: float) -> np.ndarray:
        """Return a uint8 image like a clean scan, `zoom` times the size of `coverage`."""
        return 255 - cv2.resize(self.coverage, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)

    def _compute_x_axis_on_page(self) -> np.ndarray:
        """Return the displacement (dx, dy) on the page of a one-pixel step to the right at the center of `coverage`."""
        center = np.array(self.coverage.shape[::-1]) / 2
        start, end = self.map_to_page(center + np.array([[0, 0], [1, 0]]))
        return end - start


def estimate_letter_count(ink: np.ndarray, config: ScaleConfig = DEFAULT_CONFIG.scale) -> float:
    """Estimate the number of letters in `ink`, a uint8 coverage at the normalized pitch, whatever the stroke width."""
    run_rows, _, _ = find_ink_runs(ink > COVERAGE_THRESHOLD)
    return len(run_rows) / config.runs_per_letter
