"""Convert a page to normalized ink.

Scale and orientation are first estimated on a preview, and then corrected from the segmentation network's predictions
until they converge.
"""

import hashlib
import json
import logging
from dataclasses import astuple, dataclass
from functools import cache
from math import exp, log, sqrt

import cv2
import numpy as np

from examiner.core.errors import NoWritingError
from examiner.core.transforms import (
    create_similarity_matrix,
    find_bounding_box,
    get_box_corners,
    is_view_oversized,
    transform_points,
    warp_area,
)
from examiner.pages.page import EMPTY_MARKUP, Markup, Page
from examiner.preprocessing.background import estimate_ink_level, subtract_background
from examiner.preprocessing.config import DEFAULT_CONFIG, PipelineConfig, PreprocessingConfig
from examiner.preprocessing.lines import has_line_structure
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD, NormalizedInk, ScriptType, estimate_letter_count
from examiner.preprocessing.page_geometry import NO_WRITING_MESSAGE, PageGeometry, estimate_page_geometry
from examiner.preprocessing.regions import create_region_mask
from examiner.preprocessing.segmentation import SegmentationResult, read_segmentation_model, segment_ink
from examiner.preprocessing.skew import estimate_skew

_logger = logging.getLogger(__name__)

# Increment when a change in code alters the ink, so that stored pages are encoded again.
_REVISION = 1

# Format 1 collections were written with an identity that hashed only the model and the revision. The key is the
# digest of the configuration that produces the same ink, and the value is the identity under which it was stored.
# Any change of model, revision or config value misses this table, and the entry can then be deleted.
_FORMAT_1_IDENTITIES = {
    "833d5f89c67f88a876d15291ec91a86bcc349813e80f4a02e1cf050c453c7fce": (
        "5b2de05036aedb404db1ead897f08e68cf5f1587f13fb2488b1a093d2b5ea1dc"
    ),
}


@dataclass(frozen=True, eq=False)
class _PassResult:
    """One run of the segmentation network on a scaled and rotated view of the page."""

    segmentation: SegmentationResult
    darkness: np.ndarray  # (height, width) uint8: the view without its background
    page_to_view: np.ndarray  # (3, 3) homography from page pixels to pixels of the view
    ink_level: float  # the darkness by which the network's input was divided


@cache
def get_preprocessing_identity(config: PreprocessingConfig = DEFAULT_CONFIG) -> str:
    """Return a SHA-256 hex digest that changes with the segmentation model, the revision and any value of `config`.

    Field names are not hashed, so that they can change without invalidating stored vectors.
    """
    serialized_values = json.dumps([_REVISION, astuple(config)]).encode()
    digest = hashlib.sha256(read_segmentation_model() + serialized_values).hexdigest()
    return _FORMAT_1_IDENTITIES.get(digest, digest)


def preprocess_page(
    page: Page, markup: Markup = EMPTY_MARKUP, config: PreprocessingConfig = DEFAULT_CONFIG
) -> NormalizedInk:
    """Return the handwriting of `page`, within the regions and at the orientation that `markup` specifies, if any.

    Raises:
        NoWritingError: If the page has no writing, or is a skewed strip that is too long to rotate.
    """
    geometry = estimate_page_geometry(page, markup, config)
    last_pass, skew_degrees = _segment_until_converged(geometry, markup, config)
    return _create_normalized_ink(last_pass, skew_degrees, config)


