"""The Examine tab, driven through the main window."""

import numpy as np
import pypdfium2
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QLabel, QLineEdit
from support.gui_driver import LEFT_BUTTON
from support.samples import generate_page, save_image, stack_images

from examiner.gui.dialogs.questioned_pages_dialog import QuestionedPagesDialog
from examiner.gui.views.examine.toolbar import Tool
from examiner.pages.page import Markup, Region
from examiner.reporting.user_crops import load_user_crops
from examiner.store.page_record import UNSAVED_PAGE_ID

_PATH_ELEMENTS_PER_KEYPOINT = 14  # the center, and 13 points on the circle


def count_path_elements(pane, layer_name):
    return sum(path.elementCount() for item in pane.canvas.layers[layer_name] for path in item.paths)


def select_match(gui, row):
    match_list = gui.examine_view.match_list
    match_list.setCurrentIndex(match_list.model().index(row))
    gui.wait_until_idle()


def add_crop(gui, pane):
    gui.examine_view.toolbar.select_tool(Tool.CROP)
    gui.drag_mouse(pane, (80, 60), (300, 200))


def count_crop_images(gui):
    labels = gui.examine_view.evidence_panel.chart_panel.widget().findChildren(QLabel)
    return sum(label.accessibleName() == "Your crop" for label in labels)


def save_report(gui, path):
    """Save the report as `path`, and return its text with runs of white space collapsed."""
    gui.stub_file_dialog("prompt_for_save_path", path)
    gui.click_button("Report…")
    with pypdfium2.PdfDocument(path) as document:
        text = " ".join(page.get_textpage().get_text_range() for page in document)
    return " ".join(text.split())


def test_match_list_steps_with_arrow_key_and_groups_by_writer(examine_gui):
    view = examine_gui.examine_view
    examine_gui.qtbot.keyClick(view.match_list, Qt.Key.Key_Right)
    examine_gui.wait_until_idle()
    assert view.known_pane.analysis.record.id == examine_gui.examination.answer.matches[1].entry.id
    view.grouping_selector.setCurrentText("by writer")
    assert sorted(record.writer for record in view.match_list.records) == ["Ada", "Ben", "Cy", "Dee", "Eli"]


def test_panes_show_equal_writing_size_and_pan_together_for_enlarged_page(gui, known_collection, tmp_path):
    gui.open_collection(known_collection.folder)
    gui.examination.open_files(
        [save_image(generate_page("Cy", 9, scale=4.4, stroke_width_px=6), tmp_path / "large.png")]
    )
    gui.wait_until_idle()
    questioned_canvas = gui.examine_view.questioned_pane.canvas
    known_canvas = gui.examine_view.known_pane.canvas
    gui.trigger_menu_action("Zoom in")
    assert known_canvas.transform().m11() / questioned_canvas.transform().m11() == pytest.approx(2, rel=0.1)
    previous_scroll_value = known_canvas.horizontalScrollBar().value()
    questioned_canvas.panned.emit(QPointF(-40, 0))
    assert known_canvas.horizontalScrollBar().value() == previous_scroll_value + 40


def test_overlays_follow_toolbar_and_hovered_fingerprint_sector(examine_gui):
    view = examine_gui.examine_view
    medium_element_count = count_path_elements(view.questioned_pane, "keypoints")
    view.toolbar.keypoint_size_selector.setCurrentText("all")
    examine_gui.click_button("Ink used")
    assert count_path_elements(view.questioned_pane, "keypoints") > medium_element_count > 0
    assert view.questioned_pane.canvas.layers["ink"]

    keypoints = view.questioned_pane.analysis.keypoints
    expected_element_count = _PATH_ELEMENTS_PER_KEYPOINT * np.sum((keypoints.angle < 30) & (keypoints.level < 4))
    assert expected_element_count > 0
    plot = view.evidence_panel.fingerprint_plot
    point_in_first_sector = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(0.6, 0.15)))
    examine_gui.qtbot.mouseMove(plot.viewport(), point_in_first_sector)
    examine_gui.qtbot.waitUntil(lambda: count_path_elements(view.questioned_pane, "sector") == expected_element_count)


