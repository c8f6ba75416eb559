"""The catalog's schema in format 1, which docs/files.md describes. Never edit it: add a step to `migrations`."""

import sqlite3

APPLICATION_ID = 0x4558414D  # "EXAM" in ASCII
FIRST_FORMAT_VERSION = 1

_FORMAT_1_SCHEMA = f"""
CREATE TABLE originals (sha256 TEXT PRIMARY KEY, location TEXT NOT NULL, copied INT NOT NULL);
CREATE TABLE markups (key TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE pages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, sha256 TEXT NOT NULL REFERENCES originals, name TEXT, origin TEXT,
    number INT, of INT, part TEXT, role TEXT, writer TEXT, markup TEXT, exhibit TEXT, date TEXT, obtained TEXT,
    notes TEXT, conclusion TEXT, blind_view TEXT, chart TEXT, shelfmark TEXT, folio TEXT, quire TEXT,
    attribution TEXT, hand TEXT, removed INT, place TEXT, UNIQUE (sha256, number, part, role));
CREATE INDEX removed_pages ON pages (removed) WHERE removed;
CREATE TABLE segments (id INTEGER PRIMARY KEY AUTOINCREMENT, file TEXT, kind TEXT, sha256 TEXT, rows INT, bytes INT);
CREATE TABLE arrays (
    page INT REFERENCES pages ON DELETE CASCADE, kind TEXT, markup TEXT,
    segment INT REFERENCES segments ON DELETE CASCADE, row INT, letters REAL, script INT, problem TEXT,
    PRIMARY KEY (page, kind, markup)) WITHOUT ROWID;
CREATE INDEX arrays_by_segment ON arrays (segment);
CREATE TABLE skipped (path TEXT PRIMARY KEY, cause TEXT, options TEXT);
CREATE TABLE audit (id INTEGER PRIMARY KEY, time TEXT, user TEXT, action TEXT, details TEXT, hash TEXT);
CREATE TABLE state (revision INT);
INSERT INTO state VALUES (0);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FIRST_FORMAT_VERSION}
"""


def create_format_1_schema(connection: sqlite3.Connection) -> None:
    """Create the tables in an empty database, inside the caller's transaction."""
    for statement in _FORMAT_1_SCHEMA.split(";"):
        connection.execute(statement)


def has_schema(connection: sqlite3.Connection) -> bool:
    """Return whether the database has any table."""
    return connection.execute("SELECT 1 FROM sqlite_schema").fetchone() is not None


def read_format_version(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]


def read_application_id(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA application_id").fetchone()[0]
