"""The dialog that fits a model of any method on the open collection."""

from dataclasses import asdict

from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from examiner.core.progress import Progress
from examiner.encoders.classes import ENCODER_CLASS_PATHS
from examiner.encoders.model import Model
from examiner.encoders.settings import parse_settings
from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.widgets.factories import create_label
from examiner.gui.widgets.layouts import create_column

type _SettingEditor = QCheckBox | QSpinBox

_MIN_WIDTH_PX = 440
_MAX_SPIN_BOX_VALUE = 999_999


class TrainDialog(QDialog):
    """Collects a method, a name, a seed and the method's settings. When accepted, trains and selects the model."""

    def __init__(self, parent: QWidget, collection_model: CollectionModel) -> None:
        super().__init__(parent)
        self.setWindowTitle("Train a model")
        self.setMinimumWidth(_MIN_WIDTH_PX)
        self._collection_model = collection_model

        self.method_combo = QComboBox()
        self.method_combo.addItems(list(ENCODER_CLASS_PATHS))
        self.name_editor = QLineEdit()
        self.seed_editor = _create_spin_box(0)
        self.setting_editors: dict[str, _SettingEditor] = {}  # by the setting's name

        self._form = QFormLayout()
        self._form.addRow("&Method", self.method_combo)
        self._form.addRow("&Name", self.name_editor)
        self._form.addRow("&Seed", self.seed_editor)
        self._first_setting_row = self._form.rowCount()

        description = create_label(
            "The model is fitted on this collection's known pages, and then listed under Method. "
            "A run that is stopped goes on when started again."
        )
        button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        button_box.addButton("Train", QDialogButtonBox.ButtonRole.AcceptRole)
        self.setLayout(create_column(description, self._form, None, button_box, margin=14))

        self.method_combo.currentTextChanged.connect(self._show_default_settings)
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        self.accepted.connect(self._submit_training_job)
        self._show_default_settings(self.method_combo.currentText())

    def _show_default_settings(self, method: str) -> None:
        """Replace the setting rows with those of `method`."""
        while self._form.rowCount() > self._first_setting_row:
            self._form.removeRow(self._first_setting_row)
        self.name_editor.setText(f"my-{method}")
        self.setting_editors = {}
        for setting_name, value in asdict(parse_settings(method, {})).items():
            editor = _create_setting_editor(value)
            self.setting_editors[setting_name] = editor
            self._form.addRow(setting_name.replace("_", " ").capitalize(), editor)

    def _submit_training_job(self) -> None:
        collection_model = self._collection_model
        collection = collection_model.collection
        if not collection:
            return
        method = self.method_combo.currentText()
        model_name = self.name_editor.text()
        seed = self.seed_editor.value()
        settings = {name: _get_editor_value(editor) for name, editor in self.setting_editors.items()}

        def train_model(progress: Progress) -> Model:
            from examiner.services.train.train import train  # slow to import, so not on the GUI thread

            return train(collection, method, model_name, settings, seed, progress)

        collection_model.jobs.submit_batch(
            "Training", train_model, lambda model: collection_model.set_method(model.name)
        )


def _create_spin_box(value: int) -> QSpinBox:
    spin_box = QSpinBox()
    spin_box.setMaximum(_MAX_SPIN_BOX_VALUE)
    spin_box.setValue(value)
    return spin_box


def _create_setting_editor(value: bool | int) -> _SettingEditor:
    if not isinstance(value, bool):
        return _create_spin_box(value)
    checkbox = QCheckBox()
    checkbox.setChecked(value)
    return checkbox


def _get_editor_value(editor: _SettingEditor) -> bool | int:
    return editor.isChecked() if isinstance(editor, QCheckBox) else editor.value()
