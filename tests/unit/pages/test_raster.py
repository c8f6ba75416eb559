import io
import tomllib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps, PngImagePlugin
from support.samples import DATA_DIRECTORY, ROOT_DIRECTORY, generate_page, needs_data

from examiner.core.errors import UnreadableFileError
from examiner.pages.readers.decode import count_pages, read_page

GRAY = cv2.normalize(generate_page("Cy", 9, line_count=3, words_per_line=3), None, 0, 255, cv2.NORM_MINMAX)
INK_ALPHA = np.where(GRAY < 200, 255 - GRAY, 0).astype(np.uint8)


def encode_image(pixels, image_format="PNG", **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, image_format, **options)
    return stream.getvalue()


def create_exif(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


@pytest.mark.parametrize("image_format", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(10))
def test_read_page_reports_applied_orientation(image_format, orientation):
    content = encode_image(GRAY[:60, :90], image_format, exif=create_exif(orientation))
    page = read_page(content)
    assert page.exif_orientation == (orientation if 1 <= orientation <= 8 else 1)
    assert np.array_equal(page.image, ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


def test_read_page_rejects_page_number_out_of_range():
    with pytest.raises(UnreadableFileError, match="no page 2"):
        read_page(encode_image(GRAY), 2)


@pytest.mark.parametrize("chunk_type", ["iTXt", "zTXt", "iCCP"])
def test_read_page_decodes_png_with_long_metadata(chunk_type):
    text = "x" * 2_000_000
    metadata = PngImagePlugin.PngInfo()
    if chunk_type == "iTXt":
        metadata.add_itxt("XML:com.adobe.xmp", text, zip=True)
    if chunk_type == "zTXt":
        metadata.add_text("Comment", text, zip=True)
    profile = text.encode() if chunk_type == "iCCP" else None
    content = encode_image(GRAY, pnginfo=metadata, icc_profile=profile, dpi=(300, 300), exif=create_exif(3))
    page = read_page(content)
    assert count_pages(content) == 1
    assert np.array_equal(page.gray, GRAY[::-1, ::-1])
    assert page.dpi == 300
    with pytest.raises(UnreadableFileError, match="truncated"):
        read_page(content[:-2000])


def test_read_page_decodes_png_with_wrong_metadata_crc():
    metadata = PngImagePlugin.PngInfo()
    metadata.add_text("Comment", "before")
    assert np.array_equal(read_page(encode_image(GRAY, pnginfo=metadata).replace(b"before", b"after!")).gray, GRAY)


@pytest.mark.parametrize("image_format", ["PNG", "JPEG"])
def test_read_page_ignores_malformed_exif(image_format):
    assert read_page(encode_image(GRAY, image_format, exif=b"Exif\0\0not a TIFF header")).gray.shape == GRAY.shape


@pytest.mark.parametrize("suffix", [".png", ".jp2"])
@pytest.mark.parametrize("has_alpha", [False, True])
def test_read_page_scales_12_bit_color_in_16_bit_samples(suffix, has_alpha):
    channels = [GRAY.astype(np.uint16) * 16] * 3
    if has_alpha:
        channels.append(np.full(GRAY.shape, 65535, np.uint16))
    options = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if suffix == ".jp2" else []
    content = cv2.imencode(suffix, np.dstack(channels), options)[1].tobytes()
    assert np.allclose(read_page(content).gray, GRAY, atol=1)


@pytest.mark.parametrize("color", [(255,), (0,), (255, 255, 255), (255, 240, 90)])
def test_read_page_returns_dark_ink_for_ink_on_transparent_background(color):
    pixels = np.dstack([*(np.full_like(GRAY, value) for value in color), INK_ALPHA])
    assert np.array_equal(read_page(encode_image(pixels)).gray, 255 - INK_ALPHA)


def test_read_page_preserves_pale_paper_on_transparent_background():
    pencil_pixels = 190 + GRAY // 4
    pixels = np.pad(np.dstack([pencil_pixels, np.full_like(GRAY, 255)]), ((300, 300), (300, 300), (0, 0)))
    assert np.array_equal(read_page(encode_image(pixels)).gray[300:-300, 300:-300], pencil_pixels)


@pytest.mark.parametrize(
    "header",
    [
        b"II*\0\x10\0\0\0CR\x02\0",
        b"\0\0\0\x18ftypcrx ",
        b"II\x1a\0\0\0HEAPCCDR",
        b"FUJIFILMCCD-RAW 0201",
        b"IIRO\x08\0\0\0",
        b"IIU\0\x18\0\0\0",
        b"FOVb",
    ],
)
def test_count_pages_rejects_camera_raw_signature(header):
    with pytest.raises(UnreadableFileError, match="RAW"):
        count_pages(header + bytes(100))


@pytest.mark.parametrize("bit_depth", [8, 10])
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_read_page_returns_upright_heic(bit_depth, orientation):
    expected = GRAY[:200, :320]
    stored_pixels = np.dstack([np.rot90(expected, {1: 0, 3: 2, 6: 1, 8: 3}[orientation])] * 3)
    mode = "RGB;16" if bit_depth == 10 else "RGB"
    samples = stored_pixels.astype(np.uint16) * 257 if bit_depth == 10 else stored_pixels
    stream = io.BytesIO()
    heif = pillow_heif.from_bytes(mode, stored_pixels.shape[1::-1], samples.tobytes())
    heif.save(stream, quality=90, exif=create_exif(orientation).tobytes())
    assert pillow_heif.open_heif(stream).info["bit_depth"] == bit_depth
    assert np.abs(read_page(stream.getvalue()).gray.astype(int) - expected).mean() < 2


def test_read_page_composites_heic_with_alpha_on_white():
    alpha = INK_ALPHA[:128, :128]
    stream = io.BytesIO()
    pixels = np.dstack([*[np.zeros_like(alpha)] * 3, alpha])
    pillow_heif.from_bytes("RGBA", alpha.shape[::-1], pixels.tobytes()).save(stream, quality=90)
    assert np.abs(read_page(stream.getvalue()).gray.astype(int) - (255 - alpha)).mean() < 2


def test_default_install_includes_heic():
    project = tomllib.loads((ROOT_DIRECTORY / "pyproject.toml").read_text("utf-8"))["project"]
    assert any(requirement.startswith("pillow-heif") for requirement in project["dependencies"])
    assert project["optional-dependencies"]["heic"] == []


@needs_data
def test_read_page_rotates_iphone_heic_once():
    assert read_page(DATA_DIRECTORY / "formats" / "phone.heic").gray.shape == (4032, 3024)
