"""Decode one TIFF directory: with Pillow for the common sample layouts, and with tifffile for the others."""

import logging
import struct
from contextlib import suppress
from typing import Any, BinaryIO, cast

import numpy as np
import tifffile
from PIL import ExifTags, UnidentifiedImageError
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT, SAMPLEFORMAT

from examiner.core.errors import UnreadableFileError
from examiner.pages import limits
from examiner.pages.page import Page
from examiner.pages.readers import raster
from examiner.pages.readers.isolated_pillow import Image
from examiner.pages.readers.pixels import ImageMetadata, apply_orientation, normalize_image, scale_to_uint8

_MAX_SAMPLES_PER_PIXEL = 8
_UNITS_PER_INCH: dict[int, float] = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}

_logger = logging.getLogger(__name__)


class _RedirectedStream:
    """A TIFF stream with a replaced header, so that Pillow opens any directory without traversing the chain."""

    def __init__(self, stream: BinaryIO, header: bytes) -> None:
        self._stream = stream
        self._header = header

    def read(self, size: int = -1) -> bytes:
        position = self._stream.tell()
        data = self._stream.read(size)
        replacement = self._header[position : position + len(data)]
        return replacement + data[len(replacement) :] if replacement else data

    def __getattr__(self, name: str) -> Any:
        # This includes `fileno` and `getvalue`, without which Pillow would copy the whole file for libtiff.
        return getattr(self._stream, name)


def open_tiff(stream: BinaryIO) -> tifffile.TiffFile:
    """Open `stream` without the microscopy formats' handlers, which load every directory."""
    return tifffile.TiffFile(stream, name="page.tif", offset=0, is_lsm=False, is_ndpi=False, is_scanimage=False)


def read_directory(file: tifffile.TiffFile, offset: int) -> tifffile.TiffPage:
    """Parse the tags of the directory at the byte `offset`."""
    file.filehandle.seek(offset)
    return tifffile.TiffPage(file, index=0)


def decode_directory(stream: BinaryIO, offset: int) -> Page:
    """Decode the image of the directory at the byte `offset`."""
    with open_tiff(stream) as file:
        directory = read_directory(file, offset)
        pixel_count = directory.imagewidth * directory.imagelength * directory.imagedepth
        if max(pixel_count, directory.tilewidth * directory.tilelength) > limits.MAX_PIXEL_COUNT:
            raise Image.DecompressionBombError
        if _is_pillow_accurate(directory):
            with suppress(UnidentifiedImageError):  # Pillow has no mode for this sample layout.
                image = raster.open_image(_redirect_stream(stream, file.tiff, offset))
                metadata = raster.read_metadata(image)
                image.load()
                if directory.bitspersample != 16 or not raster.has_unused_high_bits(image):
                    return normalize_image(image, metadata)
        _logger.debug("Decoding the directory at offset %d with tifffile", offset)
        metadata = _read_metadata(directory)
        return normalize_image(apply_orientation(_decode_samples(directory), metadata.orientation), metadata)


def _redirect_stream(stream: BinaryIO, layout: tifffile.TiffFormat, offset: int) -> BinaryIO:
    """Return a view of `stream` whose first directory is the one at `offset`."""
    stream.seek(0)
    # The first directory's offset follows 4 bytes in classic TIFF and 8 in BigTIFF, which is also its own size.
    header = stream.read(layout.offsetsize) + struct.pack(layout.offsetformat, offset)
    stream.seek(0)
    return cast(BinaryIO, _RedirectedStream(stream, header))


def _get_photometric_interpretation(directory: tifffile.TiffPage) -> int:
    """Return the value of the PhotometricInterpretation tag, or MINISBLACK if it is absent."""
    return directory.tags.valueof(ExifTags.Base.PhotometricInterpretation, PHOTOMETRIC.MINISBLACK)


def _is_pillow_accurate(directory: tifffile.TiffPage) -> bool:
    """Return False for the layouts that Pillow accepts but decodes to wrong values."""
    if directory.sampleformat != SAMPLEFORMAT.UINT or directory.bitspersample == 32:
        return False
    if directory.photometric == PHOTOMETRIC.PALETTE:
        return directory.colormap is None or int(directory.colormap.max()) > 255  # Some writers store 8-bit entries.
    return not (directory.bitspersample == 16 and _get_photometric_interpretation(directory) == PHOTOMETRIC.MINISWHITE)


