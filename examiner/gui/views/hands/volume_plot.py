"""The base class and the helpers that the three plots of a volume share."""

from math import ceil

from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor

from examiner.gui.widgets import colors
from examiner.gui.widgets.plot import ThemedPlot
from examiner.services.hands.results import HandsResult

_NO_HAND_ALPHA = 60
_MAX_TICK_LABEL_LENGTH = 9


def get_hand_color(hand: int | None) -> QColor:
    """Return the color of the 1-based `hand`, or a faint gray for a page with no hand."""
    if hand:
        return colors.get_series_color(hand - 1)
    return colors.apply_alpha(colors.NEUTRAL, _NO_HAND_ALPHA)


def create_page_ticks(titles: list[str], max_tick_count: int) -> list[list[tuple[float, str]]]:
    """Return evenly spaced ticks for `AxisItem.setTicks`, labeled with the end of each title's stem."""
    step = ceil(len(titles) / max_tick_count) or 1
    ticks = []
    for index in range(0, len(titles), step):
        stem = titles[index].rsplit(".", 1)[0]
        ticks.append((index + 0.5, stem[-_MAX_TICK_LABEL_LENGTH:]))
    return [ticks]


class VolumePlot(ThemedPlot):
    """A plot in which pages can be clicked. A page index is a position in `HandsResult.leaves`."""

    pages_clicked = Signal(object)  # a list of page indices
    double_clicked = Signal()

    def __init__(self, name: str, has_axes: bool = True) -> None:
        super().__init__(name, has_axes)
        self._result: HandsResult | None = None
        self.scene().sigMouseClicked.connect(self._on_mouse_clicked)

    def show_result(self, result: HandsResult) -> None:
        raise NotImplementedError

    def show_selection(self, page_indices: list[int]) -> None:
        raise NotImplementedError

    def clear_result(self) -> None:
        self._result = None

    def _find_pages_at(self, result: HandsResult, point: QPointF) -> list[int]:
        """Return the indices of the pages at `point`, which is in data coordinates."""
        raise NotImplementedError

    def _is_showing_volume(self, result: HandsResult) -> bool:
        return self._result is not None and self._result.volume is result.volume

    def _on_mouse_clicked(self, event: MouseClickEvent) -> None:
        if not self._result or event.button() != Qt.MouseButton.LeftButton:
            return
        page_indices = self._find_pages_at(self._result, self.getViewBox().mapSceneToView(event.scenePos()))
        if page_indices:
            self.pages_clicked.emit(page_indices)
            if event.double():
                self.double_clicked.emit()
