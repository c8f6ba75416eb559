import csv
import re
import shlex
import shutil

import pytest
from support.samples import ROOT_DIRECTORY

from examiner.cli.main import main
from examiner.cli.parser import parse_arguments

DOCUMENT_PATHS = [
    ROOT_DIRECTORY / "README.md",
    *sorted((ROOT_DIRECTORY / "docs").glob("*.md")),
    ROOT_DIRECTORY / "resources" / "models" / "README.md",
]


def extract_code_blocks(language):
    return [
        block
        for document_path in DOCUMENT_PATHS
        for block in re.findall(rf"```{language}\n(.*?)```", document_path.read_text("utf-8"), re.S)
    ]


def test_documented_examples_run_without_error(
    scan_directory, note_path, volume_directory, tmp_path, monkeypatch, capsys, qapp
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(scan_directory, "suspects")
    shutil.copytree(volume_directory, "leaves")
    note_path.copy_into(tmp_path)
    (tmp_path / "labels.csv").write_text(extract_code_blocks("csv")[0])
    for line in "".join(extract_code_blocks("sh")).splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    for block in extract_code_blocks("python"):
        exec(block, {})
    assert "candidate ['Cy']" in capsys.readouterr().out


@pytest.mark.parametrize(
    "document_path", DOCUMENT_PATHS, ids=lambda document_path: str(document_path.relative_to(ROOT_DIRECTORY))
)
def test_document_has_valid_links_and_commands(document_path):
    text = document_path.read_text("utf-8")
    assert all((document_path.parent / link).exists() for link in re.findall(r"\]\(([^):#]+)[#)]", text))
    for command in re.findall(r"`examiner (\w+ [^`]+)`", text):
        assert "--help" in command or parse_arguments(shlex.split(command)).command


def test_ci_script_contains_readme_test_command():
    (command,) = [line for line in "".join(extract_code_blocks("console")).splitlines() if "pytest" in line]
    assert command in (ROOT_DIRECTORY / ".ci" / "run").read_text()


def test_report_error_rates_match_documented_ones():
    accuracy = (ROOT_DIRECTORY / "docs" / "accuracy.md").read_text("utf-8")
    _, *rows = csv.reader((ROOT_DIRECTORY / "resources" / "error-rates.csv").read_text("utf-8").splitlines())
    assert rows and all(" | ".join(row) in accuracy for row in rows)
