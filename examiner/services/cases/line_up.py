"""The anonymous known samples that a blind review shows instead of the answer."""

from dataclasses import dataclass

from examiner.services.cases.blind_review import ReviewState
from examiner.services.identification.answer import Answer
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord


@dataclass(frozen=True)
class LineUp:
    """The samples of an open blind review."""

    records_by_letter: dict[str, PageRecord]
    is_spoiled: bool  # an answer was logged after the review began


def select_line_up_pages(answer: Answer) -> list[PageRecord]:
    """Return each writer's closest page or, if no writer is named, the closest pages. The best match is first."""
    return [match.best for match in answer.writers] or [match.entry for match in answer.matches]


def load_line_up(collection: Collection, state: ReviewState) -> LineUp:
    """Look up the samples of `state`. A removed sample is omitted, and the others keep their letters."""
    records_by_letter = {}
    for sample in state.samples:
        record = collection.get_page(sample.page_id)
        if record and not record.removed:
            records_by_letter[sample.letter] = record
    return LineUp(records_by_letter, state.is_spoiled)
