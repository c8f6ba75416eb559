"""Export the hands of a volume as CSV and as TEI. `overwrite` and `collection` are as in `check_output_path`."""

import logging
from pathlib import Path

from examiner.reporting.csv_export import HandTableRow, write_distance_matrix, write_hand_table
from examiner.reporting.page_titles import PageTitles
from examiner.reporting.tei_export import HandScope, TeiHand, TeiLineChange, TeiPage, write_tei_document
from examiner.services.export import open_output_file, require_suffix
from examiner.services.hands.results import HandsResult
from examiner.store.collection import Collection

_MIN_MAJOR_HAND_PAGE_FRACTION = 0.25

_logger = logging.getLogger(__name__)


def get_unsearched_causes(result: HandsResult) -> dict[int, str]:
    """Map the id of each page that was not compared to the cause."""
    return {page.entry.id: page.cause for page in result.unsearched}


def get_leaf_titles(result: HandsResult) -> list[str]:
    """Return each leaf's folio, or else a title that tells files of one name apart."""
    page_titles = PageTitles(leaf.entry for leaf in result.leaves)
    return [leaf.title if leaf.entry.folio else page_titles.get_title(leaf.entry) for leaf in result.leaves]


def write_pages_csv(
    result: HandsResult, path: Path | str, overwrite: bool = False, *, collection: Collection | None = None
) -> None:
    """Write one row per page, with its hand."""
    require_suffix(path, ".csv")
    change_line_by_leaf_index = {change.leaf_index: change.line for change in result.changes}
    cause_by_page_id = get_unsearched_causes(result)
    rows = [
        HandTableRow(
            record=leaf.entry,
            hand_name=result.get_hand_name(leaf.hand) if leaf.hand else None,
            is_doubtful=leaf.doubtful,
            change_line=change_line_by_leaf_index.get(leaf_index),
            unsearched_cause=cause_by_page_id.get(leaf.entry.id),
        )
        for leaf_index, leaf in enumerate(result.leaves)
    ]
    with open_output_file(path, overwrite, collection=collection) as file:
        write_hand_table(file, rows)
    _logger.info("Exported the hands of %d pages as CSV", len(rows))


def write_distances_csv(
    result: HandsResult, path: Path | str, overwrite: bool = False, *, collection: Collection | None = None
) -> None:
    """Write 1 - similarity for the pages that have writing. Unsearched pages come last, with empty cells."""
    require_suffix(path, ".csv")
    leaf_titles = get_leaf_titles(result)
    cause_by_page_id = get_unsearched_causes(result)
    compared_titles = [leaf_titles[index] for index in result.volume.written_indices]
    unsearched_titles = [
        title for title, leaf in zip(leaf_titles, result.leaves, strict=True) if leaf.entry.id in cause_by_page_id
    ]
    with open_output_file(path, overwrite, collection=collection) as file:
        write_distance_matrix(file, compared_titles, result.volume.dendrogram.similarity, unsearched_titles)
    _logger.info("Exported the distances between %d pages", len(compared_titles))


def write_tei(
    result: HandsResult, path: Path | str, overwrite: bool = False, *, collection: Collection | None = None
) -> None:
    """Write a TEI P5 skeleton: a handNote per hand, a pb per page, and a handShift wherever the hand changes."""
    require_suffix(path, ".xml")
    hands = [TeiHand(number, name, _classify_hand_scope(result, number)) for number, name in result.names.items()]
    pages = _build_tei_pages(result)
    with open_output_file(path, overwrite, collection=collection) as file:
        write_tei_document(file, hands, pages)
    _logger.info("Exported %d hands and %d pages as TEI", len(hands), len(pages))


def _classify_hand_scope(result: HandsResult, hand_number: int) -> HandScope:
    """Return the hand's TEI scope. No hand is `sole` while a page is unsearched, because that page may show another."""
    if len(result.names) == 1 and not result.unsearched:
        return "sole"
    page_count = len(result.get_typical_pages(hand_number))
    return "major" if page_count >= _MIN_MAJOR_HAND_PAGE_FRACTION * len(result.leaves) else "minor"


def _build_tei_pages(result: HandsResult) -> list[TeiPage]:
    change_by_leaf_index = {change.leaf_index: change for change in result.changes if change.line}
    cause_by_page_id = get_unsearched_causes(result)
    pages = []
    for leaf_index, (leaf, title) in enumerate(zip(result.leaves, get_leaf_titles(result), strict=True)):
        change = change_by_leaf_index.get(leaf_index)
        page = TeiPage(
            title=title,
            shelfmark=leaf.entry.shelfmark,
            first_hand_number=change.earlier_hand if change else leaf.hand,
            line_change=TeiLineChange(change.line, change.later_hand) if change and change.line else None,
            is_doubtful=leaf.doubtful,
            is_decided_by_user=bool(leaf.entry.hand),
            unsearched_cause=cause_by_page_id.get(leaf.entry.id),
        )
        pages.append(page)
    return pages
