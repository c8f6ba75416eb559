"""Gather the content of the PDF report, which holds everything that a colleague needs to check an answer."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from importlib import metadata
from pathlib import Path

from examiner.core.errors import ExaminerError, UnreadableFileError
from examiner.core.progress import Progress
from examiner.encoders.registry import DEFAULT_MODEL_NAME
from examiner.explanation.page_analysis import PageAnalysis
from examiner.pages.discovery import PathArgument, compute_sha256, to_path_list
from examiner.reporting.report_content import (
    AnalyzedPage,
    ChartCrop,
    PageComparison,
    RankingRow,
    RegionSection,
    ReportContent,
    UnsearchedRow,
)
from examiner.reporting.user_crops import load_user_crops
from examiner.services.cases.blind_review import describe_blind_review
from examiner.services.cases.questioned_pages import store_questioned_pages
from examiner.services.cases.selection import select
from examiner.services.export import open_output_file, require_suffix
from examiner.services.identification.answer import Answer
from examiner.services.identification.audit import log_answers
from examiner.services.identification.explanations import AnalysisLoader, build_patch_chart, compute_trait_rows
from examiner.services.identification.outliers import find_outlier_pages
from examiner.services.identification.region_search import identify_region_writers
from examiner.services.identification.search_index import load_complete_index
from examiner.services.output_guard import check_output_path
from examiner.services.page_source import PageSource, Skipped, iter_page_sources
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord

_MAX_RANKING_ROW_COUNT = 10
_MAX_UNSEARCHED_ROW_COUNT = 500
_MAX_DETAILED_MATCH_COUNT = 3  # the leading matches, whose pages are listed with their hashes
_PROGRESS_STAGE = "Writing the report"
_PROGRESS_STEP_COUNT = 4

_logger = logging.getLogger(__name__)


def report(
    collection: Collection,
    questioned: PathArgument,
    target: Path | str,
    method: str = DEFAULT_MODEL_NAME,
    progress: Progress | None = None,
    *,
    overwrite: bool = False,
) -> Answer:
    """Query `collection` with the pooled `questioned` pages, write the PDF report, and return the answer.

    Args:
        collection: The known writing. It stores the questioned files, unless it is read-only.
        questioned: Files, or the names of questioned pages that `collection` already stores.
        target: The PDF file to write.
        method: The name of the model.
        progress: Receives progress, and can cancel the call.
        overwrite: Whether to replace a `target` that is not an unmodified output of Examiner.
    """
    require_suffix(target, ".pdf")
    paths = to_path_list(questioned)
    input_files = [file for file in map(_find_containing_file, paths) if file]
    check_output_path(target, overwrite, collection=collection, inputs=input_files)
    pages = [page for path in paths for page in _resolve_questioned_pages(collection, path)]
    if not pages:
        raise ExaminerError("There is no questioned page to report on.")
    progress = progress or Progress()
    records = []
    unsaved_sources = {}
    for page in pages:
        if isinstance(page, PageRecord):
            records.append(page)
        elif collection.read_only:
            records.append(page.record)
            unsaved_sources[page.record] = page
        else:
            records.extend(store_questioned_pages(collection, [page]))

    @cache
    def load_analysis(record: PageRecord) -> PageAnalysis:
        source = unsaved_sources.get(record) or PageSource.from_collection(collection, record)
        return PageAnalysis.from_source(source, collection)

    search_index, _ = load_complete_index(collection, method, progress)
    analyses = [load_analysis(record) for record in records]
    # The query and the report share one cache, so that no known page is analyzed twice.
    search_index = replace(search_index, load_analysis=load_analysis)
    answer = identify_region_writers(search_index, analyses, _MAX_RANKING_ROW_COUNT)
    log_answers(collection, [answer])
    write_report(target, answer, records, load_analysis, collection, progress, overwrite=overwrite)
    return answer


def write_report(
    target: Path | str,
    answer: Answer,
    records: Sequence[PageRecord],
    load_analysis: AnalysisLoader,
    collection: Collection | None,
    progress: Progress,
    *,
    overwrite: bool = False,
) -> None:
    """Write the PDF report on an existing `answer`, and record it in the audit log. May run on a worker thread.

    Args:
        target: The PDF file to write.
        answer: The result of the query.
        records: The questioned pages, with their latest notes, conclusions and crops.
        load_analysis: Returns the analysis of any questioned or known page.
        collection: The open collection, or None if the pages are in no collection.
        progress: Receives progress, and can cancel the call.
        overwrite: Whether to replace a `target` that is not an unmodified output of Examiner.
    """
    from examiner.reporting.report import render_report  # Imports Qt, which no other service needs.

    require_suffix(target, ".pdf")
    check_output_path(target, overwrite, collection=collection)
    questioned_pages = [AnalyzedPage(record, load_analysis(record)) for record in records]
    progress.report(_PROGRESS_STAGE, 1, _PROGRESS_STEP_COUNT)
    content = _gather_content(answer, questioned_pages, load_analysis, collection)
    progress.report(_PROGRESS_STAGE, 2, _PROGRESS_STEP_COUNT)
    pdf_bytes = render_report(content)
    progress.report(_PROGRESS_STAGE, 3, _PROGRESS_STEP_COUNT)
    with open_output_file(target, overwrite, collection=collection) as file:
        file.write(pdf_bytes)
    if collection:
        details = {"pages": [record.sha256 for record in records], "sha256": compute_sha256(Path(target))}
        collection.append_audit_record("report", details)
    _logger.info("Wrote a report on %d questioned pages", len(records))


def _find_containing_file(path: Path) -> Path | None:
    """Return `path` if it is a file, or the archive of which it is a member."""
    return next((ancestor for ancestor in (path, *path.parents) if ancestor.is_file()), None)


def _resolve_questioned_pages(collection: Collection, path: Path) -> Sequence[PageRecord | PageSource]:
    """Return the pages in the file at `path` or, if there is none, the stored questioned pages of that name."""
    if not _find_containing_file(path):
        return select(collection, [str(path)], "questioned")
    sources = []
    for source in iter_page_sources(path):
        if isinstance(source, Skipped):
            raise UnreadableFileError(f"{source.path.name} cannot be read: {source.cause}.")
        sources.append(source)
    return sources


def _gather_content(
    answer: Answer, questioned_pages: list[AnalyzedPage], load_analysis: AnalysisLoader, collection: Collection | None
) -> ReportContent:
    questioned_records = [page.record for page in questioned_pages]
    first_page = questioned_pages[0]
    other_regions = [_build_region_section(region, first_page.analysis) for region in answer.other_regions]
    if answer.region_markup:
        questioned_pages = [replace(first_page, analysis=first_page.analysis.select_region(answer.region_markup))]
    closest_record = _get_closest_record(answer)
    comparison = None
    comparison_error = None
    if closest_record:
        try:
            comparison = _compare_pages(answer, questioned_pages, load_analysis(closest_record), load_analysis)
        except UnreadableFileError as error:
            _logger.info("The closest known page, id %d, cannot be read", closest_record.id)
            comparison_error = f"The closest known page, {closest_record.title}, cannot be shown: {error}."
    known_records = _list_known_records(answer, collection)
    known_keys = {record.key for record in known_records}
    outlier_records = find_outlier_pages(collection) if collection else []
    unsearched_rows = [UnsearchedRow(page.entry, page.cause) for page in answer.unsearched[:_MAX_UNSEARCHED_ROW_COUNT]]
    audit_records = collection.get_audit_records(1) if collection else []
    review_statements = [describe_blind_review(collection, record) for record in questioned_records]
    return ReportContent(
        collection_name=collection.name if collection else None,
        created_at=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        program_version=metadata.version("handwriting-examiner"),
        model_name=answer.method,
        model_identity=answer.model,
        headline=answer.headline,
        explanation=answer.explanation,
        basis=answer.basis,
        no_ratio_reason=answer.why_no_ratio,
        questioned_pages=questioned_pages,
        ranking=_build_ranking(answer),
        other_regions=other_regions,
        unsearched_rows=unsearched_rows,
        unlisted_unsearched_count=len(answer.unsearched) - len(unsearched_rows),
        comparison=comparison,
        comparison_error=comparison_error,
        chart_crops=_load_chart_crops(questioned_records, answer, load_analysis, collection),
        known_records=known_records,
        outlier_records=[record for record in outlier_records if record.key in known_keys],
        has_error_rates=answer.method == DEFAULT_MODEL_NAME,
        last_audit_record=audit_records[0] if audit_records else None,
        blind_review_statements=[statement for statement in review_statements if statement],
    )


def _build_region_section(region: Answer, page_analysis: PageAnalysis) -> RegionSection:
    """Describe `region`, which is one of several hands on the page of `page_analysis`."""
    assert region.region_markup is not None
    return RegionSection(
        headline=region.headline,
        explanation=region.explanation,
        basis=region.basis,
        no_ratio_reason=region.why_no_ratio,
        analysis=page_analysis.select_region(region.region_markup),
        ranking=_build_ranking(region),
    )


def _get_closest_record(answer: Answer) -> PageRecord | None:
    """Return the leading writer's closest page or, for a copy or without writers, the closest of all pages."""
    if not answer.matches:
        return None
    if answer.writers and not answer.copy_of:
        return answer.writers[0].best
    return answer.matches[0].entry


