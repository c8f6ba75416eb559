"""Filter the known pages by search terms, and group them by writer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from examiner.pages.names import get_natural_sort_key
from examiner.store.page_record import PageRecord

NO_WRITER_LABEL = "No writer"

_SEARCHED_FIELD_NAMES = ("name", "writer", "exhibit", "shelfmark", "folio", "hand", "notes", "date")


@dataclass(frozen=True)
class GroupedPages:
    """Pages sorted by writer. Unlabeled pages come last, under the writer None."""

    records: list[PageRecord]
    accessible_names: list[str]  # one per record
    index_by_writer: dict[str | None, int]  # the position of the writer's group
    page_count_by_writer: Counter[str | None]

    @property
    def writer_count(self) -> int:
        return len(self.index_by_writer.keys() - {None})


def group_pages_by_writer(records: Sequence[PageRecord], search_text: str) -> GroupedPages:
    """Group the `records` whose metadata contains every word of `search_text`, ignoring case. Safe on any thread."""
    if search_terms := search_text.casefold().split():
        records = [record for record in records if _matches_all_terms(record, search_terms)]
    page_count_by_writer = Counter(record.writer for record in records)
    writers = sorted(page_count_by_writer, key=lambda writer: (writer is None, get_natural_sort_key(writer or "")))
    index_by_writer = {writer: index for index, writer in enumerate(writers)}
    sorted_records = sorted(records, key=lambda record: index_by_writer[record.writer])
    return GroupedPages(
        records=sorted_records,
        accessible_names=[f"{record.writer or NO_WRITER_LABEL}: {record.title}" for record in sorted_records],
        index_by_writer=index_by_writer,
        page_count_by_writer=page_count_by_writer,
    )


def _matches_all_terms(record: PageRecord, search_terms: list[str]) -> bool:
    text = " ".join(record.get_stored_value(field_name) or "" for field_name in _SEARCHED_FIELD_NAMES).casefold()
    return all(term in text for term in search_terms)
