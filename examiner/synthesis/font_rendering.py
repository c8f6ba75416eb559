"""Render specimens of what the training pages lack: print, block capitals and other alphabets."""

import logging
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from examiner.core.errors import ExaminerError
from examiner.preprocessing.normalized_ink import ScriptType
from examiner.synthesis.handwriting import SyntheticHand, generate_sentence, render_page
from examiner.synthesis.pens import generate_smooth_noise
from examiner.synthesis.specimens import Specimen, create_specimen_from_page

_LATIN_LANGUAGE = "fr"
_ARABIC_LANGUAGE = "ar"
_FREQUENT_ARABIC_LETTERS = [0x627, 0x644, 0x645, 0x646, 0x64A]
_CODE_POINTS_BY_LANGUAGE = {
    _ARABIC_LANGUAGE: [*range(0x627, 0x63B), *range(0x641, 0x64B), *_FREQUENT_ARABIC_LETTERS * 3],
    "he": range(0x5D0, 0x5EB),
    "hi": range(0x915, 0x928),
    "kn": range(0xC95, 0xCA8),
    "bn": range(0x995, 0x9A8),
    "th": range(0xE01, 0xE2E),
}
_EXCLUDED_FONT_KEYWORDS = ("Math", "Z003")  # symbols, and a script face that resembles handwriting
_SANS_SERIF_FONT_KEYWORDS = ("Sans", "Gothic")
_logger = logging.getLogger(__name__)

type LabeledImage = tuple[ScriptType, np.ndarray]


@dataclass(frozen=True)
class FontRenderingConfig:
    """An em is the font size."""

    print_page_count: int = 150
    print_capitals_probability: float = 0.15
    handwriting_seeds: range = range(1000, 1100)
    handwriting_line_count: int = 7
    handwriting_words_per_line: int = 6
    distorted_latin_page_count: int = 40
    arabic_page_count: int = 50
    other_alphabet_page_count: int = 8  # for each language
    line_count: int = 9
    words_per_line: int = 10  # in other alphabets
    word_length_range: tuple[int, int] = (2, 7)  # letters, excluding the upper bound
    words_per_phrase: int = 4  # a Latin line has two phrases
    max_numeral: int = 2000
    font_size_range_px: tuple[int, int] = (26, 52)
    line_spacing_range_em: tuple[float, float] = (1.15, 2.1)
    page_width_em: int = 28
    ink_gray_level: int = 20
    fine_warp_amplitude_em: float = 0.055
    fine_warp_length_em: float = 0.45
    coarse_warp_amplitude_em: float = 0.1
    coarse_warp_length_em: float = 1.5
    shear_range: tuple[float, float] = (-0.2, 0.3)


_CONFIG = FontRenderingConfig()


def render_specimens(rng: np.random.Generator) -> Iterator[tuple[ScriptType, Specimen | None]]:
    """Yield specimens of every script type, or None for a page with too little ink.

    Synthetic lower case is labeled as handwriting, so that a synthetic look does not identify the other types.
    """
    latin_fonts = [
        font for font in _list_fonts(_LATIN_LANGUAGE) if not any(keyword in font for keyword in _EXCLUDED_FONT_KEYWORDS)
    ]
    page_groups = (
        _render_print(latin_fonts, rng),
        _render_handwriting(),
        _render_distorted_latin(latin_fonts, rng),
        _render_other_alphabets(rng),
    )
    for pages in page_groups:
        for script_type, page in pages:
            yield script_type, create_specimen_from_page(page)


def list_training_fonts() -> dict[str, list[str]]:
    """Return the paths of the installed fonts that `render_specimens` uses, by language."""
    return {language: _list_fonts(language) for language in (_LATIN_LANGUAGE, *_CODE_POINTS_BY_LANGUAGE)}


def _render_print(fonts: list[str], rng: np.random.Generator) -> Iterator[LabeledImage]:
    for font in rng.choice(fonts, _CONFIG.print_page_count):
        lines = _generate_latin_lines(rng, is_capitals=rng.random() < _CONFIG.print_capitals_probability)
        yield ScriptType.PRINT, _render_text(font, lines, rng)


def _render_handwriting() -> Iterator[LabeledImage]:
    for seed in _CONFIG.handwriting_seeds:
        is_capitals = seed % 2 == 1
        hand = SyntheticHand.from_seed(seed)
        page = render_page(
            hand, 0, _CONFIG.handwriting_line_count, _CONFIG.handwriting_words_per_line, is_capitals=is_capitals
        )
        yield ScriptType.CAPITALS if is_capitals else ScriptType.HANDWRITING, page


