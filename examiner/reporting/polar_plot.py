"""Paint overlaid polar SDO fingerprints (Garz et al., figure 2), for both the report and the window.

Plot coordinates are complex numbers: 0 is the center, the outer ring has radius 1, and the imaginary axis points up.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPen, QPolygonF

from examiner.features.fingerprint import SECTOR_COUNT, compute_polar_curves
from examiner.reporting.colors import Rgb
from examiner.reporting.pdf import FONT_FAMILIES, ensure_qt_application

_AXIS_COLOR = QColor("#8A8A8A")  # legible on both light and dark backgrounds
_HIGHLIGHT_COLOR = QColor("#C2188F")
# Alpha values are in [0, 255].
_GRID_ALPHA = 80
_HIGHLIGHT_ALPHA = 60
_SCALE_CURVE_ALPHA = 75
_MEAN_FILL_ALPHA = 40
_THIN_LINE_WIDTH_PIXELS = 1
_MEAN_LINE_WIDTH_PIXELS = 2.2
_DASH_PATTERN = (3, 1.5)  # the dash and the gap, in line widths
_RING_RADII = (0.5, 1.0)  # in plot coordinates
_SECTOR_ARC_POINT_COUNT = 6
_SECTORS_PER_LABEL = 3
_LABEL_GAP_PIXELS = 3

# The report's figure. Lengths are in logical pixels, of which the report has 96 per inch.
IMAGE_SIDE_PIXELS = 210
_IMAGE_RADIUS_PIXELS = 79
_IMAGE_FONT_SIZE_PIXELS = 9
_IMAGE_DEVICE_PIXEL_RATIO = 4


@dataclass(frozen=True, eq=False)
class PolarCurve:
    """One closed curve of a fingerprint."""

    points: np.ndarray  # (SECTOR_COUNT + 1,) complex, in plot coordinates
    color: QColor
    is_mean: bool = False  # the mean of the plotted scales, which is drawn thick and filled
    is_dashed: bool = False


def build_polar_curves(fingerprints: Sequence[tuple[np.ndarray, QColor]]) -> list[PolarCurve]:
    """Return, for each (fingerprint, color), one curve per plotted scale and then their mean.

    Every mean but the first is dashed, so that fingerprints can be told apart without color.
    """
    curves = []
    points_by_fingerprint = compute_polar_curves([fingerprint for fingerprint, _ in fingerprints])
    for index, (points_by_scale, (_, color)) in enumerate(zip(points_by_fingerprint, fingerprints, strict=True)):
        curves += [PolarCurve(points, color) for points in points_by_scale]
        curves.append(PolarCurve(points_by_scale.mean(0), color, is_mean=True, is_dashed=index > 0))
    return curves


def paint_polar_plot(
    painter: QPainter,
    center: QPointF,
    radius: float,
    curves: Iterable[PolarCurve],
    highlighted_sector: int | None = None,
) -> None:
    """Paint the grid, the angle labels and `curves`, and leave the state of `painter` unchanged.

    Args:
        painter: Its coordinates must be logical pixels. The labels use its font, and lie outside `radius`.
        center: The position of the plot's center.
        radius: The radius of the outer ring, in logical pixels.
        curves: The result of `build_polar_curves`.
        highlighted_sector: The index of a sector to fill, counterclockwise from the positive x axis.
    """
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(center)
    _paint_grid(painter, radius)
    _paint_angle_labels(painter, radius)
    if highlighted_sector is not None:
        _paint_sector(painter, radius, highlighted_sector)
    for curve in curves:
        _paint_curve(painter, radius, curve)
    painter.restore()


def render_polar_plot(fingerprints: Sequence[tuple[np.ndarray, Rgb]]) -> np.ndarray:
    """Return the plot of each (fingerprint, color) on white, as a square uint8 RGB image. Safe on any thread."""
    ensure_qt_application()
    side = IMAGE_SIDE_PIXELS * _IMAGE_DEVICE_PIXEL_RATIO
    image = QImage(side, side, QImage.Format.Format_RGBX8888)
    image.setDevicePixelRatio(_IMAGE_DEVICE_PIXEL_RATIO)
    image.fill(QColor("white"))
    font = QFont(list(FONT_FAMILIES))
    font.setPixelSize(_IMAGE_FONT_SIZE_PIXELS)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    curves = build_polar_curves([(fingerprint, QColor(*rgb)) for fingerprint, rgb in fingerprints])
    center = QPointF(IMAGE_SIDE_PIXELS / 2, IMAGE_SIDE_PIXELS / 2)
    with QPainter(image) as painter:
        painter.setFont(font)
        paint_polar_plot(painter, center, _IMAGE_RADIUS_PIXELS, curves)
    rgbx_pixels = np.frombuffer(image.constBits(), np.uint8).reshape(side, side, 4)
    return rgbx_pixels[..., :3].copy()


def _paint_grid(painter: QPainter, radius: float) -> None:
    origin = QPointF(0, 0)
    painter.setPen(QPen(_apply_alpha(_AXIS_COLOR, _GRID_ALPHA), _THIN_LINE_WIDTH_PIXELS))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for ring_radius in _RING_RADII:
        painter.drawEllipse(origin, ring_radius * radius, ring_radius * radius)
    for sector in range(SECTOR_COUNT):
        painter.drawLine(origin, _map_to_pixels(_compute_direction(sector), radius))


def _paint_angle_labels(painter: QPainter, radius: float) -> None:
    painter.setPen(_AXIS_COLOR)
    font_metrics = QFontMetricsF(painter.font(), painter.device())
    for sector in range(0, SECTOR_COUNT, _SECTORS_PER_LABEL):
        text = f"{sector * 360 // SECTOR_COUNT}°"
        direction = _compute_direction(sector)
        text_rect = QRectF(0, 0, font_metrics.horizontalAdvance(text), font_metrics.height())
        # The offset puts the nearer edge of the text, not its center, at the gap from the outer ring.
        offset = QPointF(direction.real * text_rect.width() / 2, -direction.imag * text_rect.height() / 2)
        text_rect.moveCenter(_map_to_pixels(direction, radius + _LABEL_GAP_PIXELS) + offset)
        painter.drawText(text_rect, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)


def _paint_sector(painter: QPainter, radius: float, sector: int) -> None:
    arc = [_compute_direction(sector + fraction) for fraction in np.linspace(0, 1, _SECTOR_ARC_POINT_COUNT)]
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(_apply_alpha(_HIGHLIGHT_COLOR, _HIGHLIGHT_ALPHA))
    painter.drawPolygon(_create_polygon([0j, *arc], radius))


def _paint_curve(painter: QPainter, radius: float, curve: PolarCurve) -> None:
    if curve.is_mean:
        pen = QPen(curve.color, _MEAN_LINE_WIDTH_PIXELS)
        painter.setBrush(_apply_alpha(curve.color, _MEAN_FILL_ALPHA))
    else:
        pen = QPen(_apply_alpha(curve.color, _SCALE_CURVE_ALPHA), _THIN_LINE_WIDTH_PIXELS)
        painter.setBrush(Qt.BrushStyle.NoBrush)
    if curve.is_dashed:
        pen.setDashPattern(list(_DASH_PATTERN))
    painter.setPen(pen)
    painter.drawPolygon(_create_polygon(curve.points, radius))


def _compute_direction(sector_position: float) -> complex:
    """Return the point of the outer ring that is `sector_position` sectors counterclockwise from the x axis."""
    return complex(np.exp(2j * np.pi * sector_position / SECTOR_COUNT))


def _map_to_pixels(point: complex, radius: float) -> QPointF:
    """Convert `point` from plot coordinates to pixels from the center, with the y axis pointing down."""
    return QPointF(point.real * radius, -point.imag * radius)


def _create_polygon(points: Iterable[complex], radius: float) -> QPolygonF:
    return QPolygonF([_map_to_pixels(point, radius) for point in points])


def _apply_alpha(color: QColor, alpha: int) -> QColor:
    return QColor(color.red(), color.green(), color.blue(), alpha)
