"""The questioned and the known page side by side, at the same writing size, with linked zoom and pan."""

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QWidget

from examiner.gui.views.examine.page_pane import PagePane
from examiner.gui.widgets.layouts import create_row

_MIN_ZOOM = 0.08  # screen pixels per pixel of normalized ink
_MAX_ZOOM = 24


class LinkedPanes(QWidget):
    """Keeps the writing fitted to the panes until the user zooms or pans."""

    def __init__(self, questioned_pane: PagePane, known_pane: PagePane) -> None:
        super().__init__()
        self.panes = (questioned_pane, known_pane)
        self._zoom = 1.0
        self._is_fitted = True
        self.setLayout(create_row(questioned_pane, known_pane))
        for pane in self.panes:
            pane.canvas.zoomed.connect(self.zoom_by)
            pane.canvas.panned.connect(self._pan_by)
            pane.canvas.resized.connect(self._on_pane_resized)

    def get_other_pane(self, pane: PagePane) -> PagePane:
        questioned_pane, known_pane = self.panes
        return known_pane if pane is questioned_pane else questioned_pane

    def fit_to_view(self) -> None:
        """Apply the largest zoom at which the lines of both pages fit."""
        self._is_fitted = True
        self._zoom = min((pane.compute_fit_zoom() for pane in self.panes if pane.analysis), default=1.0)
        for pane in self.panes:
            pane.center_writing(self._zoom)

    def update_viewport(self, pane: PagePane) -> None:
        """Position the new page of `pane`. If the user has zoomed or panned, the zoom and the other pane are kept."""
        if self._is_fitted:
            self.fit_to_view()
        else:
            pane.center_writing(self._zoom)

    def zoom_by(self, factor: float, fixed_point: QPointF | None = None) -> None:
        """Scale both pages about `fixed_point`, in viewport pixels, or by default about the viewport's center."""
        factor = min(max(factor, _MIN_ZOOM / self._zoom), _MAX_ZOOM / self._zoom)
        self._zoom *= factor
        self._is_fitted = False
        for pane in self.panes:
            pane.canvas.zoom_by(factor, fixed_point or QPointF(pane.canvas.viewport().rect().center()))

    def _pan_by(self, offset: QPointF) -> None:
        self._is_fitted = False
        for pane in self.panes:
            pane.canvas.pan_by(offset)

    def _on_pane_resized(self) -> None:
        if self._is_fitted:
            self.fit_to_view()
