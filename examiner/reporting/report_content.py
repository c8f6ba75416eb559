"""What the PDF report states, as plain data. This module imports no Qt."""

from dataclasses import dataclass

import numpy as np

from examiner.explanation.page_analysis import PageAnalysis
from examiner.explanation.traits import TraitRow
from examiner.reporting.user_crops import UserCrop
from examiner.store.audit import AuditRecord
from examiner.store.page_record import PageRecord

type PatchPair = tuple[np.ndarray, np.ndarray]  # a crop of the questioned page, then one of the known page


@dataclass(frozen=True)
class AnalyzedPage:
    record: PageRecord  # may hold newer notes than `analysis.record`
    analysis: PageAnalysis


@dataclass(frozen=True)
class RankingRow:
    """A writer with their closest page or, if no page has a writer, a page."""

    writer: str | None
    page_title: str
    score: float  # similarity, at most 1
    log10_lr: float | None  # None if the report gives no likelihood ratio


@dataclass(frozen=True, eq=False)
class RegionSection:
    """The result for a further hand on the questioned page."""

    headline: str
    explanation: str
    basis: str
    no_ratio_reason: str | None
    analysis: PageAnalysis
    ranking: list[RankingRow]  # best first


@dataclass(frozen=True)
class UnsearchedRow:
    record: PageRecord
    cause: str


@dataclass(frozen=True, eq=False)
class PageComparison:
    """The first questioned page that has writing, against the closest known page."""

    questioned: PageAnalysis
    known: PageAnalysis
    trait_rows: list[TraitRow]
    similar_pairs: list[PatchPair]
    dissimilar_pairs: list[PatchPair]
    rival_count: int  # the number of other writers in whose pages `similar_pairs` are rarer


@dataclass(frozen=True)
class ChartCrop:
    crop: UserCrop
    page: AnalyzedPage | None  # None if the crop's page has been removed or cannot be read


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportContent:
    """The input of `render_report`."""

    collection_name: str | None
    created_at: str  # local time, as printed
    program_version: str
    model_name: str
    model_identity: str
    headline: str
    explanation: str
    basis: str  # a statement of what was compared
    no_ratio_reason: str | None
    questioned_pages: list[AnalyzedPage]  # at least one; several are pooled
    ranking: list[RankingRow]  # best first
    other_regions: list[RegionSection]  # the hands other than the one that the rest of the report is about
    unsearched_rows: list[UnsearchedRow]
    unlisted_unsearched_count: int  # unsearched pages that `unsearched_rows` omits
    comparison: PageComparison | None
    comparison_error: str | None  # why `comparison` is None although there is a closest page
    chart_crops: list[ChartCrop]
    known_records: list[PageRecord]  # the closest pages of the leading writers
    outlier_records: list[PageRecord]  # those of `known_records` that are unlike their writer's other pages
    has_error_rates: bool  # whether resources/error-rates.csv was measured with this model
    last_audit_record: AuditRecord | None
    blind_review_statements: list[str]
