"""Process-wide settings are changed by `configure_process`, and never by the Python API."""

import json
import os
import subprocess
import sys

import pillow_heif
import pytest
from PIL import Image

# The libraries are imported first, because scipy and scikit-learn add warning filters on import.
API_SCRIPT = """
import json, os, sys, warnings
import cv2, scipy.linalg, scipy.sparse, scipy.special, sklearn, threadpoolctl
from PIL import Image, ImageFile, PngImagePlugin

Image.init()
Image.MAX_IMAGE_PIXELS = 1000
cv2.setNumThreads(3)
threadpoolctl.threadpool_limits(2, "blas")
blas_controller = threadpoolctl.ThreadpoolController().select(user_api="blas")


def get_settings():
    return {
        "opencv_thread_count": cv2.getNumThreads(),
        "blas_thread_counts": [library["num_threads"] for library in blas_controller.info()],
        "thread_variables": {name: value for name, value in os.environ.items() if "THREAD" in name},
        "max_image_pixels": Image.MAX_IMAGE_PIXELS,
        "load_truncated_images": ImageFile.LOAD_TRUNCATED_IMAGES,
        "png_text_limits": [PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY],
        "openers": {name: id(opener) for name, opener in Image.OPEN.items()},
        "extensions": dict(Image.EXTENSION),
        "warning_filters": repr(warnings.filters),
    }


snapshots = [get_settings()]

import examiner

collection_directory, questioned_path, *known_paths = sys.argv[1:]
collection = examiner.Collection(collection_directory, create=True)
progress = examiner.Progress(lambda *_: snapshots.append(get_settings()))
result = examiner.add(collection, known_paths, progress=progress)
(answer,) = examiner.query(collection, [questioned_path], progress=progress)
snapshots.append(get_settings())
print(json.dumps({"snapshots": snapshots, "added_count": result.new, "match_count": len(answer.matches)}))
"""
CONFIGURE_SCRIPT = """
import json, sys
{early_imports}
from examiner.core.process_settings import configure_process

configure_process()
is_numpy_loaded = "numpy" in sys.modules

import cv2, scipy.linalg, threadpoolctl

blas_libraries = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
thread_counts = [cv2.getNumThreads(), *(library["num_threads"] for library in blas_libraries)]
print(json.dumps(dict(is_numpy_loaded=is_numpy_loaded, thread_counts=thread_counts)))
"""


def run_script(script, *arguments):
    """Run `script` without the thread limits that the test session exports, and parse its output as JSON."""
    environment = {name: value for name, value in os.environ.items() if "THREAD" not in name}
    command = [sys.executable, "-c", script, *arguments]
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def test_add_and_query_leave_process_settings_unchanged(note_path, scan_directory, tmp_path):
    known_paths = [tmp_path / name for name in ("1.heic", "2.jpg", "3.tif", "4.pdf")]
    images = [Image.open(path).convert("RGB") for path in sorted(scan_directory.glob("*/*-1.png"))[:4]]
    pillow_heif.from_pillow(images[0]).save(known_paths[0])
    for image, path in zip(images[1:], known_paths[1:], strict=True):
        image.save(path)

    output = run_script(API_SCRIPT, tmp_path / "case.examiner", note_path, *known_paths)

    assert output["added_count"] == 4
    assert output["match_count"] == 4
    initial_settings, *later_snapshots = output["snapshots"]
    assert "HEIF" not in initial_settings["openers"]
    assert len(later_snapshots) > 1
    for settings in later_snapshots:
        assert settings == initial_settings


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, configure_process has to import OpenCV")
@pytest.mark.parametrize("early_imports", ["", "import cv2, numpy"], ids=["loaded later", "already loaded"])
def test_configure_process_limits_libraries_to_one_thread_without_loading_them(early_imports):
    output = run_script(CONFIGURE_SCRIPT.format(early_imports=early_imports))
    assert output["is_numpy_loaded"] == bool(early_imports)
    assert len(output["thread_counts"]) > 1
    assert set(output["thread_counts"]) == {1}
