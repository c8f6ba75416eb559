"""The chart of letter forms: the most and least similar patches of two pages, and the user's own crops."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QScrollArea, QWidget

from examiner.gui.widgets import colors
from examiner.gui.widgets.factories import create_button, create_label, set_accessible_name
from examiner.gui.widgets.images import create_image_label
from examiner.gui.widgets.layouts import create_column, create_row, wrap_layout
from examiner.reporting.user_crops import UserCrop
from examiner.services.identification.explanations import PatchChart

_PATCH_WIDTH_PX = 68
_GRID_SPACING_PX = 3
_GAP_WIDTH_PX = 10
_USER_CROP_DOWNSCALE_FACTOR = 3
_HEADING_DARKNESS_PERCENT = 112  # for contrast with white text
# The grid has two columns of similar patches, a gap, and two columns of dissimilar patches.
_SIMILAR_COLUMN = 0
_GAP_COLUMN = 2
_DISSIMILAR_COLUMN = 3
_TITLE_ROW = 0
_ROLE_ROW = 1
_FIRST_PATCH_ROW = 2
_ROLE_COLORS = {"questioned": colors.QUESTIONED, "known": colors.KNOWN}  # in the order of a pair's patches


@dataclass(frozen=True, eq=False)
class RenderedCrop:
    crop: UserCrop
    pixels: np.ndarray | None  # (height, width, 3) uint8 RGB; None if the crop's page is missing or unreadable


class ChartPanel(QScrollArea):
    """Shows a chart. It does not apply edits to the crops itself; it emits them, and is then shown the result."""

    crops_edited = Signal(object)  # the new list of UserCrop

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Chart of letter forms")
        self.chart: PatchChart | None = None
        self._crops: list[UserCrop] = []

    def save_pending_edits(self) -> None:
        """Emit a caption that is still being typed."""
        for editor in self.findChildren(QLineEdit):
            if editor.isModified():
                editor.editingFinished.emit()

    def show_chart(self, chart: PatchChart | None, rendered_crops: Sequence[RenderedCrop]) -> None:
        """Replace the content, and enable the panel."""
        self.chart = chart
        self._crops = [rendered_crop.crop for rendered_crop in rendered_crops]
        self.setEnabled(True)
        crop_rows = [self._create_crop_row(index, rendered_crop) for index, rendered_crop in enumerate(rendered_crops)]
        grid_row = create_row(_create_patch_grid(chart), None)
        note = create_label(
            "Any two hands have some forms alike and some unlike. Add your own crops under Chart.", muted=True
        )
        for editor in self.findChildren(QLineEdit):
            editor.blockSignals(True)  # losing the focus would apply its caption to one of the new crops
        if previous_content := self.takeWidget():
            previous_content.deleteLater()
        self.setWidget(wrap_layout(create_column(*crop_rows, grid_row, note, None, margin=6)))

    def _create_crop_row(self, index: int, rendered_crop: RenderedCrop) -> QWidget:
        crop = rendered_crop.crop
        pixels = rendered_crop.pixels
        caption_editor = set_accessible_name(QLineEdit(crop.caption), "Caption")
        caption_editor.setPlaceholderText("Caption")

        def on_caption_edited() -> None:
            self._replace_crop(index, replace(crop, caption=caption_editor.text()))
            caption_editor.setModified(False)

        caption_editor.editingFinished.connect(on_caption_edited)
        if pixels is None:
            image_label = create_label("Its page is gone.")
        else:
            image_label = create_image_label(pixels, pixels.shape[1] // _USER_CROP_DOWNSCALE_FACTOR, "Your crop")
        remove_button = create_button("Remove", lambda: self._remove_crop(index))
        control_column = create_column(caption_editor, create_row(remove_button, None), None)
        return wrap_layout(create_row(image_label, control_column))

    def _replace_crop(self, index: int, crop: UserCrop) -> None:
        if index < len(self._crops) and crop != self._crops[index]:
            self.crops_edited.emit([*self._crops[:index], crop, *self._crops[index + 1 :]])

    def _remove_crop(self, index: int) -> None:
        if index < len(self._crops):
            self.crops_edited.emit([*self._crops[:index], *self._crops[index + 1 :]])


def _create_patch_grid(chart: PatchChart | None) -> QGridLayout:
    grid = QGridLayout()
    grid.setSpacing(_GRID_SPACING_PX)
    grid.setColumnMinimumWidth(_GAP_COLUMN, _GAP_WIDTH_PX)
    if chart:
        similar_title = "Alike, and rare in others" if chart.other_writer_count else "Most alike"
        _add_patch_columns(grid, _SIMILAR_COLUMN, similar_title, chart.similar_pairs)
        _add_patch_columns(grid, _DISSIMILAR_COLUMN, "Least alike", chart.dissimilar_pairs)
    return grid


def _add_patch_columns(
    grid: QGridLayout, first_column: int, title: str, pairs: Sequence[tuple[np.ndarray, np.ndarray]]
) -> None:
    """Add `pairs` under `title`: the questioned patches in `first_column`, and the known ones in the next."""
    grid.addWidget(create_label(title, bold=True), _TITLE_ROW, first_column, 1, len(_ROLE_COLORS))
    for role_index, (role, color) in enumerate(_ROLE_COLORS.items()):
        column = first_column + role_index
        background = color.darker(_HEADING_DARKNESS_PERCENT).name()
        role_label = create_label(role, scale=0.85)
        role_label.setStyleSheet(f"color: white; background: {background}; padding: 1px")
        grid.addWidget(role_label, _ROLE_ROW, column)
        for row, pair in enumerate(pairs, start=_FIRST_PATCH_ROW):
            grid.addWidget(create_image_label(pair[role_index], _PATCH_WIDTH_PX, f"{title}, {role}"), row, column)
