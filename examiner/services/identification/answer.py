"""The result of a query."""

from dataclasses import dataclass, field

from examiner.pages.page import Markup
from examiner.scoring.decision import Verdict
from examiner.services.identification.match_checks import UncheckedPage
from examiner.services.identification.search_index import PageMatch, UnsearchedPage
from examiner.store.page_record import PageRecord


@dataclass(frozen=True)
class WriterMatch:
    """A known writer's score against the questioned text."""

    writer: str
    score: float
    log10_lr: float | None
    pages: tuple[PageRecord, ...]  # the writer's highest-scoring pages, best first

    @property
    def best(self) -> PageRecord:
        """The writer's highest-scoring page."""
        return self.pages[0]


@dataclass(frozen=True)
class Answer:
    """The ranking and verdict for one hand on a questioned page, or for pooled pages. See docs/results.md."""

    questioned: tuple[PageRecord, ...]
    verdict: Verdict
    candidates: list[str]  # writer names, highest score first
    headline: str
    explanation: str
    basis: str  # a sentence that states what was compared
    why_no_ratio: str | None
    copy_of: PageRecord | None  # the known page that shows the same document as the questioned page
    letters: float  # the estimated number of letters in the questioned text
    matches: list[PageMatch]  # best first
    writers: list[WriterMatch]  # best first
    method: str  # the model's name
    model: str  # the model's identity
    searched: int = 0  # the number of known pages that were compared
    unsearched: list[UnsearchedPage] = field(default_factory=list)
    shared_marks: list[PageRecord] = field(default_factory=list)  # known pages with the questioned page's printed form
    unchecked: list[UncheckedPage] = field(default_factory=list)
    box: tuple[int, int, int, int] | None = None  # left, top, right and bottom of the writing, on the first page
    regions: list[Answer] = field(default_factory=list)  # one per hand, largest first; each has no `regions` itself
    # These two are set only if the page has several hands.
    region_name: str | None = None  # such as "Hand A"
    region_markup: Markup | None = None  # selects the hand's lines

    @property
    def other_regions(self) -> list[Answer]:
        """The answers for the page's hands other than this one."""
        return [region for region in self.regions if region.region_name != self.region_name]
