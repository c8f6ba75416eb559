"""Upgrade a catalog from an older format. `Catalog` calls this module when it opens one.

To introduce a format, append a MigrationStep to MIGRATION_STEPS. A new catalog is created in format 1 and passed
through the same steps, so new and migrated catalogs have the same schema.

All pending steps, the new version number and the audit record are one transaction. A kill therefore leaves the old
format or the latest, and of two programs that open a catalog at once, the second finds nothing to do.

The backup protects against a step that commits wrong data. It holds the metadata and regions of every page, so it is
kept only until a page is next deleted.
"""

import logging
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from examiner.core.atomic_write import TEMPORARY_SUFFIX, open_atomic
from examiner.core.errors import ExaminerError
from examiner.store import audit
from examiner.store.schema import FIRST_FORMAT_VERSION, read_format_version

_logger = logging.getLogger(__name__)

BACKUP_DIRECTORY_NAME = "migration-backup"


@dataclass(frozen=True)
class MigrationStep:
    """The change from one format to the next.

    `apply` receives a connection in a write transaction, which it must not end. Foreign keys are off, so that a table
    can be rebuilt without cascading deletes. It may change only the catalog, because it also runs on the in-memory
    copy of a read-only collection. It must not alter existing audit records, and `verify` must still be able to
    replay them into the migrated `pages` table.
    """

    description: str
    apply: Callable[[sqlite3.Connection], None]


# The step at index i migrates format i + 1 to format i + 2. Never change or remove a released step.
MIGRATION_STEPS: list[MigrationStep] = []


class MigrationError(ExaminerError):
    """A step failed, and the catalog keeps its old format."""

    def __init__(self, target_version: int, step: MigrationStep, cause: Exception) -> None:
        super().__init__(
            f"The collection cannot be upgraded to format {target_version} ({step.description}): {cause}. "
            "It has not been changed, and the release that last opened it still can."
        )


def get_latest_format_version() -> int:
    """Return the format that this release writes."""
    return FIRST_FORMAT_VERSION + len(MIGRATION_STEPS)


def apply_pending_steps(connection: sqlite3.Connection) -> None:
    """Bring the database to the latest format in the caller's transaction, with no backup and no audit record.

    Raises:
        MigrationError: A step failed. The caller must roll back.
    """
    for version in range(read_format_version(connection), get_latest_format_version()):
        step = MIGRATION_STEPS[version - FIRST_FORMAT_VERSION]
        try:
            _apply_step(connection, step)
        except Exception as error:
            # Unwrapped, a step's "no such table" would be reported as corruption, and `recover` would replace the
            # intact catalog.
            raise MigrationError(version + 1, step, error) from error
        connection.execute(f"PRAGMA user_version = {version + 1}")


def migrate_catalog(connection: sqlite3.Connection, collection_directory: Path) -> None:
    """Back up the catalog, apply the pending steps and append a "migrate" audit record.

    `connection` must be in a write transaction that has changed nothing yet, with foreign keys off. The caller commits.
    """
    old_version = read_format_version(connection)
    new_version = get_latest_format_version()
    if old_version == new_version:
        _logger.debug("Another process has already migrated the catalog to format %d", new_version)
        return
    backup_path = _write_backup(connection, collection_directory, old_version)
    try:
        apply_pending_steps(connection)
    except MigrationError:
        # The older release stays in use, and its removals may not know the backup. If SQLite has already released
        # the lock, the file may be another process's.
        if connection.in_transaction:
            backup_path.unlink(missing_ok=True)
        raise
    details = {"from_format": old_version, "to_format": new_version, "backup": backup_path.name}
    audit.append_record(connection, "migrate", details)
    _logger.info("Migrated the catalog from format %d to format %d", old_version, new_version)


def delete_backups(collection_directory: Path) -> None:
    """Delete every migration backup. The caller must hold the catalog's write lock."""
    with suppress(FileNotFoundError):
        shutil.rmtree(collection_directory / BACKUP_DIRECTORY_NAME)
        _logger.info("Deleted the migration backups")


def _apply_step(connection: sqlite3.Connection, step: MigrationStep) -> None:
    """Run `step`, and raise if it adds foreign key violations. Existing ones must not keep a catalog from opening."""
    old_violation_count = _count_foreign_key_violations(connection)
    step.apply(connection)
    added_violation_count = _count_foreign_key_violations(connection) - old_violation_count
    if added_violation_count > 0:
        raise sqlite3.IntegrityError(f"the step leaves {added_violation_count} row(s) that violate a foreign key")


def _count_foreign_key_violations(connection: sqlite3.Connection) -> int:
    return connection.execute("SELECT count(*) FROM pragma_foreign_key_check").fetchone()[0]


def _write_backup(connection: sqlite3.Connection, collection_directory: Path, format_version: int) -> Path:
    """Write and sync a copy of the catalog, replacing any that an interrupted migration left. Return its path."""
    backup_directory = collection_directory / BACKUP_DIRECTORY_NAME
    # SQLite syncs this directory entry with that of its journal, before it changes the catalog.
    backup_directory.mkdir(exist_ok=True)
    for partial_path in backup_directory.glob(f"*{TEMPORARY_SUFFIX}"):
        partial_path.unlink()
    backup_path = backup_directory / f"catalogue-format-{format_version}.sqlite"
    with open_atomic(backup_path) as backup_file:
        # Read through SQLite: closing another descriptor of the catalog would release this process's POSIX locks.
        backup_file.write(connection.serialize())
    return backup_path
