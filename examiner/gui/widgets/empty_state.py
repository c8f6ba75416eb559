"""The placeholder that a view shows while it has no content."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLabel, QWidget

from examiner.core.resources import RESOURCE_DIRECTORY
from examiner.gui.widgets.factories import create_button, create_label
from examiner.gui.widgets.layouts import create_column, create_row, wrap_layout

_ICON_SIZE_PX = 88
_HEADING_FONT_SCALE = 1.8
_TEXT_FONT_SCALE = 1.1
_BUTTON_PADDING_PX = 24
_BUTTON_HEIGHT_PX = 36
_CONTENT_WIDTH_PX = 700
_SPACING_PX = 16


class EmptyStateWidget(QWidget):
    """The application's icon, `heading` and `text`, above one button for each title and callback in `actions`."""

    def __init__(self, heading: str, text: str, actions: dict[str, Callable[[], object]]) -> None:
        super().__init__()
        icon_label = QLabel()
        icon_label.setPixmap(QIcon(str(RESOURCE_DIRECTORY / "icon.svg")).pixmap(_ICON_SIZE_PX, _ICON_SIZE_PX))
        heading_label = create_label(heading, scale=_HEADING_FONT_SCALE, bold=True)
        text_label = create_label(text, scale=_TEXT_FONT_SCALE)
        for label in (icon_label, heading_label, text_label):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)

        buttons = [create_button(title, callback) for title, callback in actions.items()]
        for button in buttons:
            button.setMinimumSize(button.sizeHint().width() + _BUTTON_PADDING_PX, _BUTTON_HEIGHT_PX)

        button_row = create_row(None, *buttons, None)
        content_layout = create_column(None, icon_label, heading_label, text_label, button_row, None)
        content_layout.setSpacing(_SPACING_PX)
        content = wrap_layout(content_layout)
        content.setFixedWidth(_CONTENT_WIDTH_PX)
        self.setLayout(create_row(None, content, None))
