"""The known pages as a matrix of vectors, and their similarity to a questioned text."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from examiner.encoders.protocols import Encoder, SupportsCalibration
from examiner.preprocessing.normalized_ink import ScriptType
from examiner.scoring.calibration import Calibration
from examiner.scoring.cohort import Cohort, fit_cohort_if_large
from examiner.scoring.embedding import QueryEmbedding
from examiner.scoring.ranking import GalleryScores, aggregate_writer_scores
from examiner.scoring.script_family import ScriptFamily, classify_script_families

_logger = logging.getLogger(__name__)


class Gallery:
    """Known pages, one per row. A page's writer label never affects its score.

    Args:
        encoder: The encoder that produced `vectors`.
        vectors: Shape (page_count, dimension), float32.
        letter_counts: Shape (page_count,): the estimated number of letters on each page.
        script_types: Shape (page_count,): ScriptType values.
        writers: Each page's writer, or None if it is unlabeled.

    Attributes:
        writer_names: The distinct writers, sorted.
        writer_indices: Shape (page_count,): indices into `writer_names`, or -1 for an unlabeled page.
        calibration: None unless the encoder supports calibration and its model has one.
        cohort: None unless the encoder supports calibration and the pages come from enough writers.
        impostor_tails: A cache of the tail model of z-scores for each script family.
    """

    def __init__(
        self,
        encoder: Encoder,
        vectors: np.ndarray,
        letter_counts: np.ndarray,
        script_types: np.ndarray,
        writers: Sequence[str | None],
    ) -> None:
        self.encoder = encoder
        self.vectors = vectors
        self.letter_counts = letter_counts
        self.script_types = script_types
        self.writer_names = sorted({writer for writer in writers if writer})
        index_by_writer = {name: index for index, name in enumerate(self.writer_names)}
        self.writer_indices = np.array([index_by_writer.get(writer or "", -1) for writer in writers], int)
        self.impostor_tails: dict[ScriptFamily, np.ndarray] = {}
        self.calibration: Calibration | None = None
        self.cohort: Cohort | None = None
        # The encoders from the literature do not support calibration, so they rank exactly as published.
        if isinstance(encoder, SupportsCalibration):
            self.calibration = Calibration.from_arrays(encoder.calibration_arrays)
            self.cohort = fit_cohort_if_large(vectors)
        self._whitened_norms = self.cohort.compute_norms(vectors) if self.cohort else None
        _logger.debug(
            "Built a gallery: page_count=%d writer_count=%d has_calibration=%s has_cohort=%s",
            len(vectors),
            len(self.writer_names),
            self.calibration is not None,
            self.cohort is not None,
        )

    @cached_property
    def script_families(self) -> np.ndarray:
        """Shape (page_count,): ScriptFamily values."""
        return classify_script_families(self.vectors, self.script_types, self.calibration)

    def get_embedding(self, row: int) -> QueryEmbedding:
        """Return the known page in `row` as a query."""
        return QueryEmbedding(
            vectors=self.vectors[row][None],
            letter_count=float(self.letter_counts[row]),
            script_type=ScriptType(self.script_types[row]),
        )

    def exclude_rows(self, is_excluded: np.ndarray) -> Self:
        """Return a new gallery, with its own cohort, of the rows where the mask `is_excluded` is False."""
        is_kept = ~is_excluded
        writers = [self.writer_names[index] if index >= 0 else None for index in self.writer_indices[is_kept]]
        return type(self)(
            self.encoder, self.vectors[is_kept], self.letter_counts[is_kept], self.script_types[is_kept], writers
        )

    def compute_similarity(self, query_vectors: np.ndarray) -> np.ndarray:
        """Return similarities in [-1, 1], of shape (len(query_vectors), page_count), whitened if there is a cohort."""
        if self.cohort:
            return self.cohort.compute_scores(query_vectors, self.vectors, self._whitened_norms).clip(-1, 1)
        return self.encoder.compute_similarity(query_vectors, self.vectors).clip(-1, 1)

    def compute_scores(self, query_vectors: np.ndarray, excluded_rows: Sequence[int] = ()) -> GalleryScores:
        """Score every page and writer. A page's score is its highest similarity to any of `query_vectors`."""
        page_scores = self.compute_similarity(query_vectors).max(0)
        page_scores[list(excluded_rows)] = -np.inf
        return aggregate_writer_scores(page_scores, self.writer_indices, len(self.writer_names))
