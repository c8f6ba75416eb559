import hashlib
import zipfile

import numpy as np
import pytest
from support.samples import generate_page, save_image

import examiner


@pytest.fixture
def same_name_paths(empty_collection, tmp_path):
    """Two files named 1.png, added to `empty_collection`."""
    paths = [
        save_image(generate_page(writer, 1, line_count=2), tmp_path / "scans" / writer / "1.png")
        for writer in ("Ada", "Ben")
    ]
    examiner.add(empty_collection, paths)
    return paths


def test_remove_keeps_other_page_when_bracketed_name_is_removed_twice(run_cli, empty_collection, tmp_path):
    names = ["scan[2].png", "scan2.png"]
    examiner.add(
        empty_collection,
        [save_image(generate_page("Ada", seed, line_count=2), tmp_path / name) for seed, name in enumerate(names)],
    )
    assert run_cli("remove", empty_collection.folder, "scan[2].png")[0] == 0
    assert run_cli("remove", empty_collection.folder, "scan[2].png")[0] == 2
    assert [record.name for record in empty_collection.entries()] == ["scan2.png"]


def test_remove_expands_wildcards_only_with_pattern_option(run_cli, known_collection, scan_directory):
    status, _, stderr = run_cli("remove", known_collection.folder, "ada-*")
    assert (status, len(known_collection.entries())) == (2, 10)
    assert "--pattern" in stderr
    status, stdout, _ = run_cli("remove", known_collection.folder, "ada-*", "--pattern")
    assert (status, len(known_collection.entries())) == (0, 8)
    assert [line.split()[0] for line in stdout.splitlines()[:-1]] == [
        str(scan_directory / "Ada" / f"ada-{seed}.png") for seed in (1, 2)
    ]


def test_remove_deletes_one_file_for_path_shown_by_list(run_cli, empty_collection, same_name_paths):
    titles = [line.split()[0] for line in run_cli("list", empty_collection.folder)[1].splitlines()]
    assert titles == ["Ada/1.png", "Ben/1.png"]
    assert run_cli("remove", empty_collection.folder, "1.png")[0] == 2
    assert run_cli("remove", empty_collection.folder, titles[0])[0] == 0
    assert [record.path for record in empty_collection.entries()] == [str(same_name_paths[1])]


def test_json_distinguishes_files_of_one_name(run_cli, empty_collection, same_name_paths):
    expected = {(str(path), hashlib.sha256(path.read_bytes()).hexdigest()) for path in same_name_paths}
    answers = run_cli("query", empty_collection.folder, *same_name_paths, "--json")[1]
    listed_pages = run_cli("list", empty_collection.folder, "--json")[1]
    (hands_result,) = run_cli("hands", empty_collection.folder, "--json")[1]
    for pages in (answers, answers[0]["matches"], listed_pages, hands_result["pages"]):
        assert {(page["path"], page["sha256"]) for page in pages} == expected


def test_text_distinguishes_files_of_one_name(run_cli, empty_collection, same_name_paths, tmp_path):
    lines = run_cli("query", empty_collection.folder, *same_name_paths)[1].splitlines()
    assert [line.split(":")[0] for line in lines if not line.startswith(" ")] == ["Ada/1.png", "Ben/1.png"]
    assert [line.split()[2] for line in lines[-2:]] == ["Ben/1.png", "Ada/1.png"]
    assert run_cli("hands", empty_collection.folder, "--matrix", tmp_path / "matrix.csv")[1].startswith("Ada/1.png")
    assert (tmp_path / "matrix.csv").read_text("utf-8-sig").splitlines()[0] == ",Ada/1.png,Ben/1.png"


def test_add_orders_right_page_first_with_right_to_left(run_cli, empty_collection, tmp_path):
    page = generate_page("Ada", 1, line_count=2)
    opening = save_image(np.hstack([page, page]), tmp_path / "opening.png")
    assert run_cli("add", empty_collection.folder, opening, "--right-to-left")[0] == 2
    assert run_cli("add", empty_collection.folder, opening, "--openings", "--right-to-left")[0] == 0
    assert [page["part"] for page in run_cli("list", empty_collection.folder, "--json")[1]] == ["right", "left"]


def test_add_keeps_zip_members_of_one_name_addressable(run_cli, empty_collection, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for writer in ("Ada", "Ben"):
            archive.write(save_image(generate_page(writer, 1, line_count=2), tmp_path / "page.png"), f"{writer}/1.png")
    assert run_cli("add", empty_collection.folder, tmp_path / "export.zip")[:2] == (0, "2 pages added.\n")
    assert run_cli("remove", empty_collection.folder, "Ada/1.png")[0] == 0
    assert [page["path"] for page in run_cli("list", empty_collection.folder, "--json")[1]] == [
        str(tmp_path / "export.zip/Ben/1.png")
    ]
