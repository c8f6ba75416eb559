"""Fit the PCA and the Gaussian mixture of the Fisher vector encoder."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from examiner.core.errors import ExaminerError
from examiner.encoders.fisher import FisherSettings
from examiner.encoders.protocols import ModelArrays
from examiner.encoders.sift_input import SIFT_DESCRIPTOR_SIZE, SiftInputConfig
from examiner.training.example import TrainingExample
from examiner.training.run import TrainingRun
from examiner.training.sift_sampling import sample_sift_descriptors


@dataclass(frozen=True)
class FisherTrainingConfig:
    round_count: int = 12  # progress is reported, and cancellation checked, after each round
    iterations_per_round: int = 5  # of expectation maximization
    covariance_regularization: float = 1.0  # added to each variance, in squared SIFT units
    min_descriptors_per_gaussian: int = 2


_TRAINING_CONFIG = FisherTrainingConfig()


def fit_fisher(
    settings: FisherSettings, config: SiftInputConfig, examples: list[TrainingExample], run: TrainingRun
) -> ModelArrays:
    """Reduce SIFT descriptors to `settings.components` dimensions, and fit `settings.gaussians` Gaussians to them."""
    if settings.components > SIFT_DESCRIPTOR_SIZE:
        raise ExaminerError(
            f"'components' must be at most {SIFT_DESCRIPTOR_SIZE}, the size of a SIFT descriptor, "
            f"got {settings.components}."
        )
    min_descriptor_count = max(SIFT_DESCRIPTOR_SIZE, _TRAINING_CONFIG.min_descriptors_per_gaussian * settings.gaussians)
    descriptors = sample_sift_descriptors(settings, config, examples, run, min_descriptor_count)
    pca = PCA(settings.components, random_state=run.seed).fit(descriptors)
    axes = pca.components_.T if settings.components < SIFT_DESCRIPTOR_SIZE else np.eye(SIFT_DESCRIPTOR_SIZE)
    reduced_descriptors = ((descriptors - pca.mean_) @ axes).astype(np.float64)
    mixture = _fit_gaussian_mixture(reduced_descriptors, settings.gaussians, run)
    arrays = {
        "centre": pca.mean_,
        "axes": axes,
        "weights": mixture.weights_,
        "means": mixture.means_,
        "sigmas": mixture.covariances_**0.5,
    }
    return {key: array.astype(np.float32) for key, array in arrays.items()}


def _fit_gaussian_mixture(descriptors: np.ndarray, gaussian_count: int, run: TrainingRun) -> GaussianMixture:
    """Fit a mixture with diagonal covariances to `descriptors`, of shape (n, d)."""
    mixture = GaussianMixture(
        gaussian_count,
        covariance_type="diag",
        reg_covar=_TRAINING_CONFIG.covariance_regularization,
        max_iter=_TRAINING_CONFIG.iterations_per_round,
        warm_start=True,
        random_state=run.seed,
    )
    rounds = range(_TRAINING_CONFIG.round_count)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for _ in run.progress.track("Fitting Gaussians", rounds, len(rounds)):
            mixture.fit(descriptors)
    return mixture
