"""Apply a user's page assignments to a clustering, as must-link and cannot-link constraints."""

import numpy as np


def apply_constraints(similarity: np.ndarray, labels: np.ndarray, assigned_names: np.ndarray) -> np.ndarray:
    """Return new consecutive labels under which each assigned name is exactly one cluster.

    Clusters that contain the same name are merged. A cluster that contains several names is split: each of its pages
    follows the most similar assigned page in that cluster.

    Args:
        similarity: Shape (page_count, page_count).
        labels: Shape (page_count,): cluster labels.
        assigned_names: Shape (page_count,): the hand that a user gave each page, or an empty string.
    """
    is_assigned = assigned_names != ""
    _, name_indices = np.unique(assigned_names, return_inverse=True)
    name_labels = name_indices + labels.max() + 1  # distinct from every existing label
    constrained_labels = labels.copy()
    for label in np.unique(labels[is_assigned]):
        page_indices = np.flatnonzero(labels == label)
        assigned_indices = page_indices[is_assigned[page_indices]]
        nearest_assigned_indices = assigned_indices[similarity[np.ix_(page_indices, assigned_indices)].argmax(1)]
        constrained_labels[page_indices] = name_labels[nearest_assigned_indices]
        constrained_labels[assigned_indices] = name_labels[assigned_indices]
    return renumber_labels(constrained_labels)


def renumber_labels(labels: np.ndarray) -> np.ndarray:
    """Map `labels` to consecutive integers from 0, keeping their order."""
    _, consecutive_labels = np.unique(labels, return_inverse=True)
    return consecutive_labels
