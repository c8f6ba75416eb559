"""The light or dark color scheme: the platform's, unless the user selects one."""

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QAction, QActionGroup, QColor, QPalette
from PySide6.QtWidgets import QApplication, QMenu

_SETTINGS_KEY = "appearance"  # its value is a key of _COLOR_SCHEMES
_DEFAULT_SCHEME_NAME = "Follow the system"
_COLOR_SCHEMES = {
    _DEFAULT_SCHEME_NAME: Qt.ColorScheme.Unknown,
    "Light": Qt.ColorScheme.Light,
    "Dark": Qt.ColorScheme.Dark,
}

_DARK_BUTTON_COLOR = "#3A3D41"
_DARK_WINDOW_COLOR = "#2D2F33"
_DARK_DISABLED_TEXT_COLOR = "#7D8085"
_DARK_COLORS_BY_ROLE = {
    QPalette.ColorRole.Base: "#1E2023",
    QPalette.ColorRole.AlternateBase: "#27292D",
    QPalette.ColorRole.Highlight: "#3D9BE0",
    QPalette.ColorRole.PlaceholderText: "#A8ABB0",
}


def add_appearance_actions(menu: QMenu) -> None:
    """Add one exclusive action per color scheme to `menu`, and apply the saved scheme."""
    saved_scheme_name = QSettings().value(_SETTINGS_KEY, _DEFAULT_SCHEME_NAME)
    action_group = QActionGroup(menu)
    action_group.triggered.connect(lambda action: _set_color_scheme(action.text()))
    for scheme_name in _COLOR_SCHEMES:
        action = QAction(scheme_name, action_group)
        action.setCheckable(True)
        menu.addAction(action)
        if scheme_name == saved_scheme_name:
            action.trigger()


def _set_color_scheme(scheme_name: str) -> None:
    QSettings().setValue(_SETTINGS_KEY, scheme_name)
    scheme = _COLOR_SCHEMES[scheme_name]
    style_hints = QApplication.styleHints()
    style_hints.setColorScheme(scheme)
    # A plain X11 desktop has no dark theme and ignores the request. An empty palette restores the platform's own.
    needs_own_palette = scheme is Qt.ColorScheme.Dark and style_hints.colorScheme() is not scheme
    QApplication.setPalette(_create_dark_palette() if needs_own_palette else QPalette())


def _create_dark_palette() -> QPalette:
    palette = QPalette(QColor(_DARK_BUTTON_COLOR), QColor(_DARK_WINDOW_COLOR))
    for role, color in _DARK_COLORS_BY_ROLE.items():
        palette.setColor(role, QColor(color))
    for role in (QPalette.ColorRole.Text, QPalette.ColorRole.ButtonText, QPalette.ColorRole.WindowText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(_DARK_DISABLED_TEXT_COLOR))
    return palette
