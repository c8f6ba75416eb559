"""Simulate the pens, papers and captures of casework on whole notes.

Each degradation takes a clean uint8 page, black on white with strokes about 20 pixels apart, and returns a uint8 page.
They serve calibration and measurement; no network or projection is fitted on them. Each function's keyword parameters
are its configuration. Brightness and opacity are in [0, 1], and a range is the bounds of a uniform distribution.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from examiner.core.transforms import find_bounding_box, get_box_corners
from examiner.preprocessing.lines import find_lines
from examiner.preprocessing.scale import estimate_pitch
from examiner.synthesis.backgrounds import apply_jpeg_compression
from examiner.synthesis.pens import Range, generate_smooth_noise

_EXCERPT_MARGIN_PX = 60
_DEFAULT_PITCH_PX = 20
_INK_THRESHOLD = 128
_INK_OPACITY = 0.8
_PEN_COLORS_RGB = [(40, 70, 190), (215, 50, 60)]
_PAPER_COLORS_RGB = [(250, 235, 120), (245, 175, 195), (185, 150, 105)]


def crop_excerpt(gray: np.ndarray, rng: Generator, line_count: int, width_fraction: float = 1) -> np.ndarray:
    """Crop `line_count` consecutive lines at a random position, keeping the left `width_fraction` of them."""
    mask = gray < _INK_THRESHOLD
    lines = find_lines(mask, estimate_pitch(mask) or _DEFAULT_PITCH_PX)
    if lines:
        first_index = int(rng.integers(max(1, len(lines) - line_count)))
        selected_lines = lines[first_index : first_index + line_count]
        gray = gray[selected_lines[0].top : selected_lines[-1].bottom]
    left, top, right, bottom = find_bounding_box(gray < _INK_THRESHOLD)
    excerpt = gray[top:bottom, left : left + int((right - left) * width_fraction)]
    return np.pad(excerpt, _EXCERPT_MARGIN_PX, constant_values=255)


def simulate_pencil(
    gray: np.ndarray,
    rng: Generator,
    blur_sigma_px: float = 1.3,
    erosion: float = 0.8,
    opacity_range: Range = (0.2, 0.35),
    stroke_grain: float = 0.3,
    paper_brightness: float = 0.92,
    paper_grain: float = 0.012,
    grain_length_px: float = 2,
) -> np.ndarray:
    """Make the strokes thin, faint and grainy."""
    coverage = (2 * cv2.GaussianBlur(_convert_to_coverage(gray), (0, 0), blur_sigma_px) - erosion).clip(0, 1)
    opacity = rng.uniform(*opacity_range)
    strokes = opacity * coverage * (1 + stroke_grain * generate_smooth_noise(rng, gray.shape, grain_length_px))
    paper_noise = paper_grain * generate_smooth_noise(rng, gray.shape, grain_length_px)
    return _convert_to_uint8(paper_brightness - strokes + paper_noise)


def simulate_skipping_pen(
    gray: np.ndarray, rng: Generator, skip_length_px: float = 7, skip_threshold: float = 2.2
) -> np.ndarray:
    """Remove random short pieces of the strokes."""
    ink_flow = (2 * generate_smooth_noise(rng, gray.shape, skip_length_px) + skip_threshold).clip(0, 1)
    return _convert_to_uint8(1 - _INK_OPACITY * _convert_to_coverage(gray) * ink_flow)


def simulate_felt_pen(
    gray: np.ndarray,
    rng: Generator,
    blur_sigma_range_px: Range = (1.8, 3),
    edge_gain: float = 9,
    edge_offset: float = 0.7,
    opacity: float = 0.85,
    paper_brightness: float = 0.97,
) -> np.ndarray:
    """Widen the strokes until small loops close."""
    blurred = cv2.GaussianBlur(_convert_to_coverage(gray), (0, 0), rng.uniform(*blur_sigma_range_px))
    return _convert_to_uint8(paper_brightness - opacity * (blurred * edge_gain - edge_offset).clip(0, 1))


def simulate_colored_ink(gray: np.ndarray, rng: Generator) -> np.ndarray:
    """Write in blue or red on yellow, pink or brown paper, and convert back to gray."""
    pen_color = np.array(_PEN_COLORS_RGB[rng.integers(len(_PEN_COLORS_RGB))]) / 255
    paper_color = np.array(_PAPER_COLORS_RGB[rng.integers(len(_PAPER_COLORS_RGB))]) / 255
    brightness = paper_color * (1 - _convert_to_coverage(gray)[..., None] * (1 - pen_color))
    return cv2.cvtColor(_convert_to_uint8(brightness), cv2.COLOR_RGB2GRAY)


def simulate_squared_paper(
    gray: np.ndarray,
    rng: Generator,
    spacing_range_px: tuple[int, int] = (45, 70),
    max_offset_px: int = 60,
    line_width_px: int = 2,
    opacity_range: Range = (0.25, 0.5),
    paper_brightness: float = 0.96,
) -> np.ndarray:
    """Put a square grid under the writing."""
    y, x = np.ogrid[: gray.shape[0], : gray.shape[1]]
    spacing = rng.integers(*spacing_range_px)
    offset = rng.integers(max_offset_px)
    grid = ((y + offset) % spacing < line_width_px) | ((x + offset) % spacing < line_width_px)
    return _convert_to_uint8(_compute_transmittance(gray) * (paper_brightness - rng.uniform(*opacity_range) * grid))


def simulate_creases(
    gray: np.ndarray,
    rng: Generator,
    crease_count: int = 4,
    crease_opacity: float = 0.3,
    crease_width_px: float = 2.5,
    shadow_amplitude: float = 0.1,
    shadow_width_range_px: Range = (3, 40),
    displacement_std_px: float = 6,
    displacement_width_px: float = 150,
) -> np.ndarray:
    """Add straight creases, each with a dark line, a shadow on one side and a vertical displacement."""
    y, x = np.indices(gray.shape, np.float32)
    illumination = np.ones(gray.shape, np.float32)
    displacement = np.zeros(gray.shape, np.float32)
    for angle in rng.uniform(0, 2 * np.pi, crease_count):
        distance = (x - rng.uniform(0, x.max())) * np.cos(angle) + (y - rng.uniform(0, y.max())) * np.sin(angle)
        crease = 1 - crease_opacity * np.exp(-np.square(distance / crease_width_px))
        shadow = 1 - shadow_amplitude + shadow_amplitude * np.tanh(distance / rng.uniform(*shadow_width_range_px))
        illumination *= crease * shadow
        displacement += np.exp(-np.abs(distance) / displacement_width_px) * rng.normal(0, displacement_std_px)
    warped = cv2.remap(
        _compute_transmittance(gray), np.asarray(x), np.asarray(y + displacement), cv2.INTER_LINEAR, borderValue=1
    )
    return _convert_to_uint8(warped * illumination)


def simulate_bleed_through(
    gray: np.ndarray,
    rng: Generator,
    offset_range_px: tuple[int, int] = (20, 60),
    blur_sigma_px: float = 2,
    opacity_range: Range = (0.25, 0.4),
    paper_brightness: float = 0.9,
) -> np.ndarray:
    """Add a faint, blurred mirror image of the writing, as from the other side of the sheet."""
    verso = np.roll(_convert_to_coverage(gray)[:, ::-1], rng.integers(*offset_range_px), axis=0)
    verso = cv2.GaussianBlur(verso, (0, 0), blur_sigma_px)
    recto = paper_brightness * _compute_transmittance(gray)
    return _convert_to_uint8(recto * (1 - rng.uniform(*opacity_range) * verso))


def simulate_crossed_out_words(
    gray: np.ndarray,
    rng: Generator,
    ink_pixels_per_zigzag: int = 25_000,
    vertex_count: int = 14,
    half_width_px: int = 90,
    half_height_px: int = 14,
    jitter_std_px: float = 5,
    stroke_width_px: int = 4,
) -> np.ndarray:
    """Draw zigzags over random words."""
    page = gray.copy()
    ink_points = np.argwhere(gray < _INK_THRESHOLD)
    x_offsets = np.linspace(-half_width_px, half_width_px, vertex_count)
    y_offsets = half_height_px * (-1) ** np.arange(vertex_count)
    for y, x in rng.choice(ink_points, 1 + len(ink_points) // ink_pixels_per_zigzag):
        zigzag = np.column_stack([x + x_offsets, y + y_offsets]) + rng.normal(0, jitter_std_px, (vertex_count, 2))
        cv2.polylines(page, [zigzag.astype(np.int32)], False, 0, stroke_width_px, cv2.LINE_AA)
    return page


def simulate_photograph(
    gray: np.ndarray,
    rng: Generator,
    tilt_degrees: float = 12,
    paper_brightness: float = 0.95,
    ink_opacity: float = 0.75,
    blur_sigma_range_px: Range = (0.6, 1.3),
    mean_illumination: float = 0.8,
    illumination_std: float = 0.08,
    illumination_length_px: float = 700,
    noise_std: float = 0.015,
    noise_length_px: float = 1.5,
    jpeg_quality: int = 70,
) -> np.ndarray:
    """Photograph the sheet on a wooden table, with the camera `tilt_degrees` from the sheet's normal."""
    homography, size = _sample_camera_view(gray.shape, rng, tilt_degrees)
    table = _generate_wood_grain(size, rng)
    sheet = paper_brightness - ink_opacity * cv2.blur(_convert_to_coverage(gray), (2, 2))
    scene = cv2.warpPerspective(sheet, homography, size, table, borderMode=cv2.BORDER_TRANSPARENT)
    scene = cv2.GaussianBlur(scene, (0, 0), rng.uniform(*blur_sigma_range_px))
    scene *= mean_illumination + illumination_std * generate_smooth_noise(rng, scene.shape, illumination_length_px)
    scene += noise_std * generate_smooth_noise(rng, scene.shape, noise_length_px)
    return apply_jpeg_compression(_convert_to_uint8(scene), jpeg_quality)


