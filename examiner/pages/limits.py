"""Size limits on input files. docs/files.md states them."""

from examiner.core.errors import UnreadableFileError

MAX_PIXEL_COUNT = 400_000_000  # A3 at 1200 dpi has 278 million
MAX_RETAINED_PIXEL_COUNT = 50_000_000  # a larger page is reduced by an integer factor after it is decoded
MAX_PAGE_COUNT = 20_000  # in one file or manifest
MAX_TEXT_BYTES = 50_000_000  # XML, JSON and label sheets
MAX_NESTING_DEPTH = 100  # of XML and JSON
MAX_DOWNLOAD_BYTES = 500_000_000  # of one IIIF image


def check_page_count(page_count: int) -> None:
    """Raise UnreadableFileError if `page_count` exceeds MAX_PAGE_COUNT."""
    if page_count > MAX_PAGE_COUNT:
        raise UnreadableFileError(f"it has more than {MAX_PAGE_COUNT:,} pages; split it")


def check_page_number(number: int, page_count: int) -> None:
    """Raise UnreadableFileError unless `number` is in [1, `page_count`]."""
    if not 1 <= number <= page_count:
        raise UnreadableFileError(f"it has no page {number}; its page count is {page_count}")
