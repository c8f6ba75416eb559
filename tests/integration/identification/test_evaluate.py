import pytest

import examiner
from examiner.core.errors import ExaminerError


def test_evaluate_gives_ratio_metrics_only_for_calibrated_model(known_collection):
    stroke, sdo = examiner.evaluate(known_collection, ["stroke", "sdo"])
    assert (stroke.retrieval.queries, stroke.retrieval.soft[1].value, stroke.confused) == (10, 100, [])
    assert stroke.ratios.cllr < 0.5
    assert (stroke.ratios.misnamed.value, stroke.ratios.false_alarms.value) == (0, 0)
    assert sdo.ratios is None


def test_evaluate_lists_confused_pairs_for_swapped_labels(known_collection):
    examiner.label(known_collection, examiner.select(known_collection, ["ada-1.png"]), "Ben")
    examiner.label(known_collection, examiner.select(known_collection, ["ben-1.png"]), "Ada")
    (evaluation,) = examiner.evaluate(known_collection)
    assert evaluation.retrieval.soft[1].value == 60
    assert ("ada-1.png", "ada-2.png") in [(pair.page.name, pair.closest.name) for pair in evaluation.confused]


def test_evaluate_raises_without_writer_with_two_pages(volume_collection):
    with pytest.raises(ExaminerError, match="two pages"):
        examiner.evaluate(volume_collection)
