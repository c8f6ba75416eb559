"""One page, saved in each supported format, is decoded and ranked as its lossless original is."""

import contextlib
import shutil
from functools import partial

import numpy as np
import pillow_heif
import pypdfium2 as pdfium
import pytest
from PIL import ExifTags, Image
from support.samples import DATA_DIRECTORY, generate_page, needs_data, save_image

import examiner
from examiner.pages.discovery import find_files
from examiner.pages.readers.decode import count_pages, read_page

GRAY = generate_page("Cy", 9)
IMAGE = Image.fromarray(GRAY)
INVERSE_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def save_with_orientation(path, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    IMAGE.transpose(INVERSE_TRANSPOSE_BY_ORIENTATION[orientation]).save(path, exif=exif)


def save_rotated_pdf(path):
    """Save a PDF whose image is stored sideways, and whose page rotation makes it upright."""
    sideways_path = path.with_name("sideways.pdf")
    IMAGE.rotate(90, expand=True).save(sideways_path, resolution=200, quality=95)
    with contextlib.closing(pdfium.PdfDocument(sideways_path)) as document:
        document[0].set_rotation(90)
        document.save(path)


SAVE_FUNCTION_BY_FILE_NAME = {
    "a.jpg": lambda path: IMAGE.save(path, quality=90),
    "a.webp": lambda path: IMAGE.save(path, quality=90),
    "a.BMP": IMAGE.save,
    "a.jp2": IMAGE.save,
    "a.heic": lambda path: pillow_heif.from_pillow(IMAGE.convert("RGB")).save(path, quality=80),
    "png-content.jpg": lambda path: IMAGE.save(path, "PNG"),
    "خط 手紙.TIF": IMAGE.save,
    "one-bit.tif": lambda path: Image.fromarray(GRAY > 150).save(path, compression="group4"),
    "sixteen-bit.png": lambda path: Image.fromarray(GRAY.astype(np.uint16) * 257).save(path),
    "twelve-bit.tif": lambda path: Image.fromarray(GRAY.astype(np.uint16) * 16).save(path),
    "palette.png": lambda path: IMAGE.convert("RGB").quantize(16).save(path),
    "cmyk.jpg": lambda path: IMAGE.convert("CMYK").save(path, quality=90),
    "transparent.png": lambda path: Image.fromarray(np.dstack([np.zeros_like(GRAY), 245 - GRAY])).save(path),
    "fax.tif": lambda path: IMAGE.resize((IMAGE.width, round(IMAGE.height * 98 / 204))).save(path, dpi=(204, 98)),
    "scan.pdf": lambda path: IMAGE.save(path, resolution=200, quality=95),
    "rotated.pdf": save_rotated_pdf,
    **{
        f"exif-{orientation}{suffix}": partial(save_with_orientation, orientation=orientation)
        for orientation in INVERSE_TRANSPOSE_BY_ORIENTATION
        for suffix in (".jpg", ".tif")
    },
}


@pytest.fixture(scope="module")
def shared_collection(known_collection_template, tmp_path_factory):
    directory = tmp_path_factory.mktemp("formats") / "case.examiner"
    return examiner.Collection(shutil.copytree(known_collection_template, directory))


@pytest.fixture(scope="module")
def lossless_score(shared_collection, tmp_path_factory):
    """The best writer's score for the page as a PNG."""
    path = save_image(GRAY, tmp_path_factory.mktemp("lossless") / "page.png")
    (answer,) = examiner.query(shared_collection, [path])
    return answer.writers[0].score


@pytest.mark.parametrize("file_name", SAVE_FUNCTION_BY_FILE_NAME)
def test_query_ranks_page_like_lossless_original_for_any_format(file_name, shared_collection, lossless_score, tmp_path):
    path = tmp_path / file_name
    SAVE_FUNCTION_BY_FILE_NAME[file_name](path)

    gray = read_page(path).gray
    assert np.allclose(gray.shape, GRAY.shape, atol=1)
    resized_gray = np.asarray(Image.fromarray(gray).resize(IMAGE.size))
    assert np.corrcoef(resized_gray.ravel(), GRAY.ravel())[0, 1] > 0.92

    (answer,) = examiner.query(shared_collection, [path])
    assert {match.entry.name for match in answer.matches[:2]} == {"cy-1.png", "cy-2.png"}
    assert answer.writers[0].score == pytest.approx(lossless_score, abs=0.1)


@needs_data
def test_read_page_decodes_every_page_of_real_files():
    for file in find_files([DATA_DIRECTORY / "formats"]):
        assert all(read_page(file, index + 1).gray.size for index in range(count_pages(file)))
