"""SIFT descriptors as Fiel's thesis uses them (sections 4.1 and 4.2)."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from examiner.core.errors import NoWritingError
from examiner.encoders.encoder_input import EncoderInput
from examiner.features.sift import convert_to_rotation_variant, detect_sift
from examiner.features.tiling import DEFAULT_TILING_CONFIG, TilingConfig, detect_in_tiles

SIFT_DESCRIPTOR_SIZE = 128

# Columns of the result of `detect_sift`.
_SIZE_COLUMN = 2
_ANGLE_COLUMN = 3
_DESCRIPTOR_COLUMNS = slice(4, None)


@dataclass(frozen=True)
class SiftSettings:
    prepared: bool = True  # use the normalized ink rather than the published preprocessing
    rotation_variant: bool = True  # distinguish a keypoint from the same one rotated by 180 degrees
    smallest: int = field(default=10, metadata={"minimum": 0})  # keypoint size, in the thesis's unit
    largest: int = 100  # keypoint size, in the thesis's unit


@dataclass(frozen=True)
class SiftInputConfig:
    zoom: float = 1.5  # of the normalized ink
    keypoint_size_factor: float = 6  # the thesis's code applies the size filter to this multiple of `KeyPoint.size`
    tiling: TilingConfig = DEFAULT_TILING_CONFIG

    STORED_KEYS: ClassVar = {"zoom": "zoom", "keypoint_size_factor": "keypoint_size_factor", "tiling": "tiling"}


def get_sift_descriptors(encoder_input: EncoderInput, settings: SiftSettings, config: SiftInputConfig) -> np.ndarray:
    """Return the descriptors, (n, 128) float32, of the keypoints in the size range. Raises NoWritingError if n is 0."""
    cache_key = ("sift", settings.prepared, config.zoom, config.tiling)
    if cache_key not in encoder_input.cache:
        image = encoder_input.get_image(settings.prepared, config.zoom)
        encoder_input.cache[cache_key] = detect_in_tiles(image, detect_sift, config.tiling)
    keypoints = encoder_input.cache[cache_key]
    sizes = config.keypoint_size_factor * keypoints[:, _SIZE_COLUMN]
    keypoints = keypoints[(sizes >= settings.smallest) & (sizes <= settings.largest)]
    if not len(keypoints):
        raise NoWritingError("no keypoints were found on it")
    descriptors = keypoints[:, _DESCRIPTOR_COLUMNS]
    if settings.rotation_variant:
        return convert_to_rotation_variant(descriptors, keypoints[:, _ANGLE_COLUMN])
    return descriptors
