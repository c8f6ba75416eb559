"""Measure models on a collection's own labeled pages, by leave-one-out retrieval and cross-validated verdicts."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from examiner.core.errors import ExaminerError
from examiner.core.progress import Progress
from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.scoring.evidence import EvidenceResult, evaluate_evidence
from examiner.scoring.gallery import Gallery
from examiner.scoring.metrics import (
    Percentage,
    RetrievalMetrics,
    compute_cllr,
    compute_percentage,
    compute_relevant_ranks,
    compute_retrieval_metrics,
    compute_tippett_curve,
)
from examiner.services.identification.search_index import (
    SearchIndex,
    UnsearchedPage,
    load_complete_index,
    summarize_unsearched,
)
from examiner.services.ingest.encoding import encode_missing_pages
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

_MAX_QUERY_COUNT = 2000
_MAX_CONFUSION_COUNT = 200
_MAX_DIFFERENT_WRITER_COUNT_PER_QUERY = 500
_FOLD_COUNT = 5
_MISLEADING_LOG10_LR = 2
_TIPPETT_LOG10_LRS = np.linspace(-4, 4, 81)
_TIPPETT_DECIMAL_COUNT = 3
# The values of N that the table shows.
_TABLE_SOFT_RANKS = (1, 2, 5, 10)
_TABLE_HARD_RANKS = (2, 3, 5, 7)


@dataclass(frozen=True)
class Confusion:
    """A page whose highest-scoring match is by another writer."""

    page: PageRecord
    closest: PageRecord


@dataclass(frozen=True)
class LikelihoodRatioMetrics:
    """The accuracy of the verdicts and likelihood ratios."""

    cllr: float
    named: Percentage  # queries whose first candidate is the true writer
    misnamed: Percentage  # queries whose first candidate is another writer
    false_alarms: Percentage  # queries that have a candidate although the true writer was excluded
    misleading: float  # the percentage of different-writer pairs with a ratio of 100 or more
    at: list[float]  # the log10 ratios at which the Tippett curves are sampled
    same: list[float]  # the percentage of same-writer pairs that reach each of those
    different: list[float]  # the same for different-writer pairs


@dataclass(frozen=True)
class Evaluation:
    """The results for one model."""

    method: str
    retrieval: RetrievalMetrics
    ratios: LikelihoodRatioMetrics | None  # None if the model is not calibrated, or there is only one writer
    confused: list[Confusion]
    cautions: list[str]  # sentences on what limits the figures
    unsearched: list[UnsearchedPage]


@dataclass
class _VerdictOutcomes:
    """Accumulates the results of cross-validation."""

    is_named: list[bool] = field(default_factory=list)
    is_misnamed: list[bool] = field(default_factory=list)
    is_false_alarm: list[bool] = field(default_factory=list)
    same_writer_log10_lrs: list[float] = field(default_factory=list)
    different_writer_log10_lrs: list[float] = field(default_factory=list)

    def add_present_writer_result(self, evidence: EvidenceResult, true_writer_index: int) -> None:
        """Record a query whose writer is in the gallery. A missing ratio counts as 1."""
        is_named = evidence.candidates[:1] == [true_writer_index]
        self.is_named.append(is_named)
        self.is_misnamed.append(bool(evidence.candidates) and not is_named)
        log10_lrs = np.nan_to_num(evidence.log10_lrs)
        stride = 1 + len(log10_lrs) // _MAX_DIFFERENT_WRITER_COUNT_PER_QUERY
        self.same_writer_log10_lrs.append(log10_lrs[true_writer_index])
        self.different_writer_log10_lrs.extend(np.delete(log10_lrs, true_writer_index)[::stride])

    def compute_metrics(self, query_writer_indices: np.ndarray) -> LikelihoodRatioMetrics:
        same_writer = np.array(self.same_writer_log10_lrs)
        different_writer = np.array(self.different_writer_log10_lrs)
        return LikelihoodRatioMetrics(
            cllr=compute_cllr(same_writer, different_writer),
            named=compute_percentage(np.array(self.is_named), query_writer_indices),
            misnamed=compute_percentage(np.array(self.is_misnamed), query_writer_indices),
            false_alarms=compute_percentage(np.array(self.is_false_alarm), query_writer_indices),
            misleading=float(100 * np.mean(different_writer >= _MISLEADING_LOG10_LR)),
            at=_TIPPETT_LOG10_LRS.round(_TIPPETT_DECIMAL_COUNT).tolist(),
            same=compute_tippett_curve(same_writer, _TIPPETT_LOG10_LRS).round(_TIPPETT_DECIMAL_COUNT).tolist(),
            different=compute_tippett_curve(different_writer, _TIPPETT_LOG10_LRS)
            .round(_TIPPETT_DECIMAL_COUNT)
            .tolist(),
        )


def evaluate(
    collection: Collection, methods: str | Sequence[str] = (DEFAULT_MODEL_NAME,), progress: Progress | None = None
) -> list[Evaluation]:
    """Return an Evaluation for each model name in `methods`. Pages that lack a vector are encoded first.

    Raises:
        ExaminerError: If no named writer has two searchable pages.
    """
    methods = [methods] if isinstance(methods, str) else methods
    progress = progress or Progress()
    records = collection.entries()
    page_count_by_writer = Counter(record.writer for record in records if record.writer)
    if not any(page_count > 1 for page_count in page_count_by_writer.values()):
        raise ExaminerError("To evaluate, at least one named writer must have two pages.")
    encode_missing_pages(collection, [load_model(method, collection.model_directory) for method in methods], progress)
    # No index is kept in a variable, so that only one is in memory at a time.
    return [
        _evaluate_index(load_complete_index(collection, method, progress)[0], len(records), progress)
        for method in methods
    ]


def tabulate_evaluations(evaluations: Sequence[Evaluation]) -> list[list[str]]:
    """Return the rows of a table: the headings, then one row per metric, with a column for each evaluation."""
    columns = [_format_column(evaluation) for evaluation in evaluations]
    row_titles = dict.fromkeys(title for column in columns for title in column)
    return [[title, *(column.get(title, "–") for column in columns)] for title in row_titles]


def _format_column(evaluation: Evaluation) -> dict[str, str]:
    """Return the table cells of `evaluation` by row title."""
    metrics = evaluation.retrieval
    cells = {"": evaluation.method, "Pages left out": str(metrics.queries)}
    cells |= {f"Soft Top-{rank}": str(metrics.soft[rank]) for rank in _TABLE_SOFT_RANKS}
    hard_ranks = [rank for rank in _TABLE_HARD_RANKS if rank in metrics.hard]
    cells |= {f"Hard Top-{rank}": str(metrics.hard[rank]) for rank in hard_ranks}
    cells |= {f"Retrieval Top-{rank}": str(metrics.retrieval[rank]) for rank in hard_ranks}
    cells["mAP"] = str(metrics.mean_average_precision)
    if ratios := evaluation.ratios:
        cells["Writer named"] = str(ratios.named)
        cells["Wrong writer named"] = str(ratios.misnamed)
        cells["False alarms"] = str(ratios.false_alarms)
        cells["Misleading ratios"] = f"{ratios.misleading:.2f}"
        cells["Cllr"] = f"{ratios.cllr:.3f}"
    return cells


def _evaluate_index(search_index: SearchIndex, known_page_count: int, progress: Progress) -> Evaluation:
    """Evaluate one model. `known_page_count` includes the pages that are not in `search_index`."""
    query_rows = _find_rows_with_same_writer_page(search_index)
    cautions = _list_cautions(search_index, known_page_count)
    if len(query_rows) > _MAX_QUERY_COUNT:
        # Sorting by hash gives a pseudorandom sample that is the same in every run.
        query_rows = sorted(query_rows, key=lambda row: search_index.records[row].sha256)[:_MAX_QUERY_COUNT]
        cautions.insert(0, f"A sample of {_MAX_QUERY_COUNT:,} pages was left out in turn.")
    _logger.info("Evaluating: page_count=%d query_count=%d", len(search_index.records), len(query_rows))
    retrieval, confusions = _evaluate_retrieval(search_index, query_rows, progress)
    return Evaluation(
        method=search_index.model.name,
        retrieval=retrieval,
        ratios=_cross_validate_verdicts(search_index.gallery, query_rows, progress),
        confused=confusions[:_MAX_CONFUSION_COUNT],
        cautions=cautions,
        unsearched=search_index.unsearched,
    )


def _find_rows_with_same_writer_page(search_index: SearchIndex) -> list[int]:
    """Return the gallery rows whose writer has another page. Raises ExaminerError if there are none."""
    writer_indices = search_index.gallery.writer_indices.tolist()
    page_counts = Counter(writer_indices)
    rows = [
        row for row, writer_index in enumerate(writer_indices) if writer_index >= 0 and page_counts[writer_index] > 1
    ]
    if rows:
        return rows
    if search_index.unsearched:
        summary = summarize_unsearched(search_index.unsearched)
        raise ExaminerError(f"No named writer has two pages that can be searched ({summary}).")
    raise ExaminerError("No named writer has two pages on which handwriting was found.")


def _list_cautions(search_index: SearchIndex, known_page_count: int) -> list[str]:
    """Return sentences about pages that the figures omit, or that the model was fitted on."""
    model = search_index.model
    unsearched = search_index.unsearched
    blank_count = known_page_count - len(search_index.records) - len(unsearched)
    training_page_count = sum(record.sha256 in model.fitted_on for record in search_index.records)
    cautions = []
    if unsearched:
        cautions.append(
            f"{model.name}: the figures are incomplete, because {len(unsearched):,} page(s) were not "
            f"searched ({summarize_unsearched(unsearched)})."
        )
    if blank_count:
        cautions.append(f"{model.name}: {blank_count:,} page(s) with no usable writing are not counted.")
    if training_page_count:
        cautions.append(
            f"{model.name} was fitted on {training_page_count:,} of these pages, so its figures are too good."
        )
    return cautions


def _evaluate_retrieval(
    search_index: SearchIndex, query_rows: list[int], progress: Progress
) -> tuple[RetrievalMetrics, list[Confusion]]:
    """Rank the other pages for each of `query_rows`."""
    gallery = search_index.gallery
    ranks_by_query = []
    confusions = []
    for row in progress.track(f"Evaluating {search_index.model.name}", query_rows, len(query_rows)):
        page_scores = gallery.compute_scores(gallery.get_embedding(row).vectors, [row]).page_scores
        is_same_writer = gallery.writer_indices == gallery.writer_indices[row]
        # An unlabeled page is neither relevant nor irrelevant.
        is_counted = np.isfinite(page_scores) & (gallery.writer_indices >= 0)
        ranks = compute_relevant_ranks(page_scores[is_counted], is_same_writer[is_counted])
        ranks_by_query.append(ranks)
        if ranks[0] > 1:
            closest_row = np.where(is_counted & ~is_same_writer, page_scores, -np.inf).argmax()
            confusions.append(Confusion(search_index.records[row], search_index.records[closest_row]))
    return compute_retrieval_metrics(ranks_by_query, gallery.writer_indices[query_rows]), confusions


def _cross_validate_verdicts(
    gallery: Gallery, query_rows: list[int], progress: Progress
) -> LikelihoodRatioMetrics | None:
    """Query each of `query_rows` twice: with its writer's other pages in the gallery, and with none of them.

    Pages are held out in folds, so that a cohort is never fitted on the page that is queried.
    """
    if not gallery.calibration or len(gallery.writer_names) < 2:
        return None
    writer_indices = gallery.writer_indices
    page_folds = _assign_page_folds(writer_indices, query_rows)
    is_query = page_folds >= 0
    outcomes = _VerdictOutcomes()
    for fold in progress.track("Weighing", range(_FOLD_COUNT), _FOLD_COUNT):
        for evidence, true_writer_index in _query_held_out_pages(gallery, page_folds == fold, is_query):
            assert true_writer_index is not None  # `_assign_page_folds` leaves each writer a page in another fold
            outcomes.add_present_writer_result(evidence, true_writer_index)
        is_writer_held_out = (writer_indices % _FOLD_COUNT == fold) & (writer_indices >= 0)
        for evidence, _ in _query_held_out_pages(gallery, is_writer_held_out, is_query):
            outcomes.is_false_alarm.append(bool(evidence.candidates))
    return outcomes.compute_metrics(writer_indices[query_rows])


def _assign_page_folds(writer_indices: np.ndarray, query_rows: list[int]) -> np.ndarray:
    """Return each page's fold, or -1 if it is not queried. A writer's consecutive queries get consecutive folds."""
    page_folds = np.full(len(writer_indices), -1)
    assigned_counts: Counter[int] = Counter()
    for row in query_rows:
        writer_index = writer_indices[row]
        page_folds[row] = (assigned_counts[writer_index] + writer_index) % _FOLD_COUNT
        assigned_counts[writer_index] += 1
    return page_folds


def _query_held_out_pages(
    gallery: Gallery, is_held_out: np.ndarray, is_query: np.ndarray
) -> Iterator[tuple[EvidenceResult, int | None]]:
    """Search the pages that are not held out for each held-out query.

    Yields:
        The evidence, and the true writer's index in it, or None if all of that writer's pages are held out.
    """
    reduced_gallery = gallery.exclude_rows(is_held_out)
    index_by_writer = {name: index for index, name in enumerate(reduced_gallery.writer_names)}
    for row in np.flatnonzero(is_held_out & is_query).tolist():
        embedding = gallery.get_embedding(row)
        evidence = evaluate_evidence(reduced_gallery, embedding, reduced_gallery.compute_scores(embedding.vectors))
        yield evidence, index_by_writer.get(gallery.writer_names[gallery.writer_indices[row]])
