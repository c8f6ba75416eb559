"""Compare a questioned page with one writer's pages, without a gallery of other writers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations

import numpy as np

from examiner.core.errors import ExaminerError, UnreadableFileError
from examiner.core.parallel import map_parallel
from examiner.core.progress import Progress
from examiner.encoders.model import Model
from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.explanation.page_analysis import PageAnalysis
from examiner.pages.discovery import PathArgument
from examiner.reporting.statements import UNNAMED_WRITER, format_missing_ratio, format_propositions, format_strength
from examiner.scoring.gallery import Gallery
from examiner.services.identification.search_index import SearchIndex
from examiner.services.identification.writer_search import identify_writer
from examiner.services.ingest.encoding import encode_page
from examiner.services.page_source import PageSource, Skipped, iter_page_sources
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

_MAX_PAIRWISE_PAGE_COUNT = 30


@dataclass(frozen=True)
class Comparison:
    """The evidence that one writer wrote the questioned text."""

    score: float
    log10_lr: float | None
    statement: str  # the ratio in words, or the reason that there is none
    propositions: tuple[str, str] = format_propositions(UNNAMED_WRITER)
    skipped: list[Skipped] = field(default_factory=list)  # files that could not be read


def compare(questioned: PathArgument, known: PathArgument, method: str = DEFAULT_MODEL_NAME) -> Comparison:
    """Compare the pooled pages of `questioned` with the pages of `known`, which are all treated as one writer's.

    Raises:
        ExaminerError: If either side has no readable page with handwriting.
    """
    model = load_model(method)
    questioned_sources = list(iter_page_sources(questioned))
    known_sources = list(iter_page_sources(known, "known"))
    results = list(map_parallel(partial(_load_and_encode_page, model=model), [*questioned_sources, *known_sources]))
    skipped = [result for result in results if isinstance(result, Skipped)]
    questioned_analyses = [result for result in results[: len(questioned_sources)] if isinstance(result, PageAnalysis)]
    known_analyses = [result for result in results[len(questioned_sources) :] if isinstance(result, PageAnalysis)]
    _logger.info(
        "Comparing pages: questioned_count=%d known_count=%d skipped_count=%d",
        len(questioned_analyses),
        len(known_analyses),
        len(skipped),
    )
    if not questioned_analyses or not known_analyses:
        raise ExaminerError(" ".join(["There is nothing to compare.", *map(str, skipped)]))
    if not any(analysis.ink_or_none for analysis in questioned_analyses):
        raise ExaminerError("No handwriting was found on the questioned page.")
    return replace(_compare_analyses(questioned_analyses, known_analyses, model), skipped=skipped)


def compare_questioned_pages(
    collection: Collection, method: str, progress: Progress
) -> list[tuple[PageRecord, PageRecord, Comparison]]:
    """Compare every pair of the collection's questioned pages that have writing. The highest score comes first."""
    records = collection.entries("questioned")
    model = load_model(method, collection.model_directory)
    if len(records) > _MAX_PAIRWISE_PAGE_COUNT:
        raise ExaminerError(
            f"At most {_MAX_PAIRWISE_PAGE_COUNT} questioned pages can be compared in pairs, and there are "
            f"{len(records):,}. For more, use Hands."
        )
    analyses = [
        PageAnalysis.from_source(PageSource.from_collection(collection, record))
        for record in progress.track("Reading", records, len(records))
    ]
    pairs = list(combinations([analysis for analysis in analyses if analysis.ink_or_none], 2))
    comparisons = [
        (first.record, second.record, _compare_analyses([first], [second], model))
        for first, second in progress.track("Comparing", pairs, len(pairs))
    ]
    return sorted(comparisons, key=lambda pair: -pair[2].score)


def create_index_from_pages(analyses: Sequence[PageAnalysis], model: Model) -> SearchIndex:
    """Build a search index in which all `analyses` that have writing belong to the writer of the first."""
    encoded_analyses = []
    features = []
    for analysis in analyses:
        feature = encode_page(analysis.encoder_input, model)
        if not feature.error_message:
            encoded_analyses.append(analysis)
            features.append(feature)
    if not features:
        raise ExaminerError("No handwriting was found on the known pages.")
    writer = encoded_analyses[0].record.writer or UNNAMED_WRITER
    records = [replace(analysis.record, writer=writer) for analysis in encoded_analyses]
    # Keyed by the whole record: two copies of one file have the same key, but may have different layout files.
    analysis_by_record = dict(zip(records, encoded_analyses, strict=True))
    gallery = Gallery(
        encoder=model.encoder,
        vectors=np.array([feature.values for feature in features], np.float32),
        letter_counts=np.array([feature.letter_count for feature in features]),
        script_types=np.array([feature.script_type for feature in features]),
        writers=[writer] * len(features),
    )
    return SearchIndex(model, records, gallery, load_analysis=analysis_by_record.__getitem__)


def _load_and_encode_page(source: PageSource | Skipped, model: Model) -> PageAnalysis | Skipped:
    """Read the page on a worker thread, and leave its vector in the encoder input's cache."""
    if isinstance(source, Skipped):
        return source
    try:
        analysis = PageAnalysis.from_source(source)
        encode_page(analysis.encoder_input, model)
    except UnreadableFileError as error:
        return Skipped(source.path, str(error))
    return analysis


def _compare_analyses(questioned: Sequence[PageAnalysis], known: Sequence[PageAnalysis], model: Model) -> Comparison:
    answer = identify_writer(create_index_from_pages(known, model), questioned, top=1)
    (match,) = answer.writers
    if answer.copy_of:
        return Comparison(match.score, None, f"{answer.headline}. {answer.explanation}")
    if match.log10_lr is None:
        return Comparison(match.score, None, format_missing_ratio(answer.why_no_ratio))
    return Comparison(match.score, match.log10_lr, format_strength(match.log10_lr, UNNAMED_WRITER))
