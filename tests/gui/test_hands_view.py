from xml.etree import ElementTree

import pytest
from PIL import Image
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QApplication, QInputDialog
from support.gui_driver import LEFT_BUTTON

from examiner.gui.dialogs.patch_instances_dialog import PatchInstancesDialog
from examiner.gui.views.examine.toolbar import Tool


@pytest.fixture
def hands_gui(gui, volume_collection):
    gui.open_collection(volume_collection.folder)
    gui.trigger_menu_action("Hands")
    return gui


def click_strip_page(gui, page_index):
    strip = gui.hands_view.strip_plot
    point = strip.mapFromScene(strip.getViewBox().mapViewToScene(QPointF(page_index + 0.5, 0.5)))
    gui.qtbot.mouseClick(strip.viewport(), LEFT_BUTTON, pos=point)
    gui.wait_until_idle()


def test_selection_updates_every_widget(hands_gui):
    view = hands_gui.hands_view
    assert view.toolbar.summary_label.text().startswith("2 hands in 15 pages")
    click_strip_page(hands_gui, 10)
    assert (
        view.page_cards.get_selected_rows(),
        view.page_title_label.text(),
        view.side_panel.hand_list.currentRow(),
    ) == (
        [10],
        "f6r.png: Hand 2",
        1,
    )
    assert (
        view.side_panel.hand_summary.line_layout.count() == 3 and view.side_panel.hand_summary.fingerprint_plot.curves
    )
    view.side_panel.change_list.setCurrentRow(0)
    assert view.page_title_label.text().endswith("changes at line 5") and view.page_preview.layers["marks"]


def test_slider_and_undoable_move_change_the_hands(hands_gui, monkeypatch):
    view = hands_gui.hands_view
    view.toolbar.split_slider.setValue(view.toolbar.split_slider.minimum())
    hands_gui.wait_until_idle()
    assert view.side_panel.hand_list.count() == 1
    hands_gui.click_button("Reset", view)
    click_strip_page(hands_gui, 0)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("Rubricator", True))
    view.side_panel.decision_controls.move_button.menu().aboutToShow.emit()
    hands_gui.trigger_menu_action("A new hand")
    assert view.side_panel.hand_list.item(0).text() == "Rubricator  (1 page)"
    hands_gui.trigger_menu_action("Undo")
    assert view.side_panel.hand_list.count() == 2


def test_selection_is_unchanged_by_regrouping(hands_gui, volume_collection, monkeypatch):
    view = hands_gui.hands_view
    view.model.select_pages([10, 11])
    for value in (view.toolbar.split_slider.minimum(), view.toolbar.split_slider.maximum(), 0):
        view.toolbar.split_slider.setValue(value)
        hands_gui.wait_until_idle()
        assert view.model.selected_indices == view.page_cards.get_selected_rows() == [10, 11]
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("6r", True))
    view.side_panel.decision_controls.foliate_button.click()
    hands_gui.wait_until_idle()
    assert {record.name: record.folio for record in volume_collection.entries() if record.folio} == {
        "f6r.png": "6r",
        "f6v.png": "6v",
    }


def test_name_applies_to_selected_hand_when_regrouped_during_dialog(hands_gui, volume_collection, monkeypatch):
    view = hands_gui.hands_view
    view.side_panel.hand_list.setCurrentRow(1)
    hands_gui.wait_until_idle()
    expected_name = view.model.selected_records[0].name

    def regroup_and_accept(*_):
        view.toolbar.split_slider.setValue(view.toolbar.split_slider.minimum())
        hands_gui.wait_until_idle()
        return "Ben", True

    monkeypatch.setattr(QInputDialog, "getText", regroup_and_accept)
    view.side_panel.decision_controls.rename_button.click()
    hands_gui.wait_until_idle()
    assert [record.name for record in volume_collection.entries() if record.hand] == [expected_name]


def test_selection_is_unchanged_when_list_gains_focus(hands_gui):
    view = hands_gui.hands_view
    view.model.select_pages([14])
    for list_widget in (view.side_panel.hand_list, view.side_panel.change_list):
        QApplication.sendEvent(list_widget, QFocusEvent(QEvent.Type.FocusIn, Qt.FocusReason.TabFocusReason))
    assert view.model.selected_indices == [14]
    assert not view.side_panel.decision_controls.rename_button.isEnabled()


def test_find_tools_search_patch_by_hand_and_passage_in_other_collection(hands_gui, known_collection):
    click_strip_page(hands_gui, 10)
    hands_gui.click_button("Find this hand elsewhere")
    hands_gui.examine_view.toolbar.select_tool(Tool.FIND_FORM)
    hands_gui.drag_mouse(hands_gui.examine_view.questioned_pane, (200, 70), (260, 130))
    assert {
        name: len(instances) for name, instances in hands_gui.find_dialog(PatchInstancesDialog).instances.items()
    } == {
        "Hand 1": 6,
        "Hand 2": 6,
    }
    hands_gui.examine_view.toolbar.select_tool(Tool.FIND_HAND)
    hands_gui.drag_mouse(hands_gui.examine_view.questioned_pane, (0, 0), (1200, 340))
    hands_gui.stub_file_dialog("prompt_for_directory", known_collection.folder)
    hands_gui.trigger_menu_action("Find this hand in another")
    assert hands_gui.examination.answer.writers[0].writer == "Ben"


def test_plots_export_as_svg_and_300_dpi_png(hands_gui, tmp_path):
    view = hands_gui.hands_view
    for plot in (view.strip_plot, view.matrix_plot, view.map_plot, view.side_panel.hand_summary.fingerprint_plot):
        plot.save(tmp_path / "plot.svg")
        plot.save(tmp_path / "plot.png")
        assert len(list(ElementTree.parse(tmp_path / "plot.svg").iter())) > 10
        with Image.open(tmp_path / "plot.png") as image:
            assert round(image.info["dpi"][0]) == 300 and len(image.getcolors(10**6)) > 5
