"""Create a question from image files."""

import logging
from collections.abc import Sequence
from pathlib import Path

from examiner.core.errors import ExaminerError
from examiner.services.cases.question import Question
from examiner.services.cases.questioned_pages import store_questioned_pages
from examiner.services.page_source import PageSource, Skipped, iter_page_sources
from examiner.store.collection import Collection
from examiner.store.page_record import PageRole

_logger = logging.getLogger(__name__)


def read_page_sources(paths: Sequence[Path], role: PageRole) -> list[PageSource]:
    """Return the source of every page in `paths`. The role is part of an unsaved page's key.

    Raises:
        ExaminerError: If a file is unreadable, or `paths` contains no page.
    """
    sources = []
    for source in iter_page_sources(list(paths), role):
        if isinstance(source, Skipped):
            raise ExaminerError(f"{source.path.name} cannot be read: {source.cause}.")
        sources.append(source)
    if not sources:
        raise ExaminerError("There are no page images there.")
    _logger.debug("Listed %d %s pages in %d paths.", len(sources), role, len(paths))
    return sources


def open_question(
    collection: Collection | None, questioned_sources: Sequence[PageSource], known_sources: Sequence[PageSource]
) -> Question:
    """Return the question about the first of `questioned_sources`.

    All of `questioned_sources` are stored in `collection`, unless it is read-only or there are `known_sources`: a
    direct comparison stores nothing.
    """
    if collection and not collection.read_only and not known_sources:
        records = store_questioned_pages(collection, questioned_sources)
        _logger.info("Stored %d questioned pages.", len(records))
        return Question((records[0],))
    first_source = questioned_sources[0]
    return Question(
        pages=(first_source.record,),
        against=tuple(source.record for source in known_sources),
        unsaved_sources=(first_source, *known_sources),
    )
