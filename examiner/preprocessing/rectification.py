"""Detect a sheet that was photographed at an angle, and compute the homography to a frontal view."""

import cv2
import numpy as np

from examiner.core.transforms import downscale_image, get_box_corners
from examiner.preprocessing.config import DEFAULT_CONFIG, RectificationConfig

_LOG_TO_UINT8_SCALE = 46  # 255 / log(256), rounded


def find_perspective_correction(
    gray: np.ndarray, config: RectificationConfig = DEFAULT_CONFIG.rectification
) -> tuple[np.ndarray, np.ndarray] | None:
    """Find a bright sheet on a darker background in `gray`, a uint8 image (height, width).

    Returns:
        The sheet's corners, of shape (4, 2), clockwise from the top left, and the 3 x 3 homography that maps them to
        a rectangle of the same area and the sheet's true aspect ratio. None unless all four corners are visible and
        clearly not right angles.
    """
    scale = min(1, config.image_side_px / max(gray.shape))
    preview_corners = _find_sheet_corners(downscale_image(gray, scale), config)
    if preview_corners is None:
        return None
    top_left_index = preview_corners.sum(axis=1).argmin()
    corners = np.roll(preview_corners, -top_left_index, axis=0) / np.float32(scale)
    if not _has_perspective_distortion(corners, config):
        return None
    return corners, _compute_rectifying_homography(corners, gray.shape, config.focal_length_fraction)


def _find_sheet_corners(gray: np.ndarray, config: RectificationConfig) -> np.ndarray | None:
    """Return the corners (4, 2) of the dominant bright region, if it is a quadrilateral clear of the image border."""
    kernel = np.ones((config.closing_size_px, config.closing_size_px), np.uint8)
    background = cv2.morphologyEx(gray, cv2.MORPH_CLOSE, kernel)
    # The logarithm puts the threshold between table and paper, not between lit and shadowed paper.
    log_background = _LOG_TO_UINT8_SCALE * np.log1p(background.clip(config.min_gray_level), dtype=np.float32)
    _, bright_mask = cv2.threshold(log_background.astype(np.uint8), 0, 1, cv2.THRESH_OTSU)
    contours, _ = cv2.findContours(bright_mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    contour = max(contours, key=cv2.contourArea)
    tolerance_px = config.polygon_tolerance_fraction * cv2.arcLength(contour, closed=True)
    corners = cv2.approxPolyDP(cv2.convexHull(contour), tolerance_px, closed=True)[:, 0].astype(np.float32)
    area = cv2.contourArea(contour)
    min_area = max(config.min_image_area_fraction * gray.size, config.min_bright_area_fraction * bright_mask.sum())
    if len(corners) != 4 or area < min_area:
        return None
    if abs(cv2.contourArea(corners) / area - 1) > config.max_area_error_fraction:
        return None
    last_pixel = np.array(gray.shape[::-1]) - 1
    touches_border = (corners <= 0).any() or (corners >= last_pixel).any()
    return None if touches_border else corners


def _has_perspective_distortion(corners: np.ndarray, config: RectificationConfig) -> bool:
    """Return whether the largest deviation of `corners` from a right angle is within the bounds of `config`."""
    sides = np.roll(corners, -1, axis=0) - corners
    side_lengths = np.linalg.norm(sides, axis=1)
    cosines = (sides * np.roll(sides, 1, axis=0)).sum(axis=1) / (side_lengths * np.roll(side_lengths, 1))
    min_cosine = np.sin(np.radians(config.min_corner_deviation_degrees))
    max_cosine = np.sin(np.radians(config.max_corner_deviation_degrees))
    return bool(min_cosine < np.abs(cosines).max() < max_cosine)


def _compute_rectifying_homography(
    corners: np.ndarray, image_shape: tuple[int, ...], focal_length_fraction: float
) -> np.ndarray:
    """Return the homography from `corners` to a rectangle of the same area and the sheet's true aspect ratio.

    In normalized camera coordinates, the first two columns of the homography from the unit square are proportional
    to the sheet's sides (Zhang and He, 2007).
    """
    principal_point = np.array(image_shape[::-1]) / 2
    camera_corners = (corners - principal_point) / (focal_length_fraction * max(image_shape))
    square_to_camera = cv2.getPerspectiveTransform(get_box_corners(0, 0, 1, 1), camera_corners.astype(np.float32))
    width, height = np.linalg.norm(square_to_camera[:, :2], axis=0)
    scale = np.sqrt(cv2.contourArea(corners) / (width * height))
    return cv2.getPerspectiveTransform(corners, get_box_corners(0, 0, width * scale, height * scale))
