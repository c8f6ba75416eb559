"""Generate handwriting for the demo, the tests and training, from Hershey's single-stroke fonts.

Lengths are in Hershey units unless stated otherwise: y points down, and a capital is 21 units high.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np
from HersheyFonts import HersheyFonts

_VOCABULARY = """
the of and to in that it was for with his her they from have not were this which when would there their about letter
morning garden window bridge market evening quickly village journey harbour winter brother paper river bring leave
money until after before never always between under every little great small yellow quiet heavy send keep find write
know think come give take look walk wait call open carry follow answer expect judge house road field table night water
light friend horse station box prize kitchen orchard number week by we you
"""
_WORDS = _VOCABULARY.split()
_TITLE_CASE_PROBABILITY = 0.08

_CURSIVE_FONTS = ("scripts", "cursive")
_PRINT_FONT = "futural"
_FONT_BASELINE = 9.0
# Hershey's script fonts are slanted. This matrix, applied to row vectors, makes them upright.
_CURSIVE_TO_UPRIGHT = np.array([[1, 0], [0.42, 1.1]])
_PRINT_FONT_SCALE = 0.8
_CORNER_CUTTING_ITERATIONS = 2

_WARP_WAVE_COUNT = 3
_WARP_FREQUENCY_STD = 0.17  # radians per unit
_WARP_GAIN = 0.8
_WRITER_WARP_STD = 1.1  # the same in every occurrence of a letter
_OCCURRENCE_WARP_STD = 0.45
_LETTER_SCALE_STD = 0.06
_SLANT_STD_DEGREES = 2.5
_BASELINE_AUTOCORRELATION = 0.8  # between successive letters
_BASELINE_STEP_STD = 0.4
_WORD_GAP_FACTOR_RANGE = (0.85, 1.15)
_MAX_LINE_INDENT = 6

_PAGE_MARGIN = 30
_PAPER_GRAY_LEVEL = 245
_INK_GRAY_LEVEL_RANGE = (30, 70)
_SUBPIXEL_BITS = 4

type Polyline = np.ndarray  # (point_count, 2) of (x, y)


@dataclass(frozen=True)
class SyntheticHand:
    """The style of one synthetic writer."""

    seed: int  # determines the shape of each letter
    slant: float = 0.0  # degrees to the right of vertical
    width: float = 1.0  # horizontal scale of the letters
    cursive_probability: float = 0.5  # that a lower-case letter comes from a cursive font
    letter_gap: float = 0.0
    word_gap: float = 14.0
    line_gap: float = 40.0  # between baselines

    @classmethod
    def from_seed(cls, seed: int) -> Self:
        """Sample a random style."""
        rng = np.random.default_rng(seed)
        return cls(
            seed=seed,
            slant=rng.uniform(-18, 28),
            width=rng.uniform(0.75, 1.25),
            cursive_probability=rng.uniform(-0.2, 1.4),  # beyond [0, 1], so that some writers use one font only
            letter_gap=rng.uniform(-1, 1.5),
            word_gap=rng.uniform(10, 20),
            line_gap=rng.uniform(36, 46),
        )


def generate_sentence(rng: np.random.Generator, word_count: int) -> str:
    """Return `word_count` random English words, a few of them capitalized."""
    words = rng.choice(_WORDS, word_count)
    return " ".join(str(word).title() if rng.random() < _TITLE_CASE_PROBABILITY else word for word in words)


def render_page(
    hand: SyntheticHand,
    seed: int,
    line_count: int = 8,
    words_per_line: int = 7,
    *,
    scale: float = 2.2,
    stroke_width_px: int = 3,
    is_capitals: bool = False,
) -> np.ndarray:
    """Render random text in `hand` as a uint8 image of shape (height, width).

    Args:
        seed: Determines the text and the variation between occurrences of a letter.
        scale: Pixels per Hershey unit.
        is_capitals: Whether to write in block capitals.
    """
    rng = np.random.default_rng([hand.seed, seed])
    strokes = []
    for line_index in range(line_count):
        text = generate_sentence(rng, words_per_line)
        line_origin = np.array([rng.uniform(0, _MAX_LINE_INDENT), line_index * hand.line_gap])
        line_strokes = _lay_out_line(hand, text.upper() if is_capitals else text, rng)
        strokes += [stroke + line_origin for stroke in line_strokes]

    all_points = np.concatenate(strokes)
    top_left = all_points.min(0) - _PAGE_MARGIN
    bottom_right = all_points.max(0) + _PAGE_MARGIN
    page_width, page_height = ((bottom_right - top_left) * scale).astype(int)
    page = np.full((page_height, page_width), _PAPER_GRAY_LEVEL, np.uint8)
    for stroke in strokes:
        fixed_point_stroke = ((stroke - top_left) * scale * 2**_SUBPIXEL_BITS).astype(np.int32)
        gray_level = int(rng.uniform(*_INK_GRAY_LEVEL_RANGE))
        cv2.polylines(page, [fixed_point_stroke], False, gray_level, stroke_width_px, cv2.LINE_AA, _SUBPIXEL_BITS)
    return page


def _lay_out_line(hand: SyntheticHand, text: str, rng: np.random.Generator) -> list[Polyline]:
    """Return the strokes of `text`, starting at the origin with the baseline at y = 0."""
    strokes = []
    cursor_x = 0.0
    baseline_offset = 0.0
    for character in text:
        if character == " ":
            cursor_x += hand.word_gap * rng.uniform(*_WORD_GAP_FACTOR_RANGE)
            continue
        glyph_strokes, advance = _create_writer_glyph(hand, character)
        letter_scale = rng.normal(1, _LETTER_SCALE_STD, 2)
        baseline_offset = _BASELINE_AUTOCORRELATION * baseline_offset + rng.normal(0, _BASELINE_STEP_STD)
        shear = np.tan(np.radians(hand.slant + rng.normal(0, _SLANT_STD_DEGREES)))
        for stroke in _warp_strokes(glyph_strokes, rng, _OCCURRENCE_WARP_STD):
            x, y = (stroke * letter_scale).T
            strokes.append(np.column_stack([cursor_x + x * hand.width - y * shear, y + baseline_offset]))
        cursor_x += advance * hand.width * letter_scale[0] + hand.letter_gap
    return strokes


@cache
def _create_writer_glyph(hand: SyntheticHand, character: str) -> tuple[list[Polyline], float]:
    """Return the upright strokes of `character` in `hand`, from its left edge on the baseline, and its advance."""
    rng = np.random.default_rng([hand.seed, ord(character)])
    is_cursive = character.islower() and rng.random() < hand.cursive_probability
    font_name = _CURSIVE_FONTS[rng.integers(len(_CURSIVE_FONTS))] if is_cursive else _PRINT_FONT
    glyph = _load_font_glyphs(font_name)[character]
    origin = (glyph.left_offset, _FONT_BASELINE)
    strokes = [_smooth_polyline(np.array(stroke, float) - origin) for stroke in glyph.strokes]
    if is_cursive:
        strokes = [stroke @ _CURSIVE_TO_UPRIGHT for stroke in strokes]
        advance = glyph.char_width
    else:
        strokes = [_PRINT_FONT_SCALE * stroke for stroke in strokes]
        advance = _PRINT_FONT_SCALE * glyph.char_width
    return _warp_strokes(strokes, rng, _WRITER_WARP_STD), advance


@cache
def _load_font_glyphs(font_name: str) -> dict:
    font = HersheyFonts()
    font.load_default_font(font_name)
    return font.all_glyphs


def _smooth_polyline(points: Polyline) -> Polyline:
    """Round the corners with Chaikin's algorithm, keeping both end points."""
    for _ in range(_CORNER_CUTTING_ITERATIONS):
        first_cuts = 0.75 * points[:-1] + 0.25 * points[1:]
        second_cuts = 0.25 * points[:-1] + 0.75 * points[1:]
        cuts = np.stack([first_cuts, second_cuts], axis=1).reshape(-1, 2)
        points = np.vstack([points[0], cuts, points[-1]])
    return points


def _warp_strokes(strokes: list[Polyline], rng: np.random.Generator, amplitude_std: float) -> list[Polyline]:
    """Displace all of `strokes` by one random sum of plane waves."""
    frequencies = rng.normal(0, _WARP_FREQUENCY_STD, (2, _WARP_WAVE_COUNT))
    phases = rng.uniform(0, 2 * np.pi, _WARP_WAVE_COUNT)
    amplitudes = rng.normal(0, amplitude_std, (_WARP_WAVE_COUNT, 2))
    return [stroke + np.sin(stroke @ frequencies + phases) @ amplitudes * _WARP_GAIN for stroke in strokes]
