"""Render PDF pages one at a time, at the resolution of their finest content."""

import atexit
import io
import logging
import threading
from collections.abc import Buffer, Hashable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from math import sqrt
from typing import BinaryIO

import cachetools
import pikepdf
import pypdfium2 as pdfium

from examiner.core.errors import UnreadableFileError
from examiner.pages import limits
from examiner.pages.page import Page
from examiner.pages.readers.pdf_resolution import POINTS_PER_INCH, compute_render_scale, get_user_unit
from examiner.pages.readers.pixels import create_page

_SCANNER_DPIS = (150, 200, 240, 300, 400, 600)
_SCANNER_DPI_TOLERANCE = 1
_MAX_SCALE_MARGIN = 0.999  # keeps the rounded size of a rendered page within the pixel limit
# PDFium rounds the size up, and one pixel too many would resample the whole scan.
_RENDER_SCALE_MARGIN = 1 - 1e-6
_MAX_CACHED_DOCUMENT_COUNT = 4
# PDFium retains every stream that it has read, so a document is reopened after this many bytes. The allowance grows
# with the page count, as the cost of reopening does, which keeps the total time linear.
_BASE_RETAINED_BYTES = 32_000_000
_RETAINED_BYTES_PER_PAGE = 10_000
_LOCK = threading.Lock()  # PDFium is not thread-safe, even with separate documents.

_logger = logging.getLogger(__name__)


class _DetachableStream(io.RawIOBase):
    """A position in a file that is open only during a call, so that a cached document does not prevent deletion."""

    def __init__(self, size: int) -> None:
        self.stream: BinaryIO | None = None
        self.read_byte_count = 0
        self.error: Exception | None = None
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        assert self.stream is not None
        view = memoryview(buffer).cast("B")
        try:
            self.stream.seek(self._position)
            data = self.stream.read(len(view))
        except Exception as error:  # An exception cannot propagate through PDFium's callback.
            self.error = error
            data = bytes(len(view))
        view[: len(data)] = data
        self._position += len(data)
        self.read_byte_count += len(data)
        return len(data)


class _Document:
    """One PDF, parsed on demand. Parsing takes time proportional to the page count, so it is cached between pages."""

    def __init__(self, size: int) -> None:
        self.renderer_stream = _DetachableStream(size)
        self.structure_stream = _DetachableStream(size)
        self._exit_stack = ExitStack()

    @cached_property
    def renderer(self) -> pdfium.PdfDocument:
        renderer = self._exit_stack.enter_context(closing(pdfium.PdfDocument(self.renderer_stream)))
        renderer.init_forms()  # Otherwise form and signature fields are blank.
        return renderer

    @cached_property
    def pages(self) -> list[pikepdf.Page]:
        buffered_stream = io.BufferedReader(self.structure_stream)
        structure = pikepdf.open(buffered_stream, access_mode=pikepdf.AccessMode.stream)
        return list(self._exit_stack.enter_context(structure).pages)

    def close(self) -> None:
        self._exit_stack.close()

    @contextmanager
    def attach_stream(self, stream: BinaryIO) -> Iterator[None]:
        """Serve the document's reads from `stream` within the block. Raises UnreadableFileError if one failed."""
        proxies = (self.renderer_stream, self.structure_stream)
        for proxy in proxies:
            proxy.stream = stream
        try:
            yield
        finally:
            for proxy in proxies:
                proxy.stream = None
            if error := self.renderer_stream.error or self.structure_stream.error:
                raise UnreadableFileError(f"reading the PDF failed ({error})") from error


class _DocumentCache(cachetools.LRUCache[Hashable, _Document]):
    """Closes each document that it evicts. Use it only while holding `_LOCK`."""

    def popitem(self) -> tuple[Hashable, _Document]:
        cache_key, document = super().popitem()
        document.close()
        return cache_key, document


_documents = _DocumentCache(_MAX_CACHED_DOCUMENT_COUNT)


def count_pages(stream: BinaryIO, cache_key: Hashable) -> int:
    """Return the page count of `stream`, whose content `cache_key` identifies."""
    with _open_document(stream, cache_key) as document:
        return len(document.renderer)


def read_page(stream: BinaryIO, cache_key: Hashable, number: int) -> Page:
    """Render page `number`, counted from 1, of `stream`, whose content `cache_key` identifies."""
    with _open_document(stream, cache_key) as document:
        limits.check_page_number(number, len(document.renderer))
        with closing(document.renderer[number - 1]) as page:
            width, height = page.get_size()
            if min(width, height) < 1:
                raise UnreadableFileError("the page has no size")
            structure = document.pages[number - 1]
            max_scale = sqrt(limits.MAX_RETAINED_PIXEL_COUNT / (width * height + 1)) * _MAX_SCALE_MARGIN
            scale = min(compute_render_scale(structure, width, height), max_scale)
            dpi = scale * POINTS_PER_INCH / get_user_unit(structure)
            with closing(page.render(scale * _RENDER_SCALE_MARGIN)) as bitmap:
                image = bitmap.to_pil().convert("RGB")
    _logger.debug("Rendered page %d to %d x %d pixels at %.0f dpi", number, *image.size, dpi)
    # A program that wraps a photograph in a PDF declares an arbitrary page size.
    is_scanner_dpi = any(abs(dpi - scanner_dpi) < _SCANNER_DPI_TOLERANCE for scanner_dpi in _SCANNER_DPIS)
    return create_page(image, dpi if is_scanner_dpi else None)


@contextmanager
def _open_document(stream: BinaryIO, cache_key: Hashable) -> Iterator[_Document]:
    """Yield the cached or a new document while holding `_LOCK`. After an error it is closed instead of cached."""
    with _LOCK, _translate_errors(), ExitStack() as cleanup:
        document = _documents.pop(cache_key, None) or _Document(stream.seek(0, io.SEEK_END))
        cleanup.callback(document.close)
        with document.attach_stream(stream):
            yield document
            max_retained_bytes = _BASE_RETAINED_BYTES + _RETAINED_BYTES_PER_PAGE * len(document.renderer)
        if document.renderer_stream.read_byte_count <= max_retained_bytes:
            cleanup.pop_all()
            _documents[cache_key] = document
        else:
            _logger.debug("Closing a PDF after reading %d bytes", document.renderer_stream.read_byte_count)


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Convert the exceptions of PDFium and pikepdf to UnreadableFileError."""
    try:
        yield
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise UnreadableFileError("the PDF is encrypted; save a copy without the password") from error
        raise UnreadableFileError("the PDF is truncated or damaged") from error
    except pikepdf.PdfError as error:
        raise UnreadableFileError("the PDF is truncated or damaged") from error


@atexit.register
def _close_documents() -> None:
    """Close the cached documents before pypdfium2's exit handler unloads the library."""
    with _LOCK:
        while _documents:
            _documents.popitem()
