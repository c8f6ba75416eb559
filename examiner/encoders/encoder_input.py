"""The input of every encoder."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from examiner.pages.page import EMPTY_MARKUP, Markup, Page
from examiner.preprocessing.normalized_ink import NormalizedInk
from examiner.preprocessing.pipeline import preprocess_page
from examiner.preprocessing.regions import create_region_mask
from examiner.preprocessing.text_block import find_text_block


@dataclass(frozen=True, eq=False)
class EncoderInput:
    """A page with its cached intermediate results, which all the encoders of that page share."""

    page: Page
    markup: Markup = EMPTY_MARKUP
    cache: dict[object, Any] = field(default_factory=dict)  # a key must include every parameter of its value

    @cached_property
    def ink(self) -> NormalizedInk:
        """The preprocessed page. Raises NoWritingError."""
        return preprocess_page(self.page, self.markup)

    @cached_property
    def text_block_image(self) -> np.ndarray:
        """The page as the published methods preprocess it: grayscale, cropped to its text block."""
        gray = self.page.gray
        if self.markup.regions:
            region_mask = create_region_mask(self.markup, np.eye(3), gray.shape)
            gray = np.where(region_mask, gray, np.uint8(np.median(gray)))
        gray = np.ascontiguousarray(np.rot90(gray, -(self.markup.quarter_turns or 0)))
        left, top, right, bottom = find_text_block(gray)
        return gray[top:bottom, left:right]

    def get_image(self, prepared: bool, zoom: float) -> np.ndarray:
        """Return a dark-on-light uint8 image: `ink` enlarged by `zoom` if `prepared`, otherwise `text_block_image`."""
        return self.ink.render_black_on_white(zoom) if prepared else self.text_block_image
