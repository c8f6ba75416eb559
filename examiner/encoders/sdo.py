"""The histogram of keypoints over scale and dominant orientation (Garz et al.), alone or with a bag of words."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from examiner.core.errors import NoWritingError
from examiner.core.vectors import compute_chi_squared_similarity
from examiner.encoders.bow import BowEncoder, BowSettings
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import ModelArrays
from examiner.encoders.sift_input import SiftInputConfig
from examiner.features.fingerprint import compute_fingerprint
from examiner.features.keypoints import DEFAULT_KEYPOINT_CONFIG, KeypointConfig, Keypoints, find_keypoints
from examiner.features.tiling import DEFAULT_TILING_CONFIG, TilingConfig

SDO_ZOOM = 2.0  # of the normalized ink, which brings it near the paper's 300 dpi


@dataclass(frozen=True)
class SdoSettings:
    prepared: bool = True  # use the normalized ink rather than the published preprocessing
    edges: bool = True  # count keypoints on edges: the paper's -E
    background: bool = True  # count keypoints between strokes; False is the paper's -NS
    truncated: bool = True  # count only the smaller half of the scales: the paper's T, as against F


@dataclass(frozen=True)
class SdoConfig:
    zoom: float = SDO_ZOOM
    edge_threshold: float = 0.1  # a keypoint with no greater roundness is on an edge; r in the paper
    tiling: TilingConfig = DEFAULT_TILING_CONFIG
    keypoints: KeypointConfig = DEFAULT_KEYPOINT_CONFIG

    STORED_KEYS: ClassVar = {
        "zoom": "zoom",
        "edge_threshold": "edge_threshold",
        "tiling": "tiling",
        "keypoints": "keypoints",
    }


_DEFAULT_SDO_CONFIG = SdoConfig()


@dataclass(frozen=True)
class SdoBowConfig(SiftInputConfig):
    sdo: SdoConfig = _DEFAULT_SDO_CONFIG

    STORED_KEYS: ClassVar = SiftInputConfig.STORED_KEYS | {"sdo": "sdo"}


def get_keypoints(
    encoder_input: EncoderInput, prepared: bool = True, config: SdoConfig = _DEFAULT_SDO_CONFIG
) -> Keypoints:
    """Return the cached keypoints of `encoder_input.get_image(prepared, config.zoom)`."""
    cache_key = ("keypoints", prepared, config)
    if cache_key not in encoder_input.cache:
        image = encoder_input.get_image(prepared, config.zoom)
        encoder_input.cache[cache_key] = find_keypoints(image, config=config.keypoints, tiling_config=config.tiling)
    return encoder_input.cache[cache_key]


class SdoEncoder:
    """Encode a page as its SDO histogram, which has no fitted parameters."""

    Settings: ClassVar[type] = SdoSettings
    default_config: ClassVar = _DEFAULT_SDO_CONFIG
    compute_similarity = staticmethod(compute_chi_squared_similarity)

    def __init__(self, settings: SdoSettings, arrays: ModelArrays, config: SdoConfig) -> None:
        self._settings = settings
        self._config = config

    def encode(self, encoder_input: EncoderInput) -> np.ndarray:
        """Return the flattened histogram, which sums to 1."""
        keypoints = get_keypoints(encoder_input, self._settings.prepared, self._config)
        passes_ink_filter = keypoints.on_ink | self._settings.background
        passes_edge_filter = (keypoints.roundness > self._config.edge_threshold) | self._settings.edges
        selected_keypoints = keypoints.select(passes_ink_filter & passes_edge_filter)
        vector = compute_fingerprint(selected_keypoints, self._settings.truncated).ravel()
        if not vector.any():
            raise NoWritingError("no keypoints were found on it")
        return vector


class SdoBowEncoder:
    """Concatenate the SDO and bag-of-words histograms, which averages their chi-squared distances (table 2 (e))."""

    Settings: ClassVar[type] = BowSettings
    default_config: ClassVar = SdoBowConfig()
    compute_similarity = staticmethod(compute_chi_squared_similarity)

    def __init__(self, settings: BowSettings, arrays: ModelArrays, config: SdoBowConfig) -> None:
        self._sdo_encoder = SdoEncoder(SdoSettings(prepared=settings.prepared), {}, config.sdo)
        self._bow_encoder = BowEncoder(settings, arrays, config)

    def encode(self, encoder_input: EncoderInput) -> np.ndarray:
        """Return both histograms, halved so that the vector sums to 1."""
        return np.concatenate([self._sdo_encoder.encode(encoder_input), self._bow_encoder.encode(encoder_input)]) / 2
