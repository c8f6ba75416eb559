"""Find pages that are dissimilar to their writer's other pages."""

from dataclasses import dataclass

import numpy as np

from examiner.core.vectors import l2_normalize
from examiner.scoring.calibration import Calibration
from examiner.scoring.gallery import Gallery


@dataclass(frozen=True)
class OutlierConfig:
    """Parameters of the search for mislabeled pages."""

    # A page is an outlier if its highest similarity to its writer's other pages is below this fraction of the median.
    similarity_fraction: float = 0.4
    max_reference_page_count: int = 300  # per writer


DEFAULT_OUTLIER_CONFIG = OutlierConfig()


def find_outlier_rows(gallery: Gallery, config: OutlierConfig = DEFAULT_OUTLIER_CONFIG) -> list[int]:
    """Return the gallery rows of the outliers. There are none if the model is not calibrated."""
    calibration = gallery.calibration
    if calibration is None:
        return []
    similarity_by_row = _compute_same_writer_similarities(gallery, calibration, config)
    # The calibrated median describes plain cosine similarities, so it does not apply to centered vectors.
    lower_bound = 0 if gallery.cohort else calibration.pairwise.median_same_writer_score
    typical_similarity = max(np.median([*similarity_by_row.values(), 0]), lower_bound)
    threshold = config.similarity_fraction * typical_similarity
    return [row for row, similarity in similarity_by_row.items() if similarity < threshold]


def _compute_same_writer_similarities(
    gallery: Gallery, calibration: Calibration, config: OutlierConfig
) -> dict[int, float]:
    """Return, by row, the highest scaled similarity to another page by the same writer, where there is such a page."""
    sorted_rows = np.argsort(gallery.writer_indices, kind="stable")
    writer_boundaries = np.flatnonzero(np.diff(gallery.writer_indices[sorted_rows])) + 1
    scale_factors = calibration.pairwise.compute_scale_factors(gallery.letter_counts)
    center = gallery.cohort.mean if gallery.cohort else 0
    similarity_by_row: dict[int, float] = {}
    for rows in np.split(sorted_rows, writer_boundaries):
        if len(rows) < 2 or gallery.writer_indices[rows[0]] < 0:
            continue
        vectors = l2_normalize(gallery.vectors[rows] - center) * scale_factors[rows, None]
        similarities = vectors @ vectors[: config.max_reference_page_count].T
        np.fill_diagonal(similarities, -1)
        similarity_by_row.update(zip(rows.tolist(), similarities.max(1).tolist(), strict=True))
    return similarity_by_row
