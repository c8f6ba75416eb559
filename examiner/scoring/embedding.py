"""The vectors that a questioned text is searched with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from examiner.core.vectors import l2_normalize
from examiner.preprocessing.normalized_ink import ScriptType


@dataclass(frozen=True, eq=False)
class QueryEmbedding:
    """A questioned text as scoring receives it."""

    vectors: np.ndarray  # (vector_count, dimension): the page's vector, then any augmented ones
    letter_count: float
    script_type: ScriptType


def pool_embeddings(embeddings: Sequence[QueryEmbedding]) -> QueryEmbedding:
    """Average the pages' vectors by letter count, as if they were one longer page.

    Printed pages are excluded if any page has handwriting. Augmented vectors are dropped.
    """
    embeddings = [page for page in embeddings if page.script_type is not ScriptType.PRINT] or embeddings
    vectors = np.array([page.vectors[0] for page in embeddings])
    letter_counts = np.array([page.letter_count for page in embeddings])
    pooled_vector = np.average(vectors, axis=0, weights=letter_counts).astype(np.float32)
    is_histogram = vectors.min() >= 0  # a mean of histograms already sums to 1
    if not is_histogram:
        pooled_vector = l2_normalize(pooled_vector)
    longest_page = embeddings[int(letter_counts.argmax())]
    return QueryEmbedding(pooled_vector[None], float(letter_counts.sum()), longest_page.script_type)
