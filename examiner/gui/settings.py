"""The main window's state that persists between runs: its layout and the recently opened collections."""

from pathlib import Path
from typing import cast

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QSplitter, QWidget

_GEOMETRY_KEY = "geometry"
_RECENT_COLLECTIONS_KEY = "recent"
_MAX_RECENT_COLLECTION_COUNT = 8


def save_layout(window: QWidget) -> None:
    """Save the geometry of `window`, and the state of each splitter in it under the splitter's object name."""
    settings = QSettings()
    settings.setValue(_GEOMETRY_KEY, window.saveGeometry())
    for splitter in window.findChildren(QSplitter):
        settings.setValue(_get_splitter_key(splitter), splitter.saveState())


def restore_layout(window: QWidget) -> None:
    """Apply what `save_layout` saved, if anything."""
    settings = QSettings()
    if geometry := settings.value(_GEOMETRY_KEY):
        window.restoreGeometry(geometry)
    for splitter in window.findChildren(QSplitter):
        if state := settings.value(_get_splitter_key(splitter)):
            splitter.restoreState(state)


def load_recent_collections() -> list[str]:
    """Return the directories of the recently opened collections, newest first."""
    directories = cast(list[object], QSettings().value(_RECENT_COLLECTIONS_KEY, [], list))
    return [str(directory) for directory in directories]


def add_recent_collection(directory: Path) -> None:
    """Move `directory` to the front of the recently opened collections."""
    directories = list(dict.fromkeys([str(directory), *load_recent_collections()]))
    QSettings().setValue(_RECENT_COLLECTIONS_KEY, directories[:_MAX_RECENT_COLLECTION_COUNT])


def _get_splitter_key(splitter: QSplitter) -> str:
    return f"splitters/{splitter.objectName()}"
