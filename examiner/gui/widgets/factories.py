"""Factories for small widgets. None of them interprets a user's text as HTML or as a mnemonic."""

import html
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import (
    QApplication,
    QLabel,
    QMenu,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)


def create_label(
    text: str = "", *, scale: float = 1, bold: bool = False, muted: bool = False, wrap: bool = True
) -> QLabel:
    """Return a plain-text label.

    Args:
        text: The initial text.
        scale: The font size, relative to the default.
        bold: Whether the font is bold.
        muted: Whether to use the palette's low-contrast placeholder color.
        wrap: Whether long lines wrap.
    """
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(wrap)
    font = label.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    label.setFont(font)
    if muted:
        label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def allow_shrinking[W: QWidget](widget: W) -> W:
    """Make layouts ignore the preferred width of `widget`, so that a long name cannot widen the window."""
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, widget.sizePolicy().verticalPolicy())
    return widget


def escape_tooltip(text: str) -> str:
    """Return HTML that displays `text` literally. Qt guesses whether a tooltip is HTML, so plain text is unsafe."""
    escaped_text = html.escape(text).replace("\n", "<br>")
    return f"<qt>{escaped_text}</qt>"


def set_accessible_name[W: QWidget](widget: W, name: str) -> W:
    """Set the `name` that a screen reader announces, and return `widget`."""
    widget.setAccessibleName(name)
    return widget


def create_button(text: str, on_click: Callable[[], object], tooltip: str = "") -> QPushButton:
    """Return a button that calls `on_click` without arguments, and never becomes a dialog's default button."""
    button = QPushButton(text)
    button.setToolTip(tooltip)
    button.setAutoDefault(False)
    button.clicked.connect(lambda: on_click())
    return button


def create_menu_button(text: str, tooltip: str = "") -> tuple[QToolButton, QMenu]:
    """Return a button and the empty menu that it opens."""
    button = QToolButton()
    button.setText(f"{text}  ")  # the spaces leave room for the menu indicator
    button.setToolTip(tooltip)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    button.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    menu = QMenu(button)
    button.setMenu(menu)
    return button, menu


def add_menu_action(menu: QMenu, text: str, on_triggered: Callable[[], object]) -> None:
    """Add an action whose `text` is shown literally: an ampersand in it marks no mnemonic."""
    menu.addAction(text.replace("&", "&&"), lambda: on_triggered())


def create_message_box(parent: QWidget, text: str, icon: QMessageBox.Icon) -> QMessageBox:
    """Return a plain-text message box that deletes itself when it is closed."""
    message_box = QMessageBox(icon, "Examiner", text, parent=parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    message_box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return message_box


def close_popup_menus() -> None:
    while popup := QApplication.activePopupWidget():
        popup.close()
