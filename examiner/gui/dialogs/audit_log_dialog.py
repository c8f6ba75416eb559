"""The dialog that shows the audit log and verifies the collection."""

import json
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QWidget

from examiner.gui.models.job_runner import JobRunner
from examiner.gui.widgets.factories import create_button, create_label
from examiner.gui.widgets.layouts import create_column, create_row
from examiner.gui.widgets.table import TextTable
from examiner.services.cases.blind_review import BEGIN_ACTION, VIEW_ACTION, ReviewKey, find_open_reviews
from examiner.store.audit import AuditRecord
from examiner.store.collection import Collection
from examiner.store.verify import Verification, verify

_MAX_RECORD_COUNT = 500
_MAX_LISTED_PROBLEM_COUNT = 10
_HASH_PREFIX_LENGTH = 10
_TIMESTAMP_LENGTH = len("YYYY-MM-DDTHH:MM:SS")
_DIALOG_SIZE_PX = QSize(960, 520)


class AuditLogDialog(QDialog):
    """Lists the newest audit records of `collection`, with a button that verifies it."""

    def __init__(self, parent: QWidget, jobs: JobRunner, collection: Collection) -> None:
        super().__init__(parent)
        self.setWindowTitle("Audit log")
        self._jobs = jobs
        self._collection = collection

        self.table = TextTable("Audit log", ["No.", "Time (UTC)", "User", "Action", "Hash", "Details"])
        self.status_label = create_label(
            f"Every change and query is recorded. The newest {_MAX_RECORD_COUNT} records are shown."
        )
        self.status_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        verify_button = create_button("Verify the collection", self._verify_collection)
        button_row = create_row(verify_button, None, create_button("Close", self.accept))
        self.setLayout(create_column(self.table, self.status_label, button_row, margin=10))
        self.resize(_DIALOG_SIZE_PX)

        jobs.submit_latest("read audit log", lambda _: _load_table_rows(collection), self.table.set_rows)

    def _verify_collection(self) -> None:
        self.status_label.setText("Checking…")
        self._jobs.submit_batch("Checking", partial(verify, self._collection), self._show_verification)

    def _show_verification(self, verification: Verification) -> None:
        lines = [verification.summary, *verification.problems[:_MAX_LISTED_PROBLEM_COUNT]]
        self.status_label.setText("\n".join(lines))


def _load_table_rows(collection: Collection) -> list[tuple[object, ...]]:
    """Return one row of cells per audit record, newest first. Runs on a worker thread."""
    records = collection.get_audit_records(_MAX_RECORD_COUNT)
    open_reviews = find_open_reviews(collection)
    return [
        (
            record.id,
            record.time[:_TIMESTAMP_LENGTH].replace("T", " "),
            record.user,
            record.action,
            record.hash[:_HASH_PREFIX_LENGTH],
            _describe_record(record, open_reviews),
        )
        for record in records
    ]


def _describe_record(record: AuditRecord, open_reviews: set[ReviewKey]) -> str:
    """Summarize the details of `record`. Answers and line-ups are hidden for the pages in `open_reviews`."""
    details = json.loads(record.details)
    if record.action == BEGIN_ACTION:
        return _describe_line_up(details, open_reviews)
    if record.action == VIEW_ACTION:
        return f"{details['name']}: {details['view']}"
    if record.action == "add":
        return ", ".join(page["name"] for page in details)
    if record.action == "query":
        return "; ".join(_describe_answer(answer, open_reviews) for answer in details)
    if record.action == "edit":
        return "; ".join(
            f"page {page_id}: {field_name} = {value}"
            for page_id, values in details.items()
            for field_name, value in values.items()
        )
    return record.details


def _describe_line_up(details: dict[str, Any], open_reviews: set[ReviewKey]) -> str:
    if (details["sha256"], details["number"]) in open_reviews:
        return f"{details['name']}: the samples are hidden until a view is recorded"
    sample_titles = "; ".join(f"{sample['letter']}: {sample['title']}" for sample in details["samples"])
    return f"{details['name']}: {sample_titles}"


def _describe_answer(answer: dict[str, Any], open_reviews: set[ReviewKey]) -> str:
    file_name = answer["pages"][0]["name"]
    if any((page["sha256"], page["number"]) in open_reviews for page in answer["pages"]):
        return f"{file_name}: hidden during a blind review"
    verdicts = [f"{region['verdict']} {', '.join(region['candidates'])}" for region in answer.get("regions", [answer])]
    return f"{file_name}: {'; '.join(verdicts)}"
