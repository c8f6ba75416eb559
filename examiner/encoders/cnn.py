"""A convolutional network on patches of text lines (Fiel's thesis, section 4.3)."""

from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from examiner.core.errors import NoWritingError
from examiner.core.onnx_session import OnnxSession
from examiner.core.transforms import create_placement_matrix
from examiner.core.vectors import compute_chi_squared_similarity
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import ModelArrays
from examiner.preprocessing.lines import find_lines
from examiner.preprocessing.scale import NORMALIZED_PITCH_PX, estimate_pitch

_EPSILON = np.float32(1e-9)


@dataclass(frozen=True)
class CnnSettings:
    prepared: bool = True  # use the normalized ink rather than the published preprocessing
    steps: int = 4000  # of training


@dataclass(frozen=True)
class CnnConfig:
    """Pixels are those of the line strip."""

    zoom: float = 2.0  # of the normalized ink
    patch_size_px: int = 48
    patch_stride_px: int = 8
    batch_size: int = 128  # patches per run of the network
    min_patch_mean: float = 10  # gray levels; a patch with no more ink is skipped
    min_line_length_pitches: float = 4  # of columns that contain ink
    # The distance between a line's fitted upper and lower profiles. They lie well inside the x-height, so half a
    # patch would cut off the ascenders.
    profile_distance_px: float = 11
    min_profile_distance_pitches: float = 0.9  # before scaling
    antialiasing_sigma_px: float = 0.5

    STORED_KEYS: ClassVar = {
        "zoom": "zoom",
        "patch_size_px": "patch_size_px",
        "patch_stride_px": "patch_stride_px",
        "batch_size": "batch_size",
        "min_patch_mean": "min_patch_mean",
        "min_line_length_pitches": "min_line_length_pitches",
        "profile_distance_px": "profile_distance_px",
        "min_profile_distance_pitches": "min_profile_distance_pitches",
        "antialiasing_sigma_px": "antialiasing_sigma_px",
    }


class CnnEncoder:
    """Encode a page as the mean activation of a writer classifier's penultimate layer."""

    Settings: ClassVar[type] = CnnSettings
    default_config: ClassVar = CnnConfig()
    compute_similarity = staticmethod(compute_chi_squared_similarity)

    def __init__(self, settings: CnnSettings, arrays: ModelArrays, config: CnnConfig) -> None:
        self._settings = settings
        self._config = config
        self._network = OnnxSession(arrays["network"].tobytes())

    def encode(self, encoder_input: EncoderInput) -> np.ndarray:
        """Return the activations summed over all patches, normalized to sum to 1."""
        config = self._config
        strip = create_line_strip(encoder_input.get_image(self._settings.prepared, config.zoom), config)
        windows = sliding_window_view(strip, (config.patch_size_px, config.patch_size_px))[0]
        patches = windows[find_patch_starts(strip, config.patch_stride_px, config)]
        batch_sums = []
        for start in range(0, len(patches), config.batch_size):
            batch = patches[start : start + config.batch_size] / np.float32(255)
            batch_sums.append(self._network(batch)[0].sum(0))
        activation_sums = np.sum(batch_sums, axis=0)
        return activation_sums / (activation_sums.sum() + _EPSILON)


def find_patch_starts(strip: np.ndarray, stride_px: int, config: CnnConfig) -> np.ndarray:
    """Return the left edges, at multiples of `stride_px`, of the patches with ink. Raises NoWritingError if none."""
    patch_means = sliding_window_view(strip.mean(0), config.patch_size_px)[::stride_px].mean(1)
    starts = np.flatnonzero(patch_means > config.min_patch_mean) * stride_px
    if not len(starts):
        raise NoWritingError("no lines of writing were found on it")
    return starts


def create_line_strip(gray: np.ndarray, config: CnnConfig) -> np.ndarray:
    """Concatenate the normalized text lines of `gray` into one light-on-dark image, one patch high (figure 4.12)."""
    _, ink_mask = cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU | cv2.THRESH_BINARY_INV)
    pitch_px = estimate_pitch(ink_mask) or NORMALIZED_PITCH_PX
    line_images: list[np.ndarray] = [np.zeros((config.patch_size_px, config.patch_size_px), np.uint8)]
    for line in find_lines(ink_mask, pitch_px):
        line_mask = ink_mask[line.top : line.bottom]
        if np.count_nonzero(line_mask.any(0)) >= config.min_line_length_pitches * pitch_px:
            line_images.append(_normalize_line(line_mask, pitch_px, config))
    return np.hstack(line_images)


def _normalize_line(line_mask: np.ndarray, pitch_px: float, config: CnnConfig) -> np.ndarray:
    """Rotate one line to the horizontal and scale it to a fixed x-height, with a quarter patch of side margin."""
    ink_columns = np.flatnonzero(line_mask.any(0))
    upper_profile = line_mask[:, ink_columns].argmax(0)
    lower_profile = len(line_mask) - line_mask[::-1, ink_columns].argmax(0)
    slope, intercept = (np.polyfit(ink_columns, upper_profile, 1) + np.polyfit(ink_columns, lower_profile, 1)) / 2
    mean_profile_distance = float(np.mean(lower_profile - upper_profile))
    scale = config.profile_distance_px / max(config.min_profile_distance_pitches * pitch_px, mean_profile_distance)

    source_start = (float(ink_columns[0]), float(intercept + slope * ink_columns[0]))
    target_start = (config.patch_size_px / 4, config.patch_size_px / 2)
    matrix = create_placement_matrix(source_start, target_start, scale, np.degrees(np.arctan(slope)))
    blurred_line = cv2.GaussianBlur(line_mask, (0, 0), config.antialiasing_sigma_px / scale)
    width_px = int(np.ptp(ink_columns) * scale) + config.patch_size_px // 2
    return cv2.warpAffine(blurred_line, matrix, (width_px, config.patch_size_px))
