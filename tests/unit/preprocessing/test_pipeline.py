from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.samples import create_blank_page, generate_page, render_typed_page, stack_images

from examiner.core.errors import NoWritingError
from examiner.core.transforms import create_similarity_matrix, get_box_corners, warp_area
from examiner.pages.page import Markup, Page, Region
from examiner.preprocessing.config import DEFAULT_CONFIG
from examiner.preprocessing.lines import find_lines
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD, ScriptType
from examiner.preprocessing.pipeline import preprocess_page
from examiner.preprocessing.text_block import find_text_block

LINE_COUNT = 6
PAGE_IMAGE = generate_page("Ada", 1, LINE_COUNT)


@pytest.fixture(scope="module")
def reference_ink():
    return preprocess_page(Page(PAGE_IMAGE))


def get_ink_page_coordinates(ink):
    """Return the page coordinates x and y of the pixels that `ink` covers almost fully."""
    return ink.map_to_page(np.argwhere(ink.coverage > 200)[:, ::-1]).round().astype(int).T


def compute_ink_precision(ink, gray):
    """Return the fraction of `ink` that maps to within one pixel of a stroke in `gray`."""
    x, y = get_ink_page_coordinates(ink)
    return np.mean(cv2.erode(gray, np.ones((3, 3), np.uint8))[y, x] < 150)


@pytest.mark.parametrize("zoom", [0.5, 1, 3])
def test_preprocess_page_normalizes_scale_and_maps_back_to_page(zoom, reference_ink):
    gray = cv2.resize(PAGE_IMAGE, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    ink = preprocess_page(Page(gray))
    assert ink.scale / zoom == pytest.approx(reference_ink.scale, rel=0.1)
    assert len(find_lines(ink.coverage > COVERAGE_THRESHOLD)) == LINE_COUNT
    assert compute_ink_precision(ink, gray) > 0.9


@pytest.mark.parametrize("degrees", [-14, 6, 90, 180, 270])
def test_preprocess_page_corrects_skew_and_orientation(degrees):
    height, width = PAGE_IMAGE.shape
    outline = get_box_corners(0, 0, width, height)
    gray, _ = warp_area(PAGE_IMAGE, create_similarity_matrix(1, degrees), outline, cv2.BORDER_REPLICATE)
    error_degrees = (preprocess_page(Page(gray)).rotation_degrees + degrees + 180) % 360 - 180
    assert abs(error_degrees) < 1.5


def test_preprocess_page_removes_rules_and_shadows():
    height, width = PAGE_IMAGE.shape
    ruled_image = PAGE_IMAGE.astype(float)
    ruled_image[np.arange(height) % 70 < 2] *= 0.55
    illumination = np.linspace(1, 0.5, width)
    ink = preprocess_page(Page((ruled_image * illumination).astype(np.uint8)))
    assert ink.removed_layers == ("rules",)
    assert compute_ink_precision(ink, PAGE_IMAGE) > 0.93


def test_preprocess_page_finds_light_ink_on_dark_background():
    assert compute_ink_precision(preprocess_page(Page(255 - PAGE_IMAGE)), PAGE_IMAGE) > 0.9


def test_preprocess_page_removes_print_above_handwriting():
    heading = render_typed_page(3)
    ink = preprocess_page(Page(stack_images(heading, PAGE_IMAGE)))
    _, y = get_ink_page_coordinates(ink)
    assert "print" in ink.removed_layers
    assert np.mean(y < len(heading)) < 0.03


def test_preprocess_page_classifies_typed_page_as_print():
    assert preprocess_page(Page(render_typed_page())).script_type is ScriptType.PRINT


@pytest.mark.parametrize(
    "gray",
    [create_blank_page(), np.zeros((500, 500), np.uint8), np.zeros((1, 1), np.uint8), PAGE_IMAGE[:3]],
    ids=["blank", "black", "one-pixel", "three-rows"],
)
def test_preprocess_page_raises_without_writing(gray):
    with pytest.raises(NoWritingError):
        preprocess_page(Page(gray))


def test_preprocess_page_keeps_only_included_region():
    markup = Markup((Region.from_box(0, 0, 5000, 300, include=True),))
    _, y = get_ink_page_coordinates(preprocess_page(Page(PAGE_IMAGE), markup))
    assert y.max() <= 303


def test_preprocess_page_removes_excluded_region():
    markup = Markup((Region.from_box(0, 0, 5000, 300, include=False),))
    _, y = get_ink_page_coordinates(preprocess_page(Page(PAGE_IMAGE), markup))
    assert y.min() >= 297


def test_preprocess_page_applies_custom_config():
    segmentation_config = replace(DEFAULT_CONFIG.segmentation, other_script_max_probability=0)
    ink = preprocess_page(Page(PAGE_IMAGE), config=replace(DEFAULT_CONFIG, segmentation=segmentation_config))
    assert ink.script_type is ScriptType.OTHER_SCRIPT


def test_find_text_block_excludes_margins():
    gray = np.pad(PAGE_IMAGE, 400, constant_values=245)
    cv2.circle(gray, (80, 80), 30, 0, 3)
    left, top, right, bottom = find_text_block(gray)
    assert min(left, top) > 200
    assert (gray[top:bottom, left:right] < 128).sum() == (PAGE_IMAGE < 128).sum()
