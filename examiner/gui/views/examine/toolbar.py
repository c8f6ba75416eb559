"""The toolbar above the two pages: mouse tools, overlays, display settings and the blind review option."""

from dataclasses import dataclass
from enum import Enum

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QCheckBox, QComboBox, QSlider, QToolButton, QWidget, QWidgetAction

from examiner.features.fingerprint import PLOTTED_SCALE_COUNT
from examiner.gui.models.rendered_page import CHANNEL_NAMES, COLOR_CHANNEL_NAME, DisplaySettings
from examiner.gui.views.examine.page_pane import OverlaySettings
from examiner.gui.widgets.factories import create_label, create_menu_button, set_accessible_name
from examiner.gui.widgets.layouts import create_column, create_row, wrap_layout
from examiner.gui.widgets.page_canvas import Gesture

_FIRST_LARGE_KEYPOINT_LEVEL = 10
_KEYPOINT_LEVEL_COUNT = 18
_KEYPOINT_LEVELS_BY_SIZE = {
    "small": range(PLOTTED_SCALE_COUNT),
    "medium": range(PLOTTED_SCALE_COUNT, _FIRST_LARGE_KEYPOINT_LEVEL),
    "large": range(_FIRST_LARGE_KEYPOINT_LEVEL, _KEYPOINT_LEVEL_COUNT),
    "all": range(_KEYPOINT_LEVEL_COUNT),
}
_DEFAULT_KEYPOINT_SIZE = "medium"
_MIN_GAMMA = 1
_MAX_GAMMA = 6
_SLIDER_STEPS_PER_GAMMA_UNIT = 10


@dataclass(frozen=True)
class ToolSpec:
    title: str
    gesture: Gesture
    hint: str  # the tooltip and the status message
    menu_title: str | None = None  # None gives the tool a button of its own


class Tool(Enum):
    """What dragging on a page does. The toolbar shows the tools in this order."""

    PAN = ToolSpec("Look", Gesture.PAN, "Drag to pan, scroll to zoom. Click a stroke to see its closest counterparts.")
    INCLUDE_BOX = ToolSpec("Use only a box", Gesture.BOX, "Drag a box around the writing to use.", "Regions")
    INCLUDE_OUTLINE = ToolSpec("Use only an outline", Gesture.OUTLINE, "Draw around the writing to use.", "Regions")
    EXCLUDE_BOX = ToolSpec(
        "Leave out a box", Gesture.BOX, "Drag a box over a signature, a stamp or another hand.", "Regions"
    )
    EXCLUDE_OUTLINE = ToolSpec("Leave out an outline", Gesture.OUTLINE, "Draw around what to leave out.", "Regions")
    CROP = ToolSpec("Add a crop", Gesture.BOX, "Drag a box on either page to put it in the chart.", "Chart")
    ARROW = ToolSpec(
        "Draw an arrow on a crop", Gesture.LINE, "Drag an arrow that ends inside one of your crops.", "Chart"
    )
    FIND_HAND = ToolSpec("This hand elsewhere", Gesture.BOX, "Drag a box around a passage or a gloss.", "Find")
    FIND_FORM = ToolSpec("This letter form under each hand", Gesture.BOX, "Drag a box around one letter.", "Find")
    MEASURE = ToolSpec("Measure", Gesture.LINE, "Drag along a stroke to read its length and angle.")