def _sample_camera_view(
    shape: tuple[int, ...],
    rng: Generator,
    tilt_degrees: float,
    roll_range_degrees: Range = (-8, 8),
    relative_distance: float = 1.1,
    zoom_range: Range = (0.6, 1),
    margin_px: int = 50,
) -> tuple[np.ndarray, tuple[int, ...]]:
    """Return the homography from a sheet of `shape` to a random pinhole view, and that view's (width, height)."""
    height, width = shape
    azimuth = rng.uniform(0, 2 * np.pi)
    roll_degrees = rng.uniform(*roll_range_degrees)
    rotation, _ = cv2.Rodrigues(
        np.radians([tilt_degrees * np.cos(azimuth), tilt_degrees * np.sin(azimuth), roll_degrees])
    )
    sheet_corners = get_box_corners(0, 0, width, height)
    centered_corners = np.column_stack([sheet_corners - sheet_corners.mean(0), np.zeros(4)])
    camera_points = centered_corners @ rotation.T + (0, 0, relative_distance * max(shape))
    image_points = camera_points[:, :2] / camera_points[:, 2:] * max(shape) * rng.uniform(*zoom_range)
    half_size = np.abs(image_points).max(0) + margin_px
    homography = cv2.getPerspectiveTransform(sheet_corners, (image_points + half_size).astype(np.float32))
    return homography, tuple((2 * half_size).astype(int))


