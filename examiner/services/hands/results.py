"""The data types of a grouping of pages into hands."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from examiner.clustering.dendrogram import Dendrogram
from examiner.clustering.projection import project_pca_2d
from examiner.services.identification.search_index import SearchIndex, UnsearchedPage
from examiner.store.page_record import PageRecord

NO_HAND = "(no hand)"  # stored in `PageRecord.hand` when a user excludes the page from every hand


@dataclass(frozen=True)
class HandAssignment:
    """One page and its hand."""

    entry: PageRecord
    hand: int | None = None  # the hand's number, from 1, in order of first appearance
    doubtful: bool = False
    typicality: float = 0  # the mean similarity to the hand's other pages

    @property
    def title(self) -> str:
        """The folio, if the page has one, and otherwise the file's title."""
        return f"{self.entry.folio} {self.entry.part}".strip() if self.entry.folio else self.entry.title


@dataclass(frozen=True)
class HandChange:
    """A position in the volume at which one hand follows another."""

    leaf_index: int  # an index into `HandsResult.leaves`
    earlier_hand: int  # the number of the earlier hand
    later_hand: int  # the number of the later hand
    line: int | None = None  # the later hand's first line, from 1; None if it starts with the page
    line_top_edge: tuple[tuple[float, float], ...] = ()  # the (x, y) ends of that line's top edge, in page pixels


@dataclass(frozen=True, eq=False)
class Volume:
    """Pages in reading order, with their dendrogram. Building it is the slow step; `assign_hands` is fast."""

    search_index: SearchIndex
    records: list[PageRecord]
    written_indices: np.ndarray  # (written_count,): indices into `records` of the pages with enough handwriting
    gallery_rows: np.ndarray  # (written_count,): the same pages' rows in `search_index.gallery`
    dendrogram: Dendrogram  # of the same pages

    @cached_property
    def projection(self) -> np.ndarray:
        """Shape (written_count, 2): the pages' first two principal components."""
        return project_pca_2d(self.search_index.vectors[self.gallery_rows])

    def preload_projection(self) -> np.ndarray:
        """Compute and cache `projection`, so that the GUI thread does not have to."""
        return self.projection


@dataclass(frozen=True, eq=False)
class HandsResult:
    """A grouping of a volume's pages into hands."""

    volume: Volume
    leaves: list[HandAssignment]  # one for each of `volume.records`
    names: dict[int, str]  # by hand number
    changes: list[HandChange]  # empty unless `ordered`, or a change was found within a page
    ordered: bool  # whether the page order proved informative, and was used

    @property
    def unsearched(self) -> list[UnsearchedPage]:
        """The pages of the volume that could not be compared."""
        page_ids = {record.id for record in self.volume.records}
        return [page for page in self.volume.search_index.unsearched if page.entry.id in page_ids]

    def get_hand_name(self, hand: int | None) -> str:
        return NO_HAND if hand is None else self.names[hand]

    def get_typical_pages(self, hand: int) -> list[HandAssignment]:
        """Return the pages of `hand` in descending typicality, with the doubtful ones last."""
        assignments = [assignment for assignment in self.leaves if assignment.hand == hand]
        return sorted(assignments, key=lambda assignment: (assignment.doubtful, -assignment.typicality))

    def describe_change(self, change: HandChange) -> str:
        """Return a sentence with the page, the line and the two hands."""
        location = self.leaves[change.leaf_index].title
        if change.line:
            location += f", line {change.line}"
        earlier_name = self.get_hand_name(change.earlier_hand)
        later_name = self.get_hand_name(change.later_hand)
        return f"{location}: {earlier_name} gives way to {later_name}"
