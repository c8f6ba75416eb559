"""The initial estimate of a page's polarity, content area, perspective and scale, made on a downscaled preview."""

import logging
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from examiner.core.errors import NoWritingError
from examiner.core.transforms import (
    create_similarity_matrix,
    downscale_by_factor,
    find_bounding_box,
    get_box_corners,
    transform_points,
)
from examiner.pages.page import Markup, Page
from examiner.preprocessing.background import has_light_ink, subtract_background, threshold_ink
from examiner.preprocessing.config import PreprocessingConfig
from examiner.preprocessing.rectification import find_perspective_correction
from examiner.preprocessing.regions import create_region_mask, get_included_box
from examiner.preprocessing.scale import estimate_pitch

_logger = logging.getLogger(__name__)

NO_WRITING_MESSAGE = "no handwriting was found on it"


@dataclass(frozen=True, eq=False)
class PageGeometry:
    """The included part of a page, and the first estimate of how to normalize it."""

    crop: np.ndarray  # (height, width) uint8: the included part of the page, dark on light
    page_to_crop: np.ndarray  # (3, 3) translation from page pixels to pixels of `crop`
    content_outline: np.ndarray  # (4, 2) float32: the quadrilateral in `crop` that contains the marks
    rectification: np.ndarray  # (3, 3) homography that removes the perspective from `crop`; otherwise the identity
    initial_scale: float  # estimated factor that brings the writing to the normalized pitch


def estimate_page_geometry(page: Page, markup: Markup, config: PreprocessingConfig) -> PageGeometry:
    """Crop `page` to the regions that `markup` includes, and estimate its geometry.

    Raises:
        NoWritingError: If the crop is too small, or has too few marks for an estimate of the pitch.
    """
    left, top, right, bottom = get_included_box(markup, page.gray.shape)
    crop = page.gray[top:bottom, left:right]
    page_to_crop = create_similarity_matrix(shift=(-left, -top))
    if min(crop.shape) < config.pipeline.min_page_side_px:
        raise NoWritingError("it is too small to hold writing")
    preview, crop_to_preview = downscale_by_factor(crop, ceil(sqrt(crop.size / config.pipeline.max_preview_area_px)))
    if has_light_ink(preview, config.background):
        _logger.debug("Inverting a page with light ink")
        crop = 255 - crop
        preview = 255 - preview

    darkness = subtract_background(preview, config.pipeline.preview_background_kernel_size_px, config.background)
    mark_mask = threshold_ink(darkness, config.background)
    if markup.regions:
        mark_mask &= create_region_mask(markup, crop_to_preview @ page_to_crop, mark_mask.shape)
    pitch = estimate_pitch(mark_mask, config.scale)
    if pitch is None:
        raise NoWritingError(NO_WRITING_MESSAGE)

    preview_to_crop = np.linalg.inv(crop_to_preview)
    correction = find_perspective_correction(preview, config.rectification)
    if correction is None:
        margin_px = round(config.pipeline.content_margin_pitches * pitch)
        preview_outline = get_box_corners(*find_bounding_box(mark_mask, margin_px))
        rectification = np.eye(3)
    else:
        _logger.debug("Correcting the perspective of a photographed sheet")
        preview_outline, preview_rectification = correction
        rectification = preview_to_crop @ preview_rectification @ crop_to_preview
    return PageGeometry(
        crop=crop,
        page_to_crop=page_to_crop,
        content_outline=transform_points(preview_outline, preview_to_crop).astype(np.float32),
        rectification=rectification,
        initial_scale=crop_to_preview[0, 0] * config.scale.normalized_pitch_px / pitch,
    )
