"""The collection model, through the window: failed saves, and switching or recovering a collection."""

import os
import sqlite3
from contextlib import closing

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox

import examiner
from examiner.core.errors import ExaminerError
from examiner.gui.dialogs.evaluate_dialog import EvaluateDialog
from examiner.gui.widgets.unsearched import UnsearchedDialog
from examiner.store.collection import Collection

_DISK_FULL_MESSAGE = "The disk is full."


def raise_disk_full_error(*_):
    raise ExaminerError(_DISK_FULL_MESSAGE)


def select_first_page(gui):
    """Select the first known page, and return the editor of its exhibit number."""
    gui.select_known_page(0)
    return gui.collection_view.metadata_form.editors["exhibit"]


def test_window_shows_error_and_stored_value_when_catalog_rejects_edit(gui, known_collection):
    gui.open_collection(known_collection.folder)
    editor = select_first_page(gui)
    with closing(sqlite3.connect(known_collection.folder / "catalogue.sqlite", autocommit=True)) as connection:
        connection.execute("CREATE TRIGGER reject BEFORE UPDATE ON pages BEGIN SELECT RAISE(ABORT, 'rejected'); END")

    gui.type_text(editor, "K1")
    assert "rejected" in str(gui.errors.pop())
    assert "rejected" in gui.find_dialog(QMessageBox).text()
    assert editor.text() == ""
    assert known_collection.entries()[0].exhibit == ""


def test_close_shows_error_when_last_save_fails(gui, known_collection, monkeypatch):
    gui.open_collection(known_collection.folder)
    select_first_page(gui).setText("K1")
    monkeypatch.setattr(Collection, "edit_pages", raise_disk_full_error)
    messages = []

    def dismiss_message():
        message_box = gui.find_dialog(QMessageBox)
        messages.append(message_box.text())
        message_box.accept()

    QTimer.singleShot(0, dismiss_message)
    gui.window.close()
    assert messages == [f"Some work was not saved before closing.\n\n{_DISK_FULL_MESSAGE}"]


def test_history_and_form_match_store_after_failed_edit_undo_and_redo(gui, known_collection, monkeypatch):
    gui.open_collection(known_collection.folder)
    editor = select_first_page(gui)

    def run_with_full_disk(action):
        with monkeypatch.context() as patch:
            patch.setattr(Collection, "edit_pages", raise_disk_full_error)
            action()
        assert str(gui.errors.pop()) == _DISK_FULL_MESSAGE
        message_box = gui.find_dialog(QMessageBox)
        assert message_box.text() == _DISK_FULL_MESSAGE
        message_box.accept()

    def assert_exhibit_equals(expected):
        stored_record = known_collection.entries()[0]
        assert stored_record.exhibit == expected
        assert gui.collection_model.known_pages[stored_record.id].exhibit == expected
        assert editor.text() == expected

    gui.type_text(editor, "K1")
    run_with_full_disk(lambda: gui.type_text(editor, "-failed"))
    assert_exhibit_equals("K1")
    run_with_full_disk(lambda: gui.trigger_menu_action("Undo"))
    assert_exhibit_equals("K1")
    gui.trigger_menu_action("Undo")
    assert_exhibit_equals("")
    run_with_full_disk(lambda: gui.trigger_menu_action("Redo"))
    assert_exhibit_equals("")
    gui.trigger_menu_action("Redo")
    assert_exhibit_equals("K1")


def test_switch_saves_typed_text_to_previous_collection(examine_gui, known_collection, volume_collection):
    select_first_page(examine_gui).setText("K1")
    examine_gui.examine_view.evidence_panel.case_notes_form.editors["notes"].setText("Found in the car")
    examine_gui.trigger_menu_action("Evaluate methods")
    dialog = examine_gui.find_dialog(EvaluateDialog)

    examine_gui.open_collection(volume_collection.folder)
    assert known_collection.entries()[0].exhibit == "K1"
    assert known_collection.entries("questioned")[0].notes == "Found in the car"
    assert not any(record.exhibit or record.notes for record in volume_collection.entries())
    assert examine_gui.collection_view.grid.get_selected_records() == []
    assert not dialog.isVisible()


def test_hands_view_shows_new_image_after_switch(gui, known_collection, volume_collection):
    gui.open_collection(volume_collection.folder)
    gui.trigger_menu_action("Hands")
    view = gui.hands_view
    (previous_image_item,) = view.page_preview.layers["picture"]
    previous_page_id = view.model.selected_records[0].id

    gui.open_collection(known_collection.folder)
    assert view.page_preview.layers["picture"] == []
    assert view.page_cards.records == []
    assert view.page_title_label.text() == ""

    gui.trigger_menu_action("Hands")
    assert view.model.selected_records[0].id == previous_page_id
    assert view.page_title_label.text().startswith("ada-1.png")
    (image_item,) = view.page_preview.layers["picture"]
    assert image_item is not previous_image_item


def test_views_and_exports_list_unsearched_page_when_original_is_missing(gui, known_collection, note_path, tmp_path):
    missing_record = next(record for record in known_collection.entries() if record.name == "eli-1.png")
    known_collection.get_original_path(missing_record).unlink()
    for segment_path in (known_collection.folder / "segments").iterdir():
        segment_path.unlink()

    def assert_page_is_listed():
        dialog = gui.find_dialog(UnsearchedDialog)
        assert dialog.table.rowCount() == 1
        assert dialog.table.item(0, 0).text() == "eli-1.png"
        dialog.accept()

    gui.open_collection(known_collection.folder)
    gui.examination.open_files([note_path])
    gui.wait_until_idle()
    assert gui.examination.answer.verdict == "incomplete"
    gui.click_button("⚠ 1 page not searched…")
    assert_page_is_listed()

    gui.trigger_menu_action("Hands")
    gui.click_button("⚠ 1 page not searched…")
    assert_page_is_listed()

    for menu_title, file_name in [("Export vectors", "vectors.h5"), ("Pages and hands", "hands.csv")]:
        output_path = tmp_path / file_name
        output_path.write_text("confirmed in the save dialog")
        gui.stub_file_dialog("prompt_for_save_path", output_path)
        gui.trigger_menu_action(menu_title)
        assert_page_is_listed()
        assert b"eli-1.png" in output_path.read_bytes()


def test_recovery_is_offered_when_catalog_is_truncated(gui, known_collection):
    (known_collection.folder / "catalogue.sqlite").write_bytes(b"")
    gui.open_collection(known_collection.folder)
    gui.click_button("Recover", gui.find_dialog(QMessageBox))
    assert len(gui.collection_model.known_pages) == 10
    assert "10 page(s) recovered" in gui.find_dialog(QMessageBox).text()
    assert examiner.verify(gui.collection_model.collection).problems == []


def test_window_searches_read_only_collection_with_corrupt_segments(gui, known_collection, note_path, monkeypatch):
    for segment_path in (known_collection.folder / "segments").iterdir():
        segment_path.write_bytes(b"corrupt")
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # chmod has no effect on root
    gui.open_collection(known_collection.folder)
    gui.examination.open_files([note_path])
    gui.wait_until_idle()
    assert gui.examination.answer.candidates == ["Cy"]
    assert gui.examination.answer.searched == 10
