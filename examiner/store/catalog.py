"""Open, create and lock a collection's SQLite catalog, and translate SQLite's errors."""

import logging
import os
import sqlite3
import stat
import time
import uuid
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from examiner.core.errors import ExaminerError
from examiner.store import audit, migrations, originals, schema
from examiner.store.segments import SEGMENT_DIRECTORY_NAME

_logger = logging.getLogger(__name__)

CATALOG_FILE_NAME = "catalogue.sqlite"
_BUSY_TIMEOUT_SECONDS = 120  # how long to wait for another process's write
_SEGMENT_GLOB = f"{SEGMENT_DIRECTORY_NAME}/{'[0-9a-f]' * 32}.h5"
_PRIMARY_RESULT_CODE_MASK = 0xFF
_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# SQLite gives these the generic SQLITE_ERROR. The first occurs when an open catalog is truncated.
_CORRUPTION_MESSAGES = ("no such table", "unsupported file format")
_MESSAGE_BY_RESULT_CODE = {
    sqlite3.SQLITE_FULL: "cannot be changed: the disk is full. Free some space and try again",
    sqlite3.SQLITE_READONLY: "is read-only. Copy it to a folder that you may write to",
    sqlite3.SQLITE_BUSY: "is being changed by another program. Try again when that has finished",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened. If it was moved, open it in its new place",
    sqlite3.SQLITE_IOERR: "cannot be read or written: the disk is full or failing",
}


class CorruptCatalogError(ExaminerError):
    """The catalog is corrupt, or is empty or missing although the collection has other files."""

    def __init__(self, collection_directory: Path, state: str = "damaged") -> None:
        super().__init__(
            f"The catalogue of {collection_directory.name} ({CATALOG_FILE_NAME}) is {state}. "
            "Its originals have not been touched. "
            f"If you have a backup of {CATALOG_FILE_NAME}, put it back first: only it has the writers and notes. "
            f'Then, with or without a backup, run: examiner recover "{collection_directory}". '
            "That takes in, as unlabelled pages, every original that the catalogue does not list."
        )


