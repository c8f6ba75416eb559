"""The dialog that asks who wrote the added pages."""

from PySide6.QtCore import Qt
from support.samples import generate_page, save_image

from examiner.gui.dialogs.add_dialog import AddDialog


def drop_writer_directories(gui, tmp_path, subdirectory_name):
    """Drop a directory with `<writer>/<subdirectory_name>/1.png` for two writers, and return the dialog."""
    for writer in ("Ada", "Ben"):
        save_image(generate_page(writer, 1, line_count=3), tmp_path / "in" / writer / subdirectory_name / "1.png")
    gui.stub_file_dialog("prompt_for_save_path", tmp_path / "new.examiner")
    gui.drop_paths(tmp_path / "in")
    return gui.find_dialog(AddDialog)


def test_add_dialog_shows_writers_that_are_stored(gui, tmp_path):
    dialog = drop_writer_directories(gui, tmp_path, "requested")
    assert dialog.writer_examples_label.text() == "Ada, Ben"
    gui.qtbot.keyClick(dialog, Qt.Key.Key_Return)
    gui.wait_until_idle()
    assert [record.writer for record in gui.collection_view.grid.records] == ["Ada", "Ben"]


def test_add_dialog_shows_problem_for_ambiguous_directories(gui, tmp_path):
    dialog = drop_writer_directories(gui, tmp_path, "monday")
    assert dialog.directory_problem_label.isVisible()
    assert "Ada/monday and Ben/monday" in dialog.directory_problem_label.text()
    assert not dialog.directory_radio.isEnabled()
    assert not dialog.get_add_options()["writers_from_folders"]
