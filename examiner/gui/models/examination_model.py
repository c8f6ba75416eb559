"""The state of the Examine tab: the question, its answer and the selected known page."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from examiner.core.errors import ExaminerError
from examiner.core.progress import Progress
from examiner.explanation.page_analysis import PageAnalysis
from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.models.job_runner import JobQueue, translate_save_errors
from examiner.gui.models.page_cache import PageCache, PageLoader
from examiner.gui.models.rendered_page import DisplaySettings, RenderedPage
from examiner.pages.page import Markup
from examiner.reporting.user_crops import UserCrop, load_user_crops, serialize_user_crops
from examiner.services.cases.blind_review import record_blind_view
from examiner.services.cases.disclosure import Disclosure
from examiner.services.cases.question import PageSnapshot, Question, create_passage_question, create_unsaved_question
from examiner.services.cases.question_files import open_question, read_page_sources
from examiner.services.cases.question_ranking import AnswerRecorder, RankingRequest, rank_question
from examiner.services.identification.answer import Answer
from examiner.services.identification.search_index import PageMatch, UnsearchedPage
from examiner.services.page_source import PageSource
from examiner.store.collection import Collection
from examiner.store.page_record import PageChanges, PageKey, PageRecord

_logger = logging.getLogger(__name__)

type _RankingResult = tuple[Answer, Disclosure, list[PageAnalysis]]  # the list is empty for a page with one hand

_OPEN_JOB_KEY = "open questioned files"
_QUESTIONED_PAGE_JOB_KEY = "load questioned page"
_KNOWN_PAGE_JOB_KEY = "load known page"
_PREFETCH_JOB_KEY = "prefetch known pages"
_RANKING_JOB_KEY = "rank"


class ExaminationModel(QObject):
    """Holds the question and its results. Use it on the GUI thread only; its jobs receive immutable snapshots.

    Views read the attributes and change them only through methods.

    Attributes:
        question: What is being examined.
        answer: The latest ranking, for the selected hand. None until there is one, and while it is withheld.
        disclosure: Whether the answer, a line-up or neither may be shown.
        unsearched_pages: The known pages that the latest ranking could not compare.
        questioned_page: The first page of the question, once loaded. Its analysis is that of the selected hand.
        known_page: The selected match, once loaded.
        is_grouped_by_writer: Whether `get_matches` returns one page for each writer.
    """

    question_about_to_change = Signal()  # the previous question still accepts edits
    question_changed = Signal()
    questioned_page_loaded = Signal()
    known_page_loaded = Signal()
    answer_changed = Signal()
    grouping_changed = Signal()
    user_crops_changed = Signal()
    failed = Signal(str)  # why the question cannot be examined

    def __init__(self, collection_model: CollectionModel) -> None:
        super().__init__(collection_model)
        self.collection_model = collection_model
        self.question: Question | None = None
        self.answer: Answer | None = None
        self.disclosure = Disclosure()
        self.unsearched_pages: list[UnsearchedPage] = []
        self.questioned_page: RenderedPage | None = None
        self.known_page: RenderedPage | None = None
        self.is_grouped_by_writer = False
        self._jobs = collection_model.jobs
        self._display = DisplaySettings()
        self._is_review_requested = False
        self._unsaved_sources: dict[PageKey, PageSource] = {}  # those of the question, with the user's edits
        self._question_serial = 0
        self._whole_page: RenderedPage | None = None  # `questioned_page` with all its hands
        self._region_analyses: list[PageAnalysis] = []  # those of `answer.regions`, if there are several
        self._region_index = 0
        self._ranked_revision: int | None = None  # the collection's revision when the latest ranking was requested
        self._page_cache = PageCache()
        self._answer_recorder = AnswerRecorder()
        collection_model.closing.connect(lambda: self.set_question(None))
        collection_model.collection_opened.connect(self._on_collection_opened)
        collection_model.pages_changed.connect(self._on_pages_changed)
        collection_model.pages_edited.connect(self._on_pages_edited)
        collection_model.method_changed.connect(self._start_ranking)
        collection_model.pages_encoded.connect(self._start_ranking)

    @property
    def questioned_record(self) -> PageRecord | None:
        """The latest record of the displayed questioned page."""
        return self.get_latest_record(self.question.pages[0]) if self.question else None

    @property
    def is_blind(self) -> bool:
        """Whether a line-up is shown. Once begun, a blind review ends only with a recorded view."""
        return self.disclosure.line_up is not None

    @property
    def is_answer_shown(self) -> bool:
        return self.answer is not None and self.disclosure.shows_answer

    def get_latest_record(self, record: PageRecord) -> PageRecord:
        """Return `record` with the edits made since it was read, whether or not the page is stored."""
        if source := self._unsaved_sources.get(record.key):
            return source.record
        return self.collection_model.get_latest_record(record)

    def get_matches(self) -> list[PageMatch]:
        """Return the ranked pages, best first. There are none during a blind review."""
        if not self.answer or self.is_blind:
            return []
        if self.is_grouped_by_writer and self.answer.writers:
            return [PageMatch(match.best, match.score) for match in self.answer.writers]
        return self.answer.matches

    def get_user_crops(self) -> list[UserCrop]:
        record = self.questioned_record
        return load_user_crops(record) if record else []

    def find_record(self, key: PageKey) -> PageRecord | None:
        """Return the record with `key` among the pages of the question, the selected match and the known pages."""
        records = [*self.question.pages, *self.question.against] if self.question else []
        if self.known_page:
            records.append(self.known_page.analysis.record)
        for record in records:
            if record.key == key:
                return record
        return self.collection_model.known_pages.get(key) if isinstance(key, int) else None

    def create_analysis_loader(self) -> Callable[[PageRecord], PageAnalysis]:
        """Return a thread-safe function that loads a page as it is now, whatever the model does afterward."""
        return self._create_page_loader().load_analysis

    def set_question(self, question: Question | None) -> None:
        """Discard the results of the previous question, and start loading and ranking `question`."""
        self.question_about_to_change.emit()
        if question is not self.question:  # selecting the same question again keeps the edits to its unsaved pages
            sources = question.unsaved_sources if question else ()
            self._unsaved_sources = {source.record.key: source for source in sources}
            self._question_serial += 1
        self.question = question
        self.answer = None
        self.disclosure = Disclosure()
        self.unsearched_pages = []
        self.questioned_page = None
        self._whole_page = None
        self._region_index = 0
        self.known_page = None
        for job_key in (_QUESTIONED_PAGE_JOB_KEY, _RANKING_JOB_KEY, _KNOWN_PAGE_JOB_KEY, _PREFETCH_JOB_KEY):
            self._jobs.cancel_job(job_key)
        self.question_changed.emit()
        self._load_questioned_page()

    def open_files(self, paths: list[Path], against: list[Path] | None = None) -> None:
        """Examine the first page in `paths`: against the pages in `against` if given, or else the collection."""
        job = partial(_open_files, self.collection_model.collection, tuple(paths), tuple(against or ()))
        self._jobs.submit_latest(_OPEN_JOB_KEY, job, self._on_files_opened)

    def examine_passage(self, record: PageRecord, markup: Markup) -> None:
        """Make the passage of `record` that `markup` selects the question. The page itself is not modified."""
        self.set_question(create_passage_question(self._take_snapshot().get_source(record), markup))

    def search_other_collection(self, directory: Path) -> None:
        """Open the collection in `directory`, and search it for the questioned page without storing that page."""
        if record := self.questioned_record:
            question = create_unsaved_question(self._take_snapshot().get_source(record))
            self.collection_model.open_collection(directory, False, partial(self.set_question, question))

    def remove_questioned_page(self) -> None:
        """Remove the questioned page from the collection. Any other page is only closed."""
        record = self.questioned_record
        if record and record.id in self.collection_model.questioned_pages:
            self.collection_model.remove_pages([record])
        else:
            self.set_question(None)

    def select_region(self, region_index: int) -> None:
        """Show the hand at `region_index` in `answer.regions`, with its own answer."""
        self._region_index = region_index
        self._apply_region_selection()
        self.answer_changed.emit()

    def select_known_page(self, record: PageRecord | None, next_records: Sequence[PageRecord] = ()) -> None:
        """Load `record` as `known_page`, then prefetch `next_records`, which the user is likely to select next."""
        loader = self._create_page_loader()
        prefetch_pages = partial(loader.prefetch_pages, tuple(next_records))

        def on_loaded(page: RenderedPage | None) -> None:
            if page is not self.known_page:
                self.known_page = page
                self.known_page_loaded.emit()
            self._jobs.submit_latest(
                _PREFETCH_JOB_KEY, prefetch_pages, on_error=_log_prefetch_error, queue=JobQueue.BACKGROUND
            )

        def on_failed(error: Exception) -> None:
            on_loaded(None)
            if self.is_blind:  # the title or a path in the cause could name the writer
                error = ExaminerError("This sample cannot be read. Tools ▸ Find moved originals may restore it.")
            elif record and isinstance(error, ExaminerError):
                error = ExaminerError(f"{record.title}: {error}.")
            self._jobs.report_error(error)

        self._jobs.submit_latest(
            _KNOWN_PAGE_JOB_KEY, lambda _: loader.load_page(record) if record else None, on_loaded, on_failed
        )

    def set_display(self, display: DisplaySettings) -> None:
        """Render both pages again with `display`."""
        self._display = display
        self._load_questioned_page()

    def set_grouped_by_writer(self, is_grouped: bool) -> None:
        self.is_grouped_by_writer = is_grouped
        self.grouping_changed.emit()

    def set_blind_review(self, is_requested: bool) -> None:
        """Set whether unanswered pages get a blind review. Clearing it does not end an open review."""
        self._is_review_requested = is_requested
        self._start_ranking()

    def record_view(self, view: str) -> None:
        """End the blind review with the examiner's `view`. The answer is shown only after it has been saved."""
        record = self.questioned_record
        collection = self.collection_model.collection
        if record and collection:
            self._jobs.submit_write(
                lambda _: record_blind_view(collection, record, view), lambda _: self._start_ranking()
            )

    def set_user_crops(self, crops: list[UserCrop]) -> None:
        """Replace the crops of the questioned page. For a stored page, this is one undo step."""
        record = self.questioned_record
        if record is None:
            return
        chart = serialize_user_crops(crops)
        if record.is_stored:
            self.collection_model.edit_pages("change to the chart", {record.id: {"chart": chart}})
        else:
            source = self._unsaved_sources[record.key]
            self._unsaved_sources[record.key] = replace(source, record=source.record.apply_changes({"chart": chart}))
            self.user_crops_changed.emit()

    def set_markup(self, record: PageRecord, markup: Markup, undo_title: str) -> None:
        """Replace the markup of `record`, and rank again. For a stored page, this is one undo step."""
        if record.is_stored:
            self.collection_model.edit_pages(
                undo_title, lambda collection: {record.id: {"markup": collection.store_markup(markup)}}
            )
        else:
            source = self._unsaved_sources[record.key]
            edited_record = source.record.apply_changes({"markup": markup.to_json()})
            self._unsaved_sources[record.key] = replace(source, record=edited_record, markup=markup)
            self._load_questioned_page()

    def _take_snapshot(self) -> PageSnapshot:
        return PageSnapshot(
            collection=self.collection_model.collection,
            stored_records=self.collection_model.known_pages | self.collection_model.questioned_pages,
            unsaved_sources=dict(self._unsaved_sources),
            question_serial=self._question_serial,
        )

    def _create_page_loader(self) -> PageLoader:
        return PageLoader(self._take_snapshot(), self._display, self._page_cache)

    def _load_questioned_page(self) -> None:
        """Start loading the questioned page. Ranking follows, after which the view selects a known page again."""
        if record := self.questioned_record:
            loader = self._create_page_loader()
            self._jobs.submit_latest(
                _QUESTIONED_PAGE_JOB_KEY,
                lambda _: loader.load_page(record),
                self._on_questioned_page_loaded,
                self._on_job_failed,
            )

    def _start_ranking(self) -> None:
        if not self.question or not self.questioned_page:
            return
        self._ranked_revision = self.collection_model.revision
        request = RankingRequest(
            collection=self.collection_model.collection,
            question=self.question,
            question_serial=self._question_serial,
            model_name=self.collection_model.method,
            is_review_requested=self._is_review_requested,
            has_batch_job=self._jobs.has_batch_job,
        )
        job = partial(_rank_and_disclose, request, self._create_page_loader(), self._answer_recorder)
        self._jobs.submit_latest(_RANKING_JOB_KEY, job, partial(self._on_ranked, request), self._on_job_failed)

    def _on_files_opened(self, question: Question) -> None:
        self.collection_model.insert_questioned_pages(question.pages)
        self.collection_model.refresh()
        self.set_question(question)

    def _on_questioned_page_loaded(self, page: RenderedPage) -> None:
        self._whole_page = page
        self.questioned_page = page
        self.questioned_page_loaded.emit()
        self._start_ranking()

    def _apply_region_selection(self) -> None:
        """Make `answer` and `questioned_page` those of the selected hand, or of the whole page if it has one hand."""
        page = self._whole_page
        if page and self.answer and self._region_analyses:
            if self._region_index >= len(self._region_analyses):
                self._region_index = 0
            self.answer = replace(self.answer.regions[self._region_index], regions=self.answer.regions)
            page = replace(page, analysis=self._region_analyses[self._region_index])
        if page and self.questioned_page and page.analysis is not self.questioned_page.analysis:
            self.questioned_page = page
            self.questioned_page_loaded.emit()

    def _on_ranked(self, request: RankingRequest, result: _RankingResult) -> None:
        answer, disclosure, self._region_analyses = result
        is_first_result = not self.answer and self.disclosure.shows_answer
        self.disclosure = disclosure
        # A search can find a corrupt segment. Encode only once per question, so that a failing encoder cannot loop.
        if is_first_result and not request.has_batch_job and answer.unsearched:
            _logger.debug("Requested encoding, because %d known pages were not searched.", len(answer.unsearched))
            self.collection_model.encode_missing_pages()
        self.answer = None if disclosure.withheld_reason else answer
        self.unsearched_pages = answer.unsearched
        self._apply_region_selection()
        if disclosure.notice:
            self.collection_model.show_status(disclosure.notice)
        self.answer_changed.emit()

    def _on_job_failed(self, error: Exception) -> None:
        if isinstance(error, ExaminerError):
            self.failed.emit(str(error))
        else:
            self._jobs.report_error(error)

    def _on_collection_opened(self) -> None:
        self._page_cache.clear()
        first_record = next(iter(self.collection_model.questioned_pages.values()), None)
        self.set_question(Question((first_record,)) if first_record else None)

    def _on_pages_changed(self) -> None:
        is_outdated = self.collection_model.revision != self._ranked_revision
        if is_outdated or self.disclosure.withheld_reason or self.unsearched_pages:
            self._start_ranking()

    def _on_pages_edited(self, changes: PageChanges) -> None:
        record = self.questioned_record
        if record and changes.get(record.id, {}).get("removed"):
            self.set_question(None)
        elif any("markup" in values for values in changes.values()):
            self._load_questioned_page()
        if any("chart" in values for values in changes.values()):
            self.user_crops_changed.emit()


def _open_files(
    collection: Collection | None, questioned_paths: Sequence[Path], known_paths: Sequence[Path], progress: Progress
) -> Question:
    """Run on a worker thread. Only a failure to store the pages is reported if the job has been replaced."""
    questioned_sources = read_page_sources(questioned_paths, "questioned")
    known_sources = read_page_sources(known_paths, "known") if known_paths else []
    with translate_save_errors():
        return open_question(collection, questioned_sources, known_sources)


def _rank_and_disclose(
    request: RankingRequest, loader: PageLoader, recorder: AnswerRecorder, progress: Progress
) -> _RankingResult:
    """Run on a worker thread. Only a failure to write the audit log is reported if the job has been replaced."""
    answer = rank_question(request, loader.load_analysis)
    region_analyses = [
        loader.load_analysis(request.question.pages[0]).select_region(region.region_markup)
        for region in answer.regions
        if region.region_markup
    ]
    for analysis in region_analyses:
        analysis.preload()
    with translate_save_errors():
        return answer, recorder.disclose_answer(request, answer, progress), region_analyses


def _log_prefetch_error(error: Exception) -> None:
    """The user sees the error only on selecting the page, which loads it again."""
    _logger.debug("Prefetching known pages failed with %s.", type(error).__name__)
