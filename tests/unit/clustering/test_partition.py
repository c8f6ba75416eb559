"""Partition synthetic page vectors, each a writing style plus noise."""

import numpy as np
import pytest

from examiner.clustering.dendrogram import Dendrogram
from examiner.clustering.partition import partition_pages
from examiner.core.vectors import compute_cosine_similarity, l2_normalize
from examiner.preprocessing.normalized_ink import ScriptType
from examiner.scoring.gallery import Gallery

DIMENSION = 2048
STYLE_A, STYLE_B, STYLE_C = np.eye(3, DIMENSION)


class CosineEncoder:
    """The part of a calibratable encoder that clustering uses."""

    compute_similarity = staticmethod(compute_cosine_similarity)

    def __init__(self):
        self.calibration_arrays = {}


def partition_styles(styles, split=0, use_page_order=True, script_type=ScriptType.HANDWRITING, assigned_names=None):
    page_count = len(styles)
    noise = 0.4 * l2_normalize(np.random.default_rng(0).normal(size=(page_count, DIMENSION)))
    gallery = Gallery(
        encoder=CosineEncoder(),
        vectors=l2_normalize(l2_normalize(np.array(styles)) + noise).astype(np.float32),
        letter_counts=np.full(page_count, 3000.0),
        script_types=np.full(page_count, script_type),
        writers=[None] * page_count,
    )
    dendrogram = Dendrogram.from_gallery(gallery, np.arange(page_count))
    return partition_pages(dendrogram, split, use_page_order, assigned_names or [""] * page_count)


def count_clusters(partition):
    return len(set(partition.labels))


def test_partition_has_more_clusters_for_higher_split():
    styles = [STYLE_A] * 6 + [STYLE_A + 0.5 * STYLE_B] * 6 + [STYLE_C] * 6
    assert [count_clusters(partition_styles(styles, split)) for split in (-1, 0, 0.7)] == [1, 2, 3]


def test_partition_has_one_cluster_for_gradually_changing_style():
    styles = [np.cos(angle) * STYLE_A + np.sin(angle) * STYLE_B for angle in np.linspace(0, 1.8, 40)]
    assert count_clusters(partition_styles(styles)) == 1


def test_partition_assigns_outlier_to_adjacent_cluster_only_with_page_order():
    styles = [STYLE_A] * 5 + [STYLE_A + 1.4 * STYLE_B] + [STYLE_A] * 5 + [STYLE_C] * 6
    ordered = partition_styles(styles)
    unordered = partition_styles(styles, use_page_order=False)
    assert ordered.labels[5] == ordered.labels[4]
    assert np.flatnonzero(ordered.is_doubtful).tolist() == [5]
    assert unordered.labels[5] != unordered.labels[4]


@pytest.mark.parametrize("hand_count", [1, 3])
def test_partition_finds_hand_count_by_silhouette_for_other_script(hand_count):
    shared_style = np.ones(DIMENSION) / 45
    styles = [shared_style + 0.3 * style for style in (STYLE_A, STYLE_B, STYLE_C)[:hand_count] for _ in range(6)]
    assert count_clusters(partition_styles(styles, script_type=ScriptType.OTHER_SCRIPT)) == hand_count


def test_partition_has_one_cluster_for_two_pages_in_other_script():
    assert count_clusters(partition_styles([STYLE_A, STYLE_B], script_type=ScriptType.OTHER_SCRIPT)) == 1


def test_partition_merges_clusters_with_same_assigned_name():
    partition = partition_styles([STYLE_A] * 3 + [STYLE_C] * 3, assigned_names=["Ada", "", "", "Ada", "", ""])
    assert partition.labels.tolist() == [0] * 6
    assert partition.name_by_label == {0: "Ada"}
