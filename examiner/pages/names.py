"""Normalize and sort file and writer names."""

import os
import re
import unicodedata
from pathlib import Path

_PADDED_DIGIT_COUNT = 12
# NUL, the soft hyphen, zero-width characters, bidirectional controls and the byte order mark.
_INVISIBLE_CHARACTER = re.compile("[\0\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


def get_natural_sort_key(name: str) -> str:
    """Return a case-insensitive sort key that orders numbers by value: 2r, 2v, 10r."""
    return re.sub(r"\d+", lambda digits: digits[0].lstrip("0").rjust(_PADDED_DIGIT_COUNT, "0"), name.casefold())


def decode_file_name(path: Path | str) -> str:
    """Return `path` as NFC text that can be printed and stored. Bytes that are not UTF-8 become U+FFFD."""
    return unicodedata.normalize("NFC", os.fsencode(path).decode(errors="replace"))


def normalize_name(text: str) -> str:
    """Normalize Unicode and whitespace, so that names that look equal compare equal."""
    visible_text = _INVISIBLE_CHARACTER.sub("", text)
    return " ".join(unicodedata.normalize("NFC", visible_text).split())
