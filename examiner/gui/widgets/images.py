"""Convert arrays to Qt images."""

import cv2
import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QLabel

from examiner.gui.widgets.factories import set_accessible_name


def convert_to_qimage(pixels: np.ndarray) -> QImage:
    """Copy uint8 `pixels`, gray (height, width) or RGB (height, width, 3), to an image. Safe on any thread.

    The image is RGB32, which is the format that Qt paints fastest.
    """
    height, width = pixels.shape[:2]
    image = QImage(width, height, QImage.Format.Format_RGB32)
    image_buffer = np.frombuffer(image.bits(), np.uint8).reshape(height, width, 4)
    conversion = cv2.COLOR_GRAY2BGRA if pixels.ndim == 2 else cv2.COLOR_RGB2BGRA
    cv2.cvtColor(pixels, conversion, image_buffer)
    return image


def create_image_label(pixels: np.ndarray, width: int, accessible_name: str) -> QLabel:
    """Return a label that shows `pixels` scaled to `width` device-independent pixels."""
    label = set_accessible_name(QLabel(), accessible_name)
    pixel_ratio = label.devicePixelRatioF()
    image = convert_to_qimage(pixels)
    scaled_image = image.scaledToWidth(round(width * pixel_ratio), Qt.TransformationMode.SmoothTransformation)
    pixmap = QPixmap.fromImage(scaled_image)
    pixmap.setDevicePixelRatio(pixel_ratio)
    label.setPixmap(pixmap)
    return label
