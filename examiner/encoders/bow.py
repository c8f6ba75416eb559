"""Bag of words (Fiel's thesis, section 4.1)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from examiner.core.vectors import compute_chi_squared_similarity, compute_normalized_histogram
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import ModelArrays
from examiner.encoders.sift_input import SiftInputConfig, SiftSettings, get_sift_descriptors


@dataclass(frozen=True)
class BowSettings(SiftSettings):
    words: int = 300  # the size of the codebook


class BowEncoder:
    """Encode a page as the histogram of its SIFT descriptors over a codebook."""

    Settings: ClassVar[type] = BowSettings
    default_config: ClassVar = SiftInputConfig()
    compute_similarity = staticmethod(compute_chi_squared_similarity)

    def __init__(self, settings: BowSettings, arrays: ModelArrays, config: SiftInputConfig) -> None:
        self._settings = settings
        self._config = config
        self._words = arrays["words"]

    def encode(self, encoder_input: EncoderInput) -> np.ndarray:
        """Return the occurrence histogram of figure 4.3 (c), which sums to 1."""
        descriptors = get_sift_descriptors(encoder_input, self._settings, self._config)
        nearest_word_indices = (descriptors @ self._words.T - np.square(self._words).sum(1) / 2).argmax(1)
        return compute_normalized_histogram(nearest_word_indices, len(self._words))
