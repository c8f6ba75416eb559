"""The polar plot of SDO fingerprints, as a widget. `examiner.reporting.polar_plot` paints it."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QTransform
from PySide6.QtWidgets import QStyleOptionGraphicsItem, QWidget

from examiner.features.fingerprint import SECTOR_COUNT
from examiner.gui.widgets.plot import ThemedPlot
from examiner.reporting.polar_plot import PolarCurve, build_polar_curves, paint_polar_plot

NO_SECTOR = -1
_MIN_HEIGHT_PIXELS = 180
# In plot coordinates, where the outer ring has radius 1.
_X_RANGE = (-1.32, 1.32)  # includes the labels
_Y_RANGE = (-1.26, 1.26)
_MAX_HOVER_RADIUS = 1.1
_ITEM_BOUNDS = QRectF(-2, -2, 4, 4)  # includes the labels, even at the minimum height


class _PolarPlotItem(pg.GraphicsObject):
    """The scene item that paints the whole plot."""

    def __init__(self) -> None:
        super().__init__()
        self.curves: list[PolarCurve] = []
        self.hovered_sector = NO_SECTOR

    def boundingRect(self) -> QRectF:
        return _ITEM_BOUNDS

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        # Line widths and labels must not scale with the plot, so the painter is switched to logical pixels.
        plot_to_pixels = painter.worldTransform()
        center = plot_to_pixels.map(QPointF(0, 0))
        radius = plot_to_pixels.m11()
        highlighted_sector = None if self.hovered_sector == NO_SECTOR else self.hovered_sector
        painter.save()
        painter.setWorldTransform(QTransform())
        painter.setFont(self.scene().font())
        paint_polar_plot(painter, center, radius, self.curves, highlighted_sector)
        painter.restore()


class FingerprintPlot(ThemedPlot):
    """Overlaid fingerprints, with the sector under the pointer highlighted. Use it on the GUI thread only."""

    sector_hovered = Signal(int)  # the sector's index, or NO_SECTOR

    def __init__(self) -> None:
        super().__init__("Fingerprint", has_axes=False)
        self.setToolTip(
            "How many small keypoints face each way: thin lines for the four smallest scales, and their mean."
        )
        self.getViewBox().setAspectLocked()
        self.getViewBox().setRange(xRange=_X_RANGE, yRange=_Y_RANGE, padding=0)
        self.setMinimumHeight(_MIN_HEIGHT_PIXELS)
        self._polar_item = _PolarPlotItem()
        self.getViewBox().addItem(self._polar_item, ignoreBounds=True)

    @property
    def curves(self) -> list[PolarCurve]:
        """The curves on display: for each fingerprint, one per plotted scale and then their mean."""
        return self._polar_item.curves

    def show_fingerprints(self, fingerprints: Sequence[tuple[np.ndarray, QColor]]) -> None:
        """Replace the curves with those of each (fingerprint, color)."""
        self._polar_item.curves = build_polar_curves(fingerprints)
        self._polar_item.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        scene_position = self.mapToScene(event.position().toPoint())
        self._set_hovered_sector(_find_sector(self.getViewBox().mapSceneToView(scene_position)))

    def leaveEvent(self, event: QEvent) -> None:
        self._set_hovered_sector(NO_SECTOR)

    def _set_hovered_sector(self, sector: int) -> None:
        if sector == self._polar_item.hovered_sector:
            return
        self._polar_item.hovered_sector = sector
        self._polar_item.update()
        self.sector_hovered.emit(sector)


def _find_sector(position: QPointF) -> int:
    """Return the index of the sector at `position`, in plot coordinates, or NO_SECTOR outside the plot."""
    point = complex(position.x(), position.y())
    if abs(point) >= _MAX_HOVER_RADIUS:
        return NO_SECTOR
    turn_fraction = np.angle(point) % (2 * np.pi) / (2 * np.pi)
    return int(turn_fraction * SECTOR_COUNT) % SECTOR_COUNT