def _read_metadata(directory: tifffile.TiffPage) -> ImageMetadata:
    orientation = directory.tags.valueof(ExifTags.Base.Orientation)
    is_photograph = "FocalLength" in directory.tags.valueof(ExifTags.IFD.Exif, {})
    units_per_inch = _UNITS_PER_INCH.get(directory.resolutionunit, 1)
    resolution = []
    for tag in (ExifTags.Base.XResolution, ExifTags.Base.YResolution):
        numerator, denominator = directory.tags.valueof(tag, (0, 0))
        resolution.append(numerator / denominator * units_per_inch if denominator else 0)
    return ImageMetadata(
        orientation=int(orientation) if orientation in range(1, 9) else 1,
        resolution=(resolution[0], resolution[1]),
        is_dpi=directory.resolutionunit in _UNITS_PER_INCH and not is_photograph,
    )


def _decode_samples(directory: tifffile.TiffPage) -> Image.Image:
    """Decode `directory` with tifffile to mode L, RGB or RGBA."""
    if directory.samplesperpixel > _MAX_SAMPLES_PER_PIXEL:
        raise UnreadableFileError(f"it has {directory.samplesperpixel} channels; save it as greyscale or RGB")
    segment_ends = np.add(directory.dataoffsets, directory.databytecounts)
    if not any(directory.databytecounts) or segment_ends.max() > directory.parent.filehandle.size:
        raise UnreadableFileError("the TIFF is truncated or damaged: pixel data is missing")
    planes = directory.asarray(squeeze=False, maxworkers=1)[:, 0]  # (plane, height, width, interleaved sample)
    samples = np.moveaxis(planes, 0, -1).reshape(directory.imagelength, directory.imagewidth, -1)
    color_count = samples.shape[2] - len(directory.extrasamples)
    image = _convert_color(samples[..., :color_count], directory)
    for index, meaning in enumerate(directory.extrasamples, start=color_count):
        if meaning in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA):
            alpha = Image.fromarray(scale_to_uint8(samples[..., index]))
            mode = "RGBa" if meaning == EXTRASAMPLE.ASSOCALPHA else "RGBA"
            return Image.merge(mode, (*image.convert("RGB").split(), alpha)).convert("RGBA")
    return image


def _convert_color(samples: np.ndarray, directory: tifffile.TiffPage) -> Image.Image:
    """Convert `samples`, of shape (height, width, color_count), to mode L or RGB."""
    is_jpeg = directory.compression == tifffile.COMPRESSION.JPEG  # tifffile decodes its YCbCr to RGB.
    match _get_photometric_interpretation(directory):
        case PHOTOMETRIC.MINISWHITE:
            return Image.fromarray(scale_to_uint8(_invert_samples(samples[..., 0])))
        case PHOTOMETRIC.PALETTE if directory.colormap is not None:
            return Image.fromarray(scale_to_uint8(directory.colormap).T[samples[..., 0].astype(np.uint16)])
        case PHOTOMETRIC.SEPARATED if samples.shape[2] >= 4:
            cmyk = 255 - scale_to_uint8(_invert_samples(samples[..., :4]))
            return Image.frombytes("CMYK", (cmyk.shape[1], cmyk.shape[0]), cmyk.tobytes()).convert("RGB")
        case PHOTOMETRIC.SEPARATED:
            return Image.fromarray(scale_to_uint8(_invert_samples(samples.max(axis=2))))
        case photometric if photometric == PHOTOMETRIC.RGB or (photometric == PHOTOMETRIC.YCBCR and is_jpeg):
            return Image.fromarray(scale_to_uint8(samples[..., :3]))
        case _:  # The first channel of grayscale, CIELAB and YCbCr is the luminance.
            return Image.fromarray(scale_to_uint8(samples[..., 0]))


def _invert_samples(samples: np.ndarray) -> np.ndarray:
    """Subtract `samples` from the maximum of the bit depth that they occupy."""
    if samples.dtype.kind == "b":
        return ~samples
    if samples.dtype.kind == "u":
        return (1 << max(1, int(samples.max()).bit_length())) - 1 - samples
    return max(1, float(np.nanmax(samples))) - samples.astype(np.float32)