def _generate_wood_grain(
    size: tuple[int, ...],
    rng: Generator,
    brightness: float = 0.3,
    grain_std: float = 0.04,
    grain_length_px: float = 4,
    horizontal_stretch: int = 15,
) -> np.ndarray:
    """Return the brightness of a table of `size`, which is (width, height)."""
    width, height = size
    grain = generate_smooth_noise(rng, (height, width // horizontal_stretch), grain_length_px)
    return brightness + grain_std * cv2.resize(grain, size)


def simulate_blackboard(
    gray: np.ndarray,
    rng: Generator,
    board_brightness: float = 0.18,
    chalk_brightness: float = 0.6,
    noise_std: float = 0.02,
    noise_length_px: float = 3,
) -> np.ndarray:
    """Make the strokes light on a dark background."""
    noise = noise_std * generate_smooth_noise(rng, gray.shape, noise_length_px)
    return _convert_to_uint8(board_brightness + chalk_brightness * _convert_to_coverage(gray) + noise)


def simulate_ransom_note(gray: np.ndarray, rng: Generator) -> np.ndarray:
    """Combine a felt pen, squared paper and a photograph."""
    return simulate_photograph(simulate_squared_paper(simulate_felt_pen(gray, rng), rng), rng)


def _convert_to_coverage(gray: np.ndarray) -> np.ndarray:
    return 1 - gray.astype(np.float32) / 255


def _compute_transmittance(gray: np.ndarray) -> np.ndarray:
    """Return the fraction of the paper's light that the ink lets through."""
    return 1 - _INK_OPACITY * _convert_to_coverage(gray)


def _convert_to_uint8(brightness: np.ndarray) -> np.ndarray:
    return (255 * brightness).clip(0, 255).astype(np.uint8)


DEGRADATIONS: dict[str, Callable[[np.ndarray, Generator], np.ndarray]] = {
    "clean": lambda gray, rng: gray,
    "faint pencil": simulate_pencil,
    "skipping pen": simulate_skipping_pen,
    "felt pen": simulate_felt_pen,
    "coloured ink and paper": simulate_colored_ink,
    "squared paper": simulate_squared_paper,
    "creases and shadows": simulate_creases,
    "bleed-through": simulate_bleed_through,
    "crossed-out words": simulate_crossed_out_words,
    "photograph": simulate_photograph,
    "strong perspective": partial(simulate_photograph, tilt_degrees=35),
    "sideways": lambda gray, rng: np.ascontiguousarray(np.rot90(gray, rng.choice([1, 3]))),
    "upside down": lambda gray, rng: np.ascontiguousarray(gray[::-1, ::-1]),
    "light on dark": simulate_blackboard,
    "felt pen, squared, photographed": simulate_ransom_note,
}
