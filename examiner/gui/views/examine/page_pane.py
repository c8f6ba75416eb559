"""One page of the Examine tab, with its header and overlays.

Coordinates are in page pixels or in ink pixels: those of the NormalizedInk, in which all writing has one size.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainterPath
from PySide6.QtWidgets import QGraphicsItem, QGraphicsRectItem, QGraphicsSimpleTextItem, QToolButton, QWidget

from examiner.core.transforms import get_box_corners
from examiner.explanation.page_analysis import PageAnalysis
from examiner.explanation.patches import PATCH_RADIUS_PX
from examiner.features.fingerprint import PLOTTED_SCALE_COUNT, get_sector_indices
from examiner.gui.models.job_runner import JobRunner
from examiner.gui.models.rendered_page import RenderedPage
from examiner.gui.widgets import colors
from examiner.gui.widgets.factories import allow_shrinking, create_label, set_accessible_name
from examiner.gui.widgets.layouts import create_column, create_row, wrap_layout
from examiner.gui.widgets.page_canvas import VIEWPORT_MARGIN_PX, PageCanvas, create_polygon_item
from examiner.gui.widgets.page_layers import ImagePyramidItem, PathsItem, create_ink_item, create_keypoint_paths
from examiner.pages.page import Polygon, Region
from examiner.preprocessing.normalized_ink import NormalizedInk
from examiner.reporting.user_crops import UserCrop
from examiner.services.identification.answer import Answer

_BLANK_PAGE_WIDTH_INK_PX = 700  # assumed for a page without writing, which has no scale
_MIN_FIT_ZOOM = 0.15  # screen pixels per ink pixel
_MAX_FIT_ZOOM = 2.5
_EXCLUDED_REGION_ALPHA = 130
_OTHER_HAND_ALPHA = 35
_BEST_PATCH_PEN_WIDTH_PX = 3.5
_OTHER_PATCH_PEN_WIDTH_PX = 1.5
_TAG_DARKNESS_PERCENT = 112  # for contrast with white text
_HEADER_PADDING_PX = 2
_HEADER_SPACING_PX = 3


@dataclass(frozen=True)
class OverlaySettings:
    shows_ink: bool
    keypoint_levels: range  # the scale levels of the keypoints to draw; may be empty


@dataclass(frozen=True, eq=False)
class _KeypointOverlay:
    """The geometry of a page's keypoints, in page pixels."""

    centers: np.ndarray  # (keypoint_count, 2), of all levels
    tips: np.ndarray  # (keypoint_count, 2): the end of each radius
    paths: list[QPainterPath]  # of the requested levels only
    median_radius: float


