"""Convert decoded samples of any depth and layout to a Page."""

import logging
from dataclasses import dataclass
from math import ceil, sqrt

import cv2
import numpy as np

from examiner.pages import limits
from examiner.pages.page import Page
from examiner.pages.readers.isolated_pillow import Image

_MIN_SCANNER_DPI = 98  # 72 and 96 are what programs write when the resolution is unknown.
# Pixels are resampled to squares if their aspect ratio is between these. A larger one is invalid metadata.
_MIN_PIXEL_ASPECT_RATIO = 1.05
_MAX_PIXEL_ASPECT_RATIO = 5
_MIN_LIGHT_INK_LUMINANCE = 170  # of 255
_MIN_TRANSPOSING_ORIENTATION = 5  # EXIF orientations 5 to 8 swap width and height
# An opaque area is paper, not a stroke, if it contains a square of this size.
_MIN_PAPER_SIZE_PIXELS = 15
_MIN_PAPER_SIZE_FRACTION = 0.05  # of the image's shorter side
_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImageMetadata:
    """The tags of an image file that affect its Page."""

    orientation: int = 1  # EXIF Orientation, 1 to 8
    resolution: tuple[float, float] = (0, 0)  # (x, y) of the stored pixels; 0 if unknown
    is_dpi: bool = False  # False if `resolution` gives only the pixel aspect ratio


def apply_orientation(image: Image.Image, orientation: int) -> Image.Image:
    """Transpose the stored pixels as the EXIF value `orientation`, 1 to 8, specifies."""
    return image if orientation == 1 else image.transpose(_TRANSPOSE_BY_ORIENTATION[orientation])


def normalize_image(image: Image.Image, metadata: ImageMetadata) -> Page:
    """Convert `image`, to which the orientation is already applied, to 8-bit, opaque, square pixels."""
    image = _convert_to_8_bit(image)
    x_resolution, y_resolution = metadata.resolution
    if metadata.orientation >= _MIN_TRANSPOSING_ORIENTATION:
        y_resolution, x_resolution = metadata.resolution
    resolution = x_resolution
    if x_resolution > 0 and y_resolution > 0:
        aspect_ratio = max(x_resolution / y_resolution, y_resolution / x_resolution)
        if _MIN_PIXEL_ASPECT_RATIO < aspect_ratio < _MAX_PIXEL_ASPECT_RATIO:
            resolution = max(x_resolution, y_resolution)
            width = round(image.width * resolution / x_resolution)
            height = round(image.height * resolution / y_resolution)
            _logger.debug("Resampling %d x %d non-square pixels to %d x %d", *image.size, width, height)
            image = image.resize((width, height))
    dpi = resolution if metadata.is_dpi and resolution >= _MIN_SCANNER_DPI else None
    return create_page(image, dpi, metadata.orientation)


def create_page(image: Image.Image, dpi: float | None, orientation: int = 1) -> Page:
    """Create a Page from `image`, in mode L or RGB, reduced to at most `limits.MAX_RETAINED_PIXEL_COUNT`."""
    factor = ceil(sqrt(image.width * image.height / limits.MAX_RETAINED_PIXEL_COUNT))
    if factor > 1:
        _logger.info("Reducing a page of %d x %d pixels by a factor of %d", *image.size, factor)
        image = image.reduce(factor)
    pixels = np.asarray(image)
    dpi = dpi and round(dpi / factor, 1)
    if pixels.ndim == 2:
        return Page(pixels, dpi, exif_orientation=orientation)
    return Page(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), dpi, pixels, exif_orientation=orientation)


def scale_to_uint8(samples: np.ndarray) -> np.ndarray:
    """Scale `samples` so that their maximum is 255: 12-bit scans fill only a sixteenth of a 16-bit range."""
    if samples.dtype.kind == "u" and samples.itemsize <= 2:
        samples = samples.astype(np.uint16, copy=False)
    else:
        samples = samples.astype(np.float32)
        is_finite = np.isfinite(samples)
        samples -= samples.min(initial=0, where=is_finite)
        samples[~is_finite] = samples.max(initial=0, where=is_finite)
    return cv2.convertScaleAbs(samples, alpha=255 / (float(samples.max()) or 1))


def _convert_to_8_bit(image: Image.Image) -> Image.Image:
    """Return `image` in mode L or RGB."""
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(scale_to_uint8(np.asarray(image)))
    if image.has_transparency_data:
        return _remove_alpha(image.convert("LA") if image.mode == "La" else image)
    if image.mode == "LAB":
        return image.getchannel("L")
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def _remove_alpha(image: Image.Image) -> Image.Image:
    """Composite `image` on white. Light ink would be invisible there, so its alpha channel is drawn in black."""
    rgba = image if image.mode == "RGBA" else image.convert("RGBA")
    alpha = np.asarray(rgba.getchannel("A"))
    if alpha.min() == 255:
        return rgba.convert("RGB")
    if _is_light_ink(rgba, alpha):
        return Image.fromarray(255 - alpha)
    return Image.alpha_composite(Image.new("RGBA", rgba.size, "white"), rgba).convert("RGB")


def _is_light_ink(rgba: Image.Image, alpha: np.ndarray) -> bool:
    """Return whether the visible pixels are light strokes, as opposed to dark strokes or a cut-out sheet of paper."""
    is_visible = (alpha > alpha.max() // 2).view(np.uint8)
    if cv2.mean(np.asarray(rgba.convert("L")), is_visible)[0] < _MIN_LIGHT_INK_LUMINANCE:
        return False
    kernel_size = max(_MIN_PAPER_SIZE_PIXELS, round(min(alpha.shape) * _MIN_PAPER_SIZE_FRACTION))
    is_paper = cv2.morphologyEx(is_visible, cv2.MORPH_OPEN, np.ones((kernel_size, kernel_size), np.uint8))
    return cv2.countNonZero(is_paper) < cv2.countNonZero(is_visible) / 2