class Catalog:
    """A collection's SQLite database. Thread-safe, because every transaction has its own connection.

    It uses a rollback journal. WAL needs shared memory, which network drives and read-only media lack.
    """

    def __init__(self, directory: Path, create: bool, allow_existing_files: bool = False) -> None:
        """Open the catalog, and migrate it if its format is old. A read-only one is migrated in memory.

        Args:
            directory: The collection's absolute path.
            create: Whether to create the collection if it does not exist.
            allow_existing_files: Whether an empty catalog may be initialized beside originals or segments.
        """
        self.directory = directory
        self._database_uri = _build_file_uri(directory / CATALOG_FILE_NAME)
        # Checked before the catalog is read: a process that creates a collection writes the schema first.
        expects_schema = not allow_existing_files and _has_stored_files(directory)
        if not self._has_catalog_file():
            if expects_schema:
                raise CorruptCatalogError(directory, "missing")
            if not create:
                raise ExaminerError(f"There is no collection at {directory}.")
            self._create_catalog_file()
        self.read_only = not all(os.access(path, os.W_OK) for path in (directory, directory / CATALOG_FILE_NAME))
        self._ensure_schema(expects_schema)
        self._migrate_if_outdated()

    @contextmanager
    def read_transaction(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection that sees one consistent state. Writers cannot commit until it ends."""
        with self._connect() as connection:
            connection.execute("BEGIN")
            self._reject_newer_format(connection)
            yield connection

    @contextmanager
    def write_transaction(self, *, enforce_foreign_keys: bool = True) -> Iterator[sqlite3.Connection]:
        """Yield a connection, and commit unless the block raises.

        The transaction's lock also guards the collection's other files, across processes.
        """
        if self.read_only:
            raise ExaminerError(f"{self.directory.name} {_MESSAGE_BY_RESULT_CODE[sqlite3.SQLITE_READONLY]}.")
        with self._connect() as connection:
            connection.execute(f"PRAGMA foreign_keys = {enforce_foreign_keys:d}")
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            self._reject_newer_format(connection)
            yield connection
            connection.execute("COMMIT")

    def check_integrity(self) -> None:
        """Read the whole catalog, and raise CorruptCatalogError if its structure is damaged."""
        with self.read_transaction() as connection:
            if connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise CorruptCatalogError(self.directory)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """Yield a new connection. Closing it rolls back an open transaction."""
        with _translate_errors(self.directory), closing(_open_connection(self._database_uri)) as connection:
            yield connection

    def _has_catalog_file(self) -> bool:
        """Unlike `Path.is_file`, do not mistake a permission or I/O error for absence."""
        path = self.directory / CATALOG_FILE_NAME
        try:
            return stat.S_ISREG(path.stat().st_mode)
        except FileNotFoundError, NotADirectoryError:
            return False
        except OSError as error:
            raise ExaminerError(f"{path} cannot be read: {error.strerror}.") from error

    def _create_catalog_file(self) -> None:
        """Create the directory and an empty catalog file, unless the directory has unrelated content."""
        path = self.directory / CATALOG_FILE_NAME
        with _translate_errors(self.directory):
            visible_names = {child.name for child in self.directory.glob("[!.]*")}
            if self.directory.is_file() or visible_names - {CATALOG_FILE_NAME}:
                if path.exists():  # another process has just created the collection
                    return
                raise ExaminerError(
                    f"{self.directory} exists and is not a collection. Choose a new name for the collection."
                )
            self.directory.mkdir(parents=True, exist_ok=True)
            path.touch()

    def _ensure_schema(self, expects_schema: bool) -> None:
        """Create the schema in an empty file, and reject a foreign one. With `expects_schema`, both are corruption."""
        with self._connect() as connection:
            connection.execute("BEGIN")
            is_empty = not schema.has_schema(connection)
            is_foreign = schema.read_application_id(connection) != schema.APPLICATION_ID
        if expects_schema and (is_empty or is_foreign):
            raise CorruptCatalogError(self.directory, "empty" if is_empty else "damaged")
        if is_empty:
            self._create_schema()
        elif is_foreign:
            raise ExaminerError(f"{self.directory} is not an Examiner collection.")

    def _create_schema(self) -> None:
        with self.write_transaction(enforce_foreign_keys=False) as connection:
            if not schema.has_schema(connection):  # another process may have had the lock first
                schema.create_format_1_schema(connection)
                migrations.apply_pending_steps(connection)
                _logger.info("Created a catalog in format %d", migrations.get_latest_format_version())

    def _reject_newer_format(self, connection: sqlite3.Connection) -> None:
        """Checked in every transaction, because a newer release may migrate a catalog that this process has open."""
        version = schema.read_format_version(connection)
        if version > migrations.get_latest_format_version():
            raise ExaminerError(
                f"{self.directory.name} was made by a newer Examiner (format {version}). Update to open it."
            )

    def _migrate_if_outdated(self) -> None:
        with self.read_transaction() as connection:
            version = schema.read_format_version(connection)
        if version == migrations.get_latest_format_version():
            return
        if version < schema.FIRST_FORMAT_VERSION:
            raise CorruptCatalogError(self.directory)
        self.check_integrity()  # so that corruption is not reported as a failed step
        if self.read_only:
            self._switch_to_migrated_copy()
            return
        with self.write_transaction(enforce_foreign_keys=False) as connection:
            migrations.migrate_catalog(connection, self.directory)

    def _switch_to_migrated_copy(self) -> None:
        """Serve all reads from a migrated in-memory snapshot.

        The snapshot gets no audit record, so the head hash that reports print stays that of the file.
        """
        # The "memdb" VFS shares a database among this process's connections, and frees it when the last one closes.
        memory_uri = f"file:/examiner-{uuid.uuid4().hex}?vfs=memdb"
        memory_connection = _open_connection(memory_uri)
        weakref.finalize(self, memory_connection.close)
        with self.read_transaction() as file_connection:
            file_connection.backup(memory_connection)
        memory_connection.execute("BEGIN")
        migrations.apply_pending_steps(memory_connection)
        memory_connection.execute("COMMIT")
        self._database_uri = memory_uri
        _logger.info("Migrated a read-only catalog in memory")


def replace_corrupt_catalog(collection_directory: Path) -> Path | None:
    """Rename the catalog and create an empty one. Return the old file's new path, or None if it was missing."""
    path = collection_directory / CATALOG_FILE_NAME
    renamed_path = path.with_name(f"catalogue-damaged-{time.strftime('%Y%m%d')}-{uuid.uuid4().hex[:8]}.sqlite")
    with _translate_errors(collection_directory):
        # The journal is renamed first, so that it is never rolled back into the new catalog.
        for suffix in ("-journal", ""):
            with suppress(FileNotFoundError):
                Path(f"{path}{suffix}").rename(f"{renamed_path}{suffix}")
        path.touch()
    was_renamed = renamed_path.exists()
    catalog = Catalog(collection_directory, create=False, allow_existing_files=True)
    with catalog.write_transaction() as connection:
        # Caches are keyed by revision, so it must not repeat one of the old catalog.
        connection.execute("UPDATE state SET revision = ?", (int(time.time()),))
        audit.append_record(connection, "new catalogue", {"set_aside": renamed_path.name if was_renamed else None})
    _logger.info("Replaced an unusable catalog; old file kept: %s", was_renamed)
    return renamed_path if was_renamed else None


def _build_file_uri(path: Path) -> str:
    """Return the SQLite URI that opens `path`, and never creates it."""
    uri = path.as_uri()
    if path.drive.startswith("\\\\"):  # a Windows share; SQLite refuses a URI with a host
        uri = uri.replace("file://", "file:////")
    return f"{uri}?mode=rw"


def _open_connection(uri: str) -> sqlite3.Connection:
    # The in-memory copy's connection is closed by whichever thread collects its Catalog.
    connection = sqlite3.connect(uri, uri=True, timeout=_BUSY_TIMEOUT_SECONDS, autocommit=True, check_same_thread=False)
    connection.execute("PRAGMA temp_store = MEMORY")  # large sorts would spill rows to the temporary directory
    return connection


def _has_stored_files(collection_directory: Path) -> bool:
    """Return whether the directory holds a copied original or a segment."""
    return any(originals.iter_copies(collection_directory)) or any(collection_directory.glob(_SEGMENT_GLOB))


@contextmanager
def _translate_errors(collection_directory: Path) -> Iterator[None]:
    """Convert operating system errors, and SQLite errors that are not bugs, to ExaminerError."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        result_code = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_RESULT_CODE_MASK
        _logger.debug("SQLite failed with result code %d", result_code)
        if result_code in _CORRUPTION_CODES or str(error).startswith(_CORRUPTION_MESSAGES):
            raise CorruptCatalogError(collection_directory) from error
        if result_code in _MESSAGE_BY_RESULT_CODE:
            raise ExaminerError(f"{collection_directory.name} {_MESSAGE_BY_RESULT_CODE[result_code]}.") from error
        raise
    except OSError as error:
        raise ExaminerError(
            f"{collection_directory.name} cannot be changed: {error.strerror}. Nothing saved was lost."
        ) from error