def test_region_changes_ranking_is_stored_and_can_be_undone(gui, known_collection, tmp_path):
    def get_stored_markup():
        return known_collection.get_markup(known_collection.entries("questioned")[0])

    top_image = generate_page("Dee", 5, line_count=3)
    path = save_image(stack_images(top_image, generate_page("Ada", 5)), tmp_path / "two.png")
    gui.open_collection(known_collection.folder)
    gui.examination.open_files([path])
    gui.wait_until_idle()
    gui.examine_view.toolbar.select_tool(Tool.INCLUDE_BOX)
    gui.drag_mouse(gui.examine_view.questioned_pane, (0, 0), top_image.shape[::-1])
    assert gui.examination.answer.writers[0].writer == "Dee"
    assert len(get_stored_markup().regions) == 1
    gui.trigger_menu_action("Undo")
    assert gui.examination.answer.writers[0].writer == "Ada"
    gui.click_button("Turn", gui.examine_view.questioned_pane)
    assert get_stored_markup().quarter_turns == 1


def test_click_marks_similar_patches_and_chart_lists_similar_and_dissimilar_pairs(examine_gui):
    view = examine_gui.examine_view
    examine_gui.qtbot.mouseClick(view.questioned_pane.canvas.viewport(), LEFT_BUTTON)
    view.evidence_panel.show_chart_tab()
    examine_gui.wait_until_idle()
    assert len(view.known_pane.canvas.layers["marks"]) == 5
    chart = view.evidence_panel.chart_panel.chart
    assert len(chart.similar_pairs) == len(chart.dissimilar_pairs) == 5


def test_crop_and_exhibit_number_persist_and_are_reported_after_reopening(examine_gui, known_collection, tmp_path):
    view = examine_gui.examine_view
    status_messages = []
    examine_gui.collection_model.status_message.connect(status_messages.append)
    add_crop(examine_gui, view.questioned_pane)
    view.toolbar.select_tool(Tool.ARROW)
    examine_gui.drag_mouse(view.questioned_pane, (90, 70), (200, 130))
    view.toolbar.select_tool(Tool.MEASURE)
    examine_gui.drag_mouse(view.questioned_pane, (100, 400), (400, 100))
    assert status_messages[-1].endswith("45° from level")
    examine_gui.type_text(view.evidence_panel.case_notes_form.editors["exhibit"], "Q1")
    view.toolbar.contrast_slider.setValue(30)

    examine_gui.open_collection(known_collection.folder)
    assert examine_gui.verdict_headline == "Cy is a candidate"
    assert view.question_selector.currentText() == "Q1  note.png"
    assert len(examine_gui.examination.get_user_crops()[0].arrows) == 1
    assert "Q1" in save_report(examine_gui, tmp_path / "report.pdf")


def test_typed_caption_is_saved_to_its_page_when_collection_is_switched(
    examine_gui, known_collection, empty_collection
):
    view = examine_gui.examine_view
    add_crop(examine_gui, view.questioned_pane)
    examine_gui.qtbot.keyClicks(view.evidence_panel.chart_panel.widget().findChild(QLineEdit), "Open loop")
    examine_gui.open_collection(empty_collection.folder)
    assert [crop.caption for crop in load_user_crops(known_collection.entries("questioned")[0])] == ["Open loop"]


def test_questioned_pages_dialog_compares_and_pools_two_pages(examine_gui, tmp_path):
    examine_gui.drop_paths(save_image(generate_page("Cy", 8), tmp_path / "second.png"))
    examine_gui.trigger_menu_action("Compare and pool")
    dialog = examine_gui.find_dialog(QuestionedPagesDialog)
    single_page_letter_count = examine_gui.examination.answer.letters
    assert dialog.pair_table.item(0, 3).text().endswith("support for")
    for row in (0, 1):
        dialog.page_list.item(row).setCheckState(Qt.CheckState.Checked)
    examine_gui.click_button("Pool the ticked pages")
    assert examine_gui.examination.answer.letters > 1.5 * single_page_letter_count


def test_verdict_card_keeps_candidate_ratio_when_other_writer_is_selected(examine_gui):
    evidence_panel = examine_gui.examine_view.evidence_panel
    candidate_ratio = evidence_panel.verdict_card.strength_label.text()
    assert "for Cy" in candidate_ratio
    select_match(examine_gui, 9)
    writer = examine_gui.examine_view.match_list.records[9].writer
    assert evidence_panel.verdict_card.strength_label.text() == candidate_ratio
    assert evidence_panel.selected_writer_box.writer_label.text() == writer != "Cy"
    assert f"against {writer}" in evidence_panel.selected_writer_box.strength_label.text()


