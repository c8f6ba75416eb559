"""JSON-LD accessors for IIIF manifests and `info.json`, which spell the same value in several ways."""

import html
import json
import re
from typing import Any

from examiner.pages import limits

type Size = tuple[int, int]  # (width, height)

# What indexing and converting JSON of an unexpected shape can raise.
STRUCTURE_ERRORS = (LookupError, TypeError, AttributeError, ArithmeticError, ValueError)
_MAX_DIMENSION = 2**31


def load_json(content: bytes) -> Any:
    """Parse `content`. Raises ValueError if it is invalid or exceeds the size or depth limit."""
    if len(content) > limits.MAX_TEXT_BYTES:
        raise ValueError(f"it is larger than {limits.MAX_TEXT_BYTES:,} bytes")
    depth_message = f"it is nested more than {limits.MAX_NESTING_DEPTH} deep"
    try:
        document = json.loads(content)
    except RecursionError:
        raise ValueError(depth_message) from None
    level = [document]
    for _ in range(limits.MAX_NESTING_DEPTH):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        level = [child for container in containers for child in container]
    if level:
        raise ValueError(depth_message)
    return document


def to_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def get_id(resource: Any) -> str:
    """Return the URI of a resource that is either an object or a bare URI, or an empty string."""
    if isinstance(resource, dict):
        return str(resource.get("id") or resource.get("@id") or "")
    return resource if isinstance(resource, str) else ""


def get_type(resource: dict[str, Any]) -> str:
    return str(resource.get("type") or resource.get("@type") or "")


def parse_dimension(value: Any) -> int | None:
    """Return `value` as a positive integer, or None if it is absent or invalid."""
    try:
        dimension = int(float(value))
    except TypeError, ValueError, OverflowError:
        return None
    return dimension if 0 < dimension < _MAX_DIMENSION else None


def get_size(resource: dict[str, Any]) -> Size | None:
    width = parse_dimension(resource.get("width"))
    height = parse_dimension(resource.get("height"))
    return (width, height) if width and height else None


def extract_text(value: Any) -> str:
    """Return plain text from any form of language map, without the HTML that both versions allow."""
    if isinstance(value, dict):
        preferred = value.get("@value") or value.get("en") or value.get("none")
        return extract_text(preferred or next(iter(value.values()), ""))
    if isinstance(value, list):
        english = [item for item in value if isinstance(item, dict) and item.get("@language") == "en"]
        return "; ".join(map(extract_text, english or value))
    text = "" if value is None else str(value).encode(errors="replace").decode()
    return " ".join((html.unescape(re.sub("<[^<>]*>", " ", text)) if text.startswith("<") else text).split())
