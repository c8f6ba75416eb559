"""Generated pages for the tests."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from examiner.synthesis.handwriting import SyntheticHand, generate_sentence, render_page

ROOT_DIRECTORY = Path(__file__).parents[2]
DATA_DIRECTORY = ROOT_DIRECTORY.parent / "shared" / "data"
PAPER_GRAY_LEVEL = 245
# All synthetic hands derive from three fonts, so many are similar. These seeds give dissimilar ones.
_SEED_BY_WRITER = {"Ada": 10, "Ben": 53, "Cy": 52, "Dee": 6, "Eli": 5}
SYNTHETIC_HANDS = {writer: SyntheticHand.from_seed(seed) for writer, seed in _SEED_BY_WRITER.items()}
ABSENT_WRITER_HAND = SyntheticHand.from_seed(36)

needs_data = pytest.mark.skipif(not DATA_DIRECTORY.is_dir(), reason="the real handwriting in ../shared/data is absent")


@cache
def generate_page(writer, seed, line_count=6, words_per_line=5, **render_options):
    """Return a read-only gray page. Any `writer` that is not in SYNTHETIC_HANDS has ABSENT_WRITER_HAND."""
    hand = SYNTHETIC_HANDS.get(writer, ABSENT_WRITER_HAND)
    page = render_page(hand, seed, line_count, words_per_line, **render_options)
    page.flags.writeable = False
    return page


def save_image(pixels, path, **save_options):
    """Save `pixels` in the format that the suffix of `path` names, creating its directory, and return `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **save_options)
    return path


def create_blank_page():
    """Return paper with slight noise and no marks."""
    return np.random.default_rng(0).normal(235, 3, (700, 900)).astype(np.uint8)


def render_typed_page(line_count=8, width=1100):
    """Return a gray page of random text in Pillow's default font."""
    image = Image.new("L", (width, 50 * line_count + 60), PAPER_GRAY_LEVEL)
    font = ImageFont.load_default(32)
    rng = np.random.default_rng(0)
    for line_index in range(line_count):
        ImageDraw.Draw(image).text((40, 30 + 50 * line_index), generate_sentence(rng, 9), 20, font)
    return np.asarray(image)


def stack_images(*images):
    """Stack gray `images` from top to bottom, padding the narrower ones with paper on the right."""
    width = max(image.shape[1] for image in images)
    padded_images = [
        np.pad(image, ((0, 0), (0, width - image.shape[1])), constant_values=PAPER_GRAY_LEVEL) for image in images
    ]
    return np.vstack(padded_images)


def generate_two_hand_page():
    """Return a gray page with three lines by Ada above five lines by Ben."""
    return stack_images(generate_page("Ada", 31, line_count=3), generate_page("Ben", 31, line_count=5))
