"""The main window: its menu commands, error reporting, accessibility and saved layout."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QComboBox, QLineEdit, QMessageBox, QSlider

import examiner
from examiner.core.errors import ExaminerError
from examiner.gui.dialogs.audit_log_dialog import AuditLogDialog
from examiner.gui.dialogs.evaluate_dialog import EvaluateDialog
from examiner.gui.dialogs.train_dialog import TrainDialog
from examiner.gui.error_reporting import get_error_log_path
from examiner.gui.main_window import MainWindow


def test_evaluate_dialog_opens_confused_pair_on_click(gui, known_collection):
    examiner.label(known_collection, examiner.select(known_collection, ["ada-1.png"]), "Ben")
    gui.open_collection(known_collection.folder)
    gui.trigger_menu_action("Evaluate methods")
    dialog = gui.find_dialog(EvaluateDialog)
    gui.click_button("Evaluate", dialog)
    assert dialog.metric_table.item(1, 1).text().startswith("88.9")
    assert len(dialog.cmc_plot.listDataItems()) == 1

    dialog.confusion_table.clicked.emit(dialog.confusion_table.model().index(0, 0))
    gui.wait_until_idle()
    assert [pane.analysis.record.name for pane in gui.examine_view.linked_panes.panes] == ["ada-1.png", "ada-2.png"]


def test_train_dialog_selects_model_and_encodes_pages_after_training(examine_gui):
    examine_gui.trigger_menu_action("Train a model")
    dialog = examine_gui.find_dialog(TrainDialog)
    dialog.method_combo.setCurrentText("bow")
    dialog.setting_editors["words"].setValue(20)
    examine_gui.click_button("Train", dialog)
    assert examine_gui.window.method_selector.currentText() == "my-bow (your own)"
    assert examine_gui.examination.answer.method == "my-bow"
    assert len(examine_gui.examination.answer.matches) == 10


def test_audit_log_dialog_shows_query_and_verifies_collection(examine_gui):
    examine_gui.trigger_menu_action("Audit log")
    dialog = examine_gui.find_dialog(AuditLogDialog)
    examine_gui.click_button("Verify the collection", dialog)
    assert dialog.table.item(0, 5).text() == "note.png: candidate Cy"
    assert "all are intact" in dialog.status_label.text()


def test_plot_export_keeps_existing_png_scan(gui, note_path, tmp_path):
    scan_path = note_path.copy_into(tmp_path)
    gui.stub_file_dialog("prompt_for_save_path", scan_path)
    with pytest.raises(ExaminerError, match="Choose another name"):
        gui.examine_view.evidence_panel.fingerprint_plot.prompt_and_save()
    assert scan_path.read_bytes() == note_path.read_bytes()


def test_error_log_omits_message_of_unexpected_error(gui):
    evidence_text = "the ransom note"
    gui.collection_model.jobs.submit_latest("test", lambda _: int(evidence_text))
    gui.wait_until_idle()
    assert str(get_error_log_path()) in gui.find_dialog(QMessageBox).text()
    assert isinstance(gui.errors.pop(), ValueError)
    log_text = get_error_log_path().read_text()
    assert "ValueError" in log_text
    assert evidence_text not in log_text


def test_demo_opens_with_answer(gui):
    gui.click_button("See a demo")
    assert gui.verdict_headline == "Generated C is a candidate"
    assert "generated handwriting" in gui.window.windowTitle()


def test_focusable_controls_have_accessible_names(gui):
    for button in gui.window.findChildren(QAbstractButton):
        assert button.text() or button.accessibleName() or button.focusPolicy() == Qt.FocusPolicy.NoFocus
    for control_class in (QAbstractItemView, QComboBox, QLineEdit, QSlider):
        for control in gui.window.findChildren(control_class):
            if control.window() is gui.window and control.focusPolicy():
                assert control.accessibleName()


def test_new_window_restores_size_and_recent_collection(gui, known_collection):
    gui.open_collection(known_collection.folder)
    gui.window.resize(gui.window.minimumSizeHint().width(), 650)
    gui.window.close()

    new_window = MainWindow()
    gui.qtbot.addWidget(new_window)
    recent_menu = new_window.menu_bar.recent_menu
    recent_menu.aboutToShow.emit()
    assert new_window.height() == 650
    assert recent_menu.actions()[0].text() == str(known_collection.folder)
    assert new_window.minimumSizeHint().width() <= 1280
