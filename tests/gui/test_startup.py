"""What the window imports before it is shown."""

import subprocess
import sys


def test_window_starts_without_importing_training_libraries():
    program = "import sys, examiner.gui.app; print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"sklearn", "torch"}.intersection(result.stdout.split())
