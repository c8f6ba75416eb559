"""A zoomable view of one page, with named overlay layers. Its scene coordinates are page pixels."""

from collections.abc import Iterable
from enum import Enum, auto

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPalette,
    QPen,
    QPolygonF,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem, QGraphicsScene, QGraphicsView

from examiner.core.transforms import get_box_corners
from examiner.gui.widgets import colors
from examiner.pages.page import Polygon

VIEWPORT_MARGIN_PX = 8

# From bottom to top.
_LAYER_NAMES = ("picture", "ink", "keypoints", "sector", "hands", "regions", "crops", "marks", "gesture")
_MAX_CLICK_DISTANCE_PX = 4  # a longer movement is a drag
_KEY_PAN_STEP_PX = 80
_SCENE_HALF_SIZE_PX = 200_000  # far larger than any page, so that the scroll range never limits panning
_ZOOM_PER_WHEEL_UNIT = 1.0015  # a wheel notch is 120 units
_PAN_DIRECTIONS_BY_KEY = {
    Qt.Key.Key_Left: QPointF(1, 0),
    Qt.Key.Key_Right: QPointF(-1, 0),
    Qt.Key.Key_Up: QPointF(0, 1),
    Qt.Key.Key_Down: QPointF(0, -1),
}


class Gesture(Enum):
    """What dragging with the left button does: pan, or draw a shape."""

    PAN = auto()
    BOX = auto()
    OUTLINE = auto()
    LINE = auto()


def create_polygon_item(
    points: Iterable, color: QColor, closed: bool = True, fill_alpha: int = 0, width: float = 2
) -> QGraphicsItem:
    """Return an outline through the (x, y) `points`. `fill_alpha` is 0 to 255; `width` is in screen pixels."""
    path = QPainterPath()
    path.addPolygon(QPolygonF([QPointF(float(x), float(y)) for x, y in points]))
    if closed:
        path.closeSubpath()
    pen = QPen(color, width)
    pen.setCosmetic(True)
    item = QGraphicsPathItem(path)
    item.setPen(pen)
    item.setBrush(colors.apply_alpha(color, fill_alpha))
    return item


class PageCanvas(QGraphicsView):
    """Reports input as signals and does not zoom or pan by itself, so that its owner can link several canvases."""

    zoomed = Signal(float, QPointF)  # the requested factor, and the fixed point in viewport pixels
    panned = Signal(QPointF)  # the requested offset, in viewport pixels
    clicked = Signal(object)  # an array (x, y), in page pixels
    shape_drawn = Signal(object)  # a Polygon: 2 points for a line, 4 for a box
    resized = Signal()

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        scene_size = 2 * _SCENE_HALF_SIZE_PX
        self.setScene(QGraphicsScene(-_SCENE_HALF_SIZE_PX, -_SCENE_HALF_SIZE_PX, scene_size, scene_size, self))
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.setAccessibleName(accessible_name)
        self.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTransformationAnchor(self.ViewportAnchor.NoAnchor)
        self.viewport().setBackgroundRole(QPalette.ColorRole.Mid)
        self.layers: dict[str, list[QGraphicsItem]] = {}
        self._drag_positions: list[QPointF] = []  # in viewport pixels; empty unless the left button is down
        self.set_gesture(Gesture.PAN)

    def set_gesture(self, gesture: Gesture) -> None:
        self._gesture = gesture
        cursor = Qt.CursorShape.OpenHandCursor if gesture is Gesture.PAN else Qt.CursorShape.CrossCursor
        self.viewport().setCursor(cursor)

    def set_layer(self, name: str, items: Iterable[QGraphicsItem] = ()) -> None:
        """Replace the items of the layer `name`, which is one of `_LAYER_NAMES`."""
        for item in self.layers.pop(name, []):
            self.scene().removeItem(item)
        self.layers[name] = list(items)
        for item in self.layers[name]:
            item.setZValue(_LAYER_NAMES.index(name))
            self.scene().addItem(item)

    def clear(self) -> None:
        for name in _LAYER_NAMES:
            self.set_layer(name)

    def show_area(self, area: QRectF, scale: float, quarter_turns: int) -> None:
        """Center `area`, or show its top left corner if it does not fit.

        Args:
            area: In page pixels.
            scale: Screen pixels per page pixel.
            quarter_turns: The clockwise rotation of the page.
        """
        self.setTransform(QTransform().scale(scale, scale).rotate(90 * quarter_turns))
        self.centerOn(area.center())
        bounds = self.mapFromScene(area).boundingRect()
        self.pan_by(QPointF(max(0, VIEWPORT_MARGIN_PX - bounds.left()), max(0, VIEWPORT_MARGIN_PX - bounds.top())))

    def pan_by(self, offset: QPointF) -> None:
        """Move the page by `offset`, in viewport pixels."""
        self.horizontalScrollBar().setValue(self.horizontalScrollBar().value() - round(offset.x()))
        self.verticalScrollBar().setValue(self.verticalScrollBar().value() - round(offset.y()))

    def zoom_by(self, factor: float, fixed_point: QPointF) -> None:
        """Scale the page by `factor` about `fixed_point`, which is in viewport pixels."""
        page_point = self._map_to_page(fixed_point)
        self.scale(factor, factor)
        self.pan_by(fixed_point - self.viewportTransform().map(page_point))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.resized.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoomed.emit(_ZOOM_PER_WHEEL_UNIT ** event.angleDelta().y(), event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Pan with Shift and an arrow key. Other keys go to the parent."""
        direction = _PAN_DIRECTIONS_BY_KEY.get(Qt.Key(event.key()))
        if direction is not None and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.panned.emit(direction * _KEY_PAN_STEP_PX)
        else:
            event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag_positions = [event.position()] if event.button() == Qt.MouseButton.LeftButton else []

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._drag_positions:
            return
        self._drag_positions.append(event.position())
        if self._gesture is Gesture.PAN:
            self.panned.emit(self._drag_positions[-1] - self._drag_positions[-2])
        else:
            is_closed = self._gesture is not Gesture.LINE
            self.set_layer("gesture", [create_polygon_item(self._get_drawn_shape(), colors.HIGHLIGHT, is_closed)])

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._drag_positions:
            return
        self._drag_positions.append(event.position())
        self.set_layer("gesture")
        start = self._drag_positions[0]
        drag_distance = max((position - start).manhattanLength() for position in self._drag_positions)
        if drag_distance <= _MAX_CLICK_DISTANCE_PX:
            self.clicked.emit(np.array(self._map_to_page(event.position()).toTuple()))
        elif self._gesture is not Gesture.PAN:
            self.shape_drawn.emit(self._get_drawn_shape())
        self._drag_positions = []

    def _map_to_page(self, viewport_point: QPointF) -> QPointF:
        """Unlike `mapToScene`, this keeps fractions of a viewport pixel."""
        viewport_to_page, _ = self.viewportTransform().inverted()
        return viewport_to_page.map(viewport_point)

    def _get_drawn_shape(self) -> Polygon:
        """Return the shape of the current drag, in page pixels rounded to one decimal."""
        points = np.array([self._map_to_page(position).toTuple() for position in self._drag_positions])
        if self._gesture is not Gesture.OUTLINE:
            points = points[[0, -1]]
        if self._gesture is Gesture.BOX:
            points = get_box_corners(*points.min(0), *points.max(0))
        return tuple((round(float(x), 1), round(float(y), 1)) for x, y in points)
