"""Pin the Python names, keywords and JSON keys that the manual documents. Add to these lists, but never remove."""

import inspect
import json

import pytest

import examiner
from examiner.cli.main import main

LEADING_PARAMETERS = {
    "Collection": ["folder", "create"],
    "Progress": ["listener"],
    "add": ["collection", "paths"],
    "add_manifest": ["collection", "manifest"],
    "query": ["collection", "paths"],
    "compare": ["questioned", "known", "method"],
    "hands": ["collection"],
    "evaluate": ["collection", "methods"],
    "train": ["collection", "method", "name", "settings", "seed"],
    "report": ["collection", "questioned", "target", "method"],
    "select": ["collection", "names"],
    "label": ["collection", "pages", "writer"],
    "remove": ["collection", "pages"],
    "export": ["collection", "target", "method"],
    "verify": ["collection"],
    "recover_originals": ["collection"],
}
KEYWORDS = {
    "add": "labels writer writers_from_folders method in_place openings right_to_left scheduler progress",
    "add_manifest": "writer method openings progress",
    "query": "top method pool progress",
    "hands": "method split shelfmark ordered progress",
    "evaluate": "progress",
    "train": "progress",
    "report": "overwrite progress",
    "select": "patterns",
    "export": "overwrite progress",
    "verify": "progress",
}
PAGE_KEYS = {"file", "page", "path", "sha256"}
PERCENTAGE_KEYS = {"value", "low", "high"}


@pytest.fixture
def run_json_command(capsys):
    def run_command(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out.splitlines()[0])

    return run_command


def get_missing_attributes(result, names):
    return [name for name in names.split() if not hasattr(result, name)]


def test_package_exports_documented_names():
    assert set(examiner.__all__) == {*LEADING_PARAMETERS, "Answer", "Cancelled", "ExaminerError", "Skipped"}
    assert issubclass(examiner.Cancelled, examiner.ExaminerError)


@pytest.mark.parametrize("name", LEADING_PARAMETERS)
def test_function_accepts_documented_parameters(name):
    parameter_names = list(inspect.signature(getattr(examiner, name)).parameters)
    expected_names = LEADING_PARAMETERS[name]
    assert parameter_names[: len(expected_names)] == expected_names
    assert set(KEYWORDS.get(name, "").split()) <= set(parameter_names)


def test_results_have_documented_attributes(known_collection, volume_collection, note_path):
    (answer,) = examiner.query(known_collection, [note_path])
    hands = examiner.hands(volume_collection)
    (evaluation,) = examiner.evaluate(known_collection)
    expected_attributes = [
        (answer, "verdict candidates writers matches copy_of why_no_ratio letters searched unsearched"),
        (answer.writers[0], "writer score log10_lr best"),
        (answer.writers[0].best, "title name number writer sha256"),
        (examiner.compare(note_path, [note_path]), "score log10_lr statement propositions"),
        (hands, "leaves names changes unsearched"),
        (hands.leaves[0], "hand doubtful"),
        (evaluation, "retrieval ratios confused cautions"),
        (evaluation.retrieval, "soft hard retrieval mean_average_precision"),
        (examiner.verify(known_collection), "problems summary"),
        (examiner.recover_originals(known_collection.folder), "skipped summary"),
        (examiner.add(known_collection, [note_path]), "new unchanged skipped notices summary"),
    ]
    assert isinstance(answer, examiner.Answer)
    assert [name for result, names in expected_attributes for name in get_missing_attributes(result, names)] == []


def test_query_json_has_documented_keys(run_json_command, known_collection, note_path):
    answer = run_json_command("query", known_collection.folder, note_path)
    assert answer.keys() == PAGE_KEYS | {
        "verdict",
        "candidates",
        "statement",
        "why_no_ratio",
        "copy_of",
        "shared_marks",
        "letters",
        "pooled",
        "matches",
        "writers",
        "searched",
        "unsearched",
        "unchecked",
        "regions",
    }
    (region,) = answer["regions"]
    region_keys = {"box", "letters", "verdict", "candidates", "writers", "statement", "why_no_ratio", "copy_of"}
    assert region.keys() == region_keys
    assert answer["matches"][0].keys() == PAGE_KEYS | {"writer", "score"}
    assert answer["writers"][0].keys() == {"writer", "score", "log10_lr"}


def test_compare_json_has_documented_keys(run_json_command, scan_directory, note_path):
    comparison = run_json_command("compare", note_path, scan_directory / "Cy")
    assert comparison.keys() == {"score", "log10_lr", "statement", "propositions"}


def test_hands_json_has_documented_keys(run_json_command, volume_collection):
    hands = run_json_command("hands", volume_collection.folder)
    assert hands.keys() == {"pages", "changes", "ordered", "unsearched"}
    assert hands["pages"][0].keys() == PAGE_KEYS | {"hand", "name", "doubtful", "decided"}
    assert hands["changes"][0].keys() == PAGE_KEYS | {"line", "from", "to"}


def test_list_json_has_documented_keys(run_json_command, known_collection):
    assert run_json_command("list", known_collection.folder).keys() == PAGE_KEYS | {"writer"}


def test_evaluate_json_has_documented_keys(run_json_command, known_collection):
    examiner.label(known_collection, examiner.select(known_collection, ["ada-1.png"]), "Ben")
    evaluation = run_json_command("evaluate", known_collection.folder)
    assert evaluation.keys() == {
        "method",
        "queries",
        "soft",
        "hard",
        "retrieval",
        "mean_average_precision",
        "ratios",
        "confused",
        "cautions",
        "unsearched",
    }
    ratios = evaluation["ratios"]
    assert ratios.keys() == {"cllr", "named", "misnamed", "false_alarms", "misleading", "at", "same", "different"}
    assert evaluation["soft"]["1"].keys() == PERCENTAGE_KEYS
    assert ratios["named"].keys() == PERCENTAGE_KEYS
    assert evaluation["confused"][0].keys() == {"page", "closest"}


def test_verify_json_has_documented_keys(run_json_command, known_collection):
    verification = run_json_command("verify", known_collection.folder)
    assert verification.keys() == {"problems", "records", "originals", "segments", "head", "pending_originals"}
