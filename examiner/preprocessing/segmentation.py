"""Run the network that separates ink from rules, stains and bleed-through, and handwriting from print.

The network has two outputs: an ink logit for each pixel, and nine channels for each cell of 8 x 8 pixels.
"""

import logging
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from examiner.core.onnx_session import OnnxSession, pad_to_stride
from examiner.core.resources import MODEL_DIRECTORY
from examiner.preprocessing.config import DEFAULT_CONFIG, SegmentationConfig
from examiner.preprocessing.normalized_ink import ScriptType

_logger = logging.getLogger(__name__)

SEGMENTATION_MODEL_PATH = MODEL_DIRECTORY / "cleaner.onnx"
_CELL_SIZE_PX = 8
_CELL_CHANNEL_COUNT = 9
_LOG_SCALE_CHANNEL = 0
_SCRIPT_CHANNELS = slice(1, 5)  # logits, indexed by ScriptType
_ORIENTATION_CHANNELS = slice(5, 9)  # logits of 0 to 3 counterclockwise quarter turns
_EPSILON = 1e-4


@dataclass(frozen=True, eq=False)
class SegmentationResult:
    """The network's predictions for one image."""

    coverage: np.ndarray  # (height, width) uint8, 255 on ink
    log_scale_error: float  # natural log of the size of the writing divided by the normalized size
    orientation_probabilities: np.ndarray  # (4,): of a counterclockwise rotation by 0 to 3 quarter turns
    script_type: ScriptType
    is_print_removed: bool


def read_segmentation_model() -> bytes:
    """Return the serialized ONNX model, for both the network and the preprocessing identity."""
    return SEGMENTATION_MODEL_PATH.read_bytes()


@cache
def load_segmentation_network() -> OnnxSession:
    """Load the segmentation network, once per process."""
    return OnnxSession(read_segmentation_model())


def segment_ink(
    darkness: np.ndarray, ink_level: float, config: SegmentationConfig = DEFAULT_CONFIG.segmentation
) -> SegmentationResult | None:
    """Extract the handwriting from `darkness`, or the print if there is no handwriting. Return None without text.

    Args:
        darkness: The uint8 output of `subtract_background`, of shape (height, width), at about the normalized pitch.
        ink_level: The darkness of a typical stroke.
        config: The thresholds that are applied to the network's outputs.
    """
    from scipy.special import softmax  # slow to import

    coverage, cell_outputs = _run_network(darkness, ink_level, config)
    _, row_count, column_count = cell_outputs.shape
    is_ink = cv2.resize(coverage, (column_count, row_count), interpolation=cv2.INTER_AREA) > config.min_cell_coverage
    if is_ink.sum() < config.min_cell_count:
        _logger.debug("Only %d cells have ink", is_ink.sum())
        return None
    script_probabilities = softmax(cell_outputs[_SCRIPT_CHANNELS], axis=0)
    orientation_probabilities = softmax(cell_outputs[_ORIENTATION_CHANNELS], axis=0)
    is_text = _find_text_cells(is_ink, orientation_probabilities, config)
    text_cell_count = is_text.sum()
    if text_cell_count < config.min_cell_count:
        _logger.debug("Only %d of %d cells with ink are text", text_cell_count, is_ink.sum())
        return None

    print_probabilities = script_probabilities[ScriptType.PRINT]
    smoothed_print_probabilities = _compute_local_mean(print_probabilities, is_text, config.print_window_cells)
    is_print = is_text & (smoothed_print_probabilities > config.min_print_probability)
    is_handwriting = _remove_small_groups(is_text & ~_dilate_cells(is_print, config), config)
    if _is_page_handwritten(print_probabilities[is_handwriting], text_cell_count, config):
        is_retained = is_handwriting
        script_type = _classify_script(script_probabilities[:, is_retained], config)
        min_print_count = config.min_reported_print_cell_count + config.min_reported_print_fraction * text_cell_count
        is_print_removed = bool(is_print.sum() > min_print_count)
    else:
        is_retained = is_text
        script_type = ScriptType.PRINT
        is_print_removed = False

    cell_mask = _dilate_cells(is_retained, config).astype(np.uint8)
    coverage *= cv2.resize(cell_mask, coverage.shape[::-1], interpolation=cv2.INTER_NEAREST)
    height, width = darkness.shape
    return SegmentationResult(
        coverage=coverage[:height, :width],
        log_scale_error=float(cell_outputs[_LOG_SCALE_CHANNEL][is_retained].mean()),
        orientation_probabilities=orientation_probabilities[:, is_retained].mean(axis=1),
        script_type=script_type,
        is_print_removed=is_print_removed,
    )