def _build_ranking(answer: Answer) -> list[RankingRow]:
    """Return one row per writer or, if no page has a writer, one per page. A copy of a known page gets no ratios."""
    if not answer.writers:
        return [
            RankingRow(writer=None, page_title=match.entry.title, score=match.score, log10_lr=None)
            for match in answer.matches[:_MAX_RANKING_ROW_COUNT]
        ]
    return [
        RankingRow(
            writer=match.writer,
            page_title=match.best.title,
            score=match.score,
            log10_lr=None if answer.copy_of else match.log10_lr,
        )
        for match in answer.writers[:_MAX_RANKING_ROW_COUNT]
    ]


def _compare_pages(
    answer: Answer, questioned_pages: Sequence[AnalyzedPage], known: PageAnalysis, load_analysis: AnalysisLoader
) -> PageComparison:
    """Compare `known` with the first of `questioned_pages` that has writing."""
    questioned = next(page.analysis for page in questioned_pages if page.analysis.ink_or_none)
    chart = build_patch_chart(answer, questioned, known, load_analysis)
    return PageComparison(
        questioned=questioned,
        known=known,
        trait_rows=compute_trait_rows(answer, questioned, known, load_analysis),
        similar_pairs=chart.similar_pairs,
        dissimilar_pairs=chart.dissimilar_pairs,
        rival_count=chart.other_writer_count,
    )


