"""Record answers in a collection's audit log. The keys here are a stored format."""

from examiner.services.identification.answer import Answer
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord

_MAX_LOGGED_CAUSE_COUNT = 100


def log_answers(collection: Collection, answers: list[Answer]) -> None:
    """Append one audit record that covers all `answers`, unless there are none."""
    if answers:
        collection.append_audit_record("query", [_serialize_answer(answer) for answer in answers])


def _serialize_answer(answer: Answer) -> dict[str, object]:
    details: dict[str, object] = {
        "pages": [_serialize_page(record) | {"markup": record.markup} for record in answer.questioned],
        "model": answer.model,
        "verdict": answer.verdict,
        "candidates": answer.candidates,
        "searched": answer.searched,
    }
    if answer.other_regions:
        details["regions"] = [
            {"box": region.box, "verdict": region.verdict, "candidates": region.candidates} for region in answer.regions
        ]
    if answer.unsearched:
        details["unsearched_ids"] = [page.entry.id for page in answer.unsearched]
        details["unsearched"] = [
            _serialize_page(page.entry) | {"cause": page.cause} for page in answer.unsearched[:_MAX_LOGGED_CAUSE_COUNT]
        ]
    if answer.unchecked:
        details["unchecked"] = [_serialize_page(page.entry) | {"cause": page.cause} for page in answer.unchecked]
    return details


def _serialize_page(record: PageRecord) -> dict[str, object]:
    return {"name": record.name, "sha256": record.sha256, "number": record.number}
