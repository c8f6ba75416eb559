"""Run the program in subprocesses with an empty home directory, and check what leaves them."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support.samples import ROOT_DIRECTORY

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the test relies on Linux's home directory layout")

ENTRY_POINTS = ["add", "query", "report", "window", "api"]
WINDOW_SCRIPT = """
import sys
from PySide6.QtCore import QTimer
from examiner.cli.main import main
from examiner.gui.main_window import MainWindow

show_window = MainWindow.show

def show_until_model_is_loaded(window):
    show_window(window)
    timer = QTimer(window, interval=500)
    timer.timeout.connect(lambda: "onnxruntime" in sys.modules and window.close())
    timer.start()

MainWindow.show = show_until_model_is_loaded
sys.argv[0] = "examiner"
sys.exit(main(sys.argv[1:]))
"""
API_SCRIPT = """
import sys
import examiner

assert next(examiner.query(examiner.Collection(sys.argv[1]), [sys.argv[2]])).matches
"""


@pytest.fixture(scope="module")
def can_trace():
    return bool(shutil.which("strace")) and subprocess.run(["strace", "true"], capture_output=True).returncode == 0


@pytest.fixture(scope="module", params=ENTRY_POINTS)
def run_directory(request, can_trace, known_collection_template, note_path, tmp_path_factory):
    """Run one entry point. The result holds its `home` and `tmp` directories and, with strace, `trace.txt`."""
    directory = tmp_path_factory.mktemp(request.param)
    collection = shutil.copytree(known_collection_template, directory / "case.examiner")
    arguments = {
        "add": ["-m", "examiner", "add", collection, note_path],
        "query": ["-m", "examiner", "query", collection, note_path],
        "report": ["-m", "examiner", "report", collection, note_path, "-o", directory / "report.pdf"],
        "window": ["-c", WINDOW_SCRIPT, "window", collection],
        "api": ["-c", API_SCRIPT, collection, note_path],
    }[request.param]
    # Nothing else is inherited: this process has ORT_DISABLE_TELEMETRY set, and a CI variable can disable it too.
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(ROOT_DIRECTORY),
        "LANG": "C.UTF-8",
        "QT_QPA_PLATFORM": "offscreen",
        "HOME": str(directory / "home"),
        "TMPDIR": str(directory / "tmp"),
    }
    (directory / "home").mkdir()
    (directory / "tmp").mkdir()
    strace_command = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%network", "-o", directory / "trace.txt"]
    command = [*(strace_command if can_trace else []), sys.executable, *arguments]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=150)
    assert process.returncode == 0, process.stderr
    return directory


def test_program_leaves_no_library_file_in_empty_home(run_directory):
    paths = [*(run_directory / "home").rglob("*"), *(run_directory / "tmp").rglob("*")]
    files = [path.relative_to(run_directory) for path in paths if not path.is_dir()]
    own_file_pattern = r"home/\.config/[^/]+/[Ee]xaminer\.conf|home/\.local/state/Examiner/outputs/[0-9a-f]{64}"
    assert [file for file in files if not re.fullmatch(own_file_pattern, str(file))] == []


def test_program_opens_no_internet_socket(can_trace, run_directory):
    if not can_trace:
        pytest.skip("strace is not installed, or ptrace is not permitted")
    trace = (run_directory / "trace.txt").read_text()
    assert "exited with 0" in trace
    assert [line for line in trace.splitlines() if "AF_INET" in line] == []
