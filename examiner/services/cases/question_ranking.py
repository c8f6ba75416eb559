"""Rank the known writing for a question, and append each answer that is shown to the audit log."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

from examiner.core.progress import Progress
from examiner.encoders.registry import load_model
from examiner.explanation.page_analysis import PageAnalysis
from examiner.services.cases.disclosure import Disclosure, decide_disclosure
from examiner.services.cases.question import Question
from examiner.services.identification.answer import Answer
from examiner.services.identification.audit import log_answers
from examiner.services.identification.compare import create_index_from_pages
from examiner.services.identification.region_search import identify_region_writers
from examiner.services.identification.search_index import load_index
from examiner.services.identification.writer_search import identify_writer
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

_MAX_MATCH_COUNT = 100


@dataclass(frozen=True)
class RankingRequest:
    """The inputs of one ranking job."""

    collection: Collection | None
    question: Question
    question_serial: int  # see PageSnapshot
    model_name: str
    is_review_requested: bool
    has_batch_job: bool  # if set, known pages may still be arriving


def rank_question(request: RankingRequest, load_analysis: Callable[[PageRecord], PageAnalysis]) -> Answer:
    """Compare the questioned pages with the question's known pages or, if it has none, with the collection.

    The answer must pass through `AnswerRecorder.disclose_answer` before it is shown.
    """
    collection = request.collection
    question = request.question
    analyses = [load_analysis(record) for record in question.pages]
    stored_ids = [record.id for record in question.pages if record.is_stored]
    if question.against or not collection:
        known_analyses = [load_analysis(record) for record in question.against]
        model = load_model(request.model_name, collection.model_directory if collection else None)
        search_index = create_index_from_pages(known_analyses, model)
        return identify_writer(search_index, analyses, _MAX_MATCH_COUNT, leave_out=stored_ids)
    search_index = load_index(collection, request.model_name)
    return identify_region_writers(search_index, analyses, _MAX_MATCH_COUNT, leave_out=stored_ids)


class AnswerRecorder:
    """Decides whether an answer may be shown, and logs it if so. Thread-safe.

    A question is ranked again whenever known pages arrive, so a result equal to the previous one is not logged again.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()  # orders the audit records of overlapping ranking jobs
        self._last_logged_result: object = None

    def disclose_answer(self, request: RankingRequest, answer: Answer, progress: Progress) -> Disclosure:
        """Return what may be shown of `answer`. May begin a blind review; writes nothing if `progress` is cancelled."""
        with self._lock:
            progress.raise_if_cancelled()
            disclosure = decide_disclosure(
                request.collection,
                answer,
                request.question.against,
                is_review_requested=request.is_review_requested,
                is_gallery_complete=not request.has_batch_job and not answer.unsearched,
            )
            result = _identify_result(request, answer)
            if request.collection and disclosure.shows_answer and result != self._last_logged_result:
                log_answers(request.collection, [answer])
                self._last_logged_result = result
                _logger.debug("Logged the answer for %d questioned pages.", len(answer.questioned))
            return disclosure


def _identify_result(request: RankingRequest, answer: Answer) -> object:
    """Return a value that is equal for two answers if the second needs no audit record of its own."""
    # Two passages of one page have equal records, so only the serial tells them apart.
    serial = request.question_serial if request.question.unsaved_sources else None
    verdicts = [(region.verdict, region.candidates) for region in (answer, *answer.other_regions)]
    return request.collection, answer.questioned, serial, request.model_name, verdicts
