"""The selected page, with any change of hand marked on its line."""

from PySide6.QtCore import QRectF, Qt

from examiner.gui.models.hands_model import HandsModel
from examiner.gui.models.rendered_page import DisplaySettings, ImagePyramid
from examiner.gui.widgets import colors
from examiner.gui.widgets.page_canvas import PageCanvas, create_polygon_item
from examiner.gui.widgets.page_layers import ImagePyramidItem
from examiner.services.page_source import PageSource
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord


class PagePreview(PageCanvas):
    def __init__(self, model: HandsModel) -> None:
        super().__init__("The selected page")
        self._model = model
        self._jobs = model.collection_model.jobs
        self._page_rect = QRectF()
        self._page_id: int | None = None
        self.zoomed.connect(self.zoom_by)
        self.panned.connect(self.pan_by)
        self.resized.connect(self._fit_page)
        model.selection_changed.connect(self._show_selected_page)
        model.cleared.connect(self._clear_page)

    def _clear_page(self) -> None:
        self._jobs.cancel_job(self)
        self._page_id = None
        self.clear()

    def _show_selected_page(self) -> None:
        result = self._model.result
        collection = self._model.collection_model.collection
        if not result or not self._model.selected_indices or not collection:
            self._clear_page()
            return
        page_index = self._model.selected_indices[0]
        lines = [
            change.line_top_edge
            for change in result.changes
            if change.leaf_index == page_index and change.line_top_edge
        ]
        self.set_layer("marks", [create_polygon_item(line, colors.HIGHLIGHT, closed=False, width=3) for line in lines])
        record = result.leaves[page_index].entry
        if record.id != self._page_id:
            self._page_id = record.id
            self.set_layer("picture")
            self._jobs.submit_latest(self, lambda _: _load_pyramid(collection, record), self._show_pyramid)

    def _show_pyramid(self, pyramid: ImagePyramid) -> None:
        self._page_rect = pyramid.area
        self.set_layer("picture", [ImagePyramidItem(pyramid)])
        self._fit_page()

    def _fit_page(self) -> None:
        if not self._page_rect.isEmpty():
            self.fitInView(self._page_rect, Qt.AspectRatioMode.KeepAspectRatio)


def _load_pyramid(collection: Collection, record: PageRecord) -> ImagePyramid:
    """Runs on a worker thread."""
    page = PageSource.from_collection(collection, record).load_encoder_input().page
    return ImagePyramid.from_page(page, DisplaySettings())
