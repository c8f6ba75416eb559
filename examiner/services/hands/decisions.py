"""Express a user's decisions about hands as changes to the catalog.

A decision is a name in `PageRecord.hand`. Naming a hand stores the name only on its most typical page, the anchor. The
clustering assigns the other pages.
"""

import re
from collections.abc import Container, Iterable, Sequence

from examiner.core.errors import ExaminerError
from examiner.pages.names import normalize_name
from examiner.services.hands.results import HandsResult
from examiner.store.page_record import PageChanges, PageRecord

_FOLIO_PATTERN = re.compile(r"(?P<number>[0-9]{1,6}) ?(?P<side>[rv]?)")
_SIDES = "rv"  # recto, then verso


def get_rename_changes(result: HandsResult, hand: int, name: str) -> PageChanges:
    """Return the changes that name `hand`. Giving it another hand's name merges the two."""
    name = normalize_name(name)
    records = [assignment.entry for assignment in result.get_typical_pages(hand)]
    anchor_records = [record for record in records if record.hand] or records[:1]
    return _get_anchor_changes(result, name, moved_ids=()) | _get_assignment_changes(anchor_records, name)


def get_move_changes(result: HandsResult, records: Sequence[PageRecord], name: str) -> PageChanges:
    """Return the changes that move `records` to the hand `name`. An unused name creates a new hand."""
    name = normalize_name(name)
    moved_ids = {record.id for record in records}
    previous_names = {
        result.get_hand_name(assignment.hand) for assignment in result.leaves if assignment.entry.id in moved_ids
    }
    changes = _get_assignment_changes(records, name)
    for affected_name in {name, *previous_names}:
        changes |= _get_anchor_changes(result, affected_name, moved_ids)
    return changes


def get_reset_changes(records: Iterable[PageRecord]) -> PageChanges:
    """Return the changes that remove the decisions on `records`."""
    return _get_assignment_changes(records, "")


def get_foliation_changes(records: Sequence[PageRecord], first_folio: str) -> PageChanges:
    """Return the changes that number `records` in order: from "1r" as 1r, 1v, 2r, and from "1" as 1, 2, 3."""
    match = _FOLIO_PATTERN.fullmatch(first_folio.strip().lower())
    if match is None:
        raise ExaminerError("Give the first page's number, such as 1r, 12v or 7.")
    first_number = int(match["number"])
    changes: PageChanges = {}
    for index, record in enumerate(records):
        if match["side"]:
            leaf_offset, side_index = divmod(index + _SIDES.index(match["side"]), len(_SIDES))
            folio = f"{first_number + leaf_offset}{_SIDES[side_index]}"
        else:
            folio = str(first_number + index)
        changes[record.id] = {"folio": folio}
    return changes


def _get_anchor_changes(result: HandsResult, name: str, moved_ids: Container[int]) -> PageChanges:
    """Anchor the hand `name` on its most typical page outside `moved_ids`, unless it has an anchor there already.

    Without an anchor, the hand could be absorbed by a neighboring hand that has one.
    """
    hands = [hand for hand, hand_name in result.names.items() if hand_name == name]
    records = [assignment.entry for hand in hands for assignment in result.get_typical_pages(hand)]
    remaining_records = [record for record in records if record.id not in moved_ids]
    if any(record.hand for record in remaining_records):
        return {}
    return _get_assignment_changes(remaining_records[:1], name)


def _get_assignment_changes(records: Iterable[PageRecord], name: str) -> PageChanges:
    return {record.id: {"hand": name} for record in records}
