import csv
import shutil
from xml.etree import ElementTree

import h5py
import pytest

import examiner

UNSEARCHED_NAMES = ["cy-1.png", "cy-2.png"]


@pytest.fixture(scope="module")
def incomplete_directory(scan_directory, tmp_path_factory):
    """Cy's in-place originals have moved and the segments are lost, so Cy's pages cannot be encoded again."""
    directory = tmp_path_factory.mktemp("incomplete")
    originals = shutil.copytree(scan_directory, directory / "scans")
    collection = examiner.Collection(directory / "case.examiner", create=True)
    examiner.add(collection, [originals], writers_from_folders=True, in_place=True)
    shutil.rmtree(originals / "Cy")
    for segment in (collection.folder / "segments").iterdir():
        segment.write_bytes(b"damaged")
    return collection.folder


def read_csv_rows(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


def test_query_reports_incomplete_verdict_for_unsearched_writer(run_cli, incomplete_directory, note_path):
    status, (answer,), _ = run_cli("query", incomplete_directory, note_path, "--json")
    assert (status, answer["verdict"], answer["searched"]) == (1, "incomplete", 8)
    assert [(page["file"], page["page"], page["writer"]) for page in answer["unsearched"]] == [
        (name, 1, "Cy") for name in UNSEARCHED_NAMES
    ]
    assert all(page["cause"] and page["path"].endswith(f"Cy/{page['file']}") for page in answer["unsearched"])


@pytest.mark.parametrize("command", ["query", "report", "hands", "evaluate", "export"])
def test_command_lists_unsearched_pages_and_exits_with_1(command, run_cli, incomplete_directory, note_path, tmp_path):
    arguments_by_command = {
        "query": [note_path, note_path],
        "report": [note_path, "-o", tmp_path / "out.pdf"],
        "export": [tmp_path / "out.h5"],
    }
    status, stdout, stderr = run_cli(command, incomplete_directory, *arguments_by_command.get(command, []))
    assert status == 1
    assert "No candidate" not in stdout
    lines = [line for line in stderr.splitlines() if line.startswith("Not searched:")]
    assert len(lines) == 2
    assert all(name in line for name, line in zip(UNSEARCHED_NAMES, lines, strict=True))


@pytest.mark.parametrize("command", ["hands", "evaluate"])
def test_json_lists_unsearched_pages(command, run_cli, incomplete_directory):
    (result,) = run_cli(command, incomplete_directory, "--json")[1]
    assert [page["file"] for page in result["unsearched"]] == UNSEARCHED_NAMES


def test_hands_exports_list_unsearched_pages(run_cli, incomplete_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_cli("hands", incomplete_directory, "--csv", "pages.csv", "--matrix", "matrix.csv", "--tei", "tei.xml")
    header, *rows = read_csv_rows(tmp_path / "pages.csv")
    assert [row[0] for row in rows if row[header.index("unsearched")]] == UNSEARCHED_NAMES
    matrix = read_csv_rows(tmp_path / "matrix.csv")
    assert [len(row) for row in matrix] == [11] * 11
    assert matrix[-2:] == [[f"{name} (not searched)", *[""] * 10] for name in UNSEARCHED_NAMES]
    notes = ElementTree.parse("tei.xml").iterfind(".//{*}note[@type='unsearched']")
    assert [note.text.split(": ")[1] for note in notes] == UNSEARCHED_NAMES


def test_export_lists_unsearched_pages(incomplete_directory, tmp_path, caplog):
    assert examiner.export(examiner.Collection(incomplete_directory), tmp_path / "out.h5") == 8
    assert "cy-1.png" in caplog.text
    with h5py.File(tmp_path / "out.h5") as file:
        assert not file.attrs["complete"]
        assert file["unsearched/file"].asstr()[:].tolist() == UNSEARCHED_NAMES


def test_export_is_marked_complete_for_intact_collection(known_collection, tmp_path):
    examiner.export(known_collection, tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        assert file.attrs["complete"]
        assert len(file["unsearched/file"]) == 0


@pytest.mark.parametrize("content", [b"", b"not a database" * 100], ids=["empty", "corrupt"])
def test_verify_reports_damaged_catalog_until_recover(content, run_cli, empty_collection, note_path):
    examiner.add(empty_collection, [note_path])
    (record,) = empty_collection.entries()
    (empty_collection.folder / "catalogue.sqlite").write_bytes(content)
    status, (result,), _ = run_cli("verify", empty_collection.folder, "--json")
    assert status == 1
    assert "examiner recover" in " ".join(result["problems"])
    assert (empty_collection.folder / "catalogue.sqlite").read_bytes() == content
    assert run_cli("recover", empty_collection.folder)[0] == 0
    assert [page["sha256"] for page in run_cli("list", empty_collection.folder, "--json")[1]] == [record.sha256]
    assert run_cli("verify", empty_collection.folder)[0] == 0
    assert examiner.recover_originals(empty_collection.folder).page_count == 0
