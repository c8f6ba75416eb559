"""Answer for each questioned file, in parallel, and record the answers."""

import logging
from collections.abc import Iterator
from itertools import batched

from examiner.core.errors import ExaminerError, UnreadableFileError
from examiner.core.parallel import map_parallel
from examiner.core.progress import Progress
from examiner.encoders.registry import DEFAULT_MODEL_NAME
from examiner.explanation.page_analysis import PageAnalysis
from examiner.pages.discovery import PathArgument
from examiner.services.identification.answer import Answer
from examiner.services.identification.audit import log_answers
from examiner.services.identification.region_search import identify_region_writers, wrap_single_region
from examiner.services.identification.search_index import (
    load_complete_index,
    summarize_unsearched,
)
from examiner.services.identification.writer_search import identify_writer
from examiner.services.page_source import PageSource, Skipped, iter_page_sources
from examiner.store.collection import Collection

_logger = logging.getLogger(__name__)

_AUDIT_BATCH_SIZE = 16  # answers per audit record


def query(
    collection: Collection,
    paths: PathArgument,
    *,
    top: int = 10,
    method: str = DEFAULT_MODEL_NAME,
    pool: bool = False,
    progress: Progress | None = None,
) -> Iterator[Answer | Skipped]:
    """Yield an Answer for each questioned page, and a Skipped for each file that cannot be read.

    The answers are recorded in the audit log, but the pages are not stored.

    Args:
        collection: Has the known pages. Any that lack a vector are encoded first.
        paths: The questioned files or directories.
        top: The maximum number of pages, and of writers, in each answer.
        method: The name or path of the model.
        pool: Whether to treat all questioned pages as one text by one hand, and yield a single Answer.
        progress: Receives progress reports, and can cancel the query.

    Raises:
        ExaminerError: If there is no searchable known page, or no questioned page.
    """
    progress = progress or Progress()
    search_index, skipped_known_pages = load_complete_index(collection, method, progress)
    yield from skipped_known_pages
    if search_index.unsearched and not search_index.records:
        summary = summarize_unsearched(search_index.unsearched)
        raise ExaminerError(f"No known page of {collection.name} can be searched ({summary}).")
    if not search_index.records:
        raise ExaminerError(f"{collection.name} has no known writing to compare with. Add some first.")
    sources = list(iter_page_sources(paths))
    if not sources:
        raise ExaminerError("There are no page images there.")
    _logger.info("Querying: questioned_count=%d known_count=%d pool=%s", len(sources), len(search_index.records), pool)

    def process_source(source: PageSource | Skipped) -> Answer | PageAnalysis | Skipped:
        """Read the page on a worker thread, and answer for it unless it is to be pooled."""
        if isinstance(source, Skipped):
            return source
        try:
            analysis = PageAnalysis.from_source(source)
            return analysis if pool else identify_region_writers(search_index, [analysis], top)
        except UnreadableFileError as error:
            _logger.info("Skipped an unreadable questioned page: page_number=%d", source.record.number)
            return Skipped(source.path, str(error))

    pooled_analyses = []
    results = progress.track("Comparing", map_parallel(process_source, sources), len(sources))
    for batch in batched(results, _AUDIT_BATCH_SIZE, strict=False):
        log_answers(collection, [result for result in batch if isinstance(result, Answer)])
        pooled_analyses += [result for result in batch if isinstance(result, PageAnalysis)]
        yield from (result for result in batch if not isinstance(result, PageAnalysis))
    if pooled_analyses:
        pooled_answer = wrap_single_region(identify_writer(search_index, pooled_analyses, top))
        log_answers(collection, [pooled_answer])
        yield pooled_answer
