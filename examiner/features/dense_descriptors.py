"""Learned descriptors of the strokes, sampled on a regular grid over the ink."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from examiner.core.onnx_session import OnnxSession, pad_to_stride
from examiner.core.vectors import l2_normalize
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD


@dataclass(frozen=True)
class DenseDescriptorConfig:
    """Parameters of `compute_dense_descriptors`. The first three must match the network."""

    descriptor_size: int = 64  # output channels that hold the descriptor
    word_count: int = 64  # output channels that hold the logits of the visual words
    stride_px: int = 4  # distance between adjacent output cells
    ink_dilation_size_px: int = 5  # a cell is described if a square of this size around it contains ink
    min_tile_coverage: float = 0.5  # in [0, 1]; a tile with no higher coverage is skipped
    tile_size_px: int = 1024  # side of the tiles that the network is run on; a multiple of 8
    tile_margin_px: int = 48  # context on each side of a tile; a multiple of 8
    min_logit: float = -30.0  # logits are clipped here, because denormal weights would slow the matrix products


DEFAULT_DENSE_DESCRIPTOR_CONFIG = DenseDescriptorConfig()
DESCRIPTOR_SIZE = DEFAULT_DENSE_DESCRIPTOR_CONFIG.descriptor_size
WORD_COUNT = DEFAULT_DENSE_DESCRIPTOR_CONFIG.word_count
STRIDE_PX = DEFAULT_DENSE_DESCRIPTOR_CONFIG.stride_px


@dataclass(frozen=True, eq=False)
class LocalDescriptors:
    """Descriptors at points of the normalized ink, with their soft assignments to visual words."""

    xy: np.ndarray  # (point_count, 2), in pixels of the normalized ink
    descriptors: np.ndarray  # (point_count, descriptor_size), L2-normalized
    weights: np.ndarray  # (point_count, word_count): the soft assignment times the point's attention weight

    def select(self, selection: np.ndarray) -> Self:
        """Return the points that `selection`, a boolean mask or an index array, selects."""
        return type(self)(self.xy[selection], self.descriptors[selection], self.weights[selection])

    def compute_vlad_sums(self) -> np.ndarray:
        """Return each word's weighted descriptor sum and then its total weight: (word_count, descriptor_size + 1).

        The sums are additive over disjoint sets of points.
        """
        return np.column_stack([self.weights.T @ self.descriptors, self.weights.sum(axis=0)])


def compute_dense_descriptors(
    network: OnnxSession, ink: np.ndarray, config: DenseDescriptorConfig = DEFAULT_DENSE_DESCRIPTOR_CONFIG
) -> LocalDescriptors:
    """Run `network` on `ink`, a uint8 coverage image (height, width), and return the cells on or beside a stroke."""
    from scipy.special import softmax  # slow to import

    xy, outputs = _run_network_near_ink(network, pad_to_stride(ink), config)
    split_indices = [config.descriptor_size, config.descriptor_size + config.word_count]
    descriptors, word_logits, attention_logits = np.split(outputs, split_indices, axis=1)
    relative_logits = word_logits - word_logits.max(axis=1, keepdims=True)
    assignments = softmax(relative_logits.clip(config.min_logit), axis=1)
    # The division multiplies by the sigmoid of the attention logit.
    weights = assignments / (1 + np.exp(-attention_logits.clip(config.min_logit)))
    return LocalDescriptors(xy, l2_normalize(descriptors), weights)


def _run_network_near_ink(
    network: OnnxSession, ink: np.ndarray, config: DenseDescriptorConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions (point_count, 2) and the outputs (point_count, channel_count) of the cells near ink."""
    stride = config.stride_px
    kernel = np.ones((config.ink_dilation_size_px, config.ink_dilation_size_px), np.uint8)
    is_near_ink = cv2.dilate(ink, kernel)[::stride, ::stride] > COVERAGE_THRESHOLD
    positions = [np.empty((0, 2), int)]
    outputs = [np.empty((0, config.descriptor_size + config.word_count + 1), np.float32)]
    tiles = network.run_tiled(
        ink * np.float32(1 / 255), config.min_tile_coverage, config.tile_size_px, config.tile_margin_px
    )
    for top, left, (cells,) in tiles:
        _, row_count, column_count = cells.shape
        rows, columns = np.nonzero(is_near_ink[top // stride :, left // stride :][:row_count, :column_count])
        positions.append(np.column_stack([columns * stride + left, rows * stride + top]))
        outputs.append(cells[:, rows, columns].T)
    return np.concatenate(positions), np.concatenate(outputs)
