"""Files at and beyond the limits on pixel count, page count and memory."""

import contextlib
import struct
import subprocess
import sys
import zlib

import pypdfium2 as pdfium
import pytest
from PIL import Image

from examiner.core.errors import UnreadableFileError
from examiner.pages import limits
from examiner.pages.readers.decode import count_pages, read_page

needs_setrlimit = pytest.mark.skipif(sys.platform != "linux", reason="memory is limited with setrlimit")

READ_PAGE_SCRIPT = """
import pathlib, resource, sys
import examiner.pages.readers.tiff
from examiner.pages.readers.decode import read_page

used_bytes = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
max_bytes = used_bytes + int(sys.argv[2])
resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
print(read_page(pathlib.Path(sys.argv[1])).gray.shape)
"""


def read_page_in_subprocess(path, max_additional_bytes):
    command = [sys.executable, "-c", READ_PAGE_SCRIPT, path, str(max_additional_bytes)]
    return subprocess.run(command, capture_output=True, text=True)


@needs_setrlimit
@pytest.mark.parametrize("side_pixels", [21_000, 100_000])
def test_read_page_rejects_excess_pixel_count_under_memory_and_time_limit(side_pixels, tmp_path):
    path = tmp_path / "large.png"
    Image.new("L", (100, 100)).save(path)
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", side_pixels, side_pixels)  # the size in the IHDR chunk
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    process = read_page_in_subprocess(path, max_additional_bytes=100_000_000)
    assert f"more than {limits.MAX_PIXEL_COUNT:,} pixels" in process.stderr


@needs_setrlimit
@pytest.mark.parametrize("name", ["roll.png", "roll.tif", "roll.jpg"])
def test_read_page_decodes_narrow_image_under_memory_limit(name, tmp_path):
    Image.new("L", (200, 60_000), 240).save(tmp_path / name)
    process = read_page_in_subprocess(tmp_path / name, max_additional_bytes=120_000_000)
    assert process.stdout.strip() == "(60000, 200)", process.stderr


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["large.jpg", "large.tif"])
def test_read_page_decodes_image_above_default_limit_of_pillow(name, tmp_path):
    side_pixels = 13_500
    assert 2 * Image.MAX_IMAGE_PIXELS < side_pixels**2 < limits.MAX_PIXEL_COUNT
    Image.new("L", (side_pixels, side_pixels), 240).save(tmp_path / name, compression="packbits")
    assert read_page(tmp_path / name).gray.shape == (side_pixels // 2, side_pixels // 2)


def test_count_pages_rejects_excess_page_count_for_pdf(tmp_path):
    with contextlib.closing(pdfium.PdfDocument.new()) as document:
        for _ in range(limits.MAX_PAGE_COUNT + 1):
            document.new_page(10, 10).close()
        document.save(tmp_path / "long.pdf")
    with pytest.raises(UnreadableFileError, match="pages; split it"):
        count_pages(tmp_path / "long.pdf")