class PagePane(QWidget):
    """A canvas under a header that has the tag `role_title`, the widget `heading`, and the Reset and Turn buttons."""

    markup_edited = Signal(str, object)  # the title of the undo step, and the page's new Markup

    def __init__(self, role_title: str, color: QColor, heading: QWidget, jobs: JobRunner) -> None:
        super().__init__()
        self.color = color
        self.canvas = PageCanvas(f"{role_title} page")
        self.analysis: PageAnalysis | None = None
        self._jobs = jobs
        self._page_area = QRectF()
        self._keypoint_overlay: _KeypointOverlay | None = None
        role_name = role_title.lower()
        self._turn_button = _create_tool_button(
            "Turn", "Turn the page a quarter clockwise", f"Turn the {role_name} page"
        )
        self._reset_button = _create_tool_button(
            "Reset", "Clear the regions and the turn", f"Reset the {role_name} page"
        )
        layout = create_column(self._create_header(role_title, heading), self.canvas)
        layout.setSpacing(_HEADER_SPACING_PX)
        self.setLayout(layout)
        self._turn_button.clicked.connect(self._on_turn_clicked)
        self._reset_button.clicked.connect(self._on_reset_clicked)
        self.show_page(None)

    @property
    def ink(self) -> NormalizedInk | None:
        """The normalized ink, or None if there is no page or it has no writing."""
        return self.analysis.ink_or_none if self.analysis else None

    @property
    def quarter_turns(self) -> int:
        """The clockwise rotation, 0 to 3, at which the writing is upright."""
        if self.ink:
            return round(-self.ink.rotation_degrees / 90) % 4
        if self.analysis:
            return self.analysis.user_markup.quarter_turns or 0
        return 0

    def compute_fit_zoom(self) -> float:
        """Return the zoom, in screen pixels per ink pixel, at which the lines of writing span the viewport."""
        area = self._get_writing_area()
        line_length = area.height() if self.quarter_turns % 2 else area.width()
        available_width = self.canvas.viewport().width() - 2 * VIEWPORT_MARGIN_PX
        zoom = available_width * self._get_ink_scale() / max(1, line_length)
        return float(np.clip(zoom, _MIN_FIT_ZOOM, _MAX_FIT_ZOOM))

    def center_writing(self, zoom: float) -> None:
        """Show the writing upright at `zoom`, in screen pixels per ink pixel."""
        self.canvas.show_area(self._get_writing_area(), zoom / self._get_ink_scale(), self.quarter_turns)

    def show_page(self, page: RenderedPage | None) -> None:
        """Show `page` and its regions, and remove every other overlay."""
        self.canvas.clear()
        self._jobs.cancel_job(self)
        self._keypoint_overlay = None
        self.analysis = page.analysis if page else None
        self._turn_button.setEnabled(page is not None)
        if page is None:
            self._reset_button.hide()
            return
        markup = page.analysis.user_markup
        self._reset_button.setVisible(bool(markup.regions) or markup.quarter_turns is not None)
        self._page_area = page.pyramid.area
        self.canvas.set_layer("picture", [ImagePyramidItem(page.pyramid)])
        self.canvas.set_layer("regions", [_create_region_item(region) for region in markup.regions])

    def show_hand_outlines(self, answer: Answer | None) -> None:
        """Outline and name each region of `answer`, if it has several. The one that `answer` is for is emphasized."""
        outlines: list[QGraphicsItem] = []
        tags = []
        for region_answer in answer.regions if answer and self.analysis else ():
            is_selected = answer is not None and region_answer.region_name == answer.region_name
            color = self.color if is_selected else colors.NEUTRAL
            for region in region_answer.region_markup.regions if region_answer.region_markup else ():
                fill_alpha = 0 if is_selected else _OTHER_HAND_ALPHA
                outline = create_polygon_item(region.points, color, fill_alpha=fill_alpha, width=1.5)
                outlines.insert(len(outlines) if is_selected else 0, outline)  # adjacent outlines share an edge
                tags.append(_create_tag_item(str(region_answer.region_name), region.points[0], color))
        self.canvas.set_layer("hands", [*outlines, *tags])

    def show_overlays(self, settings: OverlaySettings) -> None:
        """Draw the ink now, and the keypoints once a job has computed them."""
        analysis = self.analysis
        if analysis is None or self.ink is None:
            return
        self.canvas.set_layer("ink", [create_ink_item(self.ink, self.color)] if settings.shows_ink else [])
        self._jobs.submit_latest(
            self, lambda _: _compute_keypoint_overlay(analysis, settings.keypoint_levels), self._show_keypoints
        )

    def highlight_sector(self, sector_index: int) -> None:
        """Show only the keypoints that one sector of the fingerprint counts. -1 restores the usual keypoints."""
        overlay = self._keypoint_overlay
        if self.analysis is None or overlay is None:
            return
        keypoints = self.analysis.keypoints
        is_counted = (get_sector_indices(keypoints) == sector_index) & (keypoints.level < PLOTTED_SCALE_COUNT)
        paths = create_keypoint_paths(overlay.centers[is_counted], overlay.tips[is_counted])
        self.canvas.set_layer("sector", [PathsItem(paths, colors.HIGHLIGHT, pen_width=1)] if paths else [])
        for item in self.canvas.layers.get("keypoints", []):
            item.setVisible(sector_index < 0)

    def mark_patches(self, centers: Sequence[np.ndarray]) -> None:
        """Outline the patches at `centers`, each (x, y) in ink pixels. Emphasize the first, and scroll to it."""
        if self.ink is None or not centers:
            return
        corner_offsets = get_box_corners(-PATCH_RADIUS_PX, -PATCH_RADIUS_PX, PATCH_RADIUS_PX, PATCH_RADIUS_PX)
        items = []
        for index, center in enumerate(centers):
            pen_width = _BEST_PATCH_PEN_WIDTH_PX if index == 0 else _OTHER_PATCH_PEN_WIDTH_PX
            corners = self.ink.map_to_page(center + corner_offsets)
            items.append(create_polygon_item(corners, colors.HIGHLIGHT, width=pen_width))
        self.canvas.set_layer("marks", items)
        self.canvas.ensureVisible(items[0])

    def mark_measurement(self, line: Polygon, text: str) -> None:
        """Draw `line`, in page pixels, with `text` at its end."""
        line_item = create_polygon_item(line, colors.HIGHLIGHT, closed=False)
        self.canvas.set_layer("marks", [line_item, _create_text_item(text, line[1])])

    def clear_marks(self) -> None:
        """Remove the patch outlines or the measurement."""
        self.canvas.set_layer("marks")

    def show_user_crops(self, crops: Sequence[UserCrop]) -> None:
        """Draw the boxes and arrows of those `crops` that belong to this page."""
        page_crops = [crop for crop in crops if self.analysis and crop.page == self.analysis.record.key]
        box_items = [create_polygon_item(get_box_corners(*crop.box), colors.CAUTION) for crop in page_crops]
        arrow_items = [
            create_polygon_item(np.reshape(arrow, (2, 2)), colors.CAUTION, closed=False)
            for crop in page_crops
            for arrow in crop.arrows
        ]
        self.canvas.set_layer("crops", [*box_items, *arrow_items])

    def _create_header(self, role_title: str, heading: QWidget) -> QWidget:
        background = self.color.darker(_TAG_DARKNESS_PERCENT).name()
        tag = create_label(role_title.upper(), scale=0.85, bold=True, wrap=False)
        tag.setStyleSheet(f"color: white; background: {background}; border-radius: 3px; padding: 3px 6px")
        row = create_row(tag, allow_shrinking(heading), self._reset_button, self._turn_button)
        row.setStretch(1, 1)
        header = wrap_layout(row)
        header.setFixedHeight(self._turn_button.sizeHint().height() + _HEADER_PADDING_PX)
        return header

    def _get_ink_scale(self) -> float:
        """Return the number of page pixels per ink pixel."""
        if self.ink:
            return self.ink.scale
        return max(1, self._page_area.width()) / _BLANK_PAGE_WIDTH_INK_PX

    def _get_writing_area(self) -> QRectF:
        """Return the bounding box of the ink in page pixels, or the whole page if it has no writing.

        For one of several hands, the box spans the page along the lines, so that the other hands are not cut off.
        """
        if self.ink is None:
            return self._page_area
        height, width = self.ink.coverage.shape
        corners = self.ink.map_to_page(get_box_corners(0, 0, width, height))
        area = QRectF(*corners.min(0), *np.ptp(corners, axis=0))
        if self.analysis is None or self.analysis.parent_markup is None:
            return area
        if self.quarter_turns % 2:
            return QRectF(area.left(), self._page_area.top(), area.width(), self._page_area.height())
        return QRectF(self._page_area.left(), area.top(), self._page_area.width(), area.height())

    def _show_keypoints(self, overlay: _KeypointOverlay) -> None:
        self._keypoint_overlay = overlay
        item = PathsItem(overlay.paths, self.color, pen_width=0, circle_radius=overlay.median_radius)
        self.canvas.set_layer("keypoints", [item])

    def _on_turn_clicked(self) -> None:
        if self.analysis:
            self.markup_edited.emit(
                "turn", replace(self.analysis.user_markup, quarter_turns=(self.quarter_turns + 1) % 4)
            )

    def _on_reset_clicked(self) -> None:
        if self.analysis:
            self.markup_edited.emit("reset", replace(self.analysis.user_markup, regions=(), quarter_turns=None))


