"""Fit the calibration on writers whom the encoder has not seen, across different pages, pens and captures."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from examiner.core.errors import NoWritingError
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import Encoder, ModelArrays, SupportsQueryAugmentation
from examiner.pages.page import Page
from examiner.scoring.calibration import Calibration
from examiner.scoring.cohort import Cohort, compute_absent_writer_z_scores, compute_cohort_z_scores
from examiner.synthesis.degradations import DEGRADATIONS, crop_excerpt
from examiner.training.example import TrainingExample
from examiner.training.fit_score_calibrator import Trial, fit_score_calibrator
from examiner.training.run import TrainingRun

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CalibrationTrialConfig:
    """How the trials are generated from the pages."""

    # One entry per excerpt of each page: its line count, and the fraction of the lines' width.
    excerpt_sizes: tuple[tuple[int, float], ...] = ((1, 0.3),) * 3 + ((1, 1),) * 2 + ((3, 1),) * 2 + ((7, 1),)
    render_zoom: float = 2.5  # of the normalized ink from which the excerpts are cropped
    degradation_probability: float = 0.75  # that a degradation is drawn at random, rather than the first being used
    vectors_per_query: int = 5  # a query with fewer repeats them, so that all stack into one array
    min_paired_writer_count: int = 20  # writers with a second page


_CONFIG = CalibrationTrialConfig()

# The arrays of `_encode_views` for each of one writer's pages.
type _WriterPages = list[ModelArrays]


def fit_calibration(encoder: Encoder, examples: list[TrainingExample], run: TrainingRun) -> ModelArrays:
    """Fit the pairwise and cohort calibrators of an encoder that fits `SupportsCalibration`.

    Args:
        encoder: The fitted encoder.
        examples: Pages by writers whom `encoder` was not fitted on. Unlabeled pages are ignored.
        run: The seed, checkpoints and progress reporter.

    Returns:
        The calibration arrays, in which the book hand classifier is empty. If too few writers have a second page,
        no arrays, so that the model gives no likelihood ratios.
    """
    examples = [example for example in examples if example.writer]
    if not _has_enough_paired_writers(Counter(example.writer for example in examples).values()):
        return {}
    results = run.map_examples(
        partial(_encode_views, encoder), examples, checkpoint_name="calibration-views", progress_label="Calibrating"
    )
    pages_by_writer: dict[str | None, _WriterPages] = defaultdict(list)
    for example, views in results:
        pages_by_writer[example.writer].append(views)
    writers = list(pages_by_writer.values())
    if not _has_enough_paired_writers(map(len, writers)):  # pages without writing have been omitted
        return {}

    pairwise_trials, cohort_trials = _create_trials(writers)
    paired_writer_count = sum(len(pages) > 1 for pages in writers)
    _logger.info("Calibrating on %d trials of %d writers", len(pairwise_trials), len(writers))
    pairwise_calibrator = fit_score_calibrator(pairwise_trials, paired_writer_count, len(writers))
    cohort_calibrator = fit_score_calibrator(cohort_trials, paired_writer_count, len(writers))
    dimension = writers[0][0]["vectors"].shape[-1]
    empty_book_hand_classifier = np.empty((0, dimension + 1), np.float32)
    return Calibration(pairwise_calibrator, cohort_calibrator, empty_book_hand_classifier).to_arrays()


def _has_enough_paired_writers(page_counts: Iterable[int]) -> bool:
    """Return whether enough writers have a second page, given each writer's page count."""
    paired_writer_count = sum(page_count > 1 for page_count in page_counts)
    if paired_writer_count < _CONFIG.min_paired_writer_count:
        _logger.info("Not calibrating: only %d writers have a second page", paired_writer_count)
        return False
    return True


