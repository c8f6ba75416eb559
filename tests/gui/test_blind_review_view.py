"""Blind review in the main window: nothing may reveal the answer before the examiner's view is recorded."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox
from support.samples import generate_page, save_image

import examiner
from examiner.gui.dialogs.audit_log_dialog import AuditLogDialog
from examiner.gui.dialogs.questioned_pages_dialog import QuestionedPagesDialog
from examiner.gui.views.examine.toolbar import Tool
from examiner.services.cases.blind_review import describe_blind_review


@pytest.fixture
def review_gui(gui, known_collection, note_path):
    """The window with an open blind review of the note."""
    gui.examine_view.toolbar.blind_review_checkbox.setChecked(True)
    gui.open_collection(known_collection.folder)
    gui.trigger_menu_action("Examine")
    gui.drop_paths(note_path)
    return gui


def get_line_up(gui):
    """Return the heading and the page id of each card in the match list."""
    match_list = gui.examine_view.match_list
    return [(match_list.get_card(row).heading, record.id) for row, record in enumerate(match_list.records)]


def record_view(gui, view):
    gui.qtbot.keyClicks(gui.examine_view.evidence_panel.verdict_card.view_editor, view)
    gui.click_button("Record my view, and show the answer")


def get_audit_actions(collection, count):
    return [record.action for record in collection.get_audit_records(count)]


def test_review_keeps_line_up_after_reopening_and_ends_with_view(review_gui, known_collection):
    line_up = get_line_up(review_gui)
    assert [heading for heading, _ in line_up] == [f"Sample {letter}" for letter in "ABCDE"]
    review_gui.click_button("Blind review")
    review_gui.open_collection(known_collection.folder)
    assert review_gui.verdict_headline == "Blind review"
    assert review_gui.examine_view.known_title_label.text() == "Sample A"
    assert get_line_up(review_gui) == line_up
    assert not review_gui.examine_view.evidence_panel.selected_writer_box.isVisible()
    record_view(review_gui, "Sample B")
    review_gui.trigger_menu_action("Undo")
    assert review_gui.verdict_headline == "Cy is a candidate"
    assert get_audit_actions(known_collection, 3) == ["query", "blind-view", "blind-review"]
    statement = describe_blind_review(known_collection, review_gui.examination.questioned_record)
    assert statement.startswith("A blind review of note.png")


def test_review_does_not_begin_after_verdict_was_shown(examine_gui, known_collection):
    examine_gui.click_button("Blind review")
    assert examine_gui.verdict_headline == "Cy is a candidate"
    assert "is not possible" in examine_gui.window.status_bar.currentMessage()
    assert describe_blind_review(known_collection, examine_gui.examination.questioned_record) is None


def test_audit_dialog_hides_answer_and_samples_during_review(review_gui, known_collection, note_path):
    list(examiner.query(known_collection, [note_path]))
    review_gui.open_collection(known_collection.folder)
    assert "will not count as blind" in review_gui.examine_view.evidence_panel.verdict_card.explanation_label.text()
    review_gui.trigger_menu_action("Audit log")
    table = review_gui.find_dialog(AuditLogDialog).table
    assert [table.item(row, 5).text() for row in (0, 1)] == [
        "note.png: hidden during a blind review",
        "note.png: the samples are hidden until a view is recorded",
    ]


def test_pooling_and_direct_comparison_are_withheld_during_review(
    review_gui, known_collection, note_path, scan_directory, tmp_path
):
    review_gui.click_button("Blind review")
    review_gui.drop_paths(save_image(generate_page("Cy", 8), tmp_path / "a-second.png"))
    assert review_gui.verdict_headline == "Cy is a candidate"
    review_gui.trigger_menu_action("Compare and pool")
    dialog = review_gui.find_dialog(QuestionedPagesDialog)
    assert [dialog.pair_table.item(0, column).text() for column in (2, 3)] == ["", "hidden during a blind review"]
    for row in (0, 1):
        dialog.page_list.item(row).setCheckState(Qt.CheckState.Checked)
    review_gui.click_button("Pool the ticked pages")
    assert review_gui.verdict_headline == "The answer is hidden"
    assert get_line_up(review_gui) == []
    review_gui.examination.open_files([note_path], against=[scan_directory / "Cy" / "cy-1.png"])
    review_gui.wait_until_idle()
    assert review_gui.verdict_headline == "The answer is hidden"
    assert get_audit_actions(known_collection, 100).count("query") == 1


def test_find_tools_and_report_are_refused_during_review(review_gui):
    line_up = get_line_up(review_gui)
    review_gui.examine_view.toolbar.select_tool(Tool.FIND_HAND)
    review_gui.drag_mouse(review_gui.examine_view.known_pane, (60, 60), (400, 300))
    assert get_line_up(review_gui) == line_up
    assert review_gui.window.status_bar.currentMessage().startswith("Find is available once")
    review_gui.click_button("Report…")
    assert review_gui.find_dialog(QMessageBox).text() == "Record your own view first."