def _compute_keypoint_overlay(analysis: PageAnalysis, levels: range) -> _KeypointOverlay:
    """Run on a worker thread, because detecting keypoints is slow."""
    centers, tips = analysis.get_keypoint_vectors()
    is_requested = np.isin(analysis.keypoints.level, levels)
    paths = create_keypoint_paths(centers[is_requested], tips[is_requested])
    median_radius = float(np.median(np.hypot(*(centers - tips).T))) if paths else 0
    return _KeypointOverlay(centers, tips, paths, median_radius)


def _create_tool_button(text: str, tooltip: str, accessible_name: str) -> QToolButton:
    button = set_accessible_name(QToolButton(), accessible_name)
    button.setText(text)
    button.setToolTip(tooltip)
    return button


def _create_region_item(region: Region) -> QGraphicsItem:
    if region.include:
        return create_polygon_item(region.points, colors.POSITIVE)
    return create_polygon_item(region.points, colors.NEUTRAL, fill_alpha=_EXCLUDED_REGION_ALPHA)


def _create_tag_item(text: str, position: tuple[float, float], color: QColor) -> QGraphicsItem:
    """Return white `text` on `color`, just above `position` in page pixels. It is neither scaled nor rotated."""
    label = QGraphicsSimpleTextItem(f" {text} ")
    label.setBrush(Qt.GlobalColor.white)
    label.setY(-label.boundingRect().height())
    tag = QGraphicsRectItem(label.boundingRect().translated(label.pos()))
    tag.setBrush(color.darker(_TAG_DARKNESS_PERCENT))
    tag.setPen(Qt.PenStyle.NoPen)
    tag.setPos(*position)
    tag.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIgnoresTransformations)
    label.setParentItem(tag)
    return tag


def _create_text_item(text: str, position: tuple[float, float]) -> QGraphicsItem:
    """Return a label at `position`, in page pixels, that is neither scaled nor rotated with the page."""
    item = QGraphicsSimpleTextItem(f"  {text}")
    font = item.font()
    font.setBold(True)
    item.setFont(font)
    item.setBrush(colors.HIGHLIGHT)
    item.setPos(*position)
    item.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIgnoresTransformations)
    return item
