"""Measure and compare the traits that a document examiner measures by hand: slant, roundness, sizes and spacing."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from examiner.preprocessing.lines import find_lines
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD, NormalizedInk
from examiner.preprocessing.scale import NORMALIZED_PITCH_PX, find_ink_runs
from examiner.preprocessing.stroke_width import compute_gradients, estimate_stroke_width

_MM_PER_INCH = 25.4
_EPSILON = 1e-12
_MISSING_VALUE_TEXT = "–"

# Lengths are in pixels of the normalized ink.
_GRADIENT_SIGMA_PX = 0.7
_STRUCTURE_TENSOR_SIGMA_PX = 1.3
_MAX_SLANT_DEGREES = 65
_SLANT_SMOOTHING_SIGMA_DEGREES = 4
_MAX_DOWNSTROKE_DEVIATION_DEGREES = 25  # strokes farther from the slant do not count toward its spread
_MIN_BODY_RUN_FRACTION = 0.5  # of the highest run count in a line; rows above this form the body of the letters
_MIN_WORD_GAP_PX = 0.9 * NORMALIZED_PITCH_PX
_MAX_WORD_GAP_PX = 10 * NORMALIZED_PITCH_PX

# How far two samples by one writer may differ.
_SLANT_TOLERANCE_DEGREES = 5
_SLANT_SPREAD_TOLERANCE_DEGREES = 3
_ROUNDNESS_TOLERANCE_PERCENT = 8
_LENGTH_TOLERANCE_FRACTION = 0.15  # of the questioned value


@dataclass(frozen=True)
class Traits:
    """The measurements of one page. A length is None if there is too little writing to measure it."""

    slant: float  # degrees clockwise from vertical
    slant_spread: float  # standard deviation of the downstrokes about the slant, in degrees
    roundness: float  # percent: 0 if all strokes are parallel, 100 if their directions are uniformly distributed
    body_height: float | None  # height of letters without ascenders and descenders, in page pixels
    line_spacing: float | None  # page pixels
    word_spacing: float | None  # page pixels
    stroke_width: float  # page pixels
    dpi: float | None  # resolution of the page, if known


@dataclass(frozen=True)
class TraitRow:
    """One trait of a questioned page and of a known writer, formatted for display."""

    name: str
    questioned: str
    known: str  # the range over the writer's pages
    is_within_range: (
        bool | None
    )  # whether the questioned value is in that range, plus a tolerance; None if either is missing


@dataclass(frozen=True)
class _TraitDefinition:
    """How a field of `Traits` is displayed and compared."""

    field_name: str
    label: str
    format_spec: str
    unit: str = ""  # empty for a length, whose unit depends on the pages
    tolerance: float = 0  # in `unit`; a length has a relative tolerance instead


_DIRECTION_TRAITS = (
    _TraitDefinition("slant", "Slant", "+.0f", unit="°", tolerance=_SLANT_TOLERANCE_DEGREES),
    _TraitDefinition("slant_spread", "Slant varies by", ".0f", unit="°", tolerance=_SLANT_SPREAD_TOLERANCE_DEGREES),
    _TraitDefinition("roundness", "Roundness", ".0f", unit="%", tolerance=_ROUNDNESS_TOLERANCE_PERCENT),
)
_LENGTH_TRAITS = (
    _TraitDefinition("body_height", "Letter height", ".1f"),
    _TraitDefinition("line_spacing", "Line spacing", ".1f"),
    _TraitDefinition("word_spacing", "Word spacing", ".1f"),
    _TraitDefinition("stroke_width", "Stroke width", ".2f"),
)


def measure_traits(ink: NormalizedInk, dpi: float | None) -> Traits:
    """Measure the traits of `ink`. `dpi` is the resolution of its page, and is only recorded."""
    angles, anisotropy = _compute_stroke_directions(ink.coverage)
    slant, slant_spread = _estimate_slant(np.degrees(angles), anisotropy**2)
    # Directions have a period of 180 degrees, so the angles are doubled for the circular mean.
    resultant_length = abs(np.sum(anisotropy * np.exp(2j * angles))) / anisotropy.sum()
    body_heights, line_spacings, word_gaps = _measure_lines(ink.coverage > COVERAGE_THRESHOLD, slant)
    return Traits(
        slant=slant,
        slant_spread=slant_spread,
        roundness=float(100 * (1 - resultant_length)),
        body_height=_compute_scaled_median(body_heights, ink.scale),
        line_spacing=_compute_scaled_median(line_spacings, ink.scale),
        word_spacing=_compute_scaled_median(word_gaps, ink.scale),
        stroke_width=estimate_stroke_width(ink.coverage) * ink.scale,
        dpi=dpi,
    )


def _compute_stroke_directions(coverage: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the structure tensor's direction and anisotropy at each ink pixel, both of shape (pixel_count,).

    The direction is the stroke's, in radians clockwise from vertical. The anisotropy is the eigenvalues' difference.
    """
    dx, dy = compute_gradients(cv2.GaussianBlur(coverage.astype(np.float32) / 255, (0, 0), _GRADIENT_SIGMA_PX))
    ink_mask = coverage > COVERAGE_THRESHOLD
    xx = cv2.GaussianBlur(dx * dx, (0, 0), _STRUCTURE_TENSOR_SIGMA_PX)[ink_mask]
    yy = cv2.GaussianBlur(dy * dy, (0, 0), _STRUCTURE_TENSOR_SIGMA_PX)[ink_mask]
    xy = cv2.GaussianBlur(dx * dy, (0, 0), _STRUCTURE_TENSOR_SIGMA_PX)[ink_mask]
    return np.arctan2(2 * xy, xx - yy) / 2, np.hypot(xx - yy, 2 * xy)


