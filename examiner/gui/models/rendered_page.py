"""A page's pixels, prepared for display. Everything here may run on any thread."""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Self

import cv2
import numpy as np
from PySide6.QtCore import QRectF

from examiner.core.transforms import downscale_by_factor
from examiner.explanation.page_analysis import PageAnalysis
from examiner.pages.page import Page

COLOR_CHANNEL_NAME = "Colour"
_GRAY_CHANNEL_NAME = "Grey"
_RGB_CHANNEL_NAMES = ("Red", "Green", "Blue")
CHANNEL_NAMES = (COLOR_CHANNEL_NAME, _GRAY_CHANNEL_NAME, *_RGB_CHANNEL_NAMES)

_MAX_DISPLAYED_PIXEL_COUNT = 16_000_000
_MAX_LAST_LEVEL_SIDE_PX = 300  # levels are added until the shorter side is no longer than this
_PAPER_PERCENTILE = 90
_PAPER_SAMPLE_STRIDE_PX = 8


@dataclass(frozen=True)
class DisplaySettings:
    """How pages are displayed. It has no effect on the comparison."""

    channel: str = COLOR_CHANNEL_NAME  # one of CHANNEL_NAMES
    contrast: float = 1.0  # a gamma: above 1 darkens faint ink


@dataclass(frozen=True, eq=False)
class ImagePyramid:
    """An image at successively halved sizes, so that painting need not downscale by more than 2."""

    levels: list[np.ndarray]  # each (height, width, 4) uint8 BGRA, which Qt paints without conversion; largest first
    area: QRectF  # the extent of every level, in page pixels, whose centers are at integer coordinates
    has_alpha: bool = False

    @classmethod
    def from_page(cls, page: Page, display: DisplaySettings) -> Self:
        downscale_factor = ceil(sqrt(page.gray.size / _MAX_DISPLAYED_PIXEL_COUNT))
        pixels, page_to_level = downscale_by_factor(_select_channel(page, display.channel), downscale_factor)
        scale = page_to_level[0, 0]
        area = QRectF(-0.5, -0.5, pixels.shape[1] / scale, pixels.shape[0] / scale)
        if display.contrast != 1:
            pixels = _apply_gamma(pixels, display.contrast)
        levels = [_convert_to_bgra(pixels)]
        while min(pixels.shape[:2]) > _MAX_LAST_LEVEL_SIDE_PX:
            half_size = (pixels.shape[1] // 2, pixels.shape[0] // 2)
            pixels = cv2.resize(pixels, half_size, interpolation=cv2.INTER_AREA)
            levels.append(_convert_to_bgra(pixels))
        return cls(levels, area)


@dataclass(frozen=True, eq=False)
class RenderedPage:
    """A page that the GUI thread can display without decoding or preprocessing it."""

    analysis: PageAnalysis
    pyramid: ImagePyramid

    @classmethod
    def from_analysis(cls, analysis: PageAnalysis, display: DisplaySettings) -> Self:
        analysis.preload()
        return cls(analysis, ImagePyramid.from_page(analysis.encoder_input.page, display))

    @property
    def pixel_count(self) -> int:
        return self.analysis.encoder_input.page.gray.size


def _select_channel(page: Page, channel_name: str) -> np.ndarray:
    """Return (height, width) or (height, width, 3) pixels. A grayscale page looks the same in every channel."""
    pixels = page.gray if channel_name == _GRAY_CHANNEL_NAME else page.image
    if pixels.ndim == 3 and channel_name in _RGB_CHANNEL_NAMES:
        return np.ascontiguousarray(pixels[..., _RGB_CHANNEL_NAMES.index(channel_name)])
    return pixels


def _apply_gamma(pixels: np.ndarray, gamma: float) -> np.ndarray:
    """Scale uint8 `pixels` so that the paper is white, then raise them to the power `gamma`."""
    sampled_pixels = pixels[::_PAPER_SAMPLE_STRIDE_PX, ::_PAPER_SAMPLE_STRIDE_PX]
    paper_level = max(1, np.percentile(sampled_pixels, _PAPER_PERCENTILE))
    lookup_table = 255 * (np.arange(256) / paper_level).clip(0, 1) ** gamma
    return cv2.LUT(pixels, lookup_table.astype(np.uint8))


def _convert_to_bgra(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGRA if pixels.ndim == 2 else cv2.COLOR_RGB2BGRA)
