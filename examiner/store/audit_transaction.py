"""Transactions on the audit log, for callers that must not handle a database connection."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from examiner.store import audit, audit_search
from examiner.store.collection import Collection


class AuditTransaction:
    """The audit log within one catalog transaction. It is valid only inside the `with` block that created it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def find_records(self, actions: Sequence[str], sha256: str = "") -> list[audit.AuditRecord]:
        """Return the records, oldest first, whose action is in `actions` and whose details contain `sha256`."""
        return audit_search.find_records(self._connection, actions, sha256)

    def is_chain_intact(self) -> bool:
        """Return whether every record's hash covers its content and the previous record's hash."""
        return audit_search.is_chain_intact(self._connection)

    def append_record(self, action: str, details: Any) -> None:
        """Log `action` with the JSON-serializable `details`. The transaction must be from `open_audit_for_writing`."""
        audit.append_record(self._connection, action, details)


@contextmanager
def open_audit_for_reading(collection: Collection) -> Iterator[AuditTransaction]:
    """Open a consistent snapshot of the audit log of `collection`."""
    with collection.catalog.read_transaction() as connection:
        yield AuditTransaction(connection)


@contextmanager
def open_audit_for_writing(collection: Collection) -> Iterator[AuditTransaction]:
    """Open the audit log with the write lock held, so that a check and an append are atomic."""
    with collection.catalog.write_transaction() as connection:
        yield AuditTransaction(connection)
