"""Graphics items that draw a page and its overlays, in page pixels."""

from math import inf

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QTransform
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from examiner.gui.models.rendered_page import ImagePyramid
from examiner.preprocessing.normalized_ink import NormalizedInk

_TILE_SIZE_PX = 256
_TILE_ROW_STRIDE = 100_000  # more than the tiles in a row, so that column + row * stride is unique
_CIRCLE_SEGMENT_COUNT = 12
_PATH_MARGIN_PX = 8  # added to a path's bounds, for the width of the pen
_OPAQUE_RADIUS_SCREEN_PX = 3  # smaller circles fade
_MIN_OPACITY = 0.1
_MIN_ANTIALIASED_RADIUS_SCREEN_PX = 0.7 * _OPAQUE_RADIUS_SCREEN_PX  # antialiasing a whole page of circles is slow


def wrap_level_as_qimage(pyramid: ImagePyramid, level_index: int) -> QImage:
    """Return an image that shares the memory of one level. Copy it if it must outlive `pyramid`."""
    pixels = pyramid.levels[level_index]
    height, width = pixels.shape[:2]
    image_format = QImage.Format.Format_ARGB32 if pyramid.has_alpha else QImage.Format.Format_RGB32
    return QImage(pixels.data, width, height, pixels.strides[0], image_format)


class ImagePyramidItem(QGraphicsItem):
    """Paints the smallest level of a pyramid that has at least the resolution of the screen."""

    def __init__(self, pyramid: ImagePyramid) -> None:
        super().__init__()
        self._pyramid = pyramid
        self._images = [wrap_level_as_qimage(pyramid, index) for index in range(len(pyramid.levels))]

    def boundingRect(self) -> QRectF:
        return self._pyramid.area

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        screen_width = option.levelOfDetailFromTransform(painter.deviceTransform()) * self._pyramid.area.width()
        sufficient_images = [image for image in self._images if image.width() >= screen_width]
        painter.drawImage(self._pyramid.area, sufficient_images[-1] if sufficient_images else self._images[0])


class PathsItem(QGraphicsItem):
    """Strokes many paths, skipping those outside the exposed area.

    Args:
        paths: The paths, in page pixels.
        color: The color of the pen.
        pen_width: In screen pixels; 0 is a hairline.
        circle_radius: The typical radius of the circles in `paths`, in page pixels. The item fades as they shrink on
            screen, because they would otherwise hide the writing. By default it never fades.
    """

    def __init__(self, paths: list[QPainterPath], color: QColor, pen_width: float, circle_radius: float = inf) -> None:
        super().__init__()
        self.paths = paths
        self._path_bounds = [path.controlPointRect() for path in paths]
        self._circle_radius = circle_radius
        self._pen = QPen(color, pen_width)
        self._pen.setCosmetic(True)
        self._bounds = QRectF()
        for bounds in self._path_bounds:
            self._bounds |= bounds.adjusted(-_PATH_MARGIN_PX, -_PATH_MARGIN_PX, _PATH_MARGIN_PX, _PATH_MARGIN_PX)
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemUsesExtendedStyleOption)

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        screen_radius = self._circle_radius * option.levelOfDetailFromTransform(painter.deviceTransform())
        painter.setOpacity(min(1, max(_MIN_OPACITY, screen_radius / _OPAQUE_RADIUS_SCREEN_PX)))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, screen_radius > _MIN_ANTIALIASED_RADIUS_SCREEN_PX)
        painter.setPen(self._pen)
        for path, bounds in zip(self.paths, self._path_bounds, strict=True):
            if bounds.intersects(option.exposedRect):
                painter.drawPath(path)


def create_ink_item(ink: NormalizedInk, color: QColor) -> QGraphicsItem:
    """Return an overlay in `color` whose opacity is the coverage of `ink`, mapped onto the page."""
    height, width = ink.coverage.shape
    pixels = np.empty((height, width, 4), np.uint8)
    pixels[..., :3] = (color.blue(), color.green(), color.red())
    pixels[..., 3] = ink.coverage
    item = ImagePyramidItem(ImagePyramid([pixels], QRectF(-0.5, -0.5, width, height), has_alpha=True))
    item.setTransform(QTransform(*ink.to_page_matrix.T.ravel()))
    return item


def create_keypoint_paths(centers: np.ndarray, tips: np.ndarray) -> list[QPainterPath]:
    """Draw each keypoint as a circle with one radius. May run on any thread.

    Args:
        centers: Shape (keypoint_count, 2), as (x, y) in page pixels.
        tips: The same shape: where each keypoint's radius meets its circle.

    Returns:
        One path for each tile of the page that has keypoints. One item for each keypoint is too slow to pan.
    """
    # As complex numbers, multiplying by a radius both scales and rotates the unit glyph.
    complex_centers = centers @ (1, 1j)
    complex_radii = (tips - centers) @ (1, 1j)
    unit_circle = np.exp(1j * np.linspace(0, 2 * np.pi, _CIRCLE_SEGMENT_COUNT + 1))
    unit_glyph = np.concatenate([[0], unit_circle])
    tile_indices = (centers // _TILE_SIZE_PX) @ (1, _TILE_ROW_STRIDE)
    paths = []
    for tile_index in np.unique(tile_indices):
        is_in_tile = tile_indices == tile_index
        points = complex_centers[is_in_tile, None] + complex_radii[is_in_tile, None] * unit_glyph
        connects_to_next = np.ones(points.shape, np.int32)
        connects_to_next[:, -1] = 0
        paths.append(pg.arrayToQPath(points.real.ravel(), points.imag.ravel(), connects_to_next.ravel()))
    return paths
