"""A TEI P5 skeleton of a volume: a handNote per hand, a pb per page, and a handShift wherever the hand changes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO, Literal
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

type HandScope = Literal["sole", "major", "minor"]

_TEI_NAMESPACE = "http://www.tei-c.org/ns/1.0"
_FORBIDDEN_CHARACTERS = re.compile(r"[\x00-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class TeiHand:
    number: int  # from 1
    name: str
    scope: HandScope


@dataclass(frozen=True)
class TeiLineChange:
    """A change of hand within a page."""

    line: int  # the new hand's first line, from 1
    hand_number: int


@dataclass(frozen=True)
class TeiPage:
    title: str
    shelfmark: str
    first_hand_number: int | None  # the hand at the top of the page
    line_change: TeiLineChange | None
    is_doubtful: bool
    is_decided_by_user: bool
    unsearched_cause: str | None  # why the page was not compared


def write_tei_document(file: BinaryIO, hands: Sequence[TeiHand], pages: Sequence[TeiPage]) -> None:
    """Write the document as UTF-8. `pages` are in reading order."""
    root = Element("TEI", xmlns=_TEI_NAMESPACE)
    header = SubElement(root, "teiHeader")
    _append_file_description(header, pages)
    if hands:
        _append_hand_notes(header, hands)
    _append_text(root, pages)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(file, "utf-8", xml_declaration=True)


def _append_file_description(header: Element, pages: Sequence[TeiPage]) -> None:
    distinct_shelfmarks = dict.fromkeys(page.shelfmark for page in pages if page.shelfmark)
    shelfmarks = _sanitize_text("; ".join(distinct_shelfmarks))
    file_description = SubElement(header, "fileDesc")
    title_statement = SubElement(file_description, "titleStmt")
    SubElement(title_statement, "title").text = f"Hands of {shelfmarks or 'a volume'}"
    _append_responsibility(title_statement, "program", "Hands suggested by", "Examiner")
    _append_responsibility(title_statement, "historian", "Hands decided by", "The editor")
    publication_statement = SubElement(file_description, "publicationStmt")
    SubElement(publication_statement, "p").text = "Unpublished."
    source_description = SubElement(file_description, "sourceDesc")
    SubElement(source_description, "p").text = shelfmarks or "No shelfmark was given."


def _append_responsibility(title_statement: Element, xml_id: str, responsibility: str, name: str) -> None:
    statement = SubElement(title_statement, "respStmt", {"xml:id": xml_id})
    SubElement(statement, "resp").text = responsibility
    SubElement(statement, "name").text = name


def _append_hand_notes(header: Element, hands: Sequence[TeiHand]) -> None:
    hand_notes = SubElement(SubElement(header, "profileDesc"), "handNotes")
    for hand in hands:
        hand_note = SubElement(hand_notes, "handNote", {"xml:id": f"hand{hand.number}", "scope": hand.scope})
        hand_note.text = _sanitize_text(hand.name)


def _append_text(root: Element, pages: Sequence[TeiPage]) -> None:
    body = SubElement(SubElement(root, "text"), "body")
    block = SubElement(body, "ab")
    current_hand_number = None
    for page in pages:
        SubElement(block, "pb", n=_sanitize_text(page.title))
        if page.unsearched_cause is not None:
            note = SubElement(block, "note", type="unsearched", resp="#program")
            note.text = _sanitize_text(f"Not searched: {page.title}: {page.unsearched_cause}")
        if page.first_hand_number is not None and page.first_hand_number != current_hand_number:
            current_hand_number = page.first_hand_number
            responsible_id = "historian" if page.is_decided_by_user else "program"
            _append_hand_shift(block, current_hand_number, responsible_id, page.is_doubtful)
        if page.line_change:
            SubElement(block, "lb", n=str(page.line_change.line))
            if page.line_change.hand_number != current_hand_number:
                current_hand_number = page.line_change.hand_number
                # A user assigns whole pages, so a change within a page is always the program's.
                _append_hand_shift(block, current_hand_number, "program", page.is_doubtful)


def _append_hand_shift(block: Element, hand_number: int, responsible_id: str, is_doubtful: bool) -> None:
    certainty = {"cert": "low"} if is_doubtful else {}
    SubElement(block, "handShift", certainty, new=f"#hand{hand_number}", resp=f"#{responsible_id}")


def _sanitize_text(text: str) -> str:
    """Replace control characters and noncharacters, which XML cannot hold even escaped, with spaces."""
    return _FORBIDDEN_CHARACTERS.sub(" ", text)