def _run_network(darkness: np.ndarray, ink_level: float, config: SegmentationConfig) -> tuple[np.ndarray, np.ndarray]:
    """Return the uint8 coverage, padded to whole cells, and the cell outputs, of shape (9, row_count, column_count)."""
    lookup_table = (np.arange(256, dtype=np.float32) / np.float32(ink_level)).clip(0, config.max_input_ink_levels)
    network_input = cv2.LUT(pad_to_stride(darkness), lookup_table)
    height, width = network_input.shape
    coverage = np.zeros((height, width), np.uint8)
    cell_outputs = np.zeros((_CELL_CHANNEL_COUNT, height // _CELL_SIZE_PX, width // _CELL_SIZE_PX), np.float32)
    tiles = load_segmentation_network().run_tiled(
        network_input, config.min_tile_ink_levels, config.tile_size_px, config.tile_margin_px
    )
    for top, left, ((ink_logits,), tile_cell_outputs) in tiles:
        tile_coverage = cv2.convertScaleAbs(
            np.tanh(ink_logits * 0.5), alpha=config.coverage_gain, beta=config.coverage_offset
        )
        _paste_tile(coverage, tile_coverage * (ink_logits > config.min_ink_logit), top, left)
        _paste_tile(cell_outputs, tile_cell_outputs, top // _CELL_SIZE_PX, left // _CELL_SIZE_PX)
    return coverage, cell_outputs


def _paste_tile(target: np.ndarray, tile: np.ndarray, top: int, left: int) -> None:
    """Copy `tile` into `target` at (`top`, `left`) of the last two axes."""
    height, width = tile.shape[-2:]
    target[..., top : top + height, left : left + width] = tile


def _find_text_cells(
    is_ink: np.ndarray, orientation_probabilities: np.ndarray, config: SegmentationConfig
) -> np.ndarray:
    """Return the mask of the ink cells that follow the page's dominant line direction, horizontal or vertical.

    The edge of a book, a stain or a picture has no clear direction.
    """
    horizontal_probabilities = orientation_probabilities[0] + orientation_probabilities[2]
    is_page_horizontal = horizontal_probabilities[is_ink].mean() > 0.5
    direction_probabilities = horizontal_probabilities if is_page_horizontal else 1 - horizontal_probabilities
    smoothed_probabilities = _compute_local_mean(direction_probabilities, is_ink, config.direction_window_cells)
    return _remove_small_groups(is_ink & (smoothed_probabilities > config.min_direction_probability), config)


def _is_page_handwritten(print_probabilities: np.ndarray, text_cell_count: int, config: SegmentationConfig) -> bool:
    """Decide from `print_probabilities`, one per cell classified as handwriting, whether the page has any.

    On a typed sheet, a few fragments are always misclassified, so a minority must be both large and confident.
    """
    cell_count = len(print_probabilities)
    if cell_count > config.min_handwriting_fraction * text_cell_count:
        return True
    if cell_count <= config.min_minority_cell_count:
        return False
    return bool(print_probabilities.mean() < config.max_minority_print_probability)


def _classify_script(script_probabilities: np.ndarray, config: SegmentationConfig) -> ScriptType:
    """Return the script of the handwriting cells, from their probabilities, of shape (4, cell_count).

    The network saw other alphabets only as fonts and is biased toward Latin, so a minority suffices for them.
    """
    mean_probabilities = script_probabilities.mean(axis=1)
    sampling_margin = config.other_script_margin / np.sqrt(script_probabilities.shape[1])
    other_threshold = min(config.other_script_max_probability, config.other_script_base_probability + sampling_margin)
    if mean_probabilities[ScriptType.OTHER_SCRIPT] > other_threshold:
        return ScriptType.OTHER_SCRIPT
    capitals_threshold = max(config.min_capitals_probability, mean_probabilities[ScriptType.HANDWRITING])
    if mean_probabilities[ScriptType.CAPITALS] > capitals_threshold:
        return ScriptType.CAPITALS
    return ScriptType.HANDWRITING


def _compute_local_mean(values: np.ndarray, mask: np.ndarray, window_size: tuple[int, int]) -> np.ndarray:
    """Average `values` over the cells of `mask` in a window (width, height), because one letter is weak evidence."""
    weights = mask.astype(np.float32)
    return cv2.blur(values * weights, window_size) / (cv2.blur(weights, window_size) + _EPSILON)


def _dilate_cells(mask: np.ndarray, config: SegmentationConfig) -> np.ndarray:
    kernel = np.ones((config.dilation_size_cells, config.dilation_size_cells), np.uint8)
    return cv2.dilate(mask.astype(np.uint8), kernel).astype(bool)


def _remove_small_groups(mask: np.ndarray, config: SegmentationConfig) -> np.ndarray:
    """Return the cell `mask` without the isolated marks that are smaller than a short word."""
    window_width, window_height = config.grouping_window_cells
    joined_mask = cv2.dilate(mask.astype(np.uint8), np.ones((window_height, window_width), np.uint8))
    labels: np.ndarray = cv2.connectedComponents(joined_mask)[1]
    group_sizes = np.bincount(labels[mask], minlength=labels.max() + 1)
    min_group_size = min(config.min_group_cell_count, config.min_group_fraction * group_sizes.max())
    return mask & (group_sizes >= min_group_size)[labels]
