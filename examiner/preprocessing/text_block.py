"""Find the main text block of a page (section 2.1.6 of the thesis)."""

import logging

import cv2
import numpy as np

from examiner.core.transforms import downscale_by_factor
from examiner.preprocessing.background import subtract_background, threshold_ink
from examiner.preprocessing.config import DEFAULT_CONFIG, PreprocessingConfig, TextBlockConfig
from examiner.preprocessing.scale import estimate_pitch

_logger = logging.getLogger(__name__)


def find_text_block(gray: np.ndarray, config: PreprocessingConfig = DEFAULT_CONFIG) -> tuple[int, int, int, int]:
    """Return left, top, right and bottom of the long text lines in `gray`, or of the whole image if it has none."""
    height, width = gray.shape
    block_config = config.text_block
    preview, gray_to_preview = downscale_by_factor(gray, max(height, width) // block_config.min_image_side_px)
    darkness = subtract_background(preview, block_config.background_kernel_size_px, config.background)
    mask = threshold_ink(darkness, config.background)
    pitch = estimate_pitch(mask, config.scale) or config.scale.normalized_pitch_px
    line_boxes = _find_long_line_boxes(mask, pitch, block_config)
    if not len(line_boxes):
        _logger.debug("No long text line in %d x %d px; using the whole image", width, height)
        return 0, 0, width, height
    margin_px = block_config.margin_pitches * pitch
    top_left = line_boxes[:, :2].min(axis=0) - margin_px
    bottom_right = (line_boxes[:, :2] + line_boxes[:, 2:]).max(axis=0) + margin_px
    corners = np.array([top_left, bottom_right]) / gray_to_preview[0, 0]
    (left, top), (right, bottom) = corners.clip(0, (width, height)).astype(int)
    return left, top, right, bottom


def _find_long_line_boxes(mask: np.ndarray, pitch: float, config: TextBlockConfig) -> np.ndarray:
    """Return left, top, width and height of the long ridges of the local projection profiles: (line_count, 4)."""
    # The profiles count vertical stroke edges, so that rules and the backdrop contribute nothing.
    edges = np.abs(np.diff(mask.astype(np.float32), append=0))
    edge_density = cv2.blur(edges, (int(config.profile_width_pitches * pitch), 1))
    profiles = cv2.GaussianBlur(edge_density, (1, 0), 0, sigmaY=config.profile_sigma_pitches * pitch)
    slopes = np.diff(profiles, axis=0, prepend=0, append=0)
    is_ridge = (slopes[:-1] > 0) & (slopes[1:] <= 0) & (profiles > config.min_edges_per_pitch / pitch)
    kernel = np.ones((config.ridge_dilation_size_px, config.ridge_dilation_size_px), np.uint8)
    _, _, statistics, _ = cv2.connectedComponentsWithStats(cv2.dilate(is_ridge.astype(np.uint8), kernel))
    ridge_boxes = statistics[1:, :4]  # row 0 is the background
    return ridge_boxes[ridge_boxes[:, cv2.CC_STAT_WIDTH] > config.min_line_length_pitches * pitch]