def _segment_until_converged(
    geometry: PageGeometry, markup: Markup, config: PreprocessingConfig
) -> tuple[_PassResult, float]:
    """Iterate on scale, rotation and ink level. Return the last pass that found text, and its skew in degrees."""
    content_area_px = max(1, cv2.contourArea(geometry.content_outline))
    max_scale = min(config.pipeline.max_scale, sqrt(config.pipeline.max_working_area_px / content_area_px))
    scale = min(geometry.initial_scale, max_scale)
    rotation_degrees = -90.0 * (markup.quarter_turns or 0)
    can_reorient = markup.quarter_turns is None
    ink_level = None
    last_pass = None
    skew_degrees = 0.0
    for _ in range(config.pipeline.max_pass_count):
        current_pass = _run_pass(geometry, markup, scale, rotation_degrees, ink_level, config)
        if current_pass is None:
            # Texture or a pattern can make the estimated pitch far too small. Retry once as if the content were a note.
            content_side_px = np.ptp(geometry.content_outline, axis=0).max()
            fallback_scale = min(max_scale, config.pipeline.fallback_side_px / content_side_px)
            if last_pass is not None or scale == fallback_scale:
                break
            scale = fallback_scale
            continue

        last_pass = current_pass
        segmentation = current_pass.segmentation
        ink_mask = segmentation.coverage > COVERAGE_THRESHOLD
        quarter_turns = _detect_quarter_turns(segmentation, config.pipeline) if can_reorient else 0
        skew_degrees = 0.0 if quarter_turns else estimate_skew(ink_mask, config.scale.normalized_pitch_px, config.skew)
        ink_level = estimate_ink_level(current_pass.darkness * ink_mask, config.background)
        next_scale = min(max_scale, scale * exp(-segmentation.log_scale_error))
        if quarter_turns:
            _logger.debug("Rotating the page by %d quarter turns", quarter_turns)
            can_reorient = False
        elif _has_converged(current_pass, next_scale / scale, skew_degrees, ink_level, config.pipeline):
            break

        scale = next_scale
        rotation_degrees = rotation_degrees + skew_degrees - 90 * quarter_turns
        crop_to_view = create_similarity_matrix(scale, rotation_degrees) @ geometry.rectification
        if is_view_oversized(crop_to_view, geometry.content_outline):
            # The next pass measures the skew again, and `_create_normalized_ink` handles it.
            rotation_degrees = 90.0 * round(rotation_degrees / 90)
    if last_pass is None:
        raise NoWritingError(NO_WRITING_MESSAGE)
    return last_pass, skew_degrees


def _run_pass(
    geometry: PageGeometry,
    markup: Markup,
    scale: float,
    rotation_degrees: float,
    ink_level: float | None,
    config: PreprocessingConfig,
) -> _PassResult | None:
    """Warp the page, subtract its background and segment it. Return None if the network finds no text.

    `rotation_degrees` is counterclockwise. An `ink_level` of None is estimated from the view.
    """
    transform = create_similarity_matrix(scale, rotation_degrees) @ geometry.rectification
    view, crop_to_view = warp_area(geometry.crop, transform, geometry.content_outline, cv2.BORDER_REPLICATE)
    _logger.debug("Segmenting a view of shape %s at scale %.3f and %.2f degrees", view.shape, scale, rotation_degrees)
    page_to_view = crop_to_view @ geometry.page_to_crop
    darkness = subtract_background(view, config.pipeline.background_kernel_size_px, config.background)
    view_outline = transform_points(geometry.content_outline, crop_to_view).round().astype(np.int32)
    darkness &= cv2.fillConvexPoly(np.zeros_like(darkness), view_outline, 255)
    if markup.regions:
        darkness *= create_region_mask(markup, page_to_view, darkness.shape)
    ink_level = ink_level or estimate_ink_level(darkness, config.background)
    segmentation = segment_ink(darkness, ink_level, config.segmentation)
    if segmentation is None:
        return None
    return _PassResult(segmentation=segmentation, darkness=darkness, page_to_view=page_to_view, ink_level=ink_level)


def _detect_quarter_turns(segmentation: SegmentationResult, config: PipelineConfig) -> int:
    """Return the number of counterclockwise quarter turns, 0 to 3, by which the writing is rotated.

    A nonzero result needs strong evidence: most pages are upright, and an unfamiliar script has no known orientation.
    """
    if abs(segmentation.log_scale_error) >= config.max_orientation_log_scale_error:
        return 0
    _, left_probability, upside_down_probability, right_probability = segmentation.orientation_probabilities
    if left_probability + right_probability > config.min_sideways_probability:
        return 1 if left_probability > right_probability else 3
    if segmentation.script_type is ScriptType.OTHER_SCRIPT:
        min_probability = config.min_other_script_upside_down_probability
    else:
        min_probability = config.min_upside_down_probability
    return 2 if upside_down_probability > min_probability else 0