def _list_known_records(answer: Answer, collection: Collection | None) -> list[PageRecord]:
    """Return the latest records of the leading writers' closest pages or, without writers, of the closest pages."""
    regions = (answer, *answer.other_regions)
    writer_matches = [match for region in regions for match in region.writers[:_MAX_DETAILED_MATCH_COUNT]]
    records = [record for match in writer_matches for record in match.pages]
    if not records:
        records = [match.entry for region in regions for match in region.matches[:_MAX_DETAILED_MATCH_COUNT]]
    distinct_records = {record.key: record for record in records}.values()
    return [_reload_record(record, collection) for record in distinct_records]


def _reload_record(record: PageRecord, collection: Collection | None) -> PageRecord:
    """Return the stored version of `record`, which may have been edited since the query, or else `record`."""
    if collection is None or not record.is_stored:
        return record
    return collection.get_page(record.id) or record


def _load_chart_crops(
    questioned_records: Sequence[PageRecord],
    answer: Answer,
    load_analysis: AnalysisLoader,
    collection: Collection | None,
) -> list[ChartCrop]:
    """Return the user's crops that are stored with `questioned_records`, each with the page that it shows."""
    matched_records = [match.entry for match in answer.matches]
    record_by_key = {record.key: record for record in (*questioned_records, *matched_records)}
    chart_crops = []
    for questioned_record in questioned_records:
        for crop in load_user_crops(questioned_record):
            record = record_by_key.get(crop.page)
            if record is None and collection and isinstance(crop.page, int):  # A stored page's key is its id.
                record = collection.get_page(crop.page)
            page = _load_readable_page(record, load_analysis) if record else None
            chart_crops.append(ChartCrop(crop, page))
    return chart_crops


def _load_readable_page(record: PageRecord, load_analysis: AnalysisLoader) -> AnalyzedPage | None:
    """Return the page with its analysis, or None if its file cannot be read."""
    try:
        return AnalyzedPage(record, load_analysis(record))
    except UnreadableFileError:
        _logger.info("The page of a crop, id %d, cannot be read", record.id)
        return None
