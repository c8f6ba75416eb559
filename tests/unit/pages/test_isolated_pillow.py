"""The settings of the calling program's Pillow do not affect the readers."""

import io

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageFile

from examiner.core.errors import UnreadableFileError
from examiner.pages.readers.decode import read_page
from examiner.pages.readers.isolated_pillow import FORMATS

IMAGE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8))


def encode_image(image_format):
    stream = io.BytesIO()
    if image_format == "HEIF":
        pillow_heif.from_pillow(IMAGE).save(stream)
    else:
        IMAGE.save(stream, image_format)
    return stream.getvalue()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("image_format", FORMATS)
def test_read_page_decodes_image_above_pixel_limit_of_caller(image_format, monkeypatch):
    content = encode_image(image_format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_page(content).gray.shape == (64, 96)


def test_read_page_rejects_truncated_jpeg_when_caller_allows_truncation(monkeypatch):
    content = encode_image("JPEG")
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with pytest.raises(UnreadableFileError, match="truncated"):
        read_page(content[: len(content) // 2])
