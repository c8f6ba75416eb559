"""Measure, on training pages, the thresholds that split a page into hands and that detect a script font.

Each argument is a font file, in which pages are rendered.
"""

import sys
import textwrap
from contextlib import suppress
from itertools import pairwise

import cv2
import numpy as np
from common import print_header, print_row, read_dataset_labels
from PIL import Image, ImageDraw, ImageFont

from examiner.clustering.line_groups import group_lines
from examiner.core.errors import NoWritingError
from examiner.core.parallel import map_parallel
from examiner.core.process_settings import configure_process
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.explanation.hand_regions import compute_line_similarities
from examiner.features.glyph_repetition import MIN_TYPESET_REPETITION, measure_glyph_repetition
from examiner.pages.page import Page
from examiner.pages.readers.decode import read_page
from examiner.preprocessing.lines import find_lines
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD

PAGE_COUNT_BY_DATASET = {"train/csafe": 100, "train/wikipedia": 100, "train/arabic": 40, "train/manuscripts": 70}
EXCERPT_LINE_COUNT = 3
PAPER_GRAY_LEVEL = 245
FONT_SIZE_PX = 48
TYPESET_LINE_COUNTS = (2, 3, 10)
TYPESET_TEXT = (
    "We have what you lost last week, and it is safe for now. Leave the money in a plain bag behind the old mill at "
    "midnight, and come alone. If we see anybody else on the road, you will not hear from us again. There is no need "
    "to answer this letter. Put a lamp in the kitchen window to show that you agree, and wait for the telephone to "
    "ring twice. The rest of the instructions will follow once we have counted every note and found them all genuine."
)


def find_page_lines(encoder_input):
    return find_lines(encoder_input.ink.coverage > COVERAGE_THRESHOLD)


def is_split(encoder_input):
    encoder = load_model(DEFAULT_MODEL_NAME).encoder
    return len(group_lines(compute_line_similarities(encoder_input, find_page_lines(encoder_input), encoder))) > 1


def crop_first_lines(encoder_input):
    """Return the gray rows of the page's first lines, with the paper at PAPER_GRAY_LEVEL."""
    lines = find_page_lines(encoder_input)[:EXCERPT_LINE_COUNT]
    center_x = encoder_input.ink.coverage.shape[1] / 2
    points = encoder_input.ink.map_to_page(np.array([(center_x, lines[0].top), (center_x, lines[-1].bottom)]))
    top, bottom = np.sort(points[:, 1]).clip(0).astype(int)
    rows = encoder_input.page.gray[top : bottom + 1]
    return cv2.convertScaleAbs(rows, alpha=PAPER_GRAY_LEVEL / np.median(rows))


def measure_plain_page(path):
    """Return whether the page is split, its glyph repetition, and an excerpt."""
    encoder_input = EncoderInput(read_page(path))
    repetition = measure_glyph_repetition(encoder_input.ink.coverage)
    return is_split(encoder_input), repetition, crop_first_lines(encoder_input)


def is_stack_split(excerpts):
    width = max(excerpt.shape[1] for excerpt in excerpts)
    rows = [
        np.pad(image, ((0, 0), (0, width - image.shape[1])), constant_values=PAPER_GRAY_LEVEL) for image in excerpts
    ]
    with suppress(NoWritingError):
        return is_split(EncoderInput(Page(np.pad(np.vstack(rows), 20, constant_values=PAPER_GRAY_LEVEL))))
    return False


def is_font_detected(font_path, line_count):
    """Render a skewed, blurred and noisy page in the font, and return whether it counts as typeset."""
    image = Image.new("L", (32 * FONT_SIZE_PX, 2 * FONT_SIZE_PX * (line_count + 2)), PAPER_GRAY_LEVEL)
    text = "\n".join(textwrap.wrap(TYPESET_TEXT, 48)[:line_count])
    ImageDraw.Draw(image).text((60, 80), text, 30, ImageFont.truetype(font_path, FONT_SIZE_PX), spacing=28)
    gray = np.array(image.rotate(1.5, Image.Resampling.BICUBIC, fillcolor=PAPER_GRAY_LEVEL))
    noisy = cv2.GaussianBlur(gray, (0, 0), 0.8) + np.random.default_rng(0).normal(0, 4, gray.shape)
    ink = EncoderInput(Page(noisy.clip(0, 255).astype(np.uint8))).ink
    return measure_glyph_repetition(ink.coverage) >= MIN_TYPESET_REPETITION


def main():
    configure_process()
    print_header("Set", "Plain pages split", "Two hands split", "Highest repetition")
    for dataset, page_count in PAGE_COUNT_BY_DATASET.items():
        writer_by_path = read_dataset_labels(dataset)
        paths = np.random.default_rng(0).permutation(list(writer_by_path))[:page_count]
        plain_splits, repetitions, excerpts = zip(*map_parallel(measure_plain_page, paths), strict=True)
        excerpt_pairs = [
            excerpt_pair
            for excerpt_pair, (first_path, second_path) in zip(pairwise(excerpts), pairwise(paths), strict=True)
            if writer_by_path[first_path] != writer_by_path[second_path]
        ]
        stack_splits = list(map_parallel(is_stack_split, excerpt_pairs))
        counts = [f"{sum(splits)} of {len(splits)}" for splits in (plain_splits, stack_splits)]
        print_row(dataset, *counts, f"{max(repetitions):.3f}")

    font_paths = sys.argv[1:]
    print_header("Typeset lines", "Fonts detected")
    for line_count in TYPESET_LINE_COUNTS:
        print_row(line_count, f"{sum(is_font_detected(path, line_count) for path in font_paths)} of {len(font_paths)}")


if __name__ == "__main__":
    main()
