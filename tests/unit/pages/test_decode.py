import contextlib
import io
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.samples import generate_page

from examiner.core.errors import UnreadableFileError
from examiner.pages.readers.decode import count_pages, read_page

IMAGE = Image.fromarray(generate_page("Cy", 9))
ENCRYPTED_PDF = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[]/Count 0>>endobj\n"
    b"3 0 obj<</Filter/Standard/V 1/R 2/P -4/O(" + b"o" * 32 + b")/U(" + b"u" * 32 + b")>>endobj\n"
    b"trailer<</Root 1 0 R/Encrypt 3 0 R/ID[(a)(a)]>>\n%%EOF"
)


def encode_image(image, image_format, **options):
    stream = io.BytesIO()
    image.save(stream, image_format, **options)
    return stream.getvalue()


@cache
def encode_small_image(image_format):
    return encode_image(IMAGE.crop((60, 60, 200, 160)), image_format)


@pytest.mark.parametrize("name", ["volume.tif", "volume.pdf"])
def test_read_page_returns_pages_in_order_for_multi_page_file(name, tmp_path):
    path = tmp_path / name
    gray_levels = [50, 120, 200]
    images = [Image.new("L", (300, 400), gray_level) for gray_level in gray_levels]
    images[0].save(path, save_all=True, append_images=images[1:])
    assert count_pages(path) == 3
    assert [np.median(read_page(path, number).gray) for number in (1, 2, 3)] == pytest.approx(gray_levels, abs=2)


def test_read_page_reports_dpi_only_for_scanner_resolution():
    assert read_page(encode_image(IMAGE, "PNG", dpi=(300, 300))).dpi == 300
    assert read_page(encode_image(IMAGE, "JPEG", dpi=(72, 72))).dpi is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Dear Sir" * 50, "not an image"),
        (b"%PDF-1.4 and no more", "damaged"),
        (ENCRYPTED_PDF, "encrypted"),
    ],
    ids=["empty", "text", "truncated PDF", "encrypted PDF"],
)
def test_read_page_raises_with_cause_for_invalid_file(content, cause, tmp_path):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(UnreadableFileError, match=cause):
        read_page(tmp_path / "a.png")


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "TIFF", "WEBP", "JPEG2000", "BMP", "PDF"])
def test_read_page_raises_for_truncated_file(image_format, tmp_path):
    content = encode_image(IMAGE, image_format)
    path = tmp_path / "truncated"
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(UnreadableFileError):
        read_page(path)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@given(st.sampled_from(["PNG", "JPEG", "TIFF", "PDF"]), st.dictionaries(st.integers(0, 400), st.integers(0, 255)))
def test_read_page_returns_page_or_raises_for_corrupted_file(image_format, replacement_by_offset):
    content = encode_small_image(image_format)
    corrupted_content = bytes(replacement_by_offset.get(offset, byte) for offset, byte in enumerate(content))
    with contextlib.suppress(UnreadableFileError):
        assert read_page(corrupted_content).gray.dtype == np.uint8
