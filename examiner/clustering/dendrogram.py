"""Average-linkage clustering of pages, and the choice of the distance at which the tree is cut.

scipy and scikit-learn are imported inside functions, because importing them slows the start of every command.
"""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from examiner.encoders.protocols import SupportsCalibration
from examiner.preprocessing.normalized_ink import ScriptType
from examiner.scoring.gallery import Gallery

_logger = logging.getLogger(__name__)

# A cut at this multiple of the root's height gives one cluster.
_ABOVE_ROOT_FACTOR = 1.01
# A higher silhouette coefficient means that the pages of a cluster are identical, up to float32 rounding.
_MAX_DISTINCT_PAGE_SILHOUETTE = 1 - 1e-7


@dataclass(frozen=True)
class DendrogramConfig:
    """Parameters of the default cut. A distance is 1 - similarity.

    A cut factor multiplies the median distance from a page to its nearest neighbor.
    """

    # The fixed rule applies to a calibratable encoder, if the fraction of non-Latin pages is below this.
    max_other_script_fraction: float = 0.5
    cut_factor: float = 2.3
    min_cut_distance: float = 0.36
    max_cut_distance: float = 0.52
    # At this letter count, half of a vector's squared norm is sampling noise.
    half_noise_letter_count: int = 30
    # Otherwise the cut with the best silhouette score is chosen from a geometric series of cut factors.
    min_searched_cut_factor: float = 1.1
    max_searched_cut_factor: float = 4
    searched_cut_count: int = 12
    # If no cut exceeds this silhouette score, all pages form one cluster.
    min_silhouette_score: float = 0.15


DEFAULT_DENDROGRAM_CONFIG = DendrogramConfig()


@dataclass(frozen=True, eq=False)
class Dendrogram:
    """The hierarchy of a set of pages, with their similarity matrix."""

    similarity: np.ndarray  # (page_count, page_count), at most 1, corrected for the sampling noise of short pages
    linkage_matrix: np.ndarray  # (page_count - 1, 4), from scipy.cluster.hierarchy.linkage
    cut_distance: float  # the height of the default cut

    @classmethod
    def from_gallery(
        cls, gallery: Gallery, rows: np.ndarray, config: DendrogramConfig = DEFAULT_DENDROGRAM_CONFIG
    ) -> Self:
        """Cluster the pages in the integer array `rows` of `gallery`."""
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        if len(rows) < 2:
            return cls(np.ones((len(rows), len(rows)), np.float32), np.empty((0, 4)), cut_distance=1)
        other_script_fraction = np.mean(gallery.script_types[rows] == ScriptType.OTHER_SCRIPT)
        has_known_scale = (
            isinstance(gallery.encoder, SupportsCalibration)
            and other_script_fraction < config.max_other_script_fraction
        )
        vectors = gallery.vectors[rows]
        if has_known_scale:
            letter_counts = gallery.letter_counts[rows, None].clip(config.half_noise_letter_count)
            vectors *= np.sqrt(1 + config.half_noise_letter_count / letter_counts)
        # The cohort is not applied: the component that the pages share may be the hand that they are written in.
        similarity = gallery.encoder.compute_similarity(vectors, vectors)
        np.minimum(similarity, 1, out=similarity)
        np.fill_diagonal(similarity, -1)
        neighbor_distance = float(np.median(1 - similarity.max(1)))
        np.fill_diagonal(similarity, 1)
        linkage_matrix = linkage(1 - squareform(similarity, checks=False), "average")
        cut_distance = np.clip(config.cut_factor * neighbor_distance, config.min_cut_distance, config.max_cut_distance)
        dendrogram = cls(similarity, linkage_matrix, float(cut_distance))
        if not has_known_scale:
            # For another alphabet or encoder, only the pages themselves show how far apart two hands are.
            dendrogram = replace(dendrogram, cut_distance=dendrogram._search_cut_distance(neighbor_distance, config))
        _logger.debug(
            "Built a dendrogram: page_count=%d has_known_scale=%s cut_distance=%.3f",
            len(rows),
            has_known_scale,
            dendrogram.cut_distance,
        )
        return dendrogram

    def get_cluster_labels(self, cut_distance: float) -> np.ndarray:
        """Cut the tree at `cut_distance`, and return each page's cluster label, from 0."""
        from scipy.cluster.hierarchy import fcluster

        return fcluster(self.linkage_matrix, cut_distance, "distance") - 1

    def compute_cluster_distances(self, labels: np.ndarray) -> np.ndarray:
        """Return each page's mean distance to each cluster's other pages, of shape (page_count, cluster_count).

        The distance from the only page of a cluster to that cluster is 0.
        """
        from scipy.sparse import csr_array

        page_indices = np.arange(len(labels))
        cluster_sizes = np.bincount(labels).astype(np.float32)
        membership = csr_array((np.ones(len(labels), np.float32), (labels, page_indices)))
        distance_sums = cluster_sizes - (membership @ self.similarity).T
        own_cluster_distances = distance_sums[page_indices, labels] / (cluster_sizes[labels] - 1).clip(1)
        mean_distances = np.divide(distance_sums, cluster_sizes, out=distance_sums)
        mean_distances[page_indices, labels] = own_cluster_distances
        return mean_distances

    def compute_own_and_nearest_distances(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each page's mean distance to its own cluster, and to the nearest other cluster."""
        distances = self.compute_cluster_distances(labels)
        page_indices = np.arange(len(labels))
        own_cluster_distances = distances[page_indices, labels]
        distances[page_indices, labels] = np.inf
        return own_cluster_distances, distances.min(1)

    def _search_cut_distance(self, neighbor_distance: float, config: DendrogramConfig) -> float:
        """Return the lowest cut with the best silhouette score (Rousseeuw, 1987), or one above the root."""
        cut_factors = np.geomspace(
            config.min_searched_cut_factor, config.max_searched_cut_factor, config.searched_cut_count
        )
        distances = 1 - self.similarity
        best_cut_distance = _ABOVE_ROOT_FACTOR * self.linkage_matrix[-1, 2]
        best_score = config.min_silhouette_score
        # The score is undefined for one cluster and for all singletons. Cuts are nested, so equal counts of clusters
        # mean equal partitions, which need only be scored once.
        skipped_cluster_counts = {1, len(distances)}
        for cut_distance in neighbor_distance * cut_factors:
            labels = self.get_cluster_labels(cut_distance)
            cluster_count = int(labels.max()) + 1
            if cluster_count in skipped_cluster_counts:
                continue
            skipped_cluster_counts.add(cluster_count)
            score = _compute_silhouette_score(distances, labels)
            if score > best_score:
                best_score = score
                best_cut_distance = cut_distance
        return best_cut_distance


def _compute_silhouette_score(distances: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean silhouette coefficient, given `distances` of shape (page_count, page_count).

    Unlike `sklearn.metrics.silhouette_score`, a cluster of identical pages scores 0, as a single page does. Its perfect
    score would favor the lowest cut.
    """
    from sklearn.metrics import silhouette_samples

    coefficients = silhouette_samples(distances, labels, metric="precomputed")
    return float(np.mean(np.where(coefficients > _MAX_DISTINCT_PAGE_SILHOUETTE, 0, coefficients)))
