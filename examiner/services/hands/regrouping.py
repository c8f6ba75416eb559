"""Group a volume again after an edit or a change of options, reusing its similarity matrix where that is valid."""

import logging
from dataclasses import dataclass

from examiner.services.hands.grouping import assign_hands, load_volume, sort_by_folio
from examiner.services.hands.results import HandsResult, Volume
from examiner.services.identification.search_index import SearchIndex, load_index
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class GroupingOptions:
    split: float = 0.0  # in [-1, 1]; a higher value gives more hands
    is_ordered: bool = True  # whether the order of the pages may count as evidence
    shelfmark: str | None = None  # None selects every page


@dataclass(frozen=True, eq=False)
class GroupingRequest:
    collection: Collection
    method: str
    records: tuple[PageRecord, ...]  # every known page, with the historian's latest decisions
    options: GroupingOptions
    previous_volume: Volume | None


def regroup_pages(request: GroupingRequest) -> HandsResult:
    """Group the pages that are already encoded. The volume's 2D projection is computed too."""
    options = request.options
    search_index = load_index(request.collection, request.method)
    records = sort_by_folio([record for record in request.records if options.shelfmark in (None, record.shelfmark)])
    volume = request.previous_volume
    if volume is None or not _is_volume_current(volume, search_index, records):
        _logger.debug("Computing the similarity matrix of %d pages", len(records))
        volume = load_volume(search_index, list(request.records), options.shelfmark)
    volume.preload_projection()
    return assign_hands(volume, records, options.split, options.is_ordered)


def _is_volume_current(volume: Volume, search_index: SearchIndex, records: list[PageRecord]) -> bool:
    """Whether `volume` has the same pages and vectors. Names and decisions do not affect similarity."""
    previous_index = volume.search_index
    return (
        _list_page_versions(volume.records) == _list_page_versions(records)
        and not previous_index.unencoded_count
        and previous_index.model.identity == search_index.model.identity
        and len(previous_index.records) == len(search_index.records)
    )


def _list_page_versions(records: list[PageRecord]) -> list[tuple[int, str]]:
    return [(record.id, record.markup) for record in records]