def test_comparison_gives_ratio_without_collection(gui, scan_directory, note_path):
    gui.stub_file_dialog("prompt_for_files", [note_path], [scan_directory / "Cy" / "cy-1.png"])
    gui.click_button("Compare two pages…")
    assert gui.verdict_headline == "The known writer is a candidate"
    assert "times as probable" in gui.examine_view.evidence_panel.verdict_card.strength_label.text()


def test_crops_keep_their_pages_in_chart_and_report_for_several_unsaved_known_pages(
    gui, scan_directory, note_path, tmp_path
):
    view = gui.examine_view
    gui.examination.open_files([note_path], against=sorted((scan_directory / "Cy").iterdir()))
    gui.wait_until_idle()
    questioned_record = gui.examination.questioned_record
    first_match, second_match = view.match_list.records
    assert {questioned_record.id, first_match.id, second_match.id} == {UNSAVED_PAGE_ID}
    assert {first_match.name, second_match.name} == {"cy-1.png", "cy-2.png"}

    add_crop(gui, view.questioned_pane)
    select_match(gui, 1)
    assert view.known_pane.analysis.record.name == second_match.name
    add_crop(gui, view.known_pane)
    assert [crop.page for crop in gui.examination.get_user_crops()] == [questioned_record.key, second_match.key]
    assert [len(pane.canvas.layers["crops"]) for pane in view.linked_panes.panes] == [1, 1]
    select_match(gui, 0)
    assert view.known_pane.analysis.record.name == first_match.name
    assert [len(pane.canvas.layers["crops"]) for pane in view.linked_panes.panes] == [1, 0]
    add_crop(gui, view.known_pane)
    assert count_crop_images(gui) == 3

    caption_editors = view.evidence_panel.chart_panel.widget().findChildren(QLineEdit)
    gui.type_text(caption_editors[2], "Open loop")
    report_text = save_report(gui, tmp_path / "report.pdf")
    assert f"Open loop {first_match.name}" in report_text
    assert all(name in report_text for name in ("note.png", "cy-1.png", "cy-2.png"))


def test_region_applies_to_one_side_when_one_file_is_on_both_sides(gui, note_path):
    gui.examination.open_files([note_path], against=[note_path])
    gui.wait_until_idle()
    assert gui.examination.answer.copy_of is not None
    gui.examine_view.toolbar.select_tool(Tool.EXCLUDE_BOX)
    gui.drag_mouse(gui.examine_view.known_pane, (80, 60), (300, 200))
    assert [len(pane.analysis.encoder_input.markup.regions) for pane in gui.examine_view.linked_panes.panes] == [0, 1]


def test_passages_of_one_page_are_ranked_and_logged_separately(gui, known_collection, tmp_path):
    top_image = generate_page("Dee", 5)
    image = stack_images(top_image, generate_page("Ada", 5))
    height, width = image.shape
    top_markup = Markup((Region.from_box(0, 0, width, len(top_image)),))
    bottom_markup = Markup((Region.from_box(0, len(top_image), width, height),))
    gui.open_collection(known_collection.folder)
    gui.examination.open_files([save_image(image, tmp_path / "two.png")])
    gui.wait_until_idle()
    record = gui.examination.questioned_record

    def examine_passage(markup):
        gui.examination.examine_passage(record, markup)
        gui.wait_until_idle()
        return gui.examination.answer.writers[0].writer

    assert examine_passage(top_markup) == "Dee"
    add_crop(gui, gui.examine_view.questioned_pane)
    assert len(gui.examination.get_user_crops()) == 1
    load_top_analysis = gui.examination.create_analysis_loader()
    top_record = gui.examination.questioned_record
    assert examine_passage(bottom_markup) == "Ada"
    assert gui.examination.get_user_crops() == []
    assert load_top_analysis(top_record).encoder_input.markup == top_markup
    assert examine_passage(bottom_markup) == "Ada"
    assert [audit_record.action for audit_record in known_collection.get_audit_records(100)].count("query") == 4