def _render_distorted_latin(fonts: list[str], rng: np.random.Generator) -> Iterator[LabeledImage]:
    sans_serif_fonts = [font for font in fonts if any(keyword in font for keyword in _SANS_SERIF_FONT_KEYWORDS)]
    for index, font in enumerate(rng.choice(sans_serif_fonts, _CONFIG.distorted_latin_page_count)):
        is_capitals = index % 2 == 1
        page = _render_text(font, _generate_latin_lines(rng, is_capitals), rng)
        yield ScriptType.CAPITALS if is_capitals else ScriptType.HANDWRITING, _distort_like_handwriting(page, rng)


def _render_other_alphabets(rng: np.random.Generator) -> Iterator[LabeledImage]:
    for language, code_points in _CODE_POINTS_BY_LANGUAGE.items():
        page_count = _CONFIG.arabic_page_count if language == _ARABIC_LANGUAGE else _CONFIG.other_alphabet_page_count
        for font in rng.choice(_list_fonts(language), page_count):
            words = [
                "".join(map(chr, rng.choice(code_points, rng.integers(*_CONFIG.word_length_range))))
                for _ in range(_CONFIG.line_count * _CONFIG.words_per_line)
            ]
            lines = [" ".join(words[index :: _CONFIG.line_count]) for index in range(_CONFIG.line_count)]
            yield ScriptType.OTHER_SCRIPT, _distort_like_handwriting(_render_text(font, lines, rng), rng)


def _list_fonts(language: str) -> list[str]:
    """Return the sorted paths of the installed TrueType and OpenType fonts that cover `language`."""
    process = subprocess.run(["fc-list", "-f", "%{file}\n", f":lang={language}"], capture_output=True, text=True)
    fonts = sorted({line for line in process.stdout.splitlines() if line.endswith((".ttf", ".otf"))})
    _logger.debug("fontconfig lists %d fonts for the language %s", len(fonts), language)
    if not fonts:
        raise ExaminerError(f"No font covers the language '{language}'. The model cards list the fonts to install.")
    return fonts


def _generate_latin_lines(rng: np.random.Generator, is_capitals: bool) -> list[str]:
    lines = [_generate_phrase(rng) + _generate_phrase(rng) for _ in range(_CONFIG.line_count)]
    return [line.upper() for line in lines] if is_capitals else lines


def _generate_phrase(rng: np.random.Generator) -> str:
    words = generate_sentence(rng, _CONFIG.words_per_phrase)
    ending = rng.choice([",", ".", "", f" {rng.integers(_CONFIG.max_numeral)}"])
    return f"{words}{ending} "


def _render_text(font_path: str, lines: list[str], rng: np.random.Generator) -> np.ndarray:
    """Typeset `lines` at a random size and line spacing, as a uint8 image."""
    font_size = int(rng.integers(*_CONFIG.font_size_range_px))
    line_spacing = rng.uniform(*_CONFIG.line_spacing_range_em)
    page_size = (_CONFIG.page_width_em * font_size, int((len(lines) + 1.5) * line_spacing * font_size))
    page = Image.new("L", page_size, 255)
    font = ImageFont.truetype(font_path, font_size)
    for index, line in enumerate(lines):
        position = (font_size, (index + 0.5) * line_spacing * font_size)
        ImageDraw.Draw(page).text(position, line, _CONFIG.ink_gray_level, font)
    return np.asarray(page)


def _distort_like_handwriting(page: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Apply a smooth random warp and a shear to a page from `_render_text`."""
    font_size = page.shape[1] / _CONFIG.page_width_em

    def sample_displacement() -> np.ndarray:
        fine = generate_smooth_noise(rng, page.shape, _CONFIG.fine_warp_length_em * font_size)
        coarse = generate_smooth_noise(rng, page.shape, _CONFIG.coarse_warp_length_em * font_size)
        return font_size * (_CONFIG.fine_warp_amplitude_em * fine + _CONFIG.coarse_warp_amplitude_em * coarse)

    y, x = np.indices(page.shape, np.float32)
    x_displacement = sample_displacement()
    y_displacement = sample_displacement()
    shear_displacement = rng.uniform(*_CONFIG.shear_range) * (y - y.mean())
    return cv2.remap(
        page, x + x_displacement + shear_displacement, y + y_displacement, cv2.INTER_LINEAR, borderValue=255
    )