class ExamineToolbar(QWidget):
    """Holds the selected tool and the viewing options, between `first_widget` and `last_widget`."""

    tool_selected = Signal()
    overlays_changed = Signal()
    display_changed = Signal()

    def __init__(self, first_widget: QWidget, last_widget: QWidget) -> None:
        super().__init__()
        self.tool = Tool.PAN
        self._tool_actions: dict[Tool, QAction] = {}
        tool_buttons = self._create_tool_buttons()
        self.keypoints_checkbox = _create_checkbox("&Keypoints", "SIFT keypoints, with their scale and orientation")
        self.keypoints_checkbox.setChecked(True)
        self.keypoint_size_selector = set_accessible_name(QComboBox(), "Size of the keypoints shown")
        self.keypoint_size_selector.addItems(list(_KEYPOINT_LEVELS_BY_SIZE))
        self.keypoint_size_selector.setCurrentText(_DEFAULT_KEYPOINT_SIZE)
        self.ink_checkbox = _create_checkbox(
            "&Ink used", "The ink that was compared, after rules, print and stains were left out"
        )
        self._channel_group = QActionGroup(self)
        self.contrast_slider = _create_contrast_slider()
        self.blind_review_checkbox = _create_checkbox(
            "&Blind review", "Hide names and scores until you have recorded your own view"
        )
        layout = create_row(
            first_widget,
            None,
            *tool_buttons,
            None,
            self.keypoints_checkbox,
            self.keypoint_size_selector,
            self.ink_checkbox,
            self._create_display_button(),
            None,
            self.blind_review_checkbox,
            last_widget,
        )
        self.setLayout(layout)
        self.keypoints_checkbox.toggled.connect(self.overlays_changed)
        self.keypoint_size_selector.currentTextChanged.connect(self.overlays_changed)
        self.ink_checkbox.toggled.connect(self.overlays_changed)
        self._channel_group.triggered.connect(self.display_changed)
        self.contrast_slider.valueChanged.connect(self.display_changed)

    @property
    def display_settings(self) -> DisplaySettings:
        return DisplaySettings(
            channel=self._channel_group.checkedAction().text(),
            contrast=self.contrast_slider.value() / _SLIDER_STEPS_PER_GAMMA_UNIT,
        )

    @property
    def overlay_settings(self) -> OverlaySettings:
        keypoint_levels = _KEYPOINT_LEVELS_BY_SIZE[self.keypoint_size_selector.currentText()]
        return OverlaySettings(
            shows_ink=self.ink_checkbox.isChecked(),
            keypoint_levels=keypoint_levels if self.keypoints_checkbox.isChecked() else range(0),
        )

    def select_tool(self, tool: Tool) -> None:
        """Make `tool` the current tool."""
        self.tool = tool
        self._tool_actions[tool].setChecked(True)
        self.tool_selected.emit()

    def _create_tool_buttons(self) -> list[QToolButton]:
        """Return one button for each menu of tools, and one for each tool that is in no menu."""
        group = QActionGroup(self)
        buttons_by_title: dict[str, QToolButton] = {}
        for tool in Tool:
            spec = tool.value
            action = _create_checkable_action(spec.title, group, is_checked=tool is self.tool)
            action.setToolTip(spec.hint)
            action.triggered.connect(lambda _checked=False, tool=tool: self.select_tool(tool))
            self._tool_actions[tool] = action
            if spec.menu_title is None:
                buttons_by_title[spec.title] = QToolButton()
                buttons_by_title[spec.title].setDefaultAction(action)
                continue
            if spec.menu_title not in buttons_by_title:
                buttons_by_title[spec.menu_title], _ = create_menu_button(spec.menu_title)
            buttons_by_title[spec.menu_title].menu().addAction(action)
        return list(buttons_by_title.values())

    def _create_display_button(self) -> QToolButton:
        button, menu = create_menu_button(
            "Display", "Contrast and colour channel. The pages and the results do not change."
        )
        for name in CHANNEL_NAMES:
            menu.addAction(_create_checkable_action(name, self._channel_group, is_checked=name == COLOR_CHANNEL_NAME))
        contrast_column = create_column(create_label("Contrast"), self.contrast_slider, margin=8)
        contrast_action = QWidgetAction(menu)
        contrast_action.setDefaultWidget(wrap_layout(contrast_column))
        menu.addAction(contrast_action)
        return button


def _create_checkbox(text: str, tooltip: str) -> QCheckBox:
    checkbox = QCheckBox(text)
    checkbox.setToolTip(tooltip)
    return checkbox


def _create_checkable_action(text: str, group: QActionGroup, is_checked: bool) -> QAction:
    action = QAction(text, group)
    action.setCheckable(True)
    action.setChecked(is_checked)
    return action


def _create_contrast_slider() -> QSlider:
    slider = set_accessible_name(QSlider(Qt.Orientation.Horizontal), "Contrast")
    slider.setRange(_MIN_GAMMA * _SLIDER_STEPS_PER_GAMMA_UNIT, _MAX_GAMMA * _SLIDER_STEPS_PER_GAMMA_UNIT)
    slider.setTracking(False)  # each change renders both pages again
    return slider
