import hashlib
import re
import zipfile
from contextlib import closing

import numpy as np
import pypdfium2 as pdfium
import pytest
from support.samples import create_blank_page, generate_page, save_image

import examiner
from examiner.core.errors import ExaminerError
from examiner.explanation.page_analysis import PageAnalysis
from examiner.pages.page import Markup, Region
from examiner.reporting.statements import format_brief_strength, format_likelihood_ratio, format_strength
from examiner.reporting.user_crops import UserCrop, serialize_user_crops
from examiner.services.cases.questioned_pages import store_questioned_pages
from examiner.services.page_source import iter_page_sources, list_page_sources

PAGE_IMAGE_COUNT = 2  # the page and its ink
# The known page, two keypoint overlays, the polar plot, and five similar and five dissimilar pairs of patches.
COMPARISON_IMAGE_COUNT = PAGE_IMAGE_COUNT + 2 + 1 + 2 * (5 + 5)
SECOND_PROPOSITION = "Proposition 2: somebody else, taken at random from writers of the same kind of script, wrote it."


@pytest.fixture
def report_path(tmp_path):
    return tmp_path / "report.pdf"


@pytest.fixture
def blank_path(tmp_path):
    return save_image(create_blank_page(), tmp_path / "blank.png")


def extract_text(pdf_path):
    """Return the text of the report without its footers, with each run of whitespace replaced by one space."""
    with closing(pdfium.PdfDocument(pdf_path)) as document:
        text = " ".join(page.get_textpage().get_text_range() for page in document)
    return re.sub(r" Examiner report on \S+ · page \d+ of \d+", "", " ".join(text.split()))


def extract_section(text, heading, next_heading):
    """Return the part of `text` between `heading` and the first `next_heading` after it."""
    start = text.index(heading) + len(heading)
    return text[start : text.index(next_heading, start)].strip()


def extract_ranking(text):
    return extract_section(text, "Writer Closest page Score Likelihood ratio", "A ranking always puts somebody first")


def list_image_filters(pdf_path):
    """Return the compression filters of each image in the report."""
    with closing(pdfium.PdfDocument(pdf_path)) as document:
        return [image.get_filters() for page in document for image in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])]


def format_expected_ranking(answer, has_ratios):
    rows = []
    for rank, match in enumerate(answer.writers, start=1):
        ratio_cell = "–"
        if has_ratios:
            strength = format_brief_strength(match.log10_lr)
            numerator = "1/" if strength.endswith("against") else ""
            ratio_cell = f"{numerator}{format_likelihood_ratio(match.log10_lr)}: {strength}"
        rows.append(f"{rank} {match.writer} {match.best.title} {match.score:z.2f} {ratio_cell}")
    return " ".join(rows)


