import cv2
import numpy as np
import pytest
from support.samples import generate_page

from examiner.core.transforms import get_box_corners, transform_points
from examiner.pages.page import Page
from examiner.preprocessing.lines import find_lines
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD
from examiner.preprocessing.pipeline import preprocess_page
from examiner.preprocessing.rectification import find_perspective_correction

LINE_COUNT = 6
SHEET_IMAGE = generate_page("Ada", 1, LINE_COUNT)
SHEET_HEIGHT_PX, SHEET_WIDTH_PX = SHEET_IMAGE.shape
SHEET_CORNERS = get_box_corners(0, 0, SHEET_WIDTH_PX, SHEET_HEIGHT_PX)
PHOTO_WIDTH_PX = 1400
PHOTO_HEIGHT_PX = 1050
FOCAL_LENGTH_PX = 0.8 * PHOTO_WIDTH_PX
TABLE_GRAY_LEVEL = 40


def create_camera_homography(rotation_vector_degrees, offset_px=0):
    """Return the homography from sheet to photo for a pinhole camera that faces the center of the rotated sheet."""
    rotation, _ = cv2.Rodrigues(np.radians(rotation_vector_degrees))
    camera_matrix = np.array(
        [[FOCAL_LENGTH_PX, 0, PHOTO_WIDTH_PX / 2 + offset_px], [0, FOCAL_LENGTH_PX, PHOTO_HEIGHT_PX / 2], [0, 0, 1]]
    )
    distance_px = 1.2 * max(SHEET_IMAGE.shape)
    translation = np.array([0, 0, distance_px]) - rotation[:, :2] @ (SHEET_WIDTH_PX / 2, SHEET_HEIGHT_PX / 2)
    return camera_matrix @ np.column_stack([rotation[:, :2], translation])


def render_photo(sheet_to_photo):
    size = (PHOTO_WIDTH_PX, PHOTO_HEIGHT_PX)
    return cv2.warpPerspective(SHEET_IMAGE, sheet_to_photo, size, borderValue=TABLE_GRAY_LEVEL)


@pytest.mark.parametrize("rotation_vector_degrees", [(-35, 0, 0), (0, 30, 0), (25, -20, 8)])
def test_find_perspective_correction_recovers_corners_and_aspect_ratio(rotation_vector_degrees):
    sheet_to_photo = create_camera_homography(rotation_vector_degrees)
    expected_corners = transform_points(SHEET_CORNERS, sheet_to_photo)
    corners, homography = find_perspective_correction(render_photo(sheet_to_photo))
    # The sheet is detected at 400 px, where one pixel is 3.5 pixels of the photo.
    assert corners == pytest.approx(expected_corners, abs=8)
    rectified_corners = transform_points(corners, homography)
    width, height = rectified_corners[2]
    assert rectified_corners == pytest.approx(get_box_corners(0, 0, width, height), abs=0.01)
    assert width / height == pytest.approx(SHEET_WIDTH_PX / SHEET_HEIGHT_PX, rel=0.03)
    assert width * height == pytest.approx(cv2.contourArea(corners), rel=0.001)


@pytest.mark.parametrize("degrees", [0, 10])
def test_find_perspective_correction_returns_none_for_frontal_sheet(degrees):
    assert find_perspective_correction(render_photo(create_camera_homography((0, 0, degrees)))) is None


@pytest.mark.parametrize("offset_px", [-400, 400])
def test_find_perspective_correction_returns_none_for_cropped_sheet(offset_px):
    assert find_perspective_correction(render_photo(create_camera_homography((-35, 0, 0), offset_px))) is None


def test_find_perspective_correction_returns_none_for_scan():
    assert find_perspective_correction(SHEET_IMAGE) is None


def test_preprocess_page_removes_perspective_from_photo():
    sheet_to_photo = create_camera_homography((25, -20, 8))
    ink = preprocess_page(Page(render_photo(sheet_to_photo)))
    top_left, top_right, bottom_right, bottom_left = ink.map_from_page(transform_points(SHEET_CORNERS, sheet_to_photo))
    tolerance_px = 0.02 * np.linalg.norm(top_right - top_left)
    assert bottom_right - bottom_left == pytest.approx(top_right - top_left, abs=tolerance_px)
    assert len(find_lines(ink.coverage > COVERAGE_THRESHOLD)) == LINE_COUNT
