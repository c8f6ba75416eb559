"""Statements on the `markups` table, which stores each markup's JSON once, under its hash."""

import hashlib
import sqlite3

from examiner.pages.page import Markup

_KEY_LENGTH_CHARACTERS = 32


def compute_markup_key(markup_json: str) -> str:
    """Return the key of `markup_json`. The empty markup has the empty key, and no row."""
    if not markup_json:
        return ""
    return hashlib.sha256(markup_json.encode()).hexdigest()[:_KEY_LENGTH_CHARACTERS]


def insert_markup(connection: sqlite3.Connection, markup_json: str) -> str:
    """Insert `markup_json` unless it is empty or already stored, and return its key."""
    key = compute_markup_key(markup_json)
    if key:
        connection.execute("INSERT OR IGNORE INTO markups (key, json) VALUES (?, ?)", (key, markup_json))
    return key


def load_markup(connection: sqlite3.Connection, key: str) -> Markup:
    """Return the markup that is stored under `key`, or the empty markup if there is none."""
    row = connection.execute("SELECT json FROM markups WHERE key = ?", (key,)).fetchone()
    return Markup.from_json(row[0] if row else "")
