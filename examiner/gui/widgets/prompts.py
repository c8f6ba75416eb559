"""Message boxes and file dialogs. Each file dialog starts in the directory of the previous selection."""

from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from examiner.gui.widgets.factories import create_message_box
from examiner.pages.archive import ARCHIVE_SUFFIXES
from examiner.pages.discovery import PAGE_SUFFIXES

_START_DIRECTORY_KEY = "folder"
_PAGE_PATTERNS = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in (*PAGE_SUFFIXES, *ARCHIVE_SUFFIXES))
_PAGE_NAME_FILTER = f"Pages ({_PAGE_PATTERNS});;All files (*)"


def show_message(parent: QWidget, text: str, icon: QMessageBox.Icon = QMessageBox.Icon.Information) -> None:
    """Open a message box and return without waiting for it."""
    create_message_box(parent, text, icon).open()


def prompt_for_files(parent: QWidget, title: str, name_filter: str = _PAGE_NAME_FILTER) -> list[Path]:
    """Return the existing files that the user selects, or an empty list if the dialog is cancelled."""
    file_names, _ = QFileDialog.getOpenFileNames(parent, title, str(_get_start_directory()), name_filter)
    paths = [Path(file_name) for file_name in file_names if file_name]
    if paths:
        _set_start_directory(paths[0].parent)
    return paths


def prompt_for_directory(parent: QWidget, title: str) -> Path | None:
    """Return the existing directory that the user selects, or None if the dialog is cancelled."""
    directory_name = QFileDialog.getExistingDirectory(parent, title, str(_get_start_directory()))
    if not directory_name:
        return None
    directory = Path(directory_name)
    _set_start_directory(directory.parent)
    return directory


def prompt_for_save_path(parent: QWidget, title: str, default_name: str, name_filter: str) -> Path | None:
    """Return the output path that the user selects, or None if the dialog is cancelled.

    The dialog itself appends the suffix of `default_name`, so that its overwrite warning is about the final path.
    """
    dialog = QFileDialog(parent, title, str(_get_start_directory() / default_name), name_filter)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(default_name).suffix)
    if not dialog.exec():
        return None
    path = Path(dialog.selectedFiles()[0])
    _set_start_directory(path.parent)
    return path


def _get_start_directory() -> Path:
    return Path(str(QSettings().value(_START_DIRECTORY_KEY, str(Path.home()))))


def _set_start_directory(directory: Path) -> None:
    QSettings().setValue(_START_DIRECTORY_KEY, str(directory))
