"""A questioned page with two hands, in the Examine tab."""

import pytest
from support.samples import generate_two_hand_page, save_image

from examiner.gui.views.examine.toolbar import Tool


@pytest.fixture
def two_hand_gui(gui, known_collection, tmp_path):
    gui.open_collection(known_collection.folder)
    gui.window.tabs.setCurrentWidget(gui.examine_view)
    gui.drop_paths(save_image(generate_two_hand_page(), tmp_path / "two.png"))
    return gui


def test_selecting_hand_shows_its_verdict_matches_and_ink(two_hand_gui):
    view = two_hand_gui.examine_view
    assert two_hand_gui.verdict_headline == "Hand A: Ben is a candidate"
    assert view.known_pane.analysis.record.writer == "Ben"
    first_box = view.questioned_pane.analysis.get_writing_box()

    two_hand_gui.click_button("Hand B: Ada?")
    assert two_hand_gui.verdict_headline == "Hand B: Ada is a candidate"
    assert view.known_pane.analysis.record.writer == "Ada"
    assert view.questioned_pane.analysis.get_writing_box()[3] <= first_box[1]
    assert len(view.questioned_pane.canvas.layers["hands"]) == 4  # an outline and a tag for each hand


def test_user_region_replaces_detected_hands_until_undone(two_hand_gui):
    view = two_hand_gui.examine_view
    view.toolbar.select_tool(Tool.INCLUDE_BOX)
    _, ada_region = two_hand_gui.examination.answer.regions
    left, top, right, bottom = ada_region.box
    two_hand_gui.drag_mouse(view.questioned_pane, (left - 5, top - 5), (right + 5, bottom + 5))
    assert two_hand_gui.verdict_headline == "Ada is a candidate"
    assert not view.evidence_panel.region_selector.isVisible()
    assert view.questioned_pane.canvas.layers["hands"] == []

    two_hand_gui.trigger_menu_action("Undo")
    assert two_hand_gui.verdict_headline == "Hand A: Ben is a candidate"


def test_blind_review_names_no_writer_of_any_hand(gui, known_collection, tmp_path):
    gui.open_collection(known_collection.folder)
    gui.window.tabs.setCurrentWidget(gui.examine_view)
    gui.examine_view.toolbar.blind_review_checkbox.setChecked(True)
    gui.drop_paths(save_image(generate_two_hand_page(), tmp_path / "two.png"))
    assert gui.verdict_headline == "Blind review"
    assert not gui.examine_view.evidence_panel.region_selector.isVisible()
