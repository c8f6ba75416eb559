"""Show errors to the user, and write unexpected ones to the error log."""

import logging
import traceback
from datetime import datetime
from pathlib import Path

from platformdirs import user_log_path
from PySide6.QtWidgets import QMessageBox, QWidget

from examiner.core.errors import ExaminerError
from examiner.gui.widgets.factories import create_message_box
from examiner.gui.widgets.prompts import show_message

_logger = logging.getLogger(__name__)


def describe_error(error: BaseException) -> str:
    """Return the message for the user. Anything but an `ExaminerError` is also written to the error log."""
    if isinstance(error, ExaminerError):
        message = str(error)
        return message[:1].upper() + message[1:]
    try:
        _append_to_error_log(error)
        log_message = f"The details are in {get_error_log_path()}"
    except OSError as log_error:
        _logger.info("Could not write the error log: errno %s", log_error.errno)
        log_message = f"The log could not be written: {log_error.strerror}."
    cause = f"{type(error).__name__}: {error}"
    return f"Something went wrong inside Examiner. What was saved is safe.\n\n{cause}\n\n{log_message}"


def show_error(window: QWidget, error: BaseException) -> None:
    """Show `error` in a message box, unless one with the same text is already open."""
    text = describe_error(error)
    # An exception in a paint handler would otherwise open one message box per frame.
    is_already_shown = any(box.isVisible() and box.text() == text for box in window.findChildren(QMessageBox))
    if not is_already_shown:
        show_message(window, text, QMessageBox.Icon.Warning)


def show_errors_before_exit(window: QWidget, errors: list[Exception]) -> None:
    """Show `errors` and block until the message is dismissed, because the event loop ends with `window`."""
    unique_messages = dict.fromkeys(describe_error(error) for error in errors)
    text = "\n\n".join(["Some work was not saved before closing.", *unique_messages])
    create_message_box(window, text, QMessageBox.Icon.Warning).exec()


def get_error_log_path() -> Path:
    return user_log_path("Examiner", appauthor=False) / "faults.log"


def _append_to_error_log(error: BaseException) -> None:
    """Write the type and the traceback of `error`. Its message is omitted, because it may quote evidence."""
    log_path = get_error_log_path()
    log_path.parent.mkdir(parents=True, exist_ok=True)
    with log_path.open("a", encoding="utf-8") as log_file:
        log_file.write(f"\n{datetime.now():%F %T} {type(error).__name__}\n")
        log_file.writelines(traceback.format_tb(error.__traceback__))
