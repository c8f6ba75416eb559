import pytest

from examiner.reporting.statements import UNNAMED_WRITER, format_strength
from examiner.reporting.verdicts import describe_evidence
from examiner.scoring.decision import NoRatioReason
from examiner.scoring.script_family import ScriptFamily


@pytest.mark.parametrize(
    ("log10_lr", "expected_prefix"),
    [(0.2, "No support"), (0.9, "Weak"), (1.5, "Moderate support"), (2.99, "Moderately strong"), (-3.2, "Strong")],
)
def test_strength_starts_with_verbal_level(log10_lr, expected_prefix):
    assert format_strength(log10_lr, "Ada").startswith(expected_prefix)


def test_strength_rounds_toward_one_and_names_favored_proposition():
    assert "900 times as probable if Ada wrote" in format_strength(2.99, "Ada")
    assert "if somebody else wrote it as if Ada did" in format_strength(-1.2, "Ada")


def test_strength_leads_with_direction_and_writer():
    assert format_strength(1.5, "Ada").startswith("Moderate support for Ada:")
    assert format_strength(-1.5, "Ada").startswith("Moderate support against Ada:")


@pytest.mark.parametrize(
    ("candidate_names", "expected_headline"),
    [
        ([], "No candidate"),
        (["de Witt"], "de Witt is a candidate"),
        ([UNNAMED_WRITER], "The known writer is a candidate"),
        (["Ada", "Ben", "Cy"], "Ada, Ben and Cy are candidates"),
    ],
)
def test_verdict_headline_names_candidates(candidate_names, expected_headline):
    assert describe_evidence(candidate_names, None, ScriptFamily.HANDWRITING, False).headline == expected_headline


def test_verdict_explains_each_missing_ratio_differently():
    clauses = {describe_evidence([], reason, ScriptFamily.CAPITALS, False).why_no_ratio for reason in NoRatioReason}
    assert len(clauses - {None}) == len(NoRatioReason)
