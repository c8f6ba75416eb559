"""Load rendered pages on worker threads, and cache the most recently used."""

import logging
import math
import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from cachetools import LRUCache

from examiner.core.progress import Progress
from examiner.explanation.page_analysis import PageAnalysis
from examiner.gui.models.rendered_page import DisplaySettings, RenderedPage
from examiner.services.cases.question import PageSnapshot
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

_MAX_PAGE_COUNT = 8
_MAX_PIXEL_COUNT = 45_000_000


class PageCache:
    """A thread-safe LRU cache of rendered pages.

    Args:
        max_page_count: The limit on the number of pages.
        max_pixel_count: The limit on their total pixel count. The newest page does not count, so that a page of any
            size is cached.
    """

    def __init__(self, max_page_count: int = _MAX_PAGE_COUNT, max_pixel_count: int = _MAX_PIXEL_COUNT) -> None:
        self._max_page_count = max_page_count
        self._max_pixel_count = max_pixel_count
        self._lock = threading.Lock()
        # LRUCache has one limit, so it only tracks recency and the pixel count; `add_page` applies both limits.
        self._pages: LRUCache[Hashable, RenderedPage] = LRUCache(math.inf, getsizeof=attrgetter("pixel_count"))

    def get_page(self, key: Hashable) -> RenderedPage | None:
        with self._lock:
            return self._pages.get(key)

    def add_page(self, key: Hashable, page: RenderedPage) -> None:
        """Insert `page`, and evict the least recently used pages until both limits hold."""
        with self._lock:
            self._pages[key] = page
            max_total_pixel_count = self._max_pixel_count + page.pixel_count
            while len(self._pages) > self._max_page_count or self._pages.currsize > max_total_pixel_count:
                self._pages.popitem()

    def clear(self) -> None:
        with self._lock:
            self._pages.clear()


@dataclass(frozen=True, eq=False)
class PageLoader:
    """Loads pages as they were when `snapshot` was taken. Created on the GUI thread, and used on worker threads."""

    snapshot: PageSnapshot
    display: DisplaySettings
    cache: PageCache

    def load_page(self, record: PageRecord) -> RenderedPage:
        """Return the page from the cache, or decode and preprocess it. Raises ExaminerError if it is unreadable."""
        key = self._get_cache_key(record)
        page = self.cache.get_page(key)
        if page is None:
            analysis = PageAnalysis.from_source(self.snapshot.get_source(record), self.snapshot.collection)
            page = RenderedPage.from_analysis(analysis, self.display)
            self.cache.add_page(key, page)
            _logger.debug("Rendered page %d, of %d pixels.", record.id, page.pixel_count)
        return page

    def load_analysis(self, record: PageRecord) -> PageAnalysis:
        return self.load_page(record).analysis

    def prefetch_pages(self, records: Sequence[PageRecord], progress: Progress) -> None:
        """Cache the pages of `records`, then compute their keypoints."""
        pages = [self.load_page(record) for record in progress.track("", records, len(records))]
        for page in pages:
            progress.raise_if_cancelled()
            page.analysis.preload(keypoints=True)

    def _get_cache_key(self, record: PageRecord) -> Hashable:
        snapshot = self.snapshot
        if source := snapshot.unsaved_sources.get(record.key):
            return snapshot.question_serial, record.key, source.markup, self.display
        record = snapshot.get_latest_record(record)
        return snapshot.collection, record.key, record.sha256, record.markup, self.display
