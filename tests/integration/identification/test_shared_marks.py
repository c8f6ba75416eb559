from itertools import combinations

import cv2
import numpy as np
import pytest
from support.samples import DATA_DIRECTORY, generate_page, needs_data, save_image, stack_images

import examiner
from examiner.explanation.page_analysis import PageAnalysis
from examiner.explanation.shared_marks import measure_shared_marks
from examiner.services.page_source import iter_page_sources


def generate_card(writer, seed, printed_line_count=5, written_line_count=3):
    """Return a form whose top lines are the same on every card, to simulate print in a script font."""
    return stack_images(
        generate_page("Stranger", 77, printed_line_count), generate_page(writer, seed, written_line_count)
    )


def simulate_photograph(page):
    height, width = page.shape
    corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    offsets = np.float32([[30, 10], [-10, 35], [-35, -10], [5, -25]])
    homography = cv2.getPerspectiveTransform(corners, 0.9 * (corners + offsets))
    warped = cv2.warpPerspective(page, homography, (width, height), borderValue=245)
    return (cv2.GaussianBlur(warped, (0, 0), 0.8) * np.linspace(0.7, 1, width)).astype(np.uint8)


@pytest.mark.parametrize("transform", [np.asarray, simulate_photograph])
def test_compare_gives_no_ratio_for_two_writers_on_one_card(transform, tmp_path):
    questioned = save_image(transform(generate_card("Ada", 3)), tmp_path / "questioned.png")
    known = save_image(generate_card("Ben", 4), tmp_path / "known.png")
    comparison = examiner.compare(str(questioned), str(known))
    assert comparison.log10_lr is None
    assert "draw a region" in comparison.statement


def test_query_reports_no_copy_for_card_that_is_mostly_print(known_collection, tmp_path):
    examiner.add(known_collection, [save_image(generate_card("Ben", 4, 8, 1), tmp_path / "card.png")], writer="Ben")
    (answer,) = examiner.query(known_collection, save_image(generate_card("Ada", 3, 8, 1), tmp_path / "questioned.png"))
    assert (answer.verdict, answer.candidates, answer.copy_of) == ("not-comparable", [], None)


def test_query_supports_no_writer_when_several_filled_in_the_card(known_collection, tmp_path):
    for seed in range(5):
        card = generate_card(["Ben", "Cy", "Eli"][seed % 3], seed)
        examiner.add(known_collection, [save_image(card, tmp_path / f"card-{seed}.png")], writer=f"Respondent {seed}")
    (answer,) = examiner.query(known_collection, save_image(generate_card("Ada", 3), tmp_path / "questioned.png"))
    assert (answer.verdict, answer.candidates) == ("not-comparable", [])
    assert [match.log10_lr for match in answer.writers if match.writer.startswith("Respondent")] == [None] * 5


@needs_data
def test_compare_gives_no_ratio_for_card_in_script_font():
    comparison = examiner.compare(
        DATA_DIRECTORY / "inputs/card-writer-a.png", DATA_DIRECTORY / "inputs/card-writer-b.png"
    )
    assert comparison.log10_lr is None
    assert "printed form" in comparison.statement


@needs_data
def test_shared_marks_are_absent_for_phrase_repeated_by_one_writer():
    paths = sorted((DATA_DIRECTORY / "dev/longitudinal").glob("w0036_*PHR*"))[-3:]
    marks = [PageAnalysis.from_source(source).marks for source in iter_page_sources(paths)]
    assert [measure_shared_marks(*pair).is_substantial for pair in combinations(marks, 2)] == [False] * 3
