"""Decode a file into pages. The content selects the reader; the extension is ignored."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from PIL import UnidentifiedImageError

from examiner.core.errors import UnreadableFileError
from examiner.pages import limits
from examiner.pages.page import Page
from examiner.pages.readers import raster
from examiner.pages.readers.camera_raw import reject_raw_header
from examiner.pages.readers.isolated_pillow import Image
from examiner.pages.source import Source, get_change_signature, open_source

_HEADER_BYTES = 1024
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")  # classic and BigTIFF, in both byte orders

_logger = logging.getLogger(__name__)


def count_pages(source: Source) -> int:
    """Return the number of pages in `source`. Raises UnreadableFileError."""
    with _open_stream(source) as (stream, header):
        if _is_pdf(header):
            from examiner.pages.readers import pdf

            page_count = pdf.count_pages(stream, _get_cache_key(source, header))
        elif header.startswith(_TIFF_SIGNATURES):
            from examiner.pages.readers import tiff

            page_count = tiff.count_pages(stream, _get_cache_key(source, header))
        else:
            raster.validate_header(stream)
            page_count = 1  # A phone's extra JPEG or HEIC frames are previews and depth maps.
    _logger.debug("Counted %d pages in a file", page_count)
    limits.check_page_count(page_count)
    return page_count


def read_page(source: Source, number: int = 1) -> Page:
    """Decode page `number`, counted from 1, of `source`. Raises UnreadableFileError."""
    with _open_stream(source) as (stream, header):
        if _is_pdf(header):
            from examiner.pages.readers import pdf

            return pdf.read_page(stream, _get_cache_key(source, header), number)
        if header.startswith(_TIFF_SIGNATURES):
            from examiner.pages.readers import tiff

            return tiff.read_page(stream, _get_cache_key(source, header), number)
        limits.check_page_number(number, page_count=1)
        return raster.read_page(stream)


def _is_pdf(header: bytes) -> bool:
    return header.lstrip(b"\xef\xbb\xbf\0\r\n\t ").startswith(b"%PDF-")


def _get_cache_key(source: Source, header: bytes) -> tuple[object, ...]:
    """Return a key that identifies the content of `source` without holding a reference to it."""
    if isinstance(source, bytes):
        return len(source), hash(source), header  # A bytes object computes its hash only once.
    return source, get_change_signature(source), header


@contextmanager
def _open_stream(source: Source) -> Iterator[tuple[BinaryIO, bytes]]:
    """Yield the stream of `source`, at offset 0, and its first bytes."""
    try:
        with open_source(source) as stream:
            header = stream.read(_HEADER_BYTES)
            if not header:
                raise UnreadableFileError("the file is empty")
            reject_raw_header(header)
            stream.seek(0)
            with _translate_decoder_errors():
                yield stream, header
    except OSError as error:
        raise UnreadableFileError.from_os_error(error) from error


@contextmanager
def _translate_decoder_errors() -> Iterator[None]:
    """Convert any decoder's exception to an UnreadableFileError that gives the cause."""
    try:
        yield
    except UnreadableFileError, ImportError:
        raise
    except UnidentifiedImageError:
        raise UnreadableFileError("it is not an image or a PDF, or its beginning is damaged") from None
    except Image.DecompressionBombError:
        raise UnreadableFileError(
            f"it has more than {limits.MAX_PIXEL_COUNT:,} pixels; scan it at a lower resolution"
        ) from None
    except MemoryError:
        raise UnreadableFileError("there is not enough memory to decode it") from None
    except Exception as error:  # The decoders raise a dozen exception types on damaged files.
        _logger.debug("A decoder raised %s", type(error).__name__)
        raise UnreadableFileError(f"the image is truncated or damaged ({error})") from error
