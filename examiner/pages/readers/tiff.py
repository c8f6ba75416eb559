"""Find the directories of a TIFF that are pages, and cache their offsets so that reading all pages is linear."""

import logging
import struct
import threading
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import BinaryIO

import cv2
import numpy as np
import tifffile

from examiner.core.errors import UnreadableFileError
from examiner.pages import limits
from examiner.pages.page import Page
from examiner.pages.readers.camera_raw import reject_raw_directory
from examiner.pages.readers.tiff_directory import decode_directory, open_tiff, read_directory

_MAX_CACHED_FILE_COUNT = 64
_MAX_DIRECTORIES_PER_PAGE = 16  # on average, with masks and pyramid levels
_NEW_SUBFILE_TYPE_TAG = 254
_MIN_LEVEL_FACTOR = 1.3  # the size ratio between consecutive levels of a pyramid
_LEVEL_ROUNDING_PIXELS = 1.5
_MIN_COMPARABLE_LEVEL_PIXELS = 100  # on the longer side
_COMPARISON_SIZE_PIXELS = 512
_COMPARISON_BLUR_SIGMA_PIXELS = 2
_MAX_LEVEL_DIFFERENCE = 0.3  # at any pixel, as a fraction of the contrast

# tifffile would print a warning for each irregular directory; those that matter raise UnreadableFileError here.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Directory:
    """One image file directory (IFD) that contains an image."""

    offset: int  # bytes from the start of the file
    width: int  # pixels
    height: int  # pixels
    is_reduced: bool  # flagged as a reduced-resolution copy of another image

    @property
    def pixel_count(self) -> int:
        return self.width * self.height


