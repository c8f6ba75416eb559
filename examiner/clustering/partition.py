"""Partition pages into hands: cut the dendrogram, merge adjacent clusters, apply constraints, reassign outliers."""

import logging
from dataclasses import dataclass

import numpy as np

from examiner.clustering.constraints import apply_constraints, renumber_labels
from examiner.clustering.dendrogram import Dendrogram

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PartitionConfig:
    """Parameters of the steps after the dendrogram. A distance is 1 - similarity."""

    # The cut distance is the default divided by this base to the power of `split`.
    split_base: float = 3
    # A scribe's hand changes gradually, so two clusters are merged if each has `min_adjacent_page_count` pages within
    # `adjacency_distance_factor` times the cut distance of the other.
    adjacency_distance_factor: float = 0.85
    min_adjacent_page_count: int = 3
    # A cluster of at most this many pages may consist of outliers of a larger one.
    max_outlier_cluster_size: int = 2
    # Only a cluster of at least this many pages receives reassigned pages.
    min_receiving_cluster_size: int = 5
    # An outlier is reassigned within this multiple of the cut distance.
    outlier_distance_factor: float = 1.25
    # In an ordered volume, a page's distance to the cluster of both adjacent pages is divided by this.
    sequence_distance_divisor: float = 1.2
    # A page is doubtful if its distance to its own cluster exceeds this fraction of that to the nearest other.
    doubtful_distance_ratio: float = 0.87
    # Page order is used if Cohen's kappa for consecutive pages sharing a cluster is at least this.
    min_sequence_kappa: float = 0.3


DEFAULT_PARTITION_CONFIG = PartitionConfig()


@dataclass(frozen=True, eq=False)
class Partition:
    """An assignment of pages to clusters. Each array has shape (page_count,)."""

    labels: np.ndarray  # consecutive cluster labels, from 0
    is_doubtful: np.ndarray
    typicality: np.ndarray  # the mean similarity to the other pages of the same cluster
    name_by_label: dict[int, str]  # for the clusters that contain a page that a user assigned
    is_ordered: bool  # whether consecutive pages share a cluster more often than by chance


def partition_pages(
    dendrogram: Dendrogram,
    split: float,
    use_page_order: bool,
    assigned_names: list[str],
    config: PartitionConfig = DEFAULT_PARTITION_CONFIG,
) -> Partition:
    """Assign each page of `dendrogram` to a cluster.

    Args:
        dendrogram: The hierarchy of the pages, in page order.
        split: From -1, for fewer clusters, to 1, for more.
        use_page_order: Whether adjacent pages may influence a page's cluster, if the order proves informative.
        assigned_names: The hand that a user gave each page, or an empty string.
        config: The thresholds.
    """
    page_count = len(assigned_names)
    if page_count < 2:
        return Partition(
            labels=np.zeros(page_count, int),
            is_doubtful=np.zeros(page_count, bool),
            typicality=np.ones(page_count),
            name_by_label=dict(enumerate(filter(None, assigned_names))),
            is_ordered=False,
        )
    cut_distance = dendrogram.cut_distance * config.split_base**-split
    is_assigned = np.array([bool(name) for name in assigned_names])
    cut_labels = dendrogram.get_cluster_labels(cut_distance)
    merged_labels = _merge_adjacent_clusters(dendrogram.similarity, cut_labels, cut_distance, config)
    constrained_labels = apply_constraints(dendrogram.similarity, merged_labels, np.array(assigned_names))
    is_ordered = use_page_order and _is_page_order_informative(constrained_labels, config)
    reassigned_labels = _reassign_outliers(
        dendrogram, constrained_labels, is_assigned, cut_distance, is_ordered, config
    )
    labels = renumber_labels(reassigned_labels)
    own_distances, nearest_other_distances = dendrogram.compute_own_and_nearest_distances(labels)
    is_doubtful = (
        (reassigned_labels != constrained_labels)
        | (own_distances > config.doubtful_distance_ratio * nearest_other_distances)
        | (own_distances > cut_distance)
    )
    _logger.debug(
        "Partitioned pages: page_count=%d cluster_count=%d is_ordered=%s", page_count, labels.max() + 1, is_ordered
    )
    return Partition(
        labels=labels,
        is_doubtful=is_doubtful & ~is_assigned,
        typicality=1 - own_distances,
        name_by_label={int(labels[index]): assigned_names[index] for index in np.flatnonzero(is_assigned)},
        is_ordered=is_ordered,
    )


def _merge_adjacent_clusters(
    similarity: np.ndarray, labels: np.ndarray, cut_distance: float, config: PartitionConfig
) -> np.ndarray:
    """Merge clusters that each have several pages near the other. The returned labels are not consecutive."""
    from scipy.sparse.csgraph import connected_components

    large_labels = np.flatnonzero(np.bincount(labels) >= config.min_adjacent_page_count)
    is_near_page = similarity > 1 - config.adjacency_distance_factor * cut_distance
    membership = labels[:, None] == large_labels  # (page_count, large_cluster_count)
    is_near_cluster = np.array([is_near_page[is_member].any(0) for is_member in membership.T], np.float32)
    near_page_counts = is_near_cluster.reshape(len(large_labels), len(labels)) @ membership
    is_adjacent = near_page_counts >= config.min_adjacent_page_count
    _, component_indices = connected_components(is_adjacent & is_adjacent.T)
    label_map = np.arange(labels.max() + 1)
    label_map[large_labels] = len(label_map) + component_indices
    return label_map[labels]


def _is_page_order_informative(labels: np.ndarray, config: PartitionConfig) -> bool:
    """Return whether consecutive pages share a cluster clearly more often than under a random order."""
    chance_agreement = np.square(np.bincount(labels) / len(labels)).sum()
    observed_agreement = np.mean(labels[1:] == labels[:-1])
    return bool(observed_agreement >= chance_agreement + config.min_sequence_kappa * (1 - chance_agreement))


def _reassign_outliers(
    dendrogram: Dendrogram,
    labels: np.ndarray,
    is_assigned: np.ndarray,
    cut_distance: float,
    is_ordered: bool,
    config: PartitionConfig,
) -> np.ndarray:
    """Move each page that no user assigned to the nearest large cluster, if that is close enough.

    A page of a very small cluster moves up to slightly beyond `cut_distance`. Any other page moves only to a cluster
    that is closer than its own. If `is_ordered`, the cluster of both adjacent pages is favored.
    """
    distances = dendrogram.compute_cluster_distances(labels)
    cluster_sizes = np.bincount(labels)
    assigned_counts = np.bincount(labels, weights=is_assigned)
    is_outlier_cluster = (cluster_sizes <= config.max_outlier_cluster_size) & (assigned_counts == 0)
    own_distances = distances[np.arange(len(labels)), labels]
    max_distances = np.where(is_outlier_cluster[labels], config.outlier_distance_factor * cut_distance, own_distances)
    if is_ordered:
        enclosed_indices = 1 + np.flatnonzero(labels[:-2] == labels[2:])
        distances[enclosed_indices, labels[enclosed_indices - 1]] /= config.sequence_distance_divisor
    distances[:, cluster_sizes < config.min_receiving_cluster_size] = np.inf
    is_moved = (distances.min(1) < max_distances) & ~is_assigned
    return np.where(is_moved, distances.argmin(1), labels)
