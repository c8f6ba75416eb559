"""Remove the paper and the illumination from a grayscale image."""

import cv2
import numpy as np

from examiner.core.transforms import downscale_image
from examiner.preprocessing.config import DEFAULT_CONFIG, BackgroundConfig


def has_light_ink(gray: np.ndarray, config: BackgroundConfig = DEFAULT_CONFIG.background) -> bool:
    """Return whether thin marks are lighter than their background, as on a blackboard or a negative microfilm."""
    effective_side_px = min(max(gray.shape), config.polarity_max_aspect_ratio * min(gray.shape))
    preview = downscale_image(gray, min(1.0, config.polarity_image_side_px / effective_side_px))
    contrast = preview.astype(np.float32) - cv2.medianBlur(preview, config.polarity_median_size_px)
    # The corners of a sheet on a dark table are light marks too, but thick ones, which the top-hat filter removes.
    kernel = np.ones((config.polarity_mark_size_px, config.polarity_mark_size_px), np.uint8)
    light_marks = np.minimum(contrast.clip(0), cv2.morphologyEx(preview, cv2.MORPH_TOPHAT, kernel))
    dark_marks = np.minimum((-contrast).clip(0), cv2.morphologyEx(preview, cv2.MORPH_BLACKHAT, kernel))
    return bool(np.square(light_marks).sum() > config.min_light_energy_ratio * np.square(dark_marks).sum())


def subtract_background(
    gray: np.ndarray, kernel_size_px: int, config: BackgroundConfig = DEFAULT_CONFIG.background
) -> np.ndarray:
    """Return each pixel's darkness relative to the paper around it, as uint8: 0 is paper and 255 is black.

    Marks wider than `kernel_size_px` count as paper.
    """
    denoised = cv2.blur(gray, (config.denoising_size_px, config.denoising_size_px))
    background = cv2.morphologyEx(denoised, cv2.MORPH_CLOSE, np.ones((kernel_size_px, kernel_size_px), np.uint8))
    paper_brightness = _estimate_percentile(background, config.paper_percentile, config.paper_sample_stride_px)
    # On a dark table or backdrop, dividing by the background would amplify noise into ink.
    min_divisor = max(1, int(config.min_background_fraction * paper_brightness))
    darkness = cv2.divide(cv2.subtract(background, gray), np.maximum(background, min_divisor), scale=255)
    noise_level = int(_estimate_percentile(darkness, config.noise_percentile, config.noise_sample_stride_px))
    return cv2.subtract(darkness, np.full_like(darkness, noise_level))


def threshold_ink(darkness: np.ndarray, config: BackgroundConfig = DEFAULT_CONFIG.background) -> np.ndarray:
    """Binarize `darkness` with Otsu's method, and return a uint8 mask of 0 and 1.

    The threshold is capped below the ink level, so that a black border cannot hide pencil.
    """
    otsu_threshold, _ = cv2.threshold(darkness, 0, 1, cv2.THRESH_OTSU)
    capped_threshold = min(otsu_threshold, config.max_threshold_fraction * estimate_ink_level(darkness, config))
    return (darkness > max(capped_threshold, 255 * config.min_ink_contrast)).astype(np.uint8)


def estimate_ink_level(darkness: np.ndarray, config: BackgroundConfig = DEFAULT_CONFIG.background) -> float:
    """Return the darkness at the center of a typical stroke, or 255 if nothing exceeds the paper texture."""
    is_ridge = darkness == cv2.dilate(darkness, np.ones((1, config.ridge_window_px), np.uint8))
    ridge_values = darkness[is_ridge & (darkness > 255 * config.min_ink_contrast)]
    if not ridge_values.size:
        return 255.0
    # The median is weighted by darkness, so that many faint specks, or bleed-through, do not dominate the writing.
    weights = np.bincount(ridge_values, minlength=256) * np.arange(256.0) ** config.ridge_weight_exponent
    return float(np.searchsorted(weights.cumsum(), weights.sum() / 2))


def _estimate_percentile(image: np.ndarray, percentile: int, stride_px: int) -> float:
    """Return the `percentile` of every `stride_px`-th row and column of `image`."""
    return float(np.percentile(image[::stride_px, ::stride_px], percentile))
