"""Reduce training pages to clean ink that can be redrawn with any pen.

Pages are cleaned by morphology alone, because the result is the target from which the segmentation network learns.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from skimage.morphology import skeletonize

from examiner.core.transforms import create_placement_matrix
from examiner.preprocessing.background import estimate_ink_level, subtract_background, threshold_ink
from examiner.preprocessing.normalized_ink import NormalizedInk
from examiner.preprocessing.scale import NORMALIZED_PITCH_PX, estimate_pitch, remove_small_components
from examiner.preprocessing.skew import estimate_skew

# Specimens have this multiple of the normalized resolution, so that pen widths can differ by half a pixel.
SUPERSAMPLING_FACTOR = 2
DISTANCE_LEVELS_PER_PIXEL = 8  # the quantization of the center-line distance layer
_SPECIMEN_PITCH_PX = SUPERSAMPLING_FACTOR * NORMALIZED_PITCH_PX
_INK_THRESHOLD = 127
_PAPER_LAYER_VALUES = (0, 255, 0)


@dataclass(frozen=True)
class SpecimenConfig:
    """Lengths in pitches are multiples of the distance between adjacent strokes."""

    # On a whole portrait sheet, the margins are cropped because they hold headers, stamps and shelfmarks.
    min_sheet_aspect_ratio: float = 1.2
    sheet_row_range: tuple[float, float] = (0.09, 0.95)  # fractions of the height
    sheet_column_range: tuple[float, float] = (0.04, 0.96)
    background_kernel_size_px: int = 31
    min_page_component_area_px: int = 12
    min_specimen_component_area_px: int = 10
    stroke_darkness: int = 170  # the gray level to which a typical stroke is scaled
    crop_percentiles: tuple[float, float] = (0.3, 99.7)  # of the ink's coordinates
    crop_sampling_step_px: int = 4
    crop_margin_px: int = 64  # both sides together
    max_side_px: int = 1900

    ink_blur_sigma_px: float = 0.6
    stroke_peak_kernel_size_px: int = 7
    min_stroke_peak_darkness: int = 105
    edge_gain: float = 3

    min_rule_length_pitches: float = 12
    min_vertical_stroke_pitches: float = 0.4  # a stroke that crosses a horizontal rule
    min_horizontal_stroke_pitches: float = 0.5
    max_rule_crossing_density: int = 90  # of 255
    min_blot_size_pitches: float = 1.3
    blot_dilation_kernel_size_px: int = 9

    min_skeleton_length_pitches: float = 60
    distance_blur_sigma_px: float = 0.7
    center_line_radius_px: float = 1.6
    anchor_step_px: int = 8
    anchor_jitter_std_px: float = 4
    crossing_window_px: tuple[int, int] = (161, 25)  # width, height
    crossings_per_pitch_range: tuple[float, float] = (0.3, 1.15)  # flourishes have fewer, and stamps more
    density_window_px: tuple[int, int] = (97, 97)
    typical_density_percentile: float = 40
    max_relative_density: float = 1.7


_CONFIG = SpecimenConfig()


@dataclass(frozen=True, eq=False)
class Specimen:
    """Level writing at SUPERSAMPLING_FACTOR times the normalized resolution."""

    layers: np.ndarray  # (height, width, 3) uint8: ink coverage, distance from the center line, darkness as scanned
    anchor_points: np.ndarray  # (n, 2) of (x, y): points within dense writing, around which patches are sampled

    def sample_patch(self, rng: np.random.Generator, shape: tuple[int, int], linear_map: np.ndarray) -> np.ndarray:
        """Return the layers around a random point, warped by the (2, 2) `linear_map`.

        `shape` is (height, width) at the normalized resolution. The result is SUPERSAMPLING_FACTOR times as large.
        """
        height = SUPERSAMPLING_FACTOR * shape[0]
        width = SUPERSAMPLING_FACTOR * shape[1]
        center = self.anchor_points[rng.integers(len(self.anchor_points))] + rng.normal(
            0, _CONFIG.anchor_jitter_std_px, 2
        )
        translation = np.array([width, height]) / 2 - linear_map @ center
        matrix = np.column_stack([linear_map, translation])
        return cv2.warpAffine(self.layers, matrix, (width, height), borderValue=_PAPER_LAYER_VALUES)


def create_specimen_from_page(gray: np.ndarray) -> Specimen | None:
    """Clean the uint8 page `gray` without a network. Return None if it has too little writing."""
    darkness = subtract_background(_crop_sheet_margins(gray), _CONFIG.background_kernel_size_px)
    mask = remove_small_components(threshold_ink(darkness), _CONFIG.min_page_component_area_px)
    initial_pitch = estimate_pitch(mask)
    pitch = initial_pitch and estimate_pitch(_remove_rules_and_blots(mask, initial_pitch))
    if not pitch:
        return None
    darkness = cv2.convertScaleAbs(darkness, alpha=_CONFIG.stroke_darkness / estimate_ink_level(darkness))
    darkness = _deskew_and_crop(darkness, estimate_skew(mask, pitch), _SPECIMEN_PITCH_PX / pitch, mask)
    coverage = _estimate_coverage(darkness)
    stroke_mask = _remove_rules_and_blots((coverage > _INK_THRESHOLD).astype(np.uint8), _SPECIMEN_PITCH_PX)
    stroke_mask = remove_small_components(stroke_mask, _CONFIG.min_specimen_component_area_px)
    coverage *= _dilate_square(stroke_mask, 3)
    return _build_specimen(coverage, darkness)


def create_specimen_from_ink(ink: NormalizedInk) -> Specimen | None:
    """Convert preprocessed `ink`. Return None if it has too little writing."""
    coverage = 255 - ink.render_black_on_white(SUPERSAMPLING_FACTOR)
    return _build_specimen(coverage, coverage)


def _crop_sheet_margins(gray: np.ndarray) -> np.ndarray:
    height, width = gray.shape
    if height <= _CONFIG.min_sheet_aspect_ratio * width:
        return gray
    top, bottom = (int(fraction * height) for fraction in _CONFIG.sheet_row_range)
    left, right = (int(fraction * width) for fraction in _CONFIG.sheet_column_range)
    return gray[top:bottom, left:right]


def _build_specimen(coverage: np.ndarray, darkness: np.ndarray) -> Specimen | None:
    skeleton = skeletonize(coverage > _INK_THRESHOLD)
    if skeleton.sum() < _CONFIG.min_skeleton_length_pitches * _SPECIMEN_PITCH_PX:
        return None
    distance_px = cv2.distanceTransform((~skeleton).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    distance_px = cv2.GaussianBlur(distance_px, (0, 0), _CONFIG.distance_blur_sigma_px)
    distance_layer = cv2.convertScaleAbs(distance_px, alpha=DISTANCE_LEVELS_PER_PIXEL)
    anchor_points = _find_anchor_points(distance_layer)
    if not len(anchor_points):
        return None
    return Specimen(np.dstack([coverage, distance_layer, darkness]), anchor_points)


def _find_anchor_points(distance_layer: np.ndarray) -> np.ndarray:
    """Return the grid points, (n, 2) of (x, y), at which strokes are about as dense as in ordinary writing."""
    step = _CONFIG.anchor_step_px
    center_lines = (distance_layer < _CONFIG.center_line_radius_px * DISTANCE_LEVELS_PER_PIXEL).astype(np.float32)
    left_edges = np.diff(center_lines).clip(0)
    crossings_per_pitch = _SPECIMEN_PITCH_PX * cv2.blur(left_edges, _CONFIG.crossing_window_px)[::step, ::step]
    density = cv2.blur(center_lines, _CONFIG.density_window_px)[::step, :-1:step]
    min_crossings, max_crossings = _CONFIG.crossings_per_pitch_range
    has_writing = crossings_per_pitch > min_crossings
    typical_density = (
        np.percentile(density[has_writing], _CONFIG.typical_density_percentile) if has_writing.any() else 0
    )
    is_sparse_enough = density < _CONFIG.max_relative_density * typical_density
    is_anchor = has_writing & (crossings_per_pitch < max_crossings) & is_sparse_enough
    return np.argwhere(is_anchor)[:, ::-1] * step


def _deskew_and_crop(darkness: np.ndarray, skew_degrees: float, scale: float, mask: np.ndarray) -> np.ndarray:
    """Rotate and scale `darkness`, and crop it to the bulk of the ink in `mask`."""
    step = _CONFIG.crop_sampling_step_px
    rows, columns = np.nonzero(mask[::step, ::step])
    top_left, bottom_right = np.percentile([columns, rows], _CONFIG.crop_percentiles, axis=1) * step
    size = np.minimum((bottom_right - top_left) * scale + _CONFIG.crop_margin_px, _CONFIG.max_side_px).astype(int)
    matrix = create_placement_matrix(np.ravel((top_left + bottom_right) / 2), size / 2, scale, skew_degrees)
    return cv2.warpAffine(darkness, matrix, tuple(size), flags=cv2.INTER_CUBIC)


def _estimate_coverage(darkness: np.ndarray) -> np.ndarray:
    """Return uint8 ink coverage, with each stroke's edge at half of that stroke's peak darkness."""
    smoothed = cv2.GaussianBlur(darkness, (0, 0), _CONFIG.ink_blur_sigma_px).astype(np.float32)
    local_peak = cv2.blur(_dilate_square(smoothed, _CONFIG.stroke_peak_kernel_size_px), (3, 3))
    local_peak = np.maximum(local_peak, _CONFIG.min_stroke_peak_darkness)
    coverage = 0.5 + _CONFIG.edge_gain * (smoothed / local_peak - 0.5)
    return (255 * coverage.clip(0, 1)).astype(np.uint8)


def _remove_rules_and_blots(mask: np.ndarray, pitch: float) -> np.ndarray:
    """Remove long straight lines and blots from the 0/1 `mask`, keeping the strokes that cross a line."""
    rule_length = _CONFIG.min_rule_length_pitches * pitch
    dilated_mask = _dilate_square(mask, 3)
    horizontal_rules = _open_rectangle(dilated_mask, 1, rule_length)
    vertical_rules = _open_rectangle(dilated_mask, rule_length, 1)
    vertical_strokes = _open_rectangle(mask, _CONFIG.min_vertical_stroke_pitches * pitch, 1)
    horizontal_strokes = _open_rectangle(mask, 1, _CONFIG.min_horizontal_stroke_pitches * pitch)
    # Dilation can fuse the feet of a dense book hand into a line, so few strokes may cross a rule.
    crossing_density = cv2.blur(255 * (vertical_strokes & horizontal_rules), (int(rule_length), 1))
    horizontal_rules &= crossing_density < _CONFIG.max_rule_crossing_density
    rules = (horizontal_rules & (1 - vertical_strokes)) | (vertical_rules & (1 - horizontal_strokes))
    blot_size = _CONFIG.min_blot_size_pitches * pitch
    blots = _dilate_square(_open_rectangle(mask, blot_size, blot_size), _CONFIG.blot_dilation_kernel_size_px)
    return mask & (1 - (rules | blots))


def _open_rectangle(mask: np.ndarray, height: float, width: float) -> np.ndarray:
    """Apply a morphological opening with a rectangle whose sides are made odd."""
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((int(height) | 1, int(width) | 1), np.uint8))


def _dilate_square(image: np.ndarray, kernel_size: int) -> np.ndarray:
    return cv2.dilate(image, np.ones((kernel_size, kernel_size), np.uint8))
