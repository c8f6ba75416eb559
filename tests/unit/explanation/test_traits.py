from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from examiner.explanation.traits import compare_traits, format_measurement, measure_traits
from examiner.pages.page import Page
from examiner.preprocessing.pipeline import preprocess_page
from examiner.synthesis.handwriting import SyntheticHand, render_page

BASE_HAND = SyntheticHand(3, cursive_probability=0)
RENDER_SCALE = 2.2


@cache
def measure_rendered_page(hand, pen_width_px):
    gray = render_page(hand, 1, scale=RENDER_SCALE, stroke_width_px=pen_width_px)
    return measure_traits(preprocess_page(Page(gray)), dpi=None)


def measure_hand(pen_width_px=3, **hand_changes):
    """Return the traits of a page by BASE_HAND, with `hand_changes` applied to its fields."""
    return measure_rendered_page(replace(BASE_HAND, **hand_changes), pen_width_px)


@pytest.mark.parametrize("slant_degrees", [-20, 0, 15, 35])
def test_measure_traits_recovers_slant(slant_degrees):
    assert measure_hand(slant=slant_degrees).slant == pytest.approx(slant_degrees, abs=4)


@pytest.mark.parametrize("line_gap", [36, 50])
def test_measure_traits_recovers_line_spacing(line_gap):
    assert measure_hand(line_gap=line_gap).line_spacing == pytest.approx(line_gap * RENDER_SCALE, rel=0.05)


def test_measure_traits_recovers_word_spacing_difference():
    difference_px = measure_hand(word_gap=26).word_spacing - measure_hand(word_gap=14).word_spacing
    assert difference_px == pytest.approx(12 * RENDER_SCALE, rel=0.15)


@pytest.mark.parametrize("pen_width_px", [3, 5])
def test_measure_traits_recovers_stroke_width(pen_width_px):
    line_image = cv2.line(np.zeros((60, 60), np.uint8), (10, -9), (10, 70), 255, pen_width_px, cv2.LINE_AA)
    expected_width_px = line_image[30].sum() / 255
    assert measure_hand(pen_width_px).stroke_width == pytest.approx(expected_width_px, rel=0.2)


def test_measure_traits_reports_larger_spread_for_mixed_slants():
    images = [render_page(replace(BASE_HAND, slant=slant), 1, line_count=4)[:, :1000] for slant in (-13, 13)]
    traits = measure_traits(preprocess_page(Page(np.vstack(images))), dpi=None)
    assert traits.slant_spread > measure_hand().slant_spread + 1


def test_measure_traits_reports_lower_roundness_for_narrow_letters():
    assert measure_hand(width=0.6).roundness < measure_hand(width=1.2).roundness - 10


def test_compare_traits_uses_millimeters_only_if_every_dpi_is_known():
    photo_traits = measure_hand()
    scan_traits = measure_traits(
        preprocess_page(Page(render_page(BASE_HAND, 1, scale=RENDER_SCALE, stroke_width_px=3))), dpi=254
    )
    rows = {row.name: row for row in compare_traits(scan_traits, [scan_traits])}
    assert float(rows["Line spacing"].questioned.removesuffix(" mm")) == pytest.approx(8.8, abs=0.3)
    assert not any("mm" in row.questioned + row.known for row in compare_traits(photo_traits, [scan_traits]))


@pytest.mark.parametrize(("slant_degrees", "expected"), [(8, True), (35, False)])
def test_compare_traits_tests_slant_against_known_range(slant_degrees, expected):
    known_traits = [measure_hand(slant=0), measure_hand(slant=15)]
    slant_row = compare_traits(measure_hand(slant=slant_degrees), known_traits)[0]
    assert slant_row.is_within_range is expected


def test_format_measurement_gives_length_and_displayed_angle():
    assert format_measurement(np.array([[0, 100], [100, 0]]), 0, 254) == "14.1 mm, 45° from level"
    assert format_measurement(np.array([[0, 0], [30, 0]]), 1, None) == "30 px, 90° from level"