def _encode_views(encoder: Encoder, encoder_input: EncoderInput, rng: np.random.Generator) -> ModelArrays:
    """Encode the unmodified page, and then randomly degraded excerpts of it, each as a query.

    Returns "letter_counts", of shape (view_count,), and "vectors", of shape (view_count, vectors_per_query, dimension).
    """
    clean_image = encoder_input.ink.render_black_on_white(_CONFIG.render_zoom)
    degradations = list(DEGRADATIONS.values())
    views = [encoder_input]
    for line_count, width_fraction in _CONFIG.excerpt_sizes:
        degradation_index = rng.integers(len(degradations)) if rng.random() < _CONFIG.degradation_probability else 0
        excerpt = crop_excerpt(clean_image, rng, line_count, width_fraction)
        views.append(EncoderInput(Page(degradations[degradation_index](excerpt, rng))))

    letter_counts = []
    vectors = []
    for view in views:
        try:
            query_vectors = _encode_query(encoder, view)
            letter_counts.append(view.ink.letter_count)
        except NoWritingError:
            _logger.debug("Omitting an excerpt that has no writing")
            continue
        vectors.append(query_vectors)
    if not vectors:
        return {}
    return {"letter_counts": np.array(letter_counts), "vectors": np.array(vectors)}


def _encode_query(encoder: Encoder, encoder_input: EncoderInput) -> np.ndarray:
    """Return the vectors that a query searches with, the page's own first: shape (vectors_per_query, dimension)."""
    vector = encoder.encode(encoder_input).astype(np.float32)
    if not isinstance(encoder, SupportsQueryAugmentation):
        return vector[None]
    vectors = [vector, *encoder.encode_augmented_queries(encoder_input)]
    return np.resize(vectors, (_CONFIG.vectors_per_query, len(vector)))


def _create_trials(writers: list[_WriterPages]) -> tuple[list[Trial], list[Trial]]:
    """Search a gallery of each writer's first page with the views of their last page, and then the reverse.

    Returns the trials scored by cosine similarity, and the same trials scored by cohort z-score.
    """
    pairwise_trials = []
    cohort_trials = []
    for known_page_index, questioned_page_index in (0, -1), (-1, 0):
        known_vectors = np.array([pages[known_page_index]["vectors"][0, 0] for pages in writers])
        questioned_pages = [pages[questioned_page_index] for pages in writers]
        query_vectors = np.concatenate([page["vectors"] for page in questioned_pages])
        letter_counts = np.concatenate([page["letter_counts"] for page in questioned_pages])
        writer_indices = np.repeat(np.arange(len(writers)), [len(page["vectors"]) for page in questioned_pages])

        similarities = (query_vectors @ known_vectors.T).max(1)
        present_z_scores = _compute_present_writer_z_scores(known_vectors, query_vectors)
        absent_z_scores = compute_absent_writer_z_scores(known_vectors, query_vectors, writer_indices)
        for query_index, writer_index in enumerate(writer_indices):
            if len(writers[writer_index]) > 1:
                own_similarity = similarities[query_index, writer_index]
                own_z_score = present_z_scores[query_index, writer_index]
            elif known_page_index == 0:
                # Two parts of one page are far too similar to serve as a same-writer pair.
                own_similarity = np.nan
                own_z_score = np.nan
            else:
                continue  # the reverse search would repeat this writer's only page
            other_similarities = np.delete(similarities[query_index], writer_index)
            pairwise_trials.append(Trial(letter_counts[query_index], own_similarity, other_similarities))
            cohort_trials.append(Trial(letter_counts[query_index], own_z_score, absent_z_scores[query_index]))
    return pairwise_trials, cohort_trials


def _compute_present_writer_z_scores(known_vectors: np.ndarray, query_vectors: np.ndarray) -> np.ndarray:
    """Return z-scores of shape (query_count, writer_count), in a gallery that includes each query's own writer."""
    query_count, vectors_per_query, dimension = query_vectors.shape
    scores = Cohort.fit(known_vectors).compute_scores(query_vectors.reshape(-1, dimension), known_vectors)
    return compute_cohort_z_scores(scores.reshape(query_count, vectors_per_query, -1).max(1))
