"""Align the coordinates of a layout file with the decoded page: unit, scale and EXIF orientation.

The stored frame is that of the pixels in the image file. The displayed frame is that of the decoded page, after its
EXIF orientation has been applied. Layout programs use either, and neither ALTO nor PAGE records which.
"""

import logging
import math
from dataclasses import dataclass

import cv2
import numpy as np

from examiner.pages.page import Page, Polygon
from examiner.pages.readers.raster import open_image
from examiner.pages.source import Source, open_source

_UNITS_PER_INCH = {"mm10": 254, "inch1200": 1200}
_SIZE_TOLERANCE = 0.05  # relative, for the aspect ratio and for outlines beyond the edge
# For each EXIF orientation, the affine map from the stored to the displayed frame, both scaled to the unit square.
_STORED_TO_DISPLAYED = {
    1: ((1, 0, 0), (0, 1, 0)),
    2: ((-1, 0, 1), (0, 1, 0)),
    3: ((-1, 0, 1), (0, -1, 1)),
    4: ((1, 0, 0), (0, -1, 1)),
    5: ((0, 1, 0), (1, 0, 0)),
    6: ((0, -1, 1), (1, 0, 0)),
    7: ((0, -1, 1), (-1, 0, 1)),
    8: ((0, 1, 0), (-1, 0, 1)),
}
_TRANSPOSING_ORIENTATIONS = (5, 6, 7, 8)

_INK_MASK_PIXEL_COUNT = 1_000_000
_INK_KERNEL_SIZE_PIXELS = 15  # of the mask
# Where the size fits both frames, the displayed frame is chosen only if its outlines cover this multiple of the ink
# that the stored frame's cover, or if they cover nearly all ink and the stored frame's do not.
_MIN_INK_RATIO = 5
_MIN_COMPLETE_COVERAGE = 0.95
_MAX_INCOMPLETE_COVERAGE = 0.85

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LayoutGeometry:
    """The page size and outlines of a layout file, all in `unit`."""

    page_size: tuple[float, float] | None  # (width, height)
    unit: str  # ALTO's MeasurementUnit
    outlines: list[Polygon]
    text_outlines: list[Polygon]  # the tightest outlines of the main text


def fit_layout_transform(geometry: LayoutGeometry, page: Page, image_source: Source) -> np.ndarray:
    """Return the (2, 3) affine map from layout coordinates to the pixels of `page`. Raises ValueError."""
    height, width = page.gray.shape
    transforms = []
    for orientation in dict.fromkeys((page.exif_orientation, 1)):  # the stored frame, then the displayed frame
        is_transposed = orientation in _TRANSPOSING_ORIENTATIONS
        if geometry.page_size:
            layout_size = np.array(geometry.page_size)
            frame_aspect = height / width if is_transposed else width / height
            is_fitting = abs(frame_aspect * layout_size[1] / layout_size[0] - 1) < _SIZE_TOLERANCE
        else:
            displayed_size = _compute_displayed_size(geometry.unit, page, image_source)
            layout_size = displayed_size[::-1] if is_transposed else displayed_size
            extent = np.concatenate(geometry.outlines).max(axis=0)
            is_fitting = (extent <= layout_size * (1 + _SIZE_TOLERANCE)).all()
        if is_fitting:
            to_pixels = np.array([[width], [height]]) * _STORED_TO_DISPLAYED[orientation]
            transforms.append(to_pixels / [*layout_size, 1])

    if not transforms and geometry.page_size:
        layout_width, layout_height = geometry.page_size
        raise ValueError(
            f"it describes a page of another shape, {layout_width:g} x {layout_height:g} against {width} x {height}"
        )
    if not transforms:
        raise ValueError(f"it gives no page size, and its outlines, read as {geometry.unit}, extend beyond the image")
    if len(transforms) == 1:
        return transforms[0]
    return _choose_transform_by_ink(geometry.text_outlines, page, *transforms)


def transform_outline(outline: Polygon, transform: np.ndarray) -> Polygon:
    """Apply the (2, 3) affine map `transform` to `outline`, and round to a tenth of a pixel."""
    points = np.array(outline) @ transform[:, :2].T + transform[:, 2]
    return tuple((round(x, 1), round(y, 1)) for x, y in points.tolist())


def _compute_displayed_size(unit: str, page: Page, image_source: Source) -> np.ndarray:
    """Return (width, height) after EXIF rotation, in `unit`: "pixel" (the file's own), "mm10" or "inch1200".

    Raises ValueError for another unit, or if the size or the resolution is unknown.
    """
    decoded_size = np.array(page.gray.shape[::-1])
    if unit == "pixel":
        # Decoding reduces a very large image and resamples a fax, so the header gives the size in the file's pixels.
        with open_source(image_source) as file:
            try:
                header_size = np.array(open_image(file).size)
            except OSError as error:
                raise ValueError("it gives no page size, and the image has no size in pixels") from error
        if page.exif_orientation == 1:
            return header_size
        # Pillow applies the orientation to the header's size for some formats only.
        is_same_shape = (header_size[0] > header_size[1]) == (decoded_size[0] > decoded_size[1])
        return header_size if is_same_shape else header_size[::-1]
    if unit not in _UNITS_PER_INCH:
        raise ValueError(f"it gives no page size, and its unit, '{unit}', is not pixel, mm10 or inch1200")
    if page.dpi is None:
        raise ValueError(f"it gives no page size, and the image has no resolution to convert {unit} to pixels")
    return decoded_size / page.dpi * _UNITS_PER_INCH[unit]


def _choose_transform_by_ink(
    outlines: list[Polygon], page: Page, stored_transform: np.ndarray, displayed_transform: np.ndarray
) -> np.ndarray:
    """Return `displayed_transform` if `outlines` cover clearly more ink under it, otherwise `stored_transform`."""
    scale = min(1, math.sqrt(_INK_MASK_PIXEL_COUNT / page.gray.size))
    mask_size = [max(1, round(side * scale)) for side in page.gray.shape[::-1]]
    gray = cv2.resize(page.gray, mask_size, interpolation=cv2.INTER_AREA)
    contrast = cv2.morphologyEx(
        gray, cv2.MORPH_BLACKHAT, np.ones((_INK_KERNEL_SIZE_PIXELS, _INK_KERNEL_SIZE_PIXELS), np.uint8)
    )
    _, ink_mask = cv2.threshold(contrast, 0, 1, cv2.THRESH_OTSU)

    def compute_coverage(transform: np.ndarray) -> float:
        """Return the fraction of the ink that lies within the transformed outlines."""
        outline_mask = np.zeros_like(ink_mask)
        for outline in outlines:
            cv2.fillPoly(outline_mask, [np.array(transform_outline(outline, transform * scale), np.int32)], 1)
        return cv2.countNonZero(outline_mask & ink_mask) / max(1, cv2.countNonZero(ink_mask))

    stored_coverage = compute_coverage(stored_transform)
    displayed_coverage = compute_coverage(displayed_transform)
    _logger.debug(
        "Ink coverage is %.2f in the stored frame, %.2f in the displayed", stored_coverage, displayed_coverage
    )
    is_displayed = displayed_coverage > _MIN_INK_RATIO * stored_coverage or (
        displayed_coverage > _MIN_COMPLETE_COVERAGE and stored_coverage < _MAX_INCOMPLETE_COVERAGE
    )
    return displayed_transform if is_displayed else stored_transform
