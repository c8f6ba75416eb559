"""The written pages as points in a 2D projection of their vectors, with thumbnails when few are in view."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QPainter, QPen

from examiner.gui.views.hands.volume_plot import VolumePlot, get_hand_color
from examiner.gui.widgets import colors
from examiner.gui.widgets.thumbnail_cache import ThumbnailCache
from examiner.services.hands.results import HandsResult

_SYMBOLS = ("o", "s", "t", "d", "p", "star", "t1")
_STYLE_COUNT = 56  # 7 symbols and 8 colors repeat together after this many hands
_MAX_THUMBNAIL_COUNT = 14
_THUMBNAIL_SIDE_PX = 72
_THUMBNAIL_BORDER_PX = 3


class _PointStyle(NamedTuple):
    symbol: str
    pen: QPen
    brush: QBrush


class MapPlot(VolumePlot):
    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__("Map of the pages", has_axes=False)
        self._thumbnails = thumbnails
        self.setToolTip("Pages that are alike lie together. Scroll to zoom in and see them.")
        self.setMouseEnabled(True, True)
        self._points_item = pg.ScatterPlotItem(size=10)
        self._selection_item = pg.ScatterPlotItem(size=18, brush=None, pen=pg.mkPen(colors.HIGHLIGHT, width=2))
        self.addItem(self._points_item)
        self.addItem(self._selection_item)
        thumbnails.thumbnails_loaded.connect(self.viewport().update)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)

    def show_result(self, result: HandsResult) -> None:
        is_same_volume = self._is_showing_volume(result)
        self._result = result
        styles = []
        for index in result.volume.written_indices:
            assignment = result.leaves[index]
            style_number = (assignment.hand - 1) % _STYLE_COUNT + 1 if assignment.hand else 0
            styles.append(_get_point_style(style_number, assignment.doubtful))
        self._points_item.setData(
            pos=result.volume.projection,
            symbol=[style.symbol for style in styles],
            pen=[style.pen for style in styles],
            brush=[style.brush for style in styles],
        )
        if not is_same_volume:
            self.autoRange(0.08)

    def show_selection(self, page_indices: list[int]) -> None:
        if self._result:
            volume = self._result.volume
            self._selection_item.setData(pos=volume.projection[np.isin(volume.written_indices, page_indices)])

    def _find_pages_at(self, result: HandsResult, point: QPointF) -> list[int]:
        if not len(result.volume.projection):
            return []
        offsets_px = (result.volume.projection - (point.x(), point.y())) / self.getViewBox().viewPixelSize()
        distances_px = np.hypot(*offsets_px.T)
        if distances_px.min() >= _THUMBNAIL_SIDE_PX / 2:
            return []
        return [int(result.volume.written_indices[distances_px.argmin()])]

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if not self._result:
            return
        points = self._result.volume.projection
        view_min, view_max = np.transpose(self.getViewBox().viewRange())
        visible_rows = np.flatnonzero(((points > view_min) & (points < view_max)).all(1))
        if len(visible_rows) > _MAX_THUMBNAIL_COUNT:
            return
        for row in visible_rows:
            assignment = self._result.leaves[self._result.volume.written_indices[row]]
            pixmap = self._thumbnails.get_pixmap(assignment.entry)
            if not pixmap:
                continue
            size = pixmap.size().toSizeF()
            size.scale(_THUMBNAIL_SIDE_PX, _THUMBNAIL_SIDE_PX, Qt.AspectRatioMode.KeepAspectRatio)
            target = QRectF(QPointF(), size)
            target.moveCenter(self.getViewBox().mapViewToScene(QPointF(*points[row])))
            border = _THUMBNAIL_BORDER_PX
            painter.fillRect(target.adjusted(-border, -border, border, border), get_hand_color(assignment.hand))
            painter.drawPixmap(target, pixmap, QRectF(pixmap.rect()))


@cache
def _get_point_style(hand: int, is_doubtful: bool) -> _PointStyle:
    """The result is cached because pyqtgraph renders a symbol once for all points with the same pen and brush."""
    color = get_hand_color(hand)
    return _PointStyle(
        symbol=_SYMBOLS[(hand - 1) % len(_SYMBOLS)],
        pen=pg.mkPen(color, width=1.5),
        brush=pg.mkBrush(None if is_doubtful else color),
    )
