"""The report's raster figures. Each function returns a new uint8 RGB image of shape (height, width, 3)."""

import cv2
import numpy as np

from examiner.core.transforms import create_similarity_matrix, downscale_image, transform_points
from examiner.explanation.page_analysis import PageAnalysis
from examiner.features.fingerprint import PLOTTED_SCALE_COUNT
from examiner.preprocessing.normalized_ink import NormalizedInk
from examiner.reporting.colors import EXCLUDED_REGION_RGB, INCLUDED_REGION_RGB, Rgb

_MAX_PAGE_SIDE_PIXELS = 1500
_REGION_OUTLINE_WIDTH_PIXELS = 4
# An excluded region is a weighted sum of the page and a gray fill.
_EXCLUDED_PAGE_WEIGHT = 0.45
_EXCLUDED_FILL_WEIGHT = 0.55
_DETAIL_HALF_SIZE_PIXELS = (150, 62)  # half the width and half the height, in normalized ink pixels
_DETAIL_ZOOM = 5  # figure pixels per normalized ink pixel
_MIN_MEDIUM_KEYPOINT_LEVEL = PLOTTED_SCALE_COUNT  # the polar plot shows the levels below this
_MAX_MEDIUM_KEYPOINT_LEVEL = 9
_KEYPOINT_LINE_WIDTH_PIXELS = 1


def convert_to_rgb(image: np.ndarray) -> np.ndarray:
    """Return a C-contiguous RGB copy of the grayscale or RGB `image`."""
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image.copy()


def draw_page_regions(analysis: PageAnalysis) -> np.ndarray:
    """Draw the whole page, with its regions outlined and its excluded regions grayed out."""
    page = analysis.encoder_input.page
    scale = min(1, _MAX_PAGE_SIDE_PIXELS / max(page.gray.shape))
    image = convert_to_rgb(downscale_image(page.image, scale))
    for region in analysis.encoder_input.markup.regions:
        outline = transform_points(np.array(region.points), create_similarity_matrix(scale)).astype(np.int32)
        color = INCLUDED_REGION_RGB if region.include else EXCLUDED_REGION_RGB
        if not region.include:
            filled_image = cv2.fillPoly(image.copy(), [outline], color)
            image = cv2.addWeighted(image, _EXCLUDED_PAGE_WEIGHT, filled_image, _EXCLUDED_FILL_WEIGHT, 0)
        cv2.polylines(image, [outline], True, color, _REGION_OUTLINE_WIDTH_PIXELS, cv2.LINE_AA)
    return image


def draw_ink(ink: NormalizedInk, color: Rgb) -> np.ndarray:
    """Draw the ink that was compared, in `color` on white."""
    absorption = 255 - np.array(color)
    return (255 - ink.coverage[..., None] / 255 * absorption).astype(np.uint8)


def draw_keypoints(analysis: PageAnalysis, color: Rgb) -> np.ndarray:
    """Draw the medium-scale keypoints over the densest passage, at the same writing size for any page."""
    crop_center = _find_densest_point(analysis.ink)
    image = convert_to_rgb(analysis.crop_page(crop_center, _DETAIL_HALF_SIZE_PIXELS, _DETAIL_ZOOM))
    levels = analysis.keypoints.level
    is_medium = (levels >= _MIN_MEDIUM_KEYPOINT_LEVEL) & (levels <= _MAX_MEDIUM_KEYPOINT_LEVEL)

    def map_page_to_figure(page_points: np.ndarray) -> np.ndarray:
        crop_points = analysis.ink.map_from_page(page_points) - crop_center + _DETAIL_HALF_SIZE_PIXELS
        return (crop_points * _DETAIL_ZOOM).round().astype(int)

    page_centers, page_tips = analysis.get_keypoint_vectors()
    centers = map_page_to_figure(page_centers[is_medium])
    tips = map_page_to_figure(page_tips[is_medium])
    for center, tip in zip(centers, tips, strict=True):
        radius = round(np.hypot(*(tip - center)))
        cv2.circle(image, tuple(center), radius, color, _KEYPOINT_LINE_WIDTH_PIXELS, cv2.LINE_AA)
        cv2.line(image, tuple(center), tuple(tip), color, _KEYPOINT_LINE_WIDTH_PIXELS, cv2.LINE_AA)
    return image


def _find_densest_point(ink: NormalizedInk) -> np.ndarray:
    """Return the center (x, y), in normalized ink pixels, of the detail-sized window that holds the most ink."""
    half_width, half_height = _DETAIL_HALF_SIZE_PIXELS
    window_size = (2 * half_width, 2 * half_height)
    density = cv2.blur(ink.coverage.astype(np.float32), window_size, borderType=cv2.BORDER_CONSTANT)
    _, _, _, max_location = cv2.minMaxLoc(density)
    return np.array(max_location, float)
