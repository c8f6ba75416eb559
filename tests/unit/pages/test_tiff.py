import io
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from support.samples import generate_page

from examiner.core.errors import UnreadableFileError
from examiner.pages import limits
from examiner.pages.readers import decode, raster
from examiner.pages.readers.decode import count_pages, read_page

GRAY = cv2.normalize(generate_page("Cy", 9, line_count=4, words_per_line=3), None, 0, 255, cv2.NORM_MINMAX)
OTHER_GRAY = cv2.resize(generate_page("Ada", 1, line_count=4, words_per_line=3), GRAY.shape[::-1])
GRAY_UINT16 = GRAY.astype(np.uint16)
OPAQUE = np.full_like(GRAY_UINT16, 65535)
ZERO = np.zeros_like(GRAY_UINT16)


def encode_tiff(*directories, **file_options):
    """Each directory is an array, or a tuple of an array and the options of `TiffWriter.write`."""
    stream = io.BytesIO()
    with tifffile.TiffWriter(stream, **file_options) as writer:
        for directory in directories:
            samples, options = directory if isinstance(directory, tuple) else (directory, {})
            writer.write(samples, metadata=None, **options)
    return stream.getvalue()


def encode_volume(page_count):
    """Return a TIFF of one-pixel pages, in which page `index` has the value `index % 256`."""
    content = bytearray(b"II*\0" + struct.pack("<I", 264) + bytes(range(256)))
    for index in range(page_count):
        tags = {256: 1, 257: 1, 258: 8, 262: 1, 273: 8 + index % 256, 278: 1, 279: 1}
        content += struct.pack("<H", len(tags))
        for code, value in tags.items():
            content += struct.pack("<HHII", code, 4, 1, value)
        content += struct.pack("<I", len(content) + 4 if index < page_count - 1 else 0)
    return bytes(content)


def downscale_image(image, factor):
    return np.asarray(Image.fromarray(image).reduce(factor))


def assert_pages_equal(source, expected_pages):
    assert count_pages(source) == len(expected_pages)
    for number, expected in enumerate(expected_pages, start=1):
        assert np.array_equal(read_page(source, number).gray, expected)