def _has_converged(
    result: _PassResult, scale_ratio: float, skew_degrees: float, measured_ink_level: float, config: PipelineConfig
) -> bool:
    """Return whether the corrections measured on `result` are too small to need another pass."""
    # Another pass over a short note is cheap, and its scale is the least certain.
    is_note = result.darkness.size < config.max_note_area_px
    log_scale_tolerance = config.note_log_scale_tolerance if is_note else config.page_log_scale_tolerance
    return (
        abs(log(scale_ratio)) < log_scale_tolerance
        and abs(skew_degrees) < config.skew_tolerance_degrees
        and abs(log(measured_ink_level / result.ink_level)) < config.log_ink_level_tolerance
    )


def _create_normalized_ink(result: _PassResult, skew_degrees: float, config: PreprocessingConfig) -> NormalizedInk:
    """Correct the residual scale and skew of `result`, and crop it to the ink."""
    segmentation = result.segmentation
    if estimate_letter_count(segmentation.coverage, config.scale) < config.pipeline.min_letter_count:
        raise NoWritingError(NO_WRITING_MESSAGE)
    margin_px = config.pipeline.ink_margin_pitches * config.scale.normalized_pitch_px
    outline = get_box_corners(*find_bounding_box(segmentation.coverage > COVERAGE_THRESHOLD))
    outline += get_box_corners(-margin_px, -margin_px, margin_px, margin_px)
    scale = exp(-segmentation.log_scale_error)
    if is_view_oversized(create_similarity_matrix(scale, skew_degrees), outline):
        if abs(skew_degrees) > config.pipeline.max_uncorrected_skew_degrees:
            raise NoWritingError(
                f"its lines are skewed by {abs(skew_degrees):.0f} degrees, and the image is too long and narrow to "
                "rotate; split it into shorter images, or mark a region"
            )
        _logger.debug("Leaving a skew of %.2f degrees in a long strip", skew_degrees)
        skew_degrees = 0.0
    correction = create_similarity_matrix(scale, skew_degrees)
    coverage, view_to_ink = warp_area(segmentation.coverage, correction, outline, cv2.BORDER_CONSTANT)

    removed_layers = []
    if segmentation.is_print_removed:
        removed_layers.append("print")
    if _has_removed_rules(result, config):
        removed_layers.append("rules")
    return NormalizedInk(
        coverage=coverage,
        to_page_matrix=np.linalg.inv(view_to_ink @ result.page_to_view),
        script_type=ScriptType.PRINT if _is_picture(coverage, config) else segmentation.script_type,
        removed_layers=tuple(removed_layers),
    )


def _is_picture(coverage: np.ndarray, config: PreprocessingConfig) -> bool:
    """Return whether `coverage` has enough ink for a line of text, but no line structure."""
    if has_line_structure(coverage, config.lines):
        return False
    return estimate_letter_count(coverage, config.scale) >= config.pipeline.min_line_structure_letter_count


def _has_removed_rules(result: _PassResult, config: PreprocessingConfig) -> bool:
    """Return whether the network removed long horizontal marks whose total length exceeds the image's width."""
    is_mark = result.darkness > config.pipeline.min_rule_ink_levels * result.ink_level
    removed_mask = (is_mark & (result.segmentation.coverage < config.pipeline.max_rule_coverage)).astype(np.uint8)
    min_length_px = int(config.pipeline.min_rule_length_pitches * config.scale.normalized_pitch_px)
    rule_mask = cv2.erode(removed_mask, np.ones((1, min_length_px), np.uint8))
    # Only upper edges are counted, so that the length does not depend on a rule's thickness.
    total_length_px = np.count_nonzero(rule_mask[1:] > rule_mask[:-1])
    return bool(total_length_px > config.pipeline.min_total_rule_length_widths * rule_mask.shape[1])
