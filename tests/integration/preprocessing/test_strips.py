"""Very tall and very wide images, preprocessed in a subprocess with limits on memory and CPU time."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from support.samples import generate_page, save_image

from examiner.pages.page import Page
from examiner.preprocessing.normalized_ink import ScriptType
from examiner.preprocessing.pipeline import preprocess_page

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is capped with setrlimit")

STRIP_LENGTH_PX = 60_000
STRIP_THICKNESS_PX = 200
SUBPROCESS_SCRIPT = """
import json, pathlib, resource, sys
import cv2, numpy as np
from examiner.core.errors import NoWritingError
from examiner.preprocessing.pipeline import preprocess_page
from examiner.pages.readers.decode import read_page

cv2.setNumThreads(1)
preprocess_page(read_page(pathlib.Path("tile.png")))  # loads the libraries and the network
used_bytes = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
limit_bytes = used_bytes + 600_000_000
resource.setrlimit(resource.RLIMIT_DATA, (limit_bytes, limit_bytes))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
try:
    ink = preprocess_page(read_page(pathlib.Path("strip.png")))
except NoWritingError as error:
    json.dump({"error": str(error)}, sys.stdout)
else:
    extent = ink.map_to_page(np.argwhere(ink.coverage > 127)[:, ::-1]).max()
    json.dump({"letter_count": ink.letter_count, "script_type": ink.script_type, "extent": extent}, sys.stdout)
"""


def create_tile(is_tall, skew_degrees=0):
    """Return a vertical or horizontal slice of a generated page, STRIP_THICKNESS_PX across."""
    page = generate_page("Ada", 1)
    matrix = cv2.getRotationMatrix2D((300, 300), skew_degrees, 1)
    page = cv2.warpAffine(page, matrix, page.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return page[:, 100 : 100 + STRIP_THICKNESS_PX] if is_tall else page[40 : 40 + STRIP_THICKNESS_PX]


def preprocess_strip(tile, is_tall, directory):
    """Repeat `tile` to STRIP_LENGTH_PX, and return the JSON result of preprocessing it in a subprocess."""
    padding = [(0, 0), (0, 0)]
    axis = 0 if is_tall else 1
    padding[axis] = (0, STRIP_LENGTH_PX - tile.shape[axis])
    save_image(tile, directory / "tile.png")
    save_image(np.pad(tile, padding, mode="wrap"), directory / "strip.png", compress_level=0)
    process = subprocess.run([sys.executable, "-c", SUBPROCESS_SCRIPT], cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize("is_negative", [False, True], ids=["positive", "negative"])
@pytest.mark.parametrize("is_tall", [True, False], ids=["tall", "wide"])
def test_preprocess_page_finds_all_writing_in_long_strip(is_tall, is_negative, tmp_path):
    tile = create_tile(is_tall)
    expected_letter_count = preprocess_page(Page(tile)).letter_count * STRIP_LENGTH_PX / max(tile.shape)
    result = preprocess_strip(255 - tile if is_negative else tile, is_tall, tmp_path)
    assert result["script_type"] == ScriptType.HANDWRITING
    assert result["letter_count"] == pytest.approx(expected_letter_count, rel=0.15)
    assert result["extent"] == pytest.approx(STRIP_LENGTH_PX, abs=300)


def test_preprocess_page_names_cause_for_long_skewed_strip(tmp_path):
    result = preprocess_strip(create_tile(is_tall=True, skew_degrees=6), is_tall=True, directory=tmp_path)
    assert "skewed by 6 degrees, and the image is too long and narrow" in result["error"]
