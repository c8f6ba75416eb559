"""Search the audit log by action and by file hash."""

import json
import sqlite3
from collections.abc import Sequence

from examiner.store import audit


def find_records(connection: sqlite3.Connection, actions: Sequence[str], sha256: str = "") -> list[audit.AuditRecord]:
    """Return the records, oldest first, whose action is in `actions` and whose details contain `sha256`."""
    rows = connection.execute(
        f"{audit.SELECT_RECORDS} WHERE action IN (SELECT value FROM json_each(?)) AND instr(details, ?) ORDER BY id",
        (json.dumps(actions), sha256),
    )
    return [audit.AuditRecord.from_row(row) for row in rows]


def is_chain_intact(connection: sqlite3.Connection) -> bool:
    """Return whether every record's hash covers its content and the previous record's hash."""
    previous_hash = ""
    for record in audit.iter_records(connection):
        if not record.has_valid_hash(previous_hash):
            return False
        previous_hash = record.hash
    return True
