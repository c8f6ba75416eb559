"""Fit the codebook of the bag-of-words encoders."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from examiner.encoders.bow import BowSettings
from examiner.encoders.protocols import ModelArrays
from examiner.encoders.sift_input import SiftInputConfig
from examiner.training.example import TrainingExample
from examiner.training.run import TrainingRun
from examiner.training.sift_sampling import sample_sift_descriptors


@dataclass(frozen=True)
class BowTrainingConfig:
    restart_count: int = 10  # runs of k-means, with consecutive seeds
    batch_size: int = 4096  # descriptors


_TRAINING_CONFIG = BowTrainingConfig()


def fit_bow(
    settings: BowSettings, config: SiftInputConfig, examples: list[TrainingExample], run: TrainingRun
) -> ModelArrays:
    """Cluster SIFT descriptors into `settings.words` words, and keep the k-means run with the lowest inertia."""
    descriptors = sample_sift_descriptors(settings, config, examples, run, min_descriptor_count=settings.words)
    seeds = range(run.seed, run.seed + _TRAINING_CONFIG.restart_count)
    clusterings = []
    for seed in run.progress.track("Clustering", seeds, len(seeds)):
        k_means = MiniBatchKMeans(settings.words, batch_size=_TRAINING_CONFIG.batch_size, n_init=1, random_state=seed)
        clusterings.append(k_means.fit(descriptors))
    best_clustering = min(clusterings, key=lambda clustering: clustering.inertia_)
    return {"words": best_clustering.cluster_centers_.astype(np.float32)}
