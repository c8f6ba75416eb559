"""The audit log: a hash chain with a record for every change and query."""

import getpass
import hashlib
import json
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

_logger = logging.getLogger(__name__)

SELECT_RECORDS = "SELECT id, time, user, action, details, hash FROM audit"


@dataclass(frozen=True, slots=True)
class AuditRecord:
    """A row of the `audit` table."""

    id: int
    time: str  # ISO 8601, in UTC
    user: str  # the login name
    action: str
    details: str  # JSON
    hash: str  # SHA-256 of the previous record's hash and the four fields above

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        """Build a record from a `row` of SELECT_RECORDS."""
        record_id, timestamp, user_name, action, details_json, record_hash = row
        return cls(id=record_id, time=timestamp, user=user_name, action=action, details=details_json, hash=record_hash)

    def has_valid_hash(self, previous_hash: str) -> bool:
        """Return whether `hash` matches this record's content and `previous_hash`, which is empty for the first."""
        return self.hash == _compute_record_hash(previous_hash, self.time, self.user, self.action, self.details)


def append_record(connection: sqlite3.Connection, action: str, details: Any) -> None:
    """Append a record in the caller's write transaction. `details` must be serializable as JSON."""
    timestamp = datetime.now(UTC).isoformat(timespec="seconds")
    user_name = _get_user_name()
    details_json = json.dumps(details)
    record_hash = _compute_record_hash(get_head_hash(connection), timestamp, user_name, action, details_json)
    connection.execute(
        "INSERT INTO audit (time, user, action, details, hash) VALUES (?, ?, ?, ?, ?)",
        (timestamp, user_name, action, details_json, record_hash),
    )


def get_head_hash(connection: sqlite3.Connection) -> str:
    """Return the newest record's hash, or an empty string if the log is empty."""
    row = connection.execute("SELECT hash FROM audit ORDER BY id DESC LIMIT 1").fetchone()
    return row[0] if row else ""


def count_records(connection: sqlite3.Connection) -> int:
    return connection.execute("SELECT count(*) FROM audit").fetchone()[0]


def iter_records(connection: sqlite3.Connection) -> Iterator[AuditRecord]:
    """Yield every record, oldest first."""
    return map(AuditRecord.from_row, connection.execute(f"{SELECT_RECORDS} ORDER BY id"))


def get_newest_records(connection: sqlite3.Connection, max_count: int) -> list[AuditRecord]:
    """Return at most `max_count` records, newest first."""
    rows = connection.execute(f"{SELECT_RECORDS} ORDER BY id DESC LIMIT ?", (max_count,))
    return [AuditRecord.from_row(row) for row in rows]


def _compute_record_hash(previous_hash: str, timestamp: str, user_name: str, action: str, details_json: str) -> str:
    content = json.dumps([previous_hash, timestamp, user_name, action, details_json])
    return hashlib.sha256(content.encode()).hexdigest()


def _get_user_name() -> str:
    try:
        return getpass.getuser()
    except OSError:  # a container may have no name for its user
        _logger.debug("The process's user has no name")
        return "unknown"
