"""Store questioned pages in a collection. They are never searched as known writing."""

import logging
from collections.abc import Iterable

from examiner.core.errors import ExaminerError, UnreadableFileError
from examiner.pages.page import EMPTY_MARKUP, Markup
from examiner.services.page_source import PageSource
from examiner.store.collection import Collection, PendingPage
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)


def store_questioned_pages(collection: Collection, sources: Iterable[PageSource]) -> list[PageRecord]:
    """Add `sources` to `collection`, and return their stored records in the same order.

    A page that is already stored keeps its regions and notes, and is restored if it was marked as removed.

    Raises:
        ExaminerError: A file cannot be read.
    """
    pending_pages = [PendingPage(source.record, source.path, _resolve_markup(source)) for source in sources]
    records = []
    for pending_page, result in zip(pending_pages, collection.add_pages(pending_pages), strict=True):
        if isinstance(result, UnreadableFileError):
            raise ExaminerError(f"{pending_page.record.name} cannot be read: {result}.")
        if result.removed:
            _logger.debug("Restoring the removed questioned page %d", result.id)
            collection.edit_pages({result.id: {"removed": 0}})
        records.append(collection.get_page(result.id) or result)
    return records


def _resolve_markup(source: PageSource) -> Markup:
    """Return the page's markup. The page is decoded only if it has a layout file."""
    if source.find_page_files().layout is None:
        return source.markup or EMPTY_MARKUP
    return source.load_encoder_input().markup
