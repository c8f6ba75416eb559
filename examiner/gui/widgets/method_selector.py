"""The combo box that selects the method."""

from PySide6.QtWidgets import QComboBox

from examiner.encoders.registry import get_model_titles
from examiner.gui.models.collection_model import CollectionModel

_MAX_VISIBLE_ITEM_COUNT = 24
_MIN_WIDTH_CHARACTERS = 22
_MIN_POPUP_WIDTH_PX = 300


class MethodSelector(QComboBox):
    """Lists the shipped models, then those trained on the open collection. An item's data is the model's name."""

    def __init__(self, collection_model: CollectionModel) -> None:
        super().__init__()
        self._collection_model = collection_model
        self.setAccessibleName("Method")
        self.setMaxVisibleItems(_MAX_VISIBLE_ITEM_COUNT)
        self.setMinimumContentsLength(_MIN_WIDTH_CHARACTERS)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.view().setMinimumWidth(_MIN_POPUP_WIDTH_PX)
        self.activated.connect(lambda: collection_model.set_method(self.currentData()))
        collection_model.collection_opened.connect(self._populate_items)
        collection_model.method_changed.connect(self._populate_items)
        self._populate_items()

    def _populate_items(self) -> None:
        self.clear()
        for model_name, title in get_model_titles(self._collection_model.model_directory).items():
            self.addItem(title, model_name)
        self.setCurrentIndex(self.findData(self._collection_model.method))
