"""The Collection tab: adding, searching, labeling and removing known pages."""

import zipfile

from PySide6.QtCore import Qt
from support.gui_driver import JOB_TIMEOUT_MS
from support.samples import generate_page, save_image

import examiner
from examiner.gui.dialogs.add_dialog import AddDialog
from examiner.gui.dialogs.problems_dialog import ProblemsDialog


def start_adding(gui, path):
    """Drop `path` and accept the dialog's defaults, without waiting for the batch job."""
    gui.drop_paths(path)
    gui.qtbot.keyClick(gui.find_dialog(AddDialog), Qt.Key.Key_Return)


def write_distinct_copies(image_path, output_directory, copy_count):
    """Write copies of a PNG that differ in their trailing bytes, so that none is skipped as a duplicate."""
    content = image_path.read_bytes()
    output_directory.mkdir()
    for index in range(copy_count):
        (output_directory / f"{index}.png").write_bytes(content + str(index).encode())


def test_window_ranks_matches_after_adding_scan_directory(gui, scan_directory, note_path, tmp_path):
    gui.stub_file_dialog("prompt_for_save_path", tmp_path / "new.examiner")
    start_adding(gui, scan_directory)
    gui.wait_until_idle()
    grid = gui.collection_view.grid
    assert [grid.get_card(row).heading for row in (0, 1, 2)] == ["Ada (2)", "Ada", "Ben (2)"]
    gui.qtbot.waitUntil(lambda: bool(grid.thumbnails.get_pixmap(grid.records[0])))

    gui.stub_file_dialog("prompt_for_files", [note_path])
    gui.click_button("Open a questioned page…")
    assert gui.window.tabs.currentWidget() is gui.examine_view
    assert gui.verdict_headline == "Cy is a candidate"
    assert [record.writer for record in gui.examine_view.match_list.records[:2]] == ["Cy", "Cy"]
    assert all(pane.canvas.layers["keypoints"][0].paths for pane in gui.examine_view.linked_panes.panes)
    assert len(gui.examine_view.evidence_panel.fingerprint_plot.curves) == 10


def test_add_job_allows_query_and_keeps_finished_pages_when_interrupted(gui, known_collection, note_path, tmp_path):
    initial_count = len(known_collection.entries())
    copy_count = 600
    input_directory = tmp_path / "copies"
    write_distinct_copies(save_image(generate_page("Ada", 3), tmp_path / "page.png"), input_directory, copy_count)
    gui.open_collection(known_collection.folder)

    def is_answered_while_encoding():
        return gui.examination.answer is not None and "Encoding" in gui.window.status_bar.progress_label.text()

    start_adding(gui, input_directory)
    gui.window.user_actions.open_questioned_pages([note_path])
    gui.qtbot.waitUntil(is_answered_while_encoding, timeout=JOB_TIMEOUT_MS)
    assert gui.collection_model.jobs.has_batch_job
    gui.click_button("Cancel", gui.window.status_bar)
    count_after_cancel = len(known_collection.entries())
    assert len(gui.collection_model.known_pages) == count_after_cancel
    assert initial_count < count_after_cancel < initial_count + copy_count

    gui.window.tabs.setCurrentWidget(gui.collection_view)
    start_adding(gui, input_directory)
    gui.qtbot.waitUntil(lambda: len(gui.collection_model.known_pages) > count_after_cancel, timeout=JOB_TIMEOUT_MS)
    gui.window.close()
    assert count_after_cancel < len(known_collection.entries()) < initial_count + copy_count
    assert examiner.verify(known_collection).problems == []


def test_window_adds_pages_of_dropped_zip(gui, known_collection, note_path, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(note_path, "pages/new.png")
    gui.open_collection(known_collection.folder)
    gui.drop_paths(tmp_path / "export.zip")
    gui.click_button("Add", gui.find_dialog(AddDialog))
    assert "new.png" in [record.name for record in known_collection.entries()]


def test_undo_restores_search_results_after_relabel_and_removal(gui, known_collection):
    gui.open_collection(known_collection.folder)
    view = gui.collection_view
    gui.type_text(view.search_editor, "BEN-")
    assert view.count_label.text() == "2 of 10 pages, 1 writers"
    view.grid.selectAll()
    writer_editor = view.metadata_form.editors["writer"]
    writer_editor.selectAll()
    gui.type_text(writer_editor, "<b>Benno")
    assert [record.writer for record in examiner.select(known_collection, ["ben-*"])] == ["<b>Benno"] * 2

    gui.click_button("Remove")
    assert len(known_collection.entries()) == 8
    gui.trigger_menu_action("Undo")
    gui.trigger_menu_action("Undo")
    assert [record.writer for record in view.grid.records] == ["Ben"] * 2


def test_removal_deletes_original_when_window_closes(gui, known_collection):
    gui.open_collection(known_collection.folder)
    gui.select_known_page(0)
    original_path = known_collection.get_original_path(gui.collection_view.grid.records[0])
    gui.click_button("Remove")
    assert original_path.exists()
    gui.window.close()
    assert not original_path.exists()


def add_empty_file(gui, path):
    """Add a new empty file at `path`, and return the dialog that lists it as skipped."""
    path.touch()
    start_adding(gui, path)
    gui.wait_until_idle()
    gui.click_button("⚠ 1 skipped")
    return gui.find_dialog(ProblemsDialog)


def test_problems_dialog_adds_skipped_file_on_retry(gui, known_collection, note_path, tmp_path):
    gui.open_collection(known_collection.folder)
    dialog = add_empty_file(gui, tmp_path / "late.png")
    assert dialog.table.item(0, 1).text() == "the file is empty"
    note_path.copy(tmp_path / "late.png")
    gui.click_button("Try again")
    assert len(gui.collection_model.known_pages) == 11
    assert not gui.window.status_bar.problems_button.isVisible()


def test_problems_dialog_deletes_skipped_files_on_clear(gui, known_collection, tmp_path):
    gui.open_collection(known_collection.folder)
    dialog = add_empty_file(gui, tmp_path / "empty.png")
    gui.click_button("Clear the list", dialog)
    assert known_collection.get_skipped_files() == []
    assert not gui.window.status_bar.problems_button.isVisible()
