"""Fisher vectors (Fiel's thesis, section 4.2)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from examiner.core.vectors import apply_signed_sqrt, compute_cosine_similarity, l2_normalize
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import ModelArrays
from examiner.encoders.sift_input import SiftInputConfig, SiftSettings, get_sift_descriptors


@dataclass(frozen=True)
class FisherSettings(SiftSettings):
    components: int = 64  # of the PCA; 128 disables it
    gaussians: int = 40  # in the mixture


class FisherEncoder:
    """Encode a page as the Fisher vector of its SIFT descriptors. Its scores are used as published, uncalibrated."""

    Settings: ClassVar[type] = FisherSettings
    default_config: ClassVar = SiftInputConfig()
    compute_similarity = staticmethod(compute_cosine_similarity)

    def __init__(self, settings: FisherSettings, arrays: ModelArrays, config: SiftInputConfig) -> None:
        self._settings = settings
        self._arrays = arrays
        self._config = config

    def encode(self, encoder_input: EncoderInput) -> np.ndarray:
        """Return a unit vector of length `gaussians * components`."""
        arrays = self._arrays
        descriptors = get_sift_descriptors(encoder_input, self._settings, self._config)
        reduced_descriptors = (descriptors - arrays["centre"]) @ arrays["axes"]
        gradients = compute_mean_gradients(reduced_descriptors, arrays["weights"], arrays["means"], arrays["sigmas"])
        return l2_normalize(apply_signed_sqrt(gradients.ravel())).astype(np.float32)


def compute_mean_gradients(
    descriptors: np.ndarray, weights: np.ndarray, means: np.ndarray, sigmas: np.ndarray
) -> np.ndarray:
    """Return the gradient, of shape (k, d), of the log likelihood with respect to a mixture's means (equation 4.1).

    Args:
        descriptors: Shape (n, d).
        weights: The weights of the k Gaussians.
        means: Shape (k, d).
        sigmas: The standard deviations, of shape (k, d).
    """
    precisions = sigmas**-2
    log_constants = np.log(weights) - np.log(sigmas).sum(1) - (means**2 * precisions).sum(1) / 2
    logits = descriptors @ (means * precisions).T - descriptors**2 @ precisions.T / 2 + log_constants
    posteriors = softmax(logits, axis=1)
    return (posteriors.T @ descriptors - posteriors.sum(0)[:, None] * means) / (sigmas * np.sqrt(weights)[:, None])
