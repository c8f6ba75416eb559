"""The whole volume as one strip, colored by hand. Page `n` spans x in [n, n + 1] and y in [0, 1]."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QBrush

from examiner.gui.views.hands.volume_plot import VolumePlot, create_page_ticks, get_hand_color
from examiner.gui.widgets import colors
from examiner.services.hands.results import HandsResult

_HEIGHT_PX = 84
_Y_RANGE = (-0.05, 1.35)
_CHANGE_MARKER_Y = 1.16
_MAX_TICK_COUNT = 14
_MIN_LABELED_RUN_FRACTION = 1 / 16  # of the volume
_CHARACTERS_ACROSS_STRIP = 160


@dataclass(frozen=True)
class _PageRun:
    """Consecutive pages with the same hand and the same doubt."""

    hand: int | None
    is_doubtful: bool
    first_index: int
    page_count: int


class StripPlot(VolumePlot):
    def __init__(self) -> None:
        super().__init__("Strip of the volume")
        self.setToolTip("Hatched: doubtful. Grey: no hand. ▼ a change inside a page. │ a new quire.")
        self.getPlotItem().showAxes((False, False, False, True))
        self.setFixedHeight(_HEIGHT_PX)
        self.setMouseEnabled(True, False)
        self._selection_item = pg.BarGraphItem(
            x0=[0], y0=0, width=[0], height=1, brush=pg.mkBrush(None), pen=pg.mkPen(colors.HIGHLIGHT, width=3)
        )

    def show_result(self, result: HandsResult) -> None:
        self._result = result
        self.clear()
        runs = _find_page_runs(result)
        self._add_bars(runs)
        self._add_hand_names(result, runs)
        self._add_quire_markers(result)
        self._add_change_markers(result)
        self.addItem(self._selection_item)
        titles = [assignment.title for assignment in result.leaves]
        self.getAxis("bottom").setTicks(create_page_ticks(titles, _MAX_TICK_COUNT))
        self.setLimits(xMin=0, xMax=len(titles))
        self.getViewBox().setRange(xRange=(0, len(titles)), yRange=_Y_RANGE, padding=0)

    def show_selection(self, page_indices: list[int]) -> None:
        self._selection_item.setVisible(bool(page_indices))
        if page_indices:
            runs = np.split(page_indices, np.flatnonzero(np.diff(page_indices) > 1) + 1)
            self._selection_item.setOpts(x0=[run[0] for run in runs], width=[len(run) for run in runs])

    def _find_pages_at(self, result: HandsResult, point: QPointF) -> list[int]:
        return [int(point.x())] if 0 <= point.x() < len(result.leaves) else []

    def _add_bars(self, runs: list[_PageRun]) -> None:
        brushes = []
        for run in runs:
            pattern = Qt.BrushStyle.Dense4Pattern if run.is_doubtful else Qt.BrushStyle.SolidPattern
            brushes.append(QBrush(get_hand_color(run.hand), pattern))
        bars = pg.BarGraphItem(
            x0=[run.first_index for run in runs],
            width=[run.page_count for run in runs],
            y0=0,
            height=1,
            brushes=brushes,
            pen=pg.mkPen(None),
        )
        self.addItem(bars)

    def _add_hand_names(self, result: HandsResult, runs: list[_PageRun]) -> None:
        page_count = len(result.leaves)
        for run in runs:
            if run.hand and run.page_count > _MIN_LABELED_RUN_FRACTION * page_count:
                max_length = _CHARACTERS_ACROSS_STRIP * run.page_count // page_count
                label = pg.TextItem(result.get_hand_name(run.hand)[:max_length], "black", anchor=(0.5, 0.5))
                self.addItem(label)
                label.setPos(run.first_index + run.page_count / 2, 0.5)

    def _add_quire_markers(self, result: HandsResult) -> None:
        first_page_indices = [index for index, assignment in enumerate(result.leaves) if assignment.entry.quire]
        x = np.repeat(first_page_indices, 2)
        y = np.resize([0, _Y_RANGE[1]], len(x))
        self.plot(x, y, connect="pairs", pen=pg.mkPen(colors.NEUTRAL.darker(130), width=2))

    def _add_change_markers(self, result: HandsResult) -> None:
        """Mark the pages within which the hand changes."""
        x = [change.leaf_index + 0.5 for change in result.changes if change.line]
        y = [_CHANGE_MARKER_Y] * len(x)
        self.addItem(pg.ScatterPlotItem(x, y, symbol="t", size=11, brush=colors.HIGHLIGHT, pen=None))


def _find_page_runs(result: HandsResult) -> list[_PageRun]:
    runs = []
    first_index = 0
    page_states = ((assignment.hand, assignment.doubtful) for assignment in result.leaves)
    for (hand, is_doubtful), pages in groupby(page_states):
        page_count = len(list(pages))
        runs.append(_PageRun(hand, is_doubtful, first_index, page_count))
        first_index += page_count
    return runs
