"""Decode single images with Pillow."""

import io
import logging
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

import cv2
import numpy as np
from PIL import ExifTags

from examiner.pages import limits
from examiner.pages.page import Page
from examiner.pages.readers.isolated_pillow import FORMATS, Image
from examiner.pages.readers.pixels import ImageMetadata, apply_orientation, normalize_image, scale_to_uint8

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_BIT_DEPTH_OFFSET = 24
_PNG_CRITICAL_CHUNKS = (b"IHDR", b"PLTE", b"IDAT", b"IEND")
_PNG_DISPLAY_CHUNKS = (b"tRNS", b"pHYs", b"eXIf")  # the ancillary chunks that affect a Page
_MAX_14_BIT_HIGH_BYTE = 63
_EXIF_ERRORS = (SyntaxError, ValueError, TypeError, struct.error)

_logger = logging.getLogger(__name__)


def open_image(stream: BinaryIO) -> Image.Image:
    """Parse the header of `stream`, and check the pixel count."""
    image = Image.open(stream, formats=FORMATS)
    if image.width * image.height > limits.MAX_PIXEL_COUNT:
        raise Image.DecompressionBombError
    return image


def validate_header(stream: BinaryIO) -> None:
    """Raise a decoder's exception unless `stream` has the header of a supported image within the pixel limit."""
    _call_with_png_retry(open_image, stream)


def read_page(stream: BinaryIO) -> Page:
    """Decode the first image in `stream`."""
    return _call_with_png_retry(_decode_page, stream)


def read_metadata(image: Image.Image) -> ImageMetadata:
    """Return the orientation and resolution. Call this before `image.load()`, which removes a TIFF's orientation."""
    orientation = 1
    is_photograph = False
    with suppress(*_EXIF_ERRORS):  # Viewers ignore malformed EXIF.
        exif = image.getexif()
        if exif.get(ExifTags.Base.Orientation) in range(1, 9):
            orientation = int(exif[ExifTags.Base.Orientation])
        is_photograph = ExifTags.Base.FocalLength in exif.get_ifd(ExifTags.IFD.Exif)
    # TIFF's "resolution" and PNG's "aspect" have no unit.
    resolution = image.info.get("dpi") or image.info.get("resolution") or image.info.get("aspect")
    x_resolution, y_resolution = resolution if isinstance(resolution, tuple) else (0, 0)
    is_dpi = "dpi" in image.info and not is_photograph
    return ImageMetadata(orientation, (float(x_resolution), float(y_resolution)), is_dpi)


def has_unused_high_bits(image: Image.Image) -> bool:
    """Return whether `image`, the high bytes of 16-bit color samples, came from data of 14 bits or fewer."""
    if image.mode not in ("RGB", "RGBA", "LA", "CMYK"):
        return False
    color_bands = (band for band in image.getbands() if band != "A")
    return all(np.asarray(image.getchannel(band)).max() <= _MAX_14_BIT_HIGH_BYTE for band in color_bands)


def _decode_page(stream: BinaryIO) -> Page:
    stream.seek(_PNG_BIT_DEPTH_OFFSET)
    png_bit_depth = int.from_bytes(stream.read(1))
    image = open_image(stream)
    if image.format != "TIFF":
        image.load()  # outside `read_metadata`, which would suppress a decoding error
    metadata = read_metadata(image)
    _logger.debug("Opened a %s image of %d x %d pixels in mode %s", image.format, *image.size, image.mode)
    may_be_16_bit = image.format == "JPEG2000" or (image.format == "PNG" and png_bit_depth == 16)
    if may_be_16_bit and has_unused_high_bits(image):
        image = _decode_16_bit_color(stream) or image
    if image.format != "TIFF":  # Pillow orients a TIFF as it loads it.
        image = apply_orientation(image, metadata.orientation)
    return normalize_image(image, metadata)


def _decode_16_bit_color(stream: BinaryIO) -> Image.Image | None:
    """Decode with OpenCV, which retains the low bytes. Return None if the samples are not 16-bit color."""
    stream.seek(0)
    samples = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None or samples.dtype != np.uint16 or samples.ndim != 3:
        return None
    image = Image.fromarray(scale_to_uint8(samples[..., 2::-1]))
    if samples.shape[2] == 4:
        image.putalpha(Image.fromarray(scale_to_uint8(samples[..., 3])))
    return image


def _call_with_png_retry[Result](decode: Callable[[BinaryIO], Result], stream: BinaryIO) -> Result:
    """Call `decode`; if it fails on a PNG, call it again without the metadata.

    Pillow rejects a PNG whose metadata exceeds 1 MB or has a wrong CRC. libpng ignores such chunks.
    """
    try:
        return decode(stream)
    except ValueError, SyntaxError, OSError:
        stream.seek(0)
        if stream.read(len(_PNG_SIGNATURE)) != _PNG_SIGNATURE:
            raise
    _logger.debug("Decoding a PNG again without its metadata")
    return decode(_strip_png_metadata(stream))


def _strip_png_metadata(stream: BinaryIO) -> BinaryIO:
    """Copy the chunks that affect the page from `stream`, which is positioned after the signature."""
    output = io.BytesIO()
    output.write(_PNG_SIGNATURE)
    while len(header := stream.read(8)) == 8:
        length, chunk_type = struct.unpack(">I4s", header)
        if chunk_type not in _PNG_CRITICAL_CHUNKS + _PNG_DISPLAY_CHUNKS:
            stream.seek(length + 4, io.SEEK_CUR)
            continue
        data = stream.read(length)
        crc = stream.read(4)
        if chunk_type in _PNG_CRITICAL_CHUNKS or zlib.crc32(chunk_type + data) == int.from_bytes(crc):
            output.writelines((header, data, crc))
    output.seek(0)
    return output
