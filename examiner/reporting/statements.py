"""Likelihood ratios in words, on the scale of the ENFSI Guideline for Evaluative Reporting (2015)."""

from math import floor, log10

UNNAMED_WRITER = "the known writer"  # used where no name has been given
MIN_SUPPORT_LOG10_LR = log10(2)
# The lowest absolute log10 likelihood ratio of each verbal level, in descending order.
_VERBAL_SCALE = (
    (6, "extremely strong"),
    (4, "very strong"),
    (3, "strong"),
    (2, "moderately strong"),
    (1, "moderate"),
    (MIN_SUPPORT_LOG10_LR, "weak"),
)
_ROUNDING_TOLERANCE = 1e-9  # keeps a ratio such as 2.9999999999 from being rounded down to 2


def format_propositions(writer: str) -> tuple[str, str]:
    """Return the same-writer and different-writer propositions that a likelihood ratio compares."""
    return (
        f"Proposition 1: {writer} wrote the questioned text.",
        "Proposition 2: somebody else, taken at random from writers of the same kind of script, wrote it.",
    )


def get_verbal_support(log10_lr: float) -> str | None:
    """Return the verbal level of `log10_lr` in either direction, or None if it is below the lowest level."""
    return next((level for min_log10_lr, level in _VERBAL_SCALE if abs(log10_lr) >= min_log10_lr), None)


def format_likelihood_ratio(log10_lr: float) -> str:
    """Format the ratio, or its reciprocal if that is larger.

    It is rounded toward 1 to one significant digit, because the calibration is no more precise than that.
    """
    exponent = floor(abs(log10_lr))
    leading_digit = floor(10 ** (abs(log10_lr) - exponent) + _ROUNDING_TOLERANCE)
    return f"{leading_digit * 10**exponent:,}"


def format_brief_strength(log10_lr: float) -> str:
    """Return a phrase for a table cell, such as "moderate support for"."""
    level = get_verbal_support(log10_lr)
    if level is None:
        return "no support either way"
    return f"{level} support {_get_direction(log10_lr)}"


def format_strength(log10_lr: float, writer: str) -> str:
    """Return a sentence with the level, direction and size of the support for `writer`."""
    level = get_verbal_support(log10_lr)
    if level is None:
        return f"No support either way: the likeness is about as probable if {writer} wrote it as if somebody else did."
    favored = writer if log10_lr > 0 else "somebody else"
    disfavored = "somebody else" if log10_lr > 0 else writer
    odds = f"about {format_likelihood_ratio(log10_lr)} times as probable if {favored} wrote it as if {disfavored} did"
    return f"{level.capitalize()} support {_get_direction(log10_lr)} {writer}: the findings are {odds}."


def format_missing_ratio(reason: str | None) -> str:
    """Return the sentence that replaces `format_strength` when there is no ratio."""
    return f"No likelihood ratio: {reason}."


def format_count(count: int, noun: str) -> str:
    """Return `count` with the singular or regular plural of `noun`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _get_direction(log10_lr: float) -> str:
    return "for" if log10_lr > 0 else "against"
