"""Page thumbnails, loaded on a worker thread when a view first requests them."""

import logging
from collections.abc import Sequence

from cachetools import LRUCache
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage, QPixmap

from examiner.core.errors import ExaminerError
from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.widgets.images import convert_to_qimage
from examiner.services.ingest.encoding import load_thumbnail
from examiner.store.collection import Collection
from examiner.store.page_record import PageKey, PageRecord

_logger = logging.getLogger(__name__)

type _CacheKey = tuple[PageKey, str]

_MAX_CACHED_COUNT = 900
_MAX_REQUEST_COUNT = 400  # older requests are discarded, because their pages have been scrolled out of view
_BATCH_SIZE = 24


class ThumbnailCache(QObject):
    """An LRU cache of the open collection's thumbnails. The newest requests are loaded first."""

    thumbnails_loaded = Signal()  # views should repaint

    def __init__(self, collection_model: CollectionModel) -> None:
        super().__init__(collection_model)
        self._collection_model = collection_model
        self._pixmaps: LRUCache[_CacheKey, QPixmap] = LRUCache(_MAX_CACHED_COUNT)  # null if loading failed
        self._requests: dict[_CacheKey, PageRecord] = {}  # oldest first
        self._is_loading = False
        collection_model.collection_opened.connect(self._clear_cache)

    def get_pixmap(self, record: PageRecord) -> QPixmap | None:
        """Return the thumbnail of `record`, or None if it is unreadable or not loaded yet.

        A stored page's missing thumbnail is requested, and `thumbnails_loaded` is emitted when it arrives.
        """
        pixmap = self._pixmaps.get(_get_cache_key(record))
        if pixmap is not None:
            return None if pixmap.isNull() else pixmap
        if record.is_stored:
            self._request_thumbnail(record)
        return None

    def insert_image(self, record: PageRecord, image: QImage) -> None:
        """Use `image` as the thumbnail of `record`, a page that is in no collection."""
        self._pixmaps[_get_cache_key(record)] = QPixmap.fromImage(image)
        self.thumbnails_loaded.emit()

    def _clear_cache(self) -> None:
        self._pixmaps.clear()
        self._requests.clear()
        self._is_loading = False

    def _request_thumbnail(self, record: PageRecord) -> None:
        key = _get_cache_key(record)
        self._requests.pop(key, None)  # so that a repeated request becomes the newest
        self._requests[key] = record
        if len(self._requests) > _MAX_REQUEST_COUNT:
            oldest_key = next(iter(self._requests))
            del self._requests[oldest_key]
        self._load_next_batch()

    def _load_next_batch(self) -> None:
        collection = self._collection_model.collection
        if self._is_loading or not self._requests or not collection:
            return
        self._is_loading = True
        records = tuple(self._requests.values())[-_BATCH_SIZE:]
        self._collection_model.jobs.submit_latest(
            self,
            lambda _: [_load_image(collection, record) for record in records],
            lambda images: self._on_batch_loaded(records, images),
        )

    def _on_batch_loaded(self, records: Sequence[PageRecord], images: Sequence[QImage]) -> None:
        for record, image in zip(records, images, strict=True):
            key = _get_cache_key(record)
            self._requests.pop(key, None)
            self._pixmaps.setdefault(key, QPixmap.fromImage(image))
        self._is_loading = False
        self.thumbnails_loaded.emit()
        self._load_next_batch()


def _get_cache_key(record: PageRecord) -> _CacheKey:
    return record.key, record.sha256


def _load_image(collection: Collection, record: PageRecord) -> QImage:
    """Return the thumbnail of `record`, or a null image if it is unreadable. Runs on a worker thread."""
    try:
        # Qt must not decode here: QImage.fromData holds the GIL while it waits for Qt's locks, which can deadlock.
        return convert_to_qimage(load_thumbnail(collection, record))
    except ExaminerError as error:
        _logger.debug("No thumbnail for page %d: %s", record.id, type(error).__name__)
        return QImage()
