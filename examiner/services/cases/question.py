"""The pages under examination, and a snapshot that resolves page records to their sources."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from examiner.core.errors import ExaminerError
from examiner.pages.page import Markup
from examiner.services.page_source import PageSource
from examiner.store.collection import Collection
from examiner.store.page_record import UNSAVED_PAGE_ID, PageKey, PageRecord


@dataclass(frozen=True)
class Question:
    """What to compare.

    Attributes:
        pages: The questioned pages. Several are pooled, and the first is displayed.
        against: Known pages of one writer, to compare with instead of the collection.
        unsaved_sources: The sources of those pages that are in no collection. Their keys are valid only within this
            question: two passages of one page have the same key.
    """

    pages: tuple[PageRecord, ...]
    against: tuple[PageRecord, ...] = ()
    unsaved_sources: tuple[PageSource, ...] = ()


@dataclass(frozen=True, eq=False)
class PageSnapshot:
    """The page records at one moment. It is never modified, so any thread may read it.

    Attributes:
        collection: The open collection, if any.
        stored_records: The latest record of each page of `collection`, by id.
        unsaved_sources: The latest source of each page of the question that is in no collection, by key.
        question_serial: Differs between questions, to tell apart their unsaved pages that have equal keys.
    """

    collection: Collection | None
    stored_records: Mapping[int, PageRecord]
    unsaved_sources: Mapping[PageKey, PageSource]
    question_serial: int

    def get_latest_record(self, record: PageRecord) -> PageRecord:
        """Return the snapshot's version of `record`, or `record` itself if the snapshot has none."""
        if source := self.unsaved_sources.get(record.key):
            return source.record
        return self.stored_records.get(record.id, record)

    def get_source(self, record: PageRecord) -> PageSource:
        """Return the source of the latest version of `record`.

        Raises:
            ExaminerError: If the page is neither in the collection nor part of the question.
        """
        if source := self.unsaved_sources.get(record.key):
            return source
        if self.collection is None or not record.is_stored:
            raise ExaminerError(f"{record.title} is no longer open.")
        return PageSource.from_collection(self.collection, self.get_latest_record(record))


def create_unsaved_question(source: PageSource) -> Question:
    """Return a question about a copy of `source` that is in no collection and has no user crops."""
    record = replace(source.record, id=UNSAVED_PAGE_ID, role="questioned", chart="")
    return Question((record,), unsaved_sources=(replace(source, record=record),))


def create_passage_question(source: PageSource, markup: Markup) -> Question:
    """Return a question about the passage of `source` that `markup` selects. The page itself is not modified."""
    record = replace(source.record, part="passage", blind_view="")
    return create_unsaved_question(replace(source, record=record, markup=markup))
