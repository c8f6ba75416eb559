import json
import shutil
from contextlib import closing
from unittest.mock import patch

import pypdfium2 as pdfium
import pytest
from support.samples import generate_page, save_image

import examiner
from examiner.explanation.page_analysis import PageAnalysis
from examiner.services.identification.answer import Answer
from examiner.services.identification.search_index import load_index
from examiner.services.identification.writer_search import identify_writer
from examiner.services.page_source import iter_page_sources


def run_query(collection, path, **options):
    (result,) = (result for result in examiner.query(collection, path, **options) if isinstance(result, Answer))
    return result


def read_pdf_text(path):
    with closing(pdfium.PdfDocument(path)) as document:
        return " ".join(" ".join(page.get_textpage().get_text_range() for page in document).split())


def corrupt_segments(collection):
    for path in (collection.folder / "segments").iterdir():
        path.write_bytes(b"corrupt")


def delete_originals(collection, writer):
    for record in collection.entries():
        if record.writer == writer:
            collection.get_original_path(record).unlink()


def open_read_only(collection):
    with patch("os.access", return_value=False):  # file permissions do not apply to root
        return examiner.Collection(collection.folder)


def test_query_searches_every_page_for_read_only_collection_with_corrupt_segments(known_collection, note_path):
    expected = run_query(known_collection, note_path)
    corrupt_segments(known_collection)
    result = run_query(open_read_only(known_collection), note_path)
    assert {path.read_bytes() for path in (known_collection.folder / "segments").iterdir()} == {b"corrupt"}
    assert (result.candidates, result.searched, result.unsearched) == (["Cy"], 10, [])
    assert result.writers[0].score == pytest.approx(expected.writers[0].score, abs=1e-3)


def test_report_lists_unsearched_pages_for_read_only_collection(known_collection, note_path, tmp_path, qapp):
    delete_originals(known_collection, "Cy")
    corrupt_segments(known_collection)
    result = examiner.report(open_read_only(known_collection), str(note_path), tmp_path / "report.pdf")
    assert (result.verdict, result.searched) == ("incomplete", 8)
    text = read_pdf_text(tmp_path / "report.pdf")
    assert "Incomplete search: 2 known pages not searched" in text
    assert "cy-2.png Cy its stored vector cannot be read, and its original is missing" in text
    assert "No candidate" not in text


@pytest.mark.parametrize("missing_writer", ["Cy", "Ada"])
def test_query_is_incomplete_and_logged_when_originals_without_vectors_are_missing(
    known_collection, note_path, missing_writer
):
    delete_originals(known_collection, missing_writer)
    corrupt_segments(known_collection)
    result = run_query(known_collection, note_path)
    expected_names = [f"{missing_writer.lower()}-{number}.png" for number in (1, 2)]
    assert (result.verdict, result.candidates, result.searched) == ("incomplete", [], 8)
    assert [page.entry.name for page in result.unsearched] == expected_names
    assert ("point to Cy" in result.explanation) == (missing_writer == "Ada")
    (details,) = json.loads(known_collection.get_audit_records(1)[0].details)
    assert [page["name"] for page in details["unsearched"]] == expected_names
    assert "original is missing" in details["unsearched"][0]["cause"]


def test_query_is_complete_after_missing_original_is_restored(known_collection, note_path, tmp_path):
    original = known_collection.get_original_path(known_collection.entries()[0])
    moved_path = shutil.move(original, tmp_path)
    corrupt_segments(known_collection)
    assert run_query(known_collection, note_path).verdict == "incomplete"
    shutil.move(moved_path, original)
    assert run_query(known_collection, note_path).candidates == ["Cy"]


def test_answer_is_incomplete_while_pages_await_encoding(known_collection, note_path):
    analyses = [PageAnalysis.from_source(source) for source in iter_page_sources(note_path)]
    result = identify_writer(load_index(known_collection, "sdo"), analyses, top=3)
    assert (result.verdict, result.searched, len(result.unsearched)) == ("incomplete", 0, 10)
    assert "not been encoded yet" in result.explanation


def test_hands_and_evaluate_list_unsearched_pages(known_collection):
    delete_originals(known_collection, "Ben")
    corrupt_segments(known_collection)
    (evaluation,) = examiner.evaluate(known_collection, "stroke")
    for result in evaluation, examiner.hands(known_collection):
        assert [page.entry.name for page in result.unsearched] == ["ben-1.png", "ben-2.png"]
    (caution,) = evaluation.cautions
    assert "2 page(s) were not searched" in caution


def test_report_gives_no_ratio_when_possible_copy_cannot_be_opened(known_collection, tmp_path, qapp):
    delete_originals(known_collection, "Ben")
    rescan = save_image(generate_page("Ben", 1), tmp_path / "rescan.jpg", quality=80)
    result = examiner.report(known_collection, rescan, tmp_path / "report.pdf")
    assert (result.verdict, result.candidates, result.writers[0].log10_lr) == ("incomplete", [], None)
    text = read_pdf_text(tmp_path / "report.pdf")
    assert "ben-1.png was not checked for being a copy" in text
    assert "ben-1.png, cannot be shown: its original is missing" in text