def compute_file_hash(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def assert_report_is_traceable(text, answer, collection, questioned_paths):
    """Assert that `text` has the verdict, the model, each page's hash, and the hash of the query's audit record."""
    assert f"{answer.headline} {answer.explanation}" in text
    assert answer.basis in text
    assert f"method {answer.method}, model {answer.model}." in text
    questioned_section = extract_section(text, "The questioned writing", "Ranking")
    assert re.findall(r"SHA-256 (\w+)", questioned_section) == [compute_file_hash(path) for path in questioned_paths]
    known_section = extract_section(text, "Known exhibits of the closest writers", "Measured error rates")
    expected_hashes = [record.sha256 for match in answer.writers[:3] for record in match.pages]
    assert len(expected_hashes) == 6
    assert re.findall(r"SHA-256 (\w+)", known_section) == expected_hashes
    report_record, query_record = collection.get_audit_records(2)
    assert (report_record.action, query_record.action) == ("report", "query")
    assert f"audit log ended with record {query_record.id}: {query_record.hash}" in text


def test_report_states_ranking_and_propositions_for_candidate(known_collection, note_path, report_path):
    writer = "<b>Жанна</b> & Co"  # must be printed literally, not parsed as HTML
    examiner.label(known_collection, examiner.select(known_collection, ["cy-*"]), writer)

    answer = examiner.report(known_collection, [note_path], report_path)

    text = extract_text(report_path)
    assert f"{writer} is a candidate" in text
    assert_report_is_traceable(text, answer, known_collection, [note_path])
    assert len(answer.writers) == 5
    assert extract_ranking(text) == format_expected_ranking(answer, has_ratios=True)
    assert format_strength(answer.writers[0].log10_lr, writer) in text
    assert f"Proposition 1: {writer} wrote the questioned text. {SECOND_PROPOSITION}" in text
    assert f"The closest known writing {answer.writers[0].best.title}, by {writer}." in text
    for phrase in ("Chart of letter forms", "Measured error rates", "not been validated"):
        assert phrase in text
    assert "were pooled" not in text
    # FlateDecode is lossless. Qt's default, DCTDecode, is JPEG.
    assert list_image_filters(report_path) == [["FlateDecode"]] * (PAGE_IMAGE_COUNT + COMPARISON_IMAGE_COUNT)


def test_report_states_regions_notes_and_crops_of_stored_page(known_collection, note_path, report_path):
    (record,) = store_questioned_pages(known_collection, list_page_sources(note_path, "questioned"))
    regions = (Region.from_box(10, 20, 800, 400), Region.from_box(30, 40, 90, 70, include=False))
    known_record = known_collection.entries()[0]
    crops = [
        UserCrop(record.key, (50, 50, 200, 150), "Open loop", arrows=((60, 60, 120, 100),)),
        UserCrop(known_record.key, (50, 50, 200, 150), "Closed loop"),
        UserCrop(9999, (50, 50, 200, 150), "Deleted page"),
    ]
    changes = {
        "markup": known_collection.store_markup(Markup(regions)),
        "exhibit": "Q7",
        "notes": "Left on the desk.",
        "conclusion": "Probably written by Cy.",
        "chart": serialize_user_crops(crops),
    }
    known_collection.edit_pages({record.id: changes})

    answer = examiner.report(known_collection, "note.png", report_path)

    text = extract_text(report_path)
    assert_report_is_traceable(text, answer, known_collection, [note_path])
    questioned_section = extract_section(text, "The questioned writing", "Ranking")
    assert questioned_section.startswith(
        "note.png. Only: x 10 to 800, y 20 to 400 px. Left out: x 30 to 90, y 40 to 70 px. Exhibit Q7."
    )
    assert questioned_section.endswith("Notes: Left on the desk.")
    assert extract_section(text, "The examiner's conclusion", "Name _") == "Probably written by Cy."
    assert extract_section(text, "The examiner's own crops", "Known exhibits") == (
        f"Open loop note.png Closed loop {known_record.title} Deleted page Its page can no longer be read."
    )
    assert len(list_image_filters(report_path)) == PAGE_IMAGE_COUNT + COMPARISON_IMAGE_COUNT + 2


def test_report_states_no_candidate_for_absent_writer(known_collection, report_path, tmp_path):
    questioned_path = save_image(generate_page("Stranger", 9), tmp_path / "stranger.png")

    answer = examiner.report(known_collection, questioned_path, report_path)

    text = extract_text(report_path)
    assert answer.verdict == "no-candidate"
    assert "is a candidate" not in text
    assert_report_is_traceable(text, answer, known_collection, [questioned_path])
    assert extract_ranking(text) == format_expected_ranking(answer, has_ratios=True)
    assert f"Proposition 1: {answer.writers[0].writer} wrote the questioned text. {SECOND_PROPOSITION}" in text
    assert len(list_image_filters(report_path)) == PAGE_IMAGE_COUNT + COMPARISON_IMAGE_COUNT


def test_report_states_no_ratio_for_copy_of_known_page(known_collection, report_path, tmp_path):
    questioned_path = save_image(generate_page("Ben", 1), tmp_path / "copy.jpg", quality=90)

    answer = examiner.report(known_collection, questioned_path, report_path)

    text = extract_text(report_path)
    assert answer.copy_of.name == "ben-1.png"
    assert_report_is_traceable(text, answer, known_collection, [questioned_path])
    assert extract_ranking(text) == format_expected_ranking(answer, has_ratios=False)
    assert f"No likelihood ratio is given: {answer.why_no_ratio}." in text
    assert "Proposition" not in text
    assert "The closest known writing ben-1.png, by Ben." in text
    assert len(list_image_filters(report_path)) == PAGE_IMAGE_COUNT + COMPARISON_IMAGE_COUNT


def test_report_shows_each_page_for_pooled_pages(known_collection, note_path, report_path, tmp_path):
    questioned_paths = [note_path, save_image(generate_page("Cy", 8), tmp_path / "second.png")]

    answer = examiner.report(known_collection, questioned_paths, report_path)

    text = extract_text(report_path)
    assert answer.candidates == ["Cy"]
    assert "These pages were pooled." in text
    assert_report_is_traceable(text, answer, known_collection, questioned_paths)
    assert extract_ranking(text) == format_expected_ranking(answer, has_ratios=True)
    assert f"Proposition 1: Cy wrote the questioned text. {SECOND_PROPOSITION}" in text
    assert len(list_image_filters(report_path)) == 2 * PAGE_IMAGE_COUNT + COMPARISON_IMAGE_COUNT


def test_report_ranks_pages_when_no_page_has_a_writer(known_collection, note_path, report_path):
    examiner.label(known_collection, known_collection.entries(), None)

    answer = examiner.report(known_collection, note_path, report_path)

    expected_rows = [
        f"{rank} – {match.entry.title} {match.score:z.2f} –" for rank, match in enumerate(answer.matches, start=1)
    ]
    assert len(expected_rows) == 10
    assert extract_ranking(extract_text(report_path)) == " ".join(expected_rows)


def test_report_states_no_handwriting_for_blank_page(known_collection, blank_path, report_path):
    examiner.report(known_collection, [blank_path], report_path)
    text = extract_text(report_path)
    assert "No handwriting was found" in text
    assert "Ranking" not in text
    assert len(list_image_filters(report_path)) == 1


def test_report_stores_questioned_page_apart_from_known_pages(known_collection, note_path, report_path):
    examiner.report(known_collection, [note_path], report_path)
    assert [record.name for record in known_collection.entries("questioned")] == ["note.png"]
    assert len(known_collection.entries()) == 10
    assert next(examiner.query(known_collection, [note_path])).copy_of is None


def test_report_raises_when_target_is_an_original_or_an_input(known_collection, note_path, tmp_path):
    scan_path = save_image(create_blank_page(), tmp_path / "scan.pdf")
    examiner.add(known_collection, [scan_path])
    for target in (scan_path, note_path):
        with pytest.raises(ExaminerError):
            examiner.report(known_collection, [note_path], target)
    assert examiner.add(known_collection, [scan_path]).unchanged == 1


def test_report_changes_nothing_when_target_is_a_foreign_file(known_collection, note_path, tmp_path):
    target = tmp_path / "thesis.pdf"
    target.write_bytes(b"thesis")
    last_audit_records = known_collection.get_audit_records(1)
    with pytest.raises(ExaminerError, match="--overwrite"):
        examiner.report(known_collection, note_path, target)
    assert target.read_bytes() == b"thesis"
    assert known_collection.get_audit_records(1) == last_audit_records
    assert known_collection.entries("questioned") == []
    examiner.report(known_collection, note_path, target, overwrite=True)
    assert "Cy is a candidate" in extract_text(target)


def test_report_does_not_claim_blind_review_without_audit_record(known_collection, blank_path, report_path):
    (record,) = examiner.report(known_collection, blank_path, report_path).questioned
    known_collection.edit_pages({record.id: {"blind_view": "Sample B"}})
    examiner.report(known_collection, "blank.png", report_path)
    text = extract_text(report_path)
    assert "The audit log does not show that it was recorded before" in text
    assert "during a blind review" not in text


@pytest.mark.parametrize("relative_path", ["notes.zip", "notes.zip/blank.png"])
def test_report_reads_questioned_page_from_archive(relative_path, known_collection, blank_path, report_path, tmp_path):
    with zipfile.ZipFile(tmp_path / "notes.zip", "w") as archive:
        archive.write(blank_path, "blank.png")
    answer = examiner.report(known_collection, str(tmp_path / relative_path), report_path)
    assert [record.name for record in answer.questioned] == ["blank.png"]


@pytest.mark.parametrize("is_color", [False, True])
def test_crops_are_blank_outside_the_page(is_color, tmp_path):
    pixels = generate_page("Ada", 1)[:, 150:]  # The left edge cuts through strokes.
    if is_color:
        pixels = np.dstack([pixels, pixels, pixels - 20])
    (source,) = iter_page_sources(save_image(pixels, tmp_path / "page.png"))
    analysis = PageAnalysis.from_source(source)
    height = pixels.shape[0]
    outside_point = analysis.ink.map_from_page(np.array([-100, height / 2]))[0]
    assert analysis.crop_page(outside_point, (15, 60)).min() == 255
    assert UserCrop(page=source.record.key, box=(-100, 0, -10, height)).render(analysis).min() == 255
