import pytest
from PySide6.QtCore import QSettings
from support.gui_driver import GuiDriver

from examiner.gui.main_window import MainWindow


@pytest.fixture
def gui(qtbot, tmp_path, monkeypatch):
    """A driver for a new main window with its own settings. The test fails if the window reports an error."""
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    window = MainWindow()
    qtbot.addWidget(window)
    window.show()
    driver = GuiDriver(window, qtbot, monkeypatch)
    yield driver
    assert driver.errors == []


@pytest.fixture
def examine_gui(gui, known_collection, note_path):
    """The `gui` driver with `known_collection` open, and the answer for `note_path` in the Examine tab."""
    gui.open_collection(known_collection.folder)
    gui.window.tabs.setCurrentWidget(gui.examine_view)
    gui.drop_paths(note_path)
    return gui
