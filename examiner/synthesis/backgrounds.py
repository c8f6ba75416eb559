"""Generate the marks on a sheet that are not writing, and the noise of a camera.

Images are darkness, on a scale on which paper is 0 and a typical stroke is 1. A range is the bounds of a uniform
distribution; integer ranges exclude their upper bound.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from examiner.preprocessing.background import estimate_ink_level, subtract_background
from examiner.synthesis.pens import Range, generate_smooth_noise


@dataclass(frozen=True)
class RulingConfig:
    angle_std_degrees: float = 1.5
    spacing_range_px: Range = (28, 130)
    vertical_probability: float = 0.4
    vertical_angle_std_degrees: float = 2
    grid_probability: float = 0.6  # that vertical lines form a grid; otherwise they are margins
    margin_spacing_range_px: Range = (300, 700)
    darkness_range: Range = (0.15, 1.6)  # log-uniform
    half_width_range_px: Range = (0.4, 2.4)
    curvature_probability: float = 0.3  # a curled sheet, or lines drawn by hand
    curvature_range_px: Range = (0, 2.5)
    curvature_length_px: float = 160
    dash_probability: float = 0.15
    dash_frequency_range: Range = (0.3, 1.1)  # radians per pixel
    dash_threshold_range: Range = (-0.5, 0.5)
    fading_range: Range = (0, 0.25)
    fading_length_range_px: Range = (6, 80)


@dataclass(frozen=True)
class BlemishConfig:
    line_count_range: tuple[int, int] = (0, 3)
    line_half_length_px: int = 600
    line_level_range: Range = (20, 200)
    line_widths_px: tuple[int, ...] = (1, 2, 3, 5, 9, 18)
    blot_probability: float = 0.3
    blot_radius_range_px: tuple[int, int] = (12, 30)
    blot_level_range: Range = (40, 200)
    stroke_level: int = 128  # the drawn level that equals a typical stroke
    mottling: float = 0.2
    mottling_length_px: float = 12
    speck_size_range_px: Range = (1.5, 3.5)
    speck_threshold_range: Range = (2.2, 3.8)  # standard deviations of the noise


@dataclass(frozen=True)
class TextureConfig:
    horizontal_stretches: tuple[int, ...] = (1, 1, 1, 4, 12)
    layer_count_range: tuple[int, int] = (1, 4)
    log_length_range_px: Range = (0.5, 4)
    amplitude_range: Range = (0.3, 1)
    hard_edge_probability: float = 0.4
    hard_edge_gain: float = 8
    polygon_count_range: tuple[int, int] = (0, 8)
    vertex_count_range: tuple[int, int] = (3, 6)
    vertex_position_range: Range = (-0.2, 1.2)  # fractions of the image size
    polygon_level_std: float = 1.5
    mean_gray_level: int = 150
    gray_levels_per_unit: int = 35
    background_kernel_size_range_px: tuple[int, int] = (15, 60)


@dataclass(frozen=True)
class CaptureConfig:
    noise_sqrt_amplitude_range: Range = (0, 0.36)
    noise_length_range_px: Range = (1, 2)
    stain_sqrt_amplitude_range: Range = (0, 0.3)
    stain_length_range_px: Range = (6, 60)
    jpeg_probability: float = 0.3
    jpeg_quality_range: tuple[int, int] = (25, 90)
    jpeg_paper_level: int = 30
    jpeg_levels_per_unit: int = 100
    max_darkness: float = 2


_RULING = RulingConfig()
_BLEMISH = BlemishConfig()
_TEXTURE = TextureConfig()
_CAPTURE = CaptureConfig()


def generate_ruling(shape: tuple[int, ...], rng: np.random.Generator, angle_degrees: float) -> np.ndarray:
    """Return ruled, squared or dotted paper whose lines are at about `angle_degrees`."""
    horizontal_degrees = angle_degrees + rng.normal(0, _RULING.angle_std_degrees)
    spacing_px = rng.uniform(*_RULING.spacing_range_px)
    ruling = _generate_parallel_lines(shape, rng, horizontal_degrees, spacing_px)
    if rng.random() < _RULING.vertical_probability:
        if rng.random() >= _RULING.grid_probability:
            spacing_px = rng.uniform(*_RULING.margin_spacing_range_px)
        vertical_degrees = angle_degrees + 90 + rng.normal(0, _RULING.vertical_angle_std_degrees)
        ruling = np.maximum(ruling, _generate_parallel_lines(shape, rng, vertical_degrees, spacing_px))
    return ruling * np.exp(rng.uniform(*np.log(_RULING.darkness_range))).astype(np.float32)


def _generate_parallel_lines(
    shape: tuple[int, ...], rng: np.random.Generator, angle_degrees: float, spacing_px: float
) -> np.ndarray:
    y = np.arange(shape[0], dtype=np.float32)[:, None]
    x = np.arange(shape[1], dtype=np.float32)
    sine = float(np.sin(np.radians(angle_degrees)))
    cosine = float(np.cos(np.radians(angle_degrees)))
    normal_offset_px = y * cosine + x * sine + rng.uniform(0, spacing_px)
    if rng.random() < _RULING.curvature_probability:
        curvature_px = rng.uniform(*_RULING.curvature_range_px)
        normal_offset_px += curvature_px * generate_smooth_noise(rng, shape, _RULING.curvature_length_px)
    phase = normal_offset_px / spacing_px
    distance_px = np.abs(phase - np.rint(phase)) * spacing_px
    lines = (rng.uniform(*_RULING.half_width_range_px) + 0.5 - distance_px).clip(0, 1)
    if rng.random() < _RULING.dash_probability:
        dash_wave = np.sin((x * cosine - y * sine) * rng.uniform(*_RULING.dash_frequency_range))
        lines *= dash_wave > rng.uniform(*_RULING.dash_threshold_range)
    fading = rng.uniform(*_RULING.fading_range)
    fading_noise = generate_smooth_noise(rng, shape, rng.uniform(*_RULING.fading_length_range_px))
    return lines * (1 + fading * fading_noise).clip(0)


def generate_blemishes(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Return creases, sheet edges, blots and specks."""
    canvas = np.zeros(shape, np.uint8)
    size = shape[::-1]
    for _ in range(rng.integers(*_BLEMISH.line_count_range)):
        midpoint = rng.uniform(0, 1, 2) * size
        direction = rng.normal(0, 1, 2)
        end_offsets = [-_BLEMISH.line_half_length_px, _BLEMISH.line_half_length_px]
        start, end = (midpoint + np.outer(end_offsets, direction / np.hypot(*direction))).astype(int)
        level = rng.uniform(*_BLEMISH.line_level_range)
        cv2.line(canvas, tuple(start), tuple(end), level, int(rng.choice(_BLEMISH.line_widths_px)))
    if rng.random() < _BLEMISH.blot_probability:
        center = (rng.uniform(0, 1, 2) * size).astype(int)
        radii = rng.integers(*_BLEMISH.blot_radius_range_px, size=2)
        angle_degrees = rng.uniform(0, 180)
        level = rng.uniform(*_BLEMISH.blot_level_range)
        cv2.ellipse(canvas, tuple(center), tuple(radii), angle_degrees, 0, 360, level, cv2.FILLED)
    speck_noise = generate_smooth_noise(rng, shape, rng.uniform(*_BLEMISH.speck_size_range_px))
    specks = (speck_noise - rng.uniform(*_BLEMISH.speck_threshold_range)).clip(0, 0.5) * 2
    mottling = 1 + _BLEMISH.mottling * generate_smooth_noise(rng, shape, _BLEMISH.mottling_length_px)
    return np.maximum(canvas / np.float32(_BLEMISH.stroke_level) * mottling, specks)


