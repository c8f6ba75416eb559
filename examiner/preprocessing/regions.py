"""Rasterize the regions of a page that a user has included or excluded."""

import cv2
import numpy as np

from examiner.core.transforms import transform_points
from examiner.pages.page import Markup


def get_included_box(markup: Markup, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """Return left, top, right and bottom of the included regions, clipped to a page of `shape` (height, width).

    Without an included region, the box is the whole page.
    """
    height, width = shape
    included_points = [point for region in markup.regions if region.include for point in region.points]
    points = included_points or [(0, 0), (width, height)]
    left, top = np.floor(np.min(points, axis=0)).clip(0, (width, height)).astype(int)
    right, bottom = np.ceil(np.max(points, axis=0)).clip(0, (width, height)).astype(int)
    return left, top, right, bottom


def create_region_mask(markup: Markup, page_to_mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return a uint8 mask of `shape` that is 1 where writing is included. Exclusion takes precedence.

    `page_to_mask` is the 3 x 3 homography from page pixels to pixels of the mask.
    """
    has_included_region = any(region.include for region in markup.regions)
    mask = np.full(shape, 0 if has_included_region else 1, np.uint8)
    for region in sorted(markup.regions, key=lambda region: not region.include):
        polygon = transform_points(np.array(region.points), page_to_mask).round().astype(np.int32)
        cv2.fillPoly(mask, [polygon], int(region.include))
    return mask
