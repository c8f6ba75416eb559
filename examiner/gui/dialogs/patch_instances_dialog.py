"""The dialog that shows one letter form and its most similar instances in each hand."""

import numpy as np
from PySide6.QtWidgets import QDialog, QGridLayout, QLayout, QWidget

from examiner.gui.widgets.factories import create_label
from examiner.gui.widgets.images import create_image_label
from examiner.gui.widgets.layouts import create_column, create_row, wrap_in_scroll_area, wrap_layout
from examiner.services.hands.patch_search import PatchInstance

_CROP_WIDTH_PX = 92
_CAPTION_FONT_SCALE = 0.85
_MAX_CAPTION_LENGTH = 14  # characters, from the end of the page's title
_DIALOG_WIDTH_PX = 800
_MAX_DIALOG_HEIGHT_PX = 680
_QUERY_ROW_HEIGHT_PX = 140
_HAND_ROW_HEIGHT_PX = 125


class PatchInstancesDialog(QDialog):
    """Shows `query_crop`, a gray or RGB image, above one row of `instances` per hand name."""

    def __init__(self, parent: QWidget, query_crop: np.ndarray, instances: dict[str, list[PatchInstance]]) -> None:
        super().__init__(parent)
        self.setWindowTitle("This letter form under each hand")
        self.instances = instances

        grid = QGridLayout()
        grid.addWidget(create_label("The form you boxed", bold=True), 0, 0)
        grid.addWidget(create_image_label(query_crop, _CROP_WIDTH_PX, "The form you boxed"), 0, 1)
        for row, (hand_name, hand_instances) in enumerate(instances.items(), start=1):
            grid.addWidget(create_label(hand_name, bold=True), row, 0)
            for column, instance in enumerate(hand_instances, start=1):
                grid.addLayout(_create_instance_cell(hand_name, instance), row, column)

        content = wrap_layout(create_column(create_row(grid, None), None, margin=10))
        self.setLayout(create_column(wrap_in_scroll_area(content)))
        content_height = _QUERY_ROW_HEIGHT_PX + _HAND_ROW_HEIGHT_PX * len(instances)
        self.resize(_DIALOG_WIDTH_PX, min(_MAX_DIALOG_HEIGHT_PX, content_height))


def _create_instance_cell(hand_name: str, instance: PatchInstance) -> QLayout:
    image_label = create_image_label(instance.crop, _CROP_WIDTH_PX, f"{hand_name}, {instance.page_title}")
    caption = instance.page_title[-_MAX_CAPTION_LENGTH:]
    return create_column(image_label, create_label(caption, scale=_CAPTION_FONT_SCALE, muted=True, wrap=False))