def generate_texture(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Return a surface without writing, such as wood grain, cloth or the outlines of objects."""
    size = shape[::-1]
    stretch = int(rng.choice(_TEXTURE.horizontal_stretches))
    texture = np.zeros(shape, np.float32)
    for _ in range(rng.integers(*_TEXTURE.layer_count_range)):
        length_px = np.exp(rng.uniform(*_TEXTURE.log_length_range_px))
        layer = cv2.resize(generate_smooth_noise(rng, (shape[0], shape[1] // stretch), length_px), size)
        amplitude = rng.uniform(*_TEXTURE.amplitude_range)
        if rng.random() < _TEXTURE.hard_edge_probability:
            layer = np.tanh(_TEXTURE.hard_edge_gain * layer)
        texture += amplitude * layer
    for _ in range(rng.integers(*_TEXTURE.polygon_count_range)):
        vertex_count = rng.integers(*_TEXTURE.vertex_count_range)
        vertices = rng.uniform(*_TEXTURE.vertex_position_range, size=(vertex_count, 2)) * size
        cv2.fillPoly(texture, [vertices.astype(np.int32)], rng.normal(0, _TEXTURE.polygon_level_std))
    gray = (_TEXTURE.mean_gray_level + _TEXTURE.gray_levels_per_unit * texture).clip(0, 255).astype(np.uint8)
    darkness = subtract_background(gray, int(rng.integers(*_TEXTURE.background_kernel_size_range_px)))
    return darkness / np.float32(estimate_ink_level(darkness))


def add_capture_noise(darkness: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add sensor noise, stains and JPEG artifacts to `darkness`, which is at the normalized resolution."""
    noise_amplitude = rng.uniform(*_CAPTURE.noise_sqrt_amplitude_range) ** 2
    noise = generate_smooth_noise(rng, darkness.shape, rng.uniform(*_CAPTURE.noise_length_range_px))
    stain_amplitude = rng.uniform(*_CAPTURE.stain_sqrt_amplitude_range) ** 2
    stains = 1 + generate_smooth_noise(rng, darkness.shape, rng.uniform(*_CAPTURE.stain_length_range_px))
    darkness = darkness + noise_amplitude * noise + stain_amplitude * stains
    if rng.random() < _CAPTURE.jpeg_probability:
        levels = (_CAPTURE.jpeg_paper_level + _CAPTURE.jpeg_levels_per_unit * darkness).clip(0, 255).astype(np.uint8)
        levels = apply_jpeg_compression(levels, int(rng.integers(*_CAPTURE.jpeg_quality_range)))
        darkness = (levels.astype(np.float32) - _CAPTURE.jpeg_paper_level) / _CAPTURE.jpeg_levels_per_unit
    return darkness.clip(0, _CAPTURE.max_darkness)


def apply_jpeg_compression(gray: np.ndarray, quality: int) -> np.ndarray:
    """Encode and decode the uint8 image `gray` as JPEG, with `quality` in [0, 100]."""
    _, jpeg = cv2.imencode(".jpg", gray, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
