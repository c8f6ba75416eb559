"""Blind review: the examiner records a view of an anonymous line-up before any answer is shown.

The state consists of audit records only. A page is identified by its file's SHA-256 and its page number, so the state
also applies to a passage of it, to a pooled query, and to the same file under another name.
"""

import json
import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from examiner.core.errors import ExaminerError
from examiner.store.audit import AuditRecord
from examiner.store.audit_transaction import AuditTransaction, open_audit_for_reading, open_audit_for_writing
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord

BEGIN_ACTION = "blind-review"
VIEW_ACTION = "blind-view"
MAX_SAMPLE_COUNT = 6
_RECOVERY_ACTIONS = ("new catalogue", "recover")
_REVIEW_STATE_ACTIONS = ("query", "report", BEGIN_ACTION, VIEW_ACTION)

type ReviewKey = tuple[str, int]  # the file's SHA-256 and the page number

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LineUpSample:
    """A known page in the line-up."""

    letter: str  # shown instead of the page's title and writer
    page_id: int
    sha256: str
    title: str


@dataclass(frozen=True)
class ReviewState:
    """The first audit record of each kind for one page, or None where the log has none."""

    begin_record: AuditRecord | None = None
    view_record: AuditRecord | None = None
    answer_record: AuditRecord | None = None

    @property
    def is_open(self) -> bool:
        """Whether the review has begun and has no view yet."""
        return self.begin_record is not None and self.view_record is None

    @property
    def can_begin(self) -> bool:
        """Whether the page has had neither a review nor an answer."""
        return self.begin_record is None and self.answer_record is None

    @property
    def is_spoiled(self) -> bool:
        """Whether an answer was logged after the review began and before any view was recorded."""
        if self.begin_record is None or self.answer_record is None:
            return False
        return self.view_record is None or self.answer_record.id < self.view_record.id

    @property
    def samples(self) -> list[LineUpSample]:
        """The line-up in display order. It is empty before the review begins."""
        stored_samples = json.loads(self.begin_record.details)["samples"] if self.begin_record else []
        return [_deserialize_sample(stored_sample) for stored_sample in stored_samples]


def get_review_key(record: PageRecord) -> ReviewKey:
    """Return the key under which the audit log tracks the review of `record`."""
    return record.sha256, record.number


def load_review_state(collection: Collection, record: PageRecord) -> ReviewState:
    """Read the review state of `record` from the audit log."""
    with open_audit_for_reading(collection) as audit_log:
        return _read_state(audit_log, record)


def find_open_reviews(collection: Collection) -> set[ReviewKey]:
    """Return the keys of the pages whose review has begun and has no view."""
    with open_audit_for_reading(collection) as audit_log:
        begun_keys = set(map(_parse_page_key, audit_log.find_records([BEGIN_ACTION])))
        finished_keys = set(map(_parse_page_key, audit_log.find_records([VIEW_ACTION])))
    return begun_keys - finished_keys


def begin_blind_review(collection: Collection, record: PageRecord, closest_pages: Sequence[PageRecord]) -> ReviewState:
    """Log a shuffled line-up of the first `MAX_SAMPLE_COUNT` of `closest_pages`, and return the page's state.

    Logs nothing if the page already has a review or an answer. The check and the write are one transaction.
    """
    pages = list(closest_pages[:MAX_SAMPLE_COUNT])
    random.SystemRandom().shuffle(pages)
    samples = [
        _serialize_sample(LineUpSample(letter, page_id=page.id, sha256=page.sha256, title=page.title))
        for letter, page in zip(ascii_uppercase, pages, strict=False)
    ]
    with open_audit_for_writing(collection) as audit_log:
        if _read_state(audit_log, record).can_begin:
            audit_log.append_record(BEGIN_ACTION, _serialize_page(record) | {"samples": samples})
            _logger.info("Began a blind review of page %d with %d samples", record.id, len(samples))
        return _read_state(audit_log, record)


def record_blind_view(collection: Collection, record: PageRecord, view: str) -> None:
    """Log `view`, which ends the open review of `record`. It cannot be changed or undone."""
    with open_audit_for_writing(collection) as audit_log:
        if not _read_state(audit_log, record).is_open:
            raise ExaminerError(f"{record.title} has no open blind review, so the view was not recorded.")
        audit_log.append_record(VIEW_ACTION, _serialize_page(record) | {"view": view})
    _logger.info("Recorded the view of page %d", record.id)


