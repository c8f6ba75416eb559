"""Labels from sheets and directories, retries, and one image under two writers."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from support.samples import create_blank_page, generate_page, save_image

import examiner
from examiner.services.ingest import label_conflicts
from examiner.services.ingest.add import retry_skipped_files


def create_page(seed=1):
    return generate_page("Ada", seed, line_count=3)


def save_pdf(path):
    path.parent.mkdir(exist_ok=True)
    first_image, second_image = (Image.fromarray(create_page(seed)) for seed in (1, 2))
    first_image.save(path, save_all=True, append_images=[second_image])


def write_sheet(tmp_path, rows):
    (tmp_path / "labels.csv").write_text(f"file,writer,page\n{rows}\n")
    return tmp_path / "labels.csv"


def get_writers(collection):
    return [record.writer for record in collection.entries()]


def test_add_accepts_one_path_as_string(empty_collection, tmp_path):
    save_image(create_page(), tmp_path / "Ada" / "1.png")
    examiner.add(empty_collection, str(tmp_path / "Ada"), writers_from_folders=True)
    assert get_writers(empty_collection) == ["Ada"]


def test_add_skips_file_for_row_beyond_last_page(empty_collection, tmp_path):
    save_pdf(tmp_path / "a.pdf")
    (skipped,) = examiner.add(
        empty_collection, tmp_path / "a.pdf", labels=write_sheet(tmp_path, "a,Ada,2\na,Bob,3")
    ).skipped
    assert skipped.cause == "row 3 of the label sheet names page 3, but its last is page 2"
    assert get_writers(empty_collection) == []


def test_retry_skips_file_with_two_writers_until_sheet_is_corrected(empty_collection, tmp_path):
    path = save_image(create_page(), tmp_path / "a.png")
    sheet = write_sheet(tmp_path, "a.png,Ada\na.png,Bob")
    examiner.add(empty_collection, path, labels=sheet)
    assert "gives it both" in retry_skipped_files(empty_collection).skipped[0].cause
    sheet.unlink()
    assert "labels.csv cannot be read" in retry_skipped_files(empty_collection).skipped[0].cause
    assert get_writers(empty_collection) == []
    write_sheet(tmp_path, "a.png,Bob\nother.png,Cy")
    assert retry_skipped_files(empty_collection).notices == []
    assert (get_writers(empty_collection), empty_collection.get_skipped_files()) == (["Bob"], [])


def test_retry_keeps_writers_of_pages(empty_collection, tmp_path):
    (tmp_path / "a.pdf").touch()
    examiner.add(empty_collection, tmp_path / "a.pdf", labels=write_sheet(tmp_path, "a.pdf,Ada,1\na.pdf,Bob,2"))
    save_pdf(tmp_path / "a.pdf")
    retry_skipped_files(empty_collection)
    assert get_writers(empty_collection) == ["Ada", "Bob"]


def test_retry_does_not_apply_row_of_another_file(empty_collection, tmp_path):
    save_image(create_page(), tmp_path / "in" / "1.png")
    (tmp_path / "in" / "1.tif").touch()
    examiner.add(empty_collection, tmp_path / "in", labels=write_sheet(tmp_path, "1.png,Ada"))
    save_image(create_page(2), tmp_path / "in" / "1.tif")
    assert retry_skipped_files(empty_collection).notices == ["1.tif is not in labels.csv: it has no writer."]
    assert get_writers(empty_collection) == ["Ada", None]


def test_retry_keeps_directory_writer_and_order_of_opening(empty_collection, tmp_path):
    path = save_image(create_blank_page(), tmp_path / "Ada" / "requested" / "1.png")
    path.write_bytes(b"")
    examiner.add(empty_collection, tmp_path / "Ada", writers_from_folders=True, openings=True, right_to_left=True)
    save_image(np.hstack([create_page(), create_page()]), path)
    retry_skipped_files(empty_collection)
    assert [(record.writer, record.part) for record in empty_collection.entries()] == [
        ("Ada", "right"),
        ("Ada", "left"),
    ]


@pytest.mark.parametrize(
    ("directory", "writer", "cause", "expected_writers"),
    [
        ("Ada", "Ada", "labels.csv gives it both to 'Ada' and, in row 3, to 'Bob'", []),
        ("Ada", "Ada", "it is empty", ["Ada", None]),
        ("Bob", "Ada", "it is empty", [None, None]),
        ("requested", "requested", "it is empty", [None, None]),
    ],
)
def test_retry_applies_only_confirmed_label_of_legacy_row(
    directory, writer, cause, expected_writers, empty_collection, tmp_path
):
    path = tmp_path / directory / "a.pdf"
    save_pdf(path)
    options = json.dumps({"writer": writer, "in_place": False, "openings": False})
    empty_collection.update_skipped_files([], [(path.as_uri(), cause, options)])
    (notice,) = retry_skipped_files(empty_collection).notices
    assert "a.pdf" in notice
    assert get_writers(empty_collection) == expected_writers


def test_add_reports_same_pixels_within_batch(empty_collection, tmp_path):
    save_image(create_page(), tmp_path / "in" / "Ada" / "1.png")
    save_image(create_page(), tmp_path / "in" / "Bob" / "1.tif", dpi=(300, 300))
    for _ in range(2):
        (skipped,) = examiner.add(empty_collection, tmp_path / "in", writers_from_folders=True).skipped
        assert skipped.cause == "it is labelled 'Bob', but the same image is here as 1.png, by 'Ada'"
    assert len(retry_skipped_files(empty_collection).skipped) == 1
    assert get_writers(empty_collection) == ["Ada"]


@pytest.mark.parametrize("variant", ["rgb", "other method", "offline original", "stored without writer"])
def test_add_reports_same_pixels_as_stored_page(variant, empty_collection, tmp_path):
    original_path = save_image(create_page(), tmp_path / "usb" / "1.png")
    copy_path = save_image(np.dstack([create_page()] * 3) if variant == "rgb" else create_page(), tmp_path / "1.tif")
    examiner.add(
        empty_collection,
        original_path,
        writer="Ada",
        in_place=True,
        method="sdo" if variant == "other method" else "stroke",
    )
    if variant == "offline original":
        shutil.rmtree(original_path.parent)
    if variant == "stored without writer":
        examiner.add(empty_collection, copy_path)
    (skipped,) = examiner.add(empty_collection, copy_path, writer="Bob").skipped
    assert "the same image is here as 1.png, by 'Ada'" in skipped.cause
    assert "Bob" not in get_writers(empty_collection)


def test_add_accepts_blank_pages_and_different_pixels(empty_collection, tmp_path):
    edited_page = create_page().copy()
    edited_page[0, 0] -= 1
    save_image(create_blank_page(), tmp_path / "in" / "Ada" / "0.png")
    save_image(create_blank_page(), tmp_path / "in" / "Bob" / "0.tif")
    save_image(create_page(), tmp_path / "in" / "Ada" / "1.png")
    save_image(edited_page, tmp_path / "in" / "Bob" / "1.tif")
    assert examiner.add(empty_collection, tmp_path / "in", writers_from_folders=True).summary == "4 pages added."


def test_add_decodes_no_stored_page_with_only_equal_letter_count(known_collection, tmp_path, monkeypatch):
    examiner.add(known_collection, save_image(create_page(), tmp_path / "1.png"))
    with known_collection.catalog.write_transaction() as connection:
        connection.execute("UPDATE arrays SET letters = (SELECT letters FROM arrays ORDER BY page DESC, letters DESC)")
    decoded_paths = []
    monkeypatch.setattr(label_conflicts, "read_page", lambda path, number: decoded_paths.append(path))
    assert examiner.add(known_collection, tmp_path / "1.png", writer="Zoe").labeled_count == 1
    assert decoded_paths == []