SAMPLE_LAYOUTS = {
    "16-bit white is zero": (65535 - GRAY_UINT16 * 257, {"photometric": "miniswhite"}),
    "12-in-16-bit white is zero": (4095 - GRAY_UINT16 * 16, {"photometric": "miniswhite"}),
    "float white is zero": (1 - GRAY / np.float32(255), {"photometric": "miniswhite"}),
    "12-in-48-bit": (np.dstack([GRAY_UINT16 * 16] * 3), {"photometric": "rgb"}),
    "10-in-48-bit planar": (np.stack([GRAY_UINT16 * 4] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
    "48-bit planar": (np.stack([GRAY_UINT16 * 257] * 3), {"photometric": "rgb", "planarconfig": "separate"}),
    "12-in-64-bit": (np.dstack([*[GRAY_UINT16 * 16] * 3, OPAQUE]), {"photometric": "rgb", "extrasamples": [2]}),
    "12-bit alpha": (np.dstack([*[GRAY_UINT16 * 16] * 3, OPAQUE // 16]), {"photometric": "rgb", "extrasamples": [2]}),
    "16-bit gray, alpha": (np.dstack([GRAY_UINT16 * 257, OPAQUE]), {"photometric": "minisblack", "extrasamples": [2]}),
    "16-bit ink in alpha": (
        np.dstack([ZERO, 65535 - GRAY_UINT16 * 257]),
        {"photometric": "minisblack", "extrasamples": [1]},
    ),
    "8-bit ink in alpha": (np.dstack([0 * GRAY, 255 - GRAY]), {"photometric": "minisblack", "extrasamples": [1]}),
    "white is zero, alpha": (np.dstack([~GRAY, GRAY | 255]), {"photometric": "miniswhite", "extrasamples": [2]}),
    "signed 8-bit": ((GRAY.astype(int) - 128).astype(np.int8), {}),
    "signed 16-bit": ((GRAY.astype(int) * 257 - 32768).astype(np.int16), {}),
    "32-bit": (GRAY.astype(np.uint32) * 0x01010101, {}),
    "float16": ((GRAY / 255).astype(np.float16), {}),
    "float64": (GRAY / 255, {}),
    "float RGB": (np.dstack([GRAY / np.float32(255)] * 3), {"photometric": "rgb"}),
    "64-bit CMYK": (np.dstack([ZERO, ZERO, ZERO, 65535 - GRAY_UINT16 * 257]), {"photometric": "separated"}),
    "12-in-64-bit CMYK": (np.dstack([ZERO, ZERO, ZERO, 4095 - GRAY_UINT16 * 16]), {"photometric": "separated"}),
    "48-bit CIELAB": (np.dstack([GRAY_UINT16 * 257, ZERO, ZERO]), {"photometric": "cielab"}),
    "8-bit palette entries": (GRAY, {"colormap": np.tile(np.arange(256, dtype=np.uint16), (3, 1))}),
}


@pytest.mark.parametrize("layout", SAMPLE_LAYOUTS)
@pytest.mark.parametrize(("compression", "byteorder"), [(None, "<"), (None, ">"), ("zlib", ">"), ("lzw", "<")])
def test_read_page_returns_same_pixels_for_any_sample_layout(layout, compression, byteorder):
    samples, options = SAMPLE_LAYOUTS[layout]
    content = encode_tiff((samples, {**options, "compression": compression}), byteorder=byteorder)
    assert np.allclose(read_page(content).gray, GRAY, atol=1)
    with pytest.raises(UnreadableFileError):
        read_page(content[: len(content) // 2])


@pytest.mark.parametrize("bit_depth", [10, 12, 14])
def test_read_page_unpacks_packed_samples(bit_depth):
    content = encode_tiff((GRAY_UINT16 << (bit_depth - 8), {"bitspersample": bit_depth}))
    assert np.allclose(read_page(content).gray, GRAY, atol=1)


def test_read_page_applies_orientation_and_dpi_to_uncommon_layout():
    options = {"resolution": (300, 300), "extratags": [(274, "H", 1, 6)]}
    page = read_page(encode_tiff((np.rot90(GRAY) / 255, options)))
    assert np.array_equal(page.gray, GRAY)
    assert (page.dpi, page.exif_orientation) == (300, 6)


def test_read_page_squares_fax_pixels_without_resolution_unit():
    page = read_page(encode_tiff((GRAY[:98] > 128, {"resolution": (204, 98), "resolutionunit": "none"})))
    assert page.gray.shape == (204, GRAY.shape[1])
    assert page.dpi is None


@pytest.mark.parametrize("entries", [b"", struct.pack("<HHII", 259, 3, 1, 5)])
def test_count_pages_ignores_empty_last_directory(entries):
    content = encode_volume(2)[:-4]
    content += struct.pack("<IH", len(content) + 4, len(entries) // 12) + entries + bytes(4)
    assert_pages_equal(content, [[[0]], [[1]]])


def test_count_pages_rejects_truncated_directory_chain():
    content = encode_volume(10)
    for size in range(621, 710):
        with pytest.raises(UnreadableFileError, match="truncated"):
            count_pages(content[:size])


def test_count_pages_ignores_masks_and_flagged_thumbnails():
    mask = (GRAY > 0, {"photometric": "mask", "subfiletype": 4})
    thumbnail = (GRAY[::8, ::8], {"subfiletype": 1})
    assert_pages_equal(encode_tiff(thumbnail, GRAY, mask, OTHER_GRAY, mask), [GRAY, OTHER_GRAY])


@pytest.mark.parametrize("resample", [Image.Resampling.NEAREST, Image.Resampling.BOX, Image.Resampling.LANCZOS])
def test_count_pages_merges_unflagged_pyramid_levels(resample):
    height, width = GRAY.shape
    sizes = [(width // factor, height // factor) for factor in (1, 2, 4, 8, 16)]
    levels = [np.asarray(Image.fromarray(page).resize(size, resample)) for page in (GRAY, OTHER_GRAY) for size in sizes]
    assert_pages_equal(encode_tiff(*levels), [GRAY, OTHER_GRAY])


def test_count_pages_retains_smaller_pages_with_same_proportions():
    annotated = GRAY.copy()
    annotated[-60:, :150] = np.minimum(annotated[-60:, :150], OTHER_GRAY[60:120, 100:250])
    blank = np.full_like(GRAY, 255)
    pages = [
        GRAY,
        downscale_image(OTHER_GRAY, 2),
        GRAY,
        downscale_image(annotated, 2),
        blank,
        downscale_image(blank, 2),
    ]
    assert_pages_equal(encode_tiff(*pages), pages)


def test_read_page_selects_full_image_among_subifds():
    preview_first = [(GRAY[::8, ::8], {"subfiletype": 1, "subifds": 1}), (GRAY, {"compression": "zlib"})]
    pyramid = [(OTHER_GRAY, {"subifds": 1}), (OTHER_GRAY[::2, ::2], {"subfiletype": 1})]
    assert_pages_equal(encode_tiff(*preview_first, *pyramid), [GRAY, OTHER_GRAY])


@pytest.mark.parametrize("photometric", ["cfa", "linear_raw"])
def test_count_pages_rejects_camera_raw_in_subifd(photometric):
    content = encode_tiff(
        (GRAY[::8, ::8], {"subfiletype": 1, "subifds": 1}), (GRAY_UINT16, {"photometric": photometric})
    )
    with pytest.raises(UnreadableFileError, match="RAW"):
        count_pages(content)


def test_read_page_accepts_tiff_exported_from_camera_raw():
    assert_pages_equal(encode_tiff((GRAY, {"extratags": [(271, "s", 0, "NIKON CORPORATION")]})), [GRAY])


@pytest.mark.parametrize("bigtiff", [False, True])
@pytest.mark.parametrize("byteorder", "<>")
def test_read_page_follows_changes_to_compressed_file(bigtiff, byteorder, tmp_path):
    path = tmp_path / "volume.tif"
    for pages in ([GRAY, OTHER_GRAY], [OTHER_GRAY, GRAY, OTHER_GRAY]):
        directories = [(page, {"compression": "zlib"}) for page in pages]
        path.write_bytes(encode_tiff(*directories, bigtiff=bigtiff, byteorder=byteorder))
        assert_pages_equal(path, pages)


def test_read_page_makes_linear_read_count_for_all_pages(tmp_path, monkeypatch):
    read_sizes = []

    class CountingStream(io.BytesIO):
        def read(self, size=-1):
            data = super().read(size)
            read_sizes.append(len(data))
            return data

    monkeypatch.setattr(decode, "open_source", lambda path: CountingStream(Path.read_bytes(path)))
    read_counts = []
    for page_count in (100, 400):
        path = tmp_path / f"{page_count}.tif"
        path.write_bytes(encode_volume(page_count))
        read_sizes.clear()
        assert_pages_equal(path, [[[index % 256]] for index in range(page_count)])
        read_counts.append(len(read_sizes))
    assert read_counts[1] < 4.5 * read_counts[0]


def test_count_pages_rejects_too_many_pages_before_decoding(monkeypatch):
    monkeypatch.setattr(raster, "open_image", lambda *args, **options: pytest.fail("a page was decoded"))
    with pytest.raises(UnreadableFileError, match="pages; split it"):
        count_pages(encode_volume(limits.MAX_PAGE_COUNT + 1))