def describe_blind_review(collection: Collection | None, record: PageRecord) -> str | None:
    """Return the report's statement on the review of `record`, or None if it has neither a review nor a stored view.

    The statement claims only what the audit log proves.
    """
    state = load_review_state(collection, record) if collection else ReviewState()
    if collection is None or state.begin_record is None:
        if not record.blind_view:
            return None
        return (
            f"A view of {record.title} is stored. The audit log does not show that it was recorded before the answer "
            f"was seen. The view: {record.blind_view}"
        )
    with open_audit_for_reading(collection) as audit_log:
        is_log_intact = audit_log.is_chain_intact()
        was_recovered = bool(audit_log.find_records(_RECOVERY_ACTIONS))
    if state.view_record is None:
        return f"A review of {record.title} began {_cite_audit_record(state.begin_record)}, but no view was recorded."
    view_citation = _cite_audit_record(state.view_record)
    if not is_log_intact:
        finding = (
            f"A view of {record.title} is stored. The audit log has been altered, so it does not show when the view "
            "was recorded."
        )
    elif state.is_spoiled and state.answer_record:
        finding = (
            f"A view of {record.title} was recorded {view_citation}. It does not count as blind: "
            f"an answer for this page had been given {_cite_audit_record(state.answer_record)}."
        )
    else:
        finding = (
            f"A blind review of {record.title} began {_cite_audit_record(state.begin_record)}, and the view was "
            f"recorded {view_citation}. This collection's audit log shows no answer for this page before that."
        )
    if was_recovered:
        finding += " The collection has been recovered from damage, so its log may lack earlier answers."
    sample_legend = "; ".join(f"{sample.letter}: {sample.title}" for sample in state.samples)
    view = json.loads(state.view_record.details)["view"]
    return f"{finding} The samples were {sample_legend}. The view: {view}"


def _read_state(audit_log: AuditTransaction, record: PageRecord) -> ReviewState:
    page_key = get_review_key(record)
    first_record_by_kind: dict[str, AuditRecord] = {}
    queried_hashes: set[str] = set()
    for audit_record in audit_log.find_records(_REVIEW_STATE_ACTIONS, record.sha256):
        details = json.loads(audit_record.details)
        if audit_record.action == "query":
            queried_keys = {(page["sha256"], page["number"]) for answer in details for page in answer["pages"]}
            queried_hashes.update(sha256 for sha256, _ in queried_keys)
            if page_key in queried_keys:
                first_record_by_kind.setdefault("answer", audit_record)
        elif audit_record.action == "report":
            # A report record has no page numbers. Without a query record to give them, it covers the whole file.
            if record.sha256 in details["pages"] and record.sha256 not in queried_hashes:
                first_record_by_kind.setdefault("answer", audit_record)
        elif _parse_page_key(audit_record) == page_key:
            first_record_by_kind.setdefault(audit_record.action, audit_record)
    return ReviewState(
        begin_record=first_record_by_kind.get(BEGIN_ACTION),
        view_record=first_record_by_kind.get(VIEW_ACTION),
        answer_record=first_record_by_kind.get("answer"),
    )


def _serialize_page(record: PageRecord) -> dict[str, object]:
    """Map the reviewed page to its keys in an audit record. The keys are part of the collection format."""
    return {"name": record.name, "sha256": record.sha256, "number": record.number}


def _parse_page_key(audit_record: AuditRecord) -> ReviewKey:
    """Return the key of the page that a BEGIN_ACTION or VIEW_ACTION record concerns."""
    details = json.loads(audit_record.details)
    return details["sha256"], details["number"]


def _serialize_sample(sample: LineUpSample) -> dict[str, object]:
    """Map `sample` to its JSON object in an audit record. The keys are part of the collection format."""
    return {"letter": sample.letter, "page_id": sample.page_id, "sha256": sample.sha256, "title": sample.title}


def _deserialize_sample(stored_sample: dict[str, Any]) -> LineUpSample:
    return LineUpSample(
        letter=stored_sample["letter"],
        page_id=stored_sample["page_id"],
        sha256=stored_sample["sha256"],
        title=stored_sample["title"],
    )


def _cite_audit_record(audit_record: AuditRecord) -> str:
    """Return the phrase that gives the time and the id of `audit_record`."""
    date, _, time_with_offset = audit_record.time.partition("T")
    time = time_with_offset.removesuffix("+00:00")
    return f"on {date} at {time} UTC (audit record {audit_record.id})"
