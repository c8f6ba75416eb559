"""Run a keypoint detector on overlapping tiles, because the scale space of a whole scan takes gigabytes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class TilingConfig:
    """Parameters of `detect_in_tiles`."""

    tile_size_px: int = 1024  # side of a tile, without its margin
    margin_px: int = 96  # context on each side of a tile
    max_unsplit_side_tiles: float = 1.5  # a side up to this many tiles long is cheaper to process whole


DEFAULT_TILING_CONFIG = TilingConfig()


def detect_in_tiles(
    gray: np.ndarray, detect: Callable[[np.ndarray], np.ndarray], config: TilingConfig = DEFAULT_TILING_CONFIG
) -> np.ndarray:
    """Apply `detect` to each tile of `gray`, and return the concatenated rows in the coordinates of `gray`.

    `detect` returns one row per keypoint, beginning with x and y. Keypoints in a tile's margin are discarded.
    """
    height, width = gray.shape
    tile_height = _get_tile_length(height, config)
    tile_width = _get_tile_length(width, config)
    row_blocks = []
    for top in range(0, height, tile_height):
        for left in range(0, width, tile_width):
            bottom = top + tile_height
            right = left + tile_width
            padded_top = max(0, top - config.margin_px)
            padded_left = max(0, left - config.margin_px)
            rows = detect(gray[padded_top : bottom + config.margin_px, padded_left : right + config.margin_px])
            rows[:, :2] += (padded_left, padded_top)
            is_in_tile = ((rows[:, :2] >= (left, top)) & (rows[:, :2] < (right, bottom))).all(axis=1)
            row_blocks.append(rows[is_in_tile])
    return np.concatenate(row_blocks)


def _get_tile_length(side_px: int, config: TilingConfig) -> int:
    """Return the length of the tiles along an image side of `side_px` pixels."""
    return side_px if side_px <= config.max_unsplit_side_tiles * config.tile_size_px else config.tile_size_px
