"""Layout factories."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QFrame, QHBoxLayout, QLayout, QScrollArea, QVBoxLayout, QWidget

type LayoutItem = QWidget | QLayout | None  # None is a stretchable space


def create_row(*items: LayoutItem, margin: int = 0) -> QBoxLayout:
    """Return a horizontal layout of `items`, with `margin` pixels on each side."""
    return _fill_layout(QHBoxLayout(), items, margin)


def create_column(*items: LayoutItem, margin: int = 0) -> QBoxLayout:
    """Return a vertical layout of `items`, with `margin` pixels on each side."""
    return _fill_layout(QVBoxLayout(), items, margin)


def wrap_layout(layout: QLayout) -> QWidget:
    """Return a new widget with `layout`, for containers that accept only widgets."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def wrap_in_scroll_area(widget: QWidget) -> QScrollArea:
    """Return a frameless area that scrolls `widget` vertically."""
    scroll_area = QScrollArea()
    scroll_area.setWidgetResizable(True)
    scroll_area.setFrameShape(QFrame.Shape.NoFrame)
    scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroll_area.setWidget(widget)
    return scroll_area


def _fill_layout(layout: QBoxLayout, items: Iterable[LayoutItem], margin: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is None:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout
