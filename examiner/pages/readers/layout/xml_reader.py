"""Parse XML within the limits on size and depth, without entity expansion."""

import io
import logging
from collections.abc import Generator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from examiner.pages import limits
from examiner.pages.source import Source, open_source

XML_ERRORS = (ParseError, ValueError, LookupError, OSError)

_logger = logging.getLogger(__name__)


def iterate_xml_events(source: Source) -> Generator[tuple[str, Element]]:
    """Yield the "start" and "end" event of each element. Raises one of XML_ERRORS."""
    with open_source(source) as file:
        byte_count = file.seek(0, io.SEEK_END)
        if byte_count > limits.MAX_TEXT_BYTES:
            raise ValueError(f"it is larger than {limits.MAX_TEXT_BYTES:,} bytes")
        _logger.debug("Parsing %d bytes of XML", byte_count)
        file.seek(0)
        depth = 0
        for event, element in ElementTree.iterparse(file, ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > limits.MAX_NESTING_DEPTH:
                raise ValueError(f"it is nested more than {limits.MAX_NESTING_DEPTH} deep")
            yield event, element


def parse_xml(source: Source) -> Element:
    """Return the root element. Raises one of XML_ERRORS."""
    events = iterate_xml_events(source)
    _, root = next(events)
    for _ in events:  # The parser fills `root` as it is consumed.
        pass
    return root


def get_local_name(element: Element) -> str:
    """Return the tag of `element` without its namespace."""
    return element.tag.rpartition("}")[2]