class _PageIndex:
    """The offsets of one file's pages, computed once even if several threads request them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._offsets: list[int] = []

    def get_offsets(self, stream: BinaryIO) -> list[int]:
        with self._lock:
            if not self._offsets:
                self._offsets = _find_page_offsets(stream)
            return self._offsets


def count_pages(stream: BinaryIO, cache_key: Hashable) -> int:
    """Return the page count of `stream`, whose content `cache_key` identifies."""
    return len(_get_page_index(cache_key).get_offsets(stream))


def read_page(stream: BinaryIO, cache_key: Hashable, number: int) -> Page:
    """Decode page `number`, counted from 1, of `stream`, whose content `cache_key` identifies."""
    offsets = _get_page_index(cache_key).get_offsets(stream)
    limits.check_page_number(number, len(offsets))
    return decode_directory(stream, offsets[number - 1])


@lru_cache(_MAX_CACHED_FILE_COUNT)
def _get_page_index(cache_key: Hashable) -> _PageIndex:
    return _PageIndex()


def _find_page_offsets(stream: BinaryIO) -> list[int]:
    """Return the directory offset of each page, without masks, thumbnails and the smaller levels of pyramids."""
    with open_tiff(stream) as file:
        candidates = [_find_largest_image(file, offset) for offset in _iterate_offsets(file)]
    images = [image for image in candidates if image]
    if not images:
        raise UnreadableFileError("the TIFF is truncated or damaged: it contains no image")
    full_images = [image for image in images if not image.is_reduced]
    if not full_images:
        return [max(images, key=lambda image: image.pixel_count).offset]
    # Check a lower bound on the page count before any pixels are decoded.
    limits.check_page_count(1 + sum(not _has_level_size(*pair) for pair in pairwise(full_images)))
    pyramids = [[full_images[0]]]
    for previous, image in pairwise(full_images):
        is_tiny_level = len(pyramids[-1]) > 1 and max(image.width, image.height) < _MIN_COMPARABLE_LEVEL_PIXELS
        if _has_level_size(previous, image) and (is_tiny_level or _has_same_content(stream, previous, image)):
            pyramids[-1].append(image)
        else:
            pyramids.append([image])
    _logger.debug("Grouped %d TIFF directories into %d pages", len(candidates), len(pyramids))
    return [max(levels, key=lambda level: level.pixel_count).offset for levels in pyramids]


def _iterate_offsets(file: tifffile.TiffFile) -> Iterator[int]:
    """Follow the chain of directories. `file.pages` ends silently at a truncation, which would drop pages."""
    layout = file.tiff
    handle = file.filehandle
    visited_offsets = set()
    offset = file.pages.first.offset
    while offset and offset not in visited_offsets:
        visited_offsets.add(offset)
        if len(visited_offsets) > limits.MAX_PAGE_COUNT * _MAX_DIRECTORIES_PER_PAGE:
            limits.check_page_count(len(visited_offsets))
        if offset + layout.tagnosize > handle.size:
            raise UnreadableFileError(
                f"the TIFF is truncated or damaged: directory {len(visited_offsets)} is past its end"
            )
        yield offset
        handle.seek(offset)
        (tag_count,) = struct.unpack(layout.tagnoformat, handle.read(layout.tagnosize))
        handle.seek(offset + layout.tagnosize + tag_count * layout.tagsize)
        pointer = handle.read(layout.offsetsize)
        offset = struct.unpack(layout.offsetformat, pointer)[0] if pointer else 0  # libtiff accepts an absent pointer.


def _find_largest_image(file: tifffile.TiffFile, offset: int) -> _Directory | None:
    """Return the largest image of the directory at `offset` and its SubIFDs, excluding masks and empty directories."""
    parent = read_directory(file, offset)
    # An editor can copy a SubIFDs tag without its target, so a child that cannot be parsed is ignored.
    directories = [parent]
    for child_offset in parent.subifds or ():
        try:
            directories.append(read_directory(file, child_offset))
        except ValueError, struct.error:
            _logger.debug("Ignored an invalid SubIFD at offset %s", child_offset)
    images = []
    for directory in directories:
        subfile_type = directory.tags.valueof(_NEW_SUBFILE_TYPE_TAG, 0)
        is_reduced = bool(subfile_type & tifffile.FILETYPE.REDUCEDIMAGE)
        reject_raw_directory(directory.photometric, directory.compression, directory.tags, is_reduced)
        is_mask = subfile_type & tifffile.FILETYPE.MASK or directory.photometric == tifffile.PHOTOMETRIC.MASK
        if directory.imagewidth and directory.imagelength and not is_mask:
            images.append(_Directory(directory.offset, directory.imagewidth, directory.imagelength, is_reduced))
    return max(images, key=lambda image: (not image.is_reduced, image.pixel_count), default=None)


def _has_level_size(first: _Directory, second: _Directory) -> bool:
    """Return whether one image has the dimensions of a reduced copy of the other."""
    small, large = sorted((first, second), key=lambda image: image.pixel_count)
    factor = max(large.width, large.height) / max(small.width, small.height)
    error = max(abs(large.width / factor - small.width), abs(large.height / factor - small.height))
    return factor >= _MIN_LEVEL_FACTOR and error <= _LEVEL_ROUNDING_PIXELS


def _has_same_content(stream: BinaryIO, first: _Directory, second: _Directory) -> bool:
    """Compare the pixels, because a smaller page can have the same proportions, as A5 has after A4.

    The maximum difference is used, so that two copies of one form with different entries do not match.
    """
    try:
        images = [decode_directory(stream, directory.offset).gray for directory in (first, second)]
    except Exception as error:  # An undecodable image remains a page, and reports its own error when it is read.
        _logger.debug("Decoding a possible pyramid level raised %s", type(error).__name__)
        return False
    height, width = min(image.shape for image in images)
    scale = min(1, _COMPARISON_SIZE_PIXELS / max(height, width))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    resized = [cv2.resize(image, size, interpolation=cv2.INTER_AREA).astype(np.float32) for image in images]
    blurred = [cv2.GaussianBlur(image, (0, 0), _COMPARISON_BLUR_SIGMA_PIXELS) for image in resized]
    contrast = np.ptp(blurred[0])
    return bool(contrast >= 1 and np.abs(blurred[0] - blurred[1]).max() <= _MAX_LEVEL_DIFFERENCE * contrast)
