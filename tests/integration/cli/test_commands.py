import os
import re
import subprocess
import sys

import pytest
from support.samples import create_blank_page, save_image

from examiner.cli.commands import COMMAND_HANDLERS
from examiner.cli.main import main

PAGE_KEYS = {"file", "page", "path", "sha256"}


@pytest.fixture
def empty_file_path(tmp_path):
    path = tmp_path / "bad.png"
    path.touch()
    return path


def test_query_names_writer_after_add_to_new_collection(run_cli, scan_directory, note_path, tmp_path):
    collection_directory = tmp_path / "new.examiner"
    status, stdout, _ = run_cli("add", collection_directory, scan_directory, "--writers-from", "folder")
    assert (status, stdout) == (0, "10 pages added.\n")

    _, listed_pages, _ = run_cli("list", collection_directory, "--json")
    assert len(listed_pages) == 10
    assert listed_pages[0].keys() == {*PAGE_KEYS, "writer"}
    assert listed_pages[0]["writer"] == "Ada"

    blank_path = save_image(create_blank_page(), tmp_path / "blank.png")
    status, (answer, blank_answer), _ = run_cli(
        "query", collection_directory, note_path, blank_path, "--top", 3, "--json"
    )
    assert (status, answer["file"], answer["verdict"], answer["candidates"]) == (0, "note.png", "candidate", ["Cy"])
    assert [match.keys() for match in answer["matches"]] == [{*PAGE_KEYS, "writer", "score"}] * 3
    assert [match.keys() for match in answer["writers"]] == [{"writer", "score", "log10_lr"}] * 3
    assert (blank_answer["verdict"], blank_answer["matches"]) == ("too-little-writing", [])


@pytest.mark.parametrize("command", ["add", "query"])
def test_command_exits_with_1_when_a_file_is_skipped(command, run_cli, known_collection, note_path, empty_file_path):
    status, _, stderr = run_cli(command, known_collection.folder, note_path, empty_file_path)
    assert status == 1
    assert "bad.png: the file is empty" in stderr


def test_command_exits_with_2_when_nothing_can_be_done(run_cli, known_collection, note_path, empty_file_path, tmp_path):
    for arguments in (
        ("query", known_collection.folder, empty_file_path),
        ("query", tmp_path / "none.examiner", note_path),
        ("add", known_collection.folder, note_path, "--method", "guess"),
        ("label", known_collection.folder, "nothing.png", "--writer", "Ada"),
        ("export", known_collection.folder, tmp_path / "absent" / "vectors.h5"),
    ):
        status, _, stderr = run_cli(*arguments)
        assert status == 2
        assert stderr


def test_compare_prints_score_and_ratio_with_json(run_cli, note_path, scan_directory):
    _, (comparison,), _ = run_cli("compare", note_path, scan_directory / "Cy", "--json")
    assert comparison.keys() >= {"score", "log10_lr", "statement"}


def test_hands_prints_assignments_and_changes_with_json(run_cli, volume_collection):
    _, (result,), _ = run_cli("hands", volume_collection.folder, "--json")
    assert result["pages"][0]["hand"] == 1
    assert result["pages"][-1]["hand"] is None
    assert result["changes"][0]["line"] == 5


def test_evaluate_prints_percentages_by_rank_with_json(run_cli, known_collection):
    _, (evaluation,), _ = run_cli("evaluate", known_collection.folder, "--json")
    assert evaluation["soft"]["1"]["value"] == 100


def test_verify_prints_no_problems_for_intact_collection(run_cli, known_collection):
    _, (verification,), _ = run_cli("verify", known_collection.folder, "--json")
    assert verification["problems"] == []


def test_list_omits_escape_character_in_writer_name(run_cli, known_collection):
    run_cli("label", known_collection.folder, "ada-1.png", "--writer", "\x1b[2JAda")
    _, stdout, _ = run_cli("list", known_collection.folder)
    assert "\x1b" not in stdout


def test_handler_table_covers_every_command_in_help(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    listed_commands = re.findall(r"^ {4}(\w+)", capsys.readouterr().out, re.MULTILINE)
    assert {*listed_commands, "version"} == COMMAND_HANDLERS.keys()


@pytest.mark.parametrize(
    ("command", "forbidden_modules"), [("query", {"PySide6", "torch", "sklearn", "httpx"}), ("--help", {"numpy"})]
)
def test_command_imports_no_unneeded_library(command, forbidden_modules, known_collection, note_path):
    arguments = [sys.executable, "-X", "importtime", "-m", "examiner", command, known_collection.folder, note_path]
    process = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | {"QT_QPA_PLATFORM": "none"})
    assert process.returncode == 0
    imported_modules = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert not imported_modules & forbidden_modules
