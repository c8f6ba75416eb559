"""Group a volume's pages into hands, without labels or a known number of hands."""

import logging
from dataclasses import replace
from itertools import count, pairwise

import numpy as np

from examiner.clustering.dendrogram import Dendrogram
from examiner.clustering.partition import partition_pages
from examiner.core.errors import ExaminerError
from examiner.core.progress import Progress
from examiner.encoders.registry import DEFAULT_MODEL_NAME
from examiner.pages.names import get_natural_sort_key
from examiner.preprocessing.normalized_ink import ScriptType
from examiner.services.hands.changes import locate_changes_within_pages
from examiner.services.hands.results import NO_HAND, HandAssignment, HandChange, HandsResult, Volume
from examiner.services.identification.search_index import SearchIndex, load_complete_index
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

_MAX_PAGE_COUNT = 10_000  # time and memory are quadratic in the page count
_MIN_LETTER_COUNT = 15  # a page with fewer letters is not clustered
_FOLIO_PREFIX_CHARACTERS = "folip. ["  # those of "f.", "fol.", "folio", "p." and "["

# Identifies a hand before it is numbered: the name that a user gave it, or else its cluster label.
type _HandKey = str | int


def hands(
    collection: Collection,
    *,
    method: str = DEFAULT_MODEL_NAME,
    split: float = 0,
    shelfmark: str | None = None,
    ordered: bool = True,
    progress: Progress | None = None,
) -> HandsResult:
    """Group the known pages of `collection` into hands, and locate the changes of hand.

    Args:
        collection: Has the pages. Any that lack a vector are encoded first.
        method: The name or path of the model.
        split: From -1, for fewer hands, to 1, for more.
        shelfmark: If given, only pages with this shelfmark are grouped.
        ordered: Whether the page order is used, if it proves informative.
        progress: Receives progress reports, and can cancel the operation.
    """
    if not -1 <= split <= 1:
        raise ExaminerError(f"split must be between -1 and 1, got {split}.")
    progress = progress or Progress()
    search_index, _ = load_complete_index(collection, method, progress)
    volume = load_volume(search_index, collection.entries(), shelfmark)
    return locate_changes_within_pages(assign_hands(volume, volume.records, split, ordered), progress)


def load_volume(search_index: SearchIndex, records: list[PageRecord], shelfmark: str | None = None) -> Volume:
    """Sort the `records` that have `shelfmark`, or all if it is None, and build their dendrogram."""
    records = sort_by_folio([record for record in records if shelfmark in (None, record.shelfmark)])
    if not records:
        raise ExaminerError("There are no pages to group.")
    if len(records) > _MAX_PAGE_COUNT:
        raise ExaminerError(
            f"At most {_MAX_PAGE_COUNT:,} pages can be grouped at once, and there are {len(records):,}. "
            "Choose one shelfmark."
        )
    gallery = search_index.gallery
    is_written = (gallery.letter_counts >= _MIN_LETTER_COUNT) & (gallery.script_types != ScriptType.PRINT)
    row_by_id = {record.id: row for row, record in enumerate(search_index.records) if is_written[row]}
    written_indices = np.array([index for index, record in enumerate(records) if record.id in row_by_id], int)
    gallery_rows = np.array([row_by_id[records[index].id] for index in written_indices], int)
    _logger.info("Loading a volume: page_count=%d written_count=%d", len(records), len(written_indices))
    return Volume(search_index, records, written_indices, gallery_rows, Dendrogram.from_gallery(gallery, gallery_rows))


def sort_by_folio(records: list[PageRecord]) -> list[PageRecord]:
    """Sort by shelfmark, then by folio. A page without a numeric folio stays after the record that precedes it."""
    sort_key_by_id = {}
    last_folio_key_by_shelfmark: dict[str, str] = {}
    for record in records:
        folio = record.folio.casefold().lstrip(_FOLIO_PREFIX_CHARACTERS)
        if folio[:1].isdigit():
            last_folio_key_by_shelfmark[record.shelfmark] = get_natural_sort_key(folio)
        folio_key = last_folio_key_by_shelfmark.get(record.shelfmark, "")
        sort_key_by_id[record.id] = (get_natural_sort_key(record.shelfmark), folio_key)
    return sorted(records, key=lambda record: sort_key_by_id[record.id])


def assign_hands(volume: Volume, records: list[PageRecord], split: float = 0, ordered: bool = True) -> HandsResult:
    """Partition `volume` into hands. Changes of hand are located between pages only.

    `records` are the current versions of `volume.records`, in the same order, with the user's latest decisions.
    See `hands` for `split` and `ordered`.
    """
    written_records = [records[index] for index in volume.written_indices]
    assigned_names = ["" if record.hand == NO_HAND else record.hand for record in written_records]
    partition = partition_pages(volume.dendrogram, split, ordered, assigned_names)
    assignments = [HandAssignment(record) for record in records]
    hand_keys: list[_HandKey | None] = [record.hand or None for record in records]
    for written_index, page_index in enumerate(volume.written_indices):
        assignments[page_index] = HandAssignment(
            records[page_index],
            doubtful=bool(partition.is_doubtful[written_index]),
            typicality=float(partition.typicality[written_index]),
        )
        if hand_keys[page_index] is None:
            label = int(partition.labels[written_index])
            hand_keys[page_index] = partition.name_by_label.get(label, label)
    number_by_key = _number_hands(hand_keys)
    assignments = [
        replace(assignment, hand=number_by_key.get(key)) for assignment, key in zip(assignments, hand_keys, strict=True)
    ]
    return HandsResult(
        volume=volume,
        leaves=assignments,
        names=_name_hands(number_by_key),
        changes=_find_changes_between_pages(assignments) if partition.is_ordered else [],
        ordered=partition.is_ordered,
    )


def _number_hands(hand_keys: list[_HandKey | None]) -> dict[_HandKey | None, int]:
    """Number the hands from 1, in order of first appearance."""
    distinct_keys = dict.fromkeys(key for key in hand_keys if key not in (None, NO_HAND))
    return {key: number for number, key in enumerate(distinct_keys, 1)}


def _name_hands(number_by_key: dict[_HandKey | None, int]) -> dict[int, str]:
    """Return each hand's name by its number. An unnamed hand gets the first unused name of the form "Hand N"."""
    default_names = (f"Hand {number}" for number in count(1))
    unused_names = (name for name in default_names if name not in number_by_key)
    return {number: key if isinstance(key, str) else next(unused_names) for key, number in number_by_key.items()}


def _find_changes_between_pages(assignments: list[HandAssignment]) -> list[HandChange]:
    """Return a change at each page whose hand differs from that of the previous page that has one."""
    indexed_hands = [(index, assignment.hand) for index, assignment in enumerate(assignments) if assignment.hand]
    return [
        HandChange(page_index, previous_hand, hand)
        for (_, previous_hand), (page_index, hand) in pairwise(indexed_hands)
        if previous_hand != hand
    ]
