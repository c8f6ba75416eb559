"""Questioned pages with several hands, and pages set in a script font."""

import json

import cv2
import numpy as np
import pypdfium2
import pytest
from support.samples import SYNTHETIC_HANDS, generate_page, generate_two_hand_page, save_image, stack_images

import examiner
from examiner.cli.main import main
from examiner.features.glyph_repetition import MIN_TYPESET_REPETITION, measure_glyph_repetition
from examiner.pages.page import Page
from examiner.preprocessing.pipeline import preprocess_page


@pytest.fixture
def two_hand_path(tmp_path):
    return save_image(generate_two_hand_page(), tmp_path / "two.png")


def generate_typeset_page(writer):
    """Return a page on which one line by `writer` recurs pixel for pixel, as the letters of a font do."""
    line = generate_page(writer, 20, line_count=1)
    return stack_images(*(np.roll(line, shift, axis=1) for shift in (0, 11, -7, 5, 17)))


def test_query_ranks_each_hand_by_itself(known_collection, two_hand_path):
    (answer,) = examiner.query(known_collection, two_hand_path)
    larger, smaller = answer.regions
    assert (larger.candidates, smaller.candidates) == (["Ben"], ["Ada"])
    assert larger.letters > smaller.letters
    assert (answer.writers, answer.matches, answer.box) == (larger.writers, larger.matches, larger.box)
    assert answer.headline == "Hand A: Ben is a candidate"
    assert "2 hands" in answer.explanation
    assert smaller.box[3] <= larger.box[1]
    audit_details = json.loads(known_collection.get_audit_records(1)[0].details)
    assert [region["candidates"] for region in audit_details[0]["regions"]] == [["Ben"], ["Ada"]]


def test_query_gives_boxes_in_page_pixels_for_rotated_page(known_collection, tmp_path):
    path = save_image(np.rot90(generate_two_hand_page()), tmp_path / "rotated.png")
    (answer,) = examiner.query(known_collection, path)
    ben_region, ada_region = answer.regions
    assert (ben_region.candidates, ada_region.candidates) == (["Ben"], ["Ada"])
    assert ada_region.box[2] <= ben_region.box[0]


@pytest.mark.parametrize("writer", SYNTHETIC_HANDS)
def test_query_keeps_plain_page_as_one_region(known_collection, tmp_path, writer):
    (answer,) = examiner.query(known_collection, save_image(generate_page(writer, 21), tmp_path / "plain.png"))
    (region,) = answer.regions
    assert region.writers == answer.writers
    assert answer.writers[0].writer == writer
    assert "Hand A" not in answer.headline


def test_query_with_pool_does_not_split_page(known_collection, two_hand_path):
    (answer,) = examiner.query(known_collection, two_hand_path, pool=True)
    assert len(answer.regions) == 1


def test_query_reports_copy_of_two_hand_page_without_splitting_it(known_collection, two_hand_path, tmp_path):
    examiner.add(known_collection, two_hand_path, writer="Fay")
    rescan = cv2.resize(generate_two_hand_page(), None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA)
    (answer,) = examiner.query(known_collection, save_image(rescan, tmp_path / "rescan.jpg"))
    assert answer.copy_of.name == "two.png"
    assert len(answer.regions) == 1


def test_query_command_prints_every_hand(known_collection, two_hand_path, capsys):
    main(["query", str(known_collection.folder), str(two_hand_path)])
    output = capsys.readouterr().out
    assert "Hand A: Ben is a candidate" in output
    assert "Hand B: Ada is a candidate" in output
    main(["query", str(known_collection.folder), str(two_hand_path), "--json"])
    regions = json.loads(capsys.readouterr().out)["regions"]
    assert [region["writers"][0]["writer"] for region in regions] == ["Ben", "Ada"]


def test_report_has_verdict_and_known_pages_of_every_hand(known_collection, two_hand_path, tmp_path):
    examiner.report(known_collection, two_hand_path, tmp_path / "report.pdf")
    with pypdfium2.PdfDocument(tmp_path / "report.pdf") as document:
        text = " ".join(word for page in document for word in page.get_textpage().get_text_range().split())
    assert "Hand A: Ben is a candidate" in text
    assert "Hand B: Ada is a candidate" in text.partition("Another hand on the questioned page")[2]
    assert "ada-1.png, by Ada" in text
    assert text.count("The program selected this hand's lines.") == 2


def test_query_and_compare_give_no_ratio_for_typeset_page(known_collection, scan_directory, tmp_path):
    path = save_image(generate_typeset_page("Cy"), tmp_path / "typeset.png")
    (answer,) = examiner.query(known_collection, path)
    assert (answer.headline, answer.verdict, answer.candidates) == ("This looks typeset", "not-comparable", [])
    assert {match.log10_lr for match in answer.writers} == {None}
    assert examiner.compare(path, scan_directory / "Cy").log10_lr is None


def test_glyph_repetition_is_not_measured_on_merged_strokes():
    coverage = preprocess_page(Page(generate_typeset_page("Cy"))).coverage
    assert measure_glyph_repetition(coverage) >= MIN_TYPESET_REPETITION
    assert measure_glyph_repetition(cv2.dilate(coverage, np.ones((7, 7), np.uint8))) == 0


@pytest.mark.parametrize("writer", SYNTHETIC_HANDS)
def test_glyph_repetition_of_handwriting_is_below_threshold(writer):
    ink = preprocess_page(Page(generate_page(writer, 22, line_count=12)))
    assert measure_glyph_repetition(ink.coverage) < MIN_TYPESET_REPETITION
