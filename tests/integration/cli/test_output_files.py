import os
import shutil

import pytest
from PIL import Image
from support.samples import create_blank_page, save_image

import examiner
from examiner.services.export import open_output_file
from examiner.services.hands import grouping

OUTPUT_NAMES = {"report": "out.pdf", "export": "out.h5", "csv": "out.csv", "matrix": "out.csv", "tei": "out.xml"}


@pytest.fixture
def write_output(run_cli, known_collection, tmp_path):
    """Return a function that runs the command that writes one kind of output, a key of OUTPUT_NAMES."""
    blank_path = save_image(create_blank_page(), tmp_path / "blank.png")  # gives the fastest report

    def run_output_command(kind, path, *options):
        if kind == "report":
            return run_cli("report", known_collection.folder, blank_path, "-o", path, *options)
        if kind == "export":
            return run_cli("export", known_collection.folder, path, *options)
        return run_cli("hands", known_collection.folder, f"--{kind}", path, *options)

    return run_output_command


@pytest.mark.parametrize("kind", OUTPUT_NAMES)
def test_output_replaces_user_file_only_with_overwrite(kind, write_output, known_collection, tmp_path):
    path = tmp_path / OUTPUT_NAMES[kind]
    path.write_text("file,writer\n")
    last_audit_records = known_collection.get_audit_records(1)
    status, _, stderr = write_output(kind, path)
    assert (status, path.read_text(), known_collection.get_audit_records(1)) == (2, "file,writer\n", last_audit_records)
    assert "--overwrite" in stderr
    assert write_output(kind, path, "--overwrite")[0] == 0
    assert path.read_bytes() != b"file,writer\n"


@pytest.mark.parametrize("kind", OUTPUT_NAMES)
def test_output_replaces_own_file_until_it_is_edited(kind, write_output, tmp_path):
    path = tmp_path / OUTPUT_NAMES[kind]
    assert write_output(kind, path)[0] == 0
    assert write_output(kind, path)[0] == 0
    annotated_content = path.read_bytes() + b"\n% checked by the examiner\n"
    path.write_bytes(annotated_content)
    assert write_output(kind, path)[0] == 2
    assert path.read_bytes() == annotated_content


def test_output_replaces_file_written_from_another_read_only_collection(write_output, known_collection, tmp_path):
    other_collection = examiner.Collection(shutil.copytree(known_collection.folder, tmp_path / "other.examiner"))
    other_collection.catalog.read_only = True
    path = tmp_path / "out.h5"
    examiner.export(other_collection, path)
    assert write_output("export", path)[0] == 0


@pytest.mark.parametrize("kind", ["report", "export", "csv"])
def test_output_replaces_logged_file_without_user_registry(kind, write_output, tmp_path, monkeypatch):
    (tmp_path / "not-a-directory").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "not-a-directory"))
    path = tmp_path / OUTPUT_NAMES[kind]
    assert write_output(kind, path)[0] == 0
    assert write_output(kind, path)[0] == 0


@pytest.mark.parametrize("output_name", ["scan.pdf", "hard-link.pdf", "symlink.pdf"])
def test_report_keeps_its_input_with_overwrite(output_name, run_cli, known_collection, note_path, tmp_path):
    scan_path = tmp_path / "scan.pdf"
    Image.open(note_path).save(scan_path)
    os.link(scan_path, tmp_path / "hard-link.pdf")
    (tmp_path / "symlink.pdf").symlink_to(scan_path)
    content = scan_path.read_bytes()
    assert run_cli("report", known_collection.folder, scan_path, "-o", tmp_path / output_name, "--overwrite")[0] == 2
    assert (tmp_path / output_name).read_bytes() == content


@pytest.mark.parametrize("kind", ["report", "export", "csv"])
def test_output_keeps_in_place_original_with_overwrite(kind, write_output, known_collection, note_path, tmp_path):
    original_path = tmp_path / OUTPUT_NAMES[kind]
    Image.open(note_path).save(original_path, "PNG", compress_level=1)
    content = original_path.read_bytes()
    assert examiner.add(known_collection, [original_path], in_place=True).new == 1
    status, _, stderr = write_output(kind, original_path, "--overwrite")
    assert (status, original_path.read_bytes()) == (2, content)
    assert "is an original" in stderr


def test_export_keeps_segment_of_any_collection_with_overwrite(run_cli, known_collection, empty_collection, tmp_path):
    segment = next((known_collection.folder / "segments").glob("*.h5"))
    content = segment.read_bytes()
    (tmp_path / "link").symlink_to(segment.parent)
    for collection in (known_collection, empty_collection):
        for path in (segment, tmp_path / "link" / segment.name):
            status, _, stderr = run_cli("export", collection.folder, path, "--overwrite")
            assert (status, segment.read_bytes()) == (2, content)
            assert "inside the collection" in stderr


def test_output_file_keeps_unrelated_part_file(tmp_path):
    download_path = tmp_path / "out.pdf.part"
    download_path.write_text("a browser's download")
    with open_output_file(tmp_path / "out.pdf") as file:
        file.write(b"report")
    assert download_path.read_text() == "a browser's download"


@pytest.mark.parametrize(
    ("option", "name"),
    [("--matrix", "hands.csv"), ("--matrix", "labels.csv"), ("--tei", "tei.txt"), ("--tei", "absent/tei.xml")],
)
def test_hands_does_no_work_when_a_later_output_is_refused(
    option, name, run_cli, known_collection, tmp_path, monkeypatch
):
    monkeypatch.setattr(grouping, "hands", lambda *args, **kwargs: pytest.fail("the pages were grouped"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "labels.csv").write_text("file,writer\n")
    assert run_cli("hands", known_collection.folder, "--csv", tmp_path / "hands.csv", option, name)[0] == 2
    assert not (tmp_path / "hands.csv").exists()
