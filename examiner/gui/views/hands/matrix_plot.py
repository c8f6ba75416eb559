"""The similarity of every written page to every other, in folio order."""

from math import ceil

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF

from examiner.gui.views.hands.volume_plot import VolumePlot, create_page_ticks
from examiner.gui.widgets import colors
from examiner.services.hands.results import HandsResult

_MAX_IMAGE_SIDE_PX = 1500
_MAX_TICK_COUNT = 5
_MAX_UNSAMPLED_ROW_COUNT = 200
_COLOR_RANGE_PERCENTILES = (2, 99)
_MIN_COLOR_RANGE = 0.3  # so that noise within one hand is not stretched over the whole color map


class MatrixPlot(VolumePlot):
    def __init__(self) -> None:
        super().__init__("Matrix of similarity")
        self.setToolTip("Every page against every other, in folio order. Brighter is more alike.")
        self.setAspectLocked()
        self.invertY()
        self.setMouseEnabled(True, True)
        self._image_item = pg.ImageItem(axisOrder="row-major", colorMap="viridis")
        self._selection_item = pg.ScatterPlotItem(symbol="s", size=9, brush=None)
        self._selection_item.setPen(pg.mkPen(colors.HIGHLIGHT, width=2))
        self.addItem(self._image_item)
        self.addItem(self._selection_item)

    def show_result(self, result: HandsResult) -> None:
        """Store `result`, and draw its similarity matrix unless its volume is already shown or has no writing."""
        is_same_volume = self._is_showing_volume(result)
        self._result = result
        written_indices = result.volume.written_indices
        page_count = len(written_indices)
        if is_same_volume or not page_count:
            return
        step = ceil(page_count / _MAX_IMAGE_SIDE_PX)
        similarity = result.volume.dendrogram.similarity[::step, ::step]
        self._image_item.setImage(similarity, levels=_compute_color_range(similarity))
        self._image_item.setRect(0, 0, page_count, page_count)
        ticks = create_page_ticks([result.leaves[index].title for index in written_indices], _MAX_TICK_COUNT)
        for side in ("left", "bottom"):
            self.getAxis(side).setTicks(ticks)
        self.autoRange(0.01)

    def show_selection(self, page_indices: list[int]) -> None:
        if self._result:
            cell_centers = np.flatnonzero(np.isin(self._result.volume.written_indices, page_indices)) + 0.5
            self._selection_item.setData(cell_centers, cell_centers)

    def _find_pages_at(self, result: HandsResult, point: QPointF) -> list[int]:
        written_indices = result.volume.written_indices
        coordinates = (point.x(), point.y())
        if not all(0 <= coordinate < len(written_indices) for coordinate in coordinates):
            return []
        return sorted({int(written_indices[int(coordinate)]) for coordinate in coordinates})


def _compute_color_range(similarity: np.ndarray) -> tuple[float, float]:
    """Return the values at the two ends of the color map, ignoring the diagonal of the square `similarity`."""
    if len(similarity) > _MAX_UNSAMPLED_ROW_COUNT:
        values = similarity[::3, 1::3]
    elif len(similarity) > 1:
        values = similarity[~np.eye(len(similarity), dtype=bool)]
    else:
        values = similarity
    low, high = np.percentile(values, _COLOR_RANGE_PERCENTILES)
    return low, max(high, low + _MIN_COLOR_RANGE)