def _estimate_slant(angles_degrees: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the mode of the weighted `angles_degrees`, and the standard deviation of the downstrokes about it."""
    bin_count = 2 * _MAX_SLANT_DEGREES  # one bin per degree
    histogram, edges = np.histogram(
        angles_degrees, bin_count, (-_MAX_SLANT_DEGREES, _MAX_SLANT_DEGREES), weights=weights
    )
    bin_centers = edges[:-1] + 0.5
    smoothed_histogram = cv2.GaussianBlur(histogram[None].astype(np.float64), (0, 1), _SLANT_SMOOTHING_SIGMA_DEGREES)[0]
    slant = bin_centers[smoothed_histogram.argmax()]
    deviations = bin_centers - slant
    downstroke_weights = histogram * (np.abs(deviations) < _MAX_DOWNSTROKE_DEVIATION_DEGREES) + _EPSILON
    return float(slant), float(np.sqrt(np.average(np.square(deviations), weights=downstroke_weights)))


def _measure_lines(mask: np.ndarray, slant_degrees: float) -> tuple[list[int], list[int], list[float]]:
    """Return the body height of each line, the distances between adjacent lines and all word gaps, in pixels."""
    lines = find_lines(mask)
    body_heights = []
    word_gaps: list[float] = []
    for line in lines:
        line_mask = mask[line.top : line.bottom]
        run_rows, _, _ = find_ink_runs(line_mask)
        run_counts = np.bincount(run_rows, minlength=len(line_mask))
        is_body_row = run_counts > _MIN_BODY_RUN_FRACTION * run_counts.max()
        body_heights.append(int(is_body_row.sum()))
        y, x = np.nonzero(line_mask & is_body_row[:, None])
        deslanted_columns = np.unique(np.rint(x + y * np.tan(np.radians(slant_degrees))))
        gaps = np.diff(deslanted_columns) - 1
        word_gaps.extend(gaps[(gaps > _MIN_WORD_GAP_PX) & (gaps < _MAX_WORD_GAP_PX)])
    line_spacings = np.diff([line.middle for line in lines]).tolist()
    return body_heights, line_spacings, word_gaps


def _compute_scaled_median(lengths: list[int] | list[float], scale: float) -> float | None:
    return float(np.median(lengths)) * scale if lengths else None


def compare_traits(questioned: Traits, known: list[Traits]) -> list[TraitRow]:
    """Return one row per trait, which compares `questioned` with the range over one writer's `known` pages.

    Lengths are in millimeters if the resolution of every page is known, and otherwise in letter heights.
    """
    rows = []
    for trait in _DIRECTION_TRAITS:
        known_values = [getattr(traits, trait.field_name) for traits in known]
        rows.append(_create_row(trait, getattr(questioned, trait.field_name), known_values))
    use_millimeters = all(traits.dpi for traits in (questioned, *known))
    for trait in _LENGTH_TRAITS:
        if trait.field_name == "body_height" and not use_millimeters:
            continue
        length = _convert_length(questioned, trait.field_name, use_millimeters)
        known_lengths = [_convert_length(traits, trait.field_name, use_millimeters) for traits in known]
        resolved_trait = replace(
            trait, unit=" mm" if use_millimeters else "×", tolerance=_LENGTH_TOLERANCE_FRACTION * (length or 0)
        )
        rows.append(_create_row(resolved_trait, length, [value for value in known_lengths if value is not None]))
    return rows


def _convert_length(traits: Traits, field_name: str, use_millimeters: bool) -> float | None:
    """Return the length `field_name` in millimeters or in letter heights, or None if it or its unit is missing."""
    length_px = getattr(traits, field_name)
    unit_px = (traits.dpi or 0) / _MM_PER_INCH if use_millimeters else traits.body_height
    return length_px / unit_px if length_px and unit_px else None


def _create_row(trait: _TraitDefinition, value: float | None, known_values: list[float]) -> TraitRow:
    """Format the questioned `value` and the range of `known_values`, and test whether they agree."""
    questioned_text = _MISSING_VALUE_TEXT if value is None else format(value, trait.format_spec) + trait.unit
    if not known_values:
        return TraitRow(name=trait.label, questioned=questioned_text, known=_MISSING_VALUE_TEXT, is_within_range=None)
    minimum = min(known_values)
    maximum = max(known_values)
    minimum_text = format(minimum, trait.format_spec)
    maximum_text = format(maximum, trait.format_spec)
    range_text = minimum_text if minimum_text == maximum_text else f"{minimum_text} to {maximum_text}"
    is_within = None if value is None else bool(minimum - trait.tolerance <= value <= maximum + trait.tolerance)
    return TraitRow(
        name=trait.label, questioned=questioned_text, known=range_text + trait.unit, is_within_range=is_within
    )


def format_measurement(endpoints: np.ndarray, quarter_turns: int, dpi: float | None) -> str:
    """Format the length and angle of the segment between `endpoints`, of shape (2, 2), in page pixels.

    The angle is as displayed, on a page rotated clockwise by `quarter_turns`. With `dpi`, the length is in millimeters.
    """
    dx, dy = endpoints[1] - endpoints[0]
    displacement = complex(dx, dy) * 1j**quarter_turns
    length_px = abs(displacement)
    length_text = f"{length_px / dpi * _MM_PER_INCH:.1f} mm" if dpi else f"{length_px:.0f} px"
    angle_degrees = round(-np.degrees(np.angle(displacement))) % 180
    return f"{length_text}, {angle_degrees}° from level"
