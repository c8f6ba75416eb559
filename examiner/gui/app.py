"""The entry point of the desktop application."""

import gc
import signal
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication

from examiner.core.process_settings import configure_process
from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.gui.main_window import MainWindow

_THREAD_SWITCH_INTERVAL_SECONDS = 0.0005


def run_application(collection: Path | None = None, demo: bool = False) -> int:
    """Show the main window, run the event loop and return its exit code.

    Args:
        collection: The directory of a collection to open at startup.
        demo: Whether to generate and open the demo collection instead.
    """
    configure_process()
    application = QApplication(sys.argv[:1])
    # These two names determine where QSettings stores its file.
    application.setApplicationName("Examiner")
    application.setOrganizationName("Examiner")
    application.setDesktopFileName("examiner")

    window = MainWindow()
    jobs = window.collection_model.jobs
    sys.excepthook = lambda _error_type, error, _traceback: jobs.report_error(error)
    signal.signal(signal.SIGINT, lambda *_: window.close())
    tune_interpreter()
    window.show()

    if demo:
        window.user_actions.open_demo()
    elif collection:
        window.collection_model.open_collection(collection)
    jobs.submit_write(lambda _: _preload_default_encoder())
    return application.exec()


def tune_interpreter() -> None:
    """Reduce the GUI thread's latency.

    Painting calls into Python many times per frame. Each call waits for a worker thread to release the GIL, and for
    any garbage collection, which need not scan the objects that were created at startup.
    """
    sys.setswitchinterval(_THREAD_SWITCH_INTERVAL_SECONDS)
    gc.freeze()


def _preload_default_encoder() -> object:
    """Load and return the default encoder, so that the first query finds it cached. Runs on a worker thread."""
    return load_model(DEFAULT_MODEL_NAME).encoder
