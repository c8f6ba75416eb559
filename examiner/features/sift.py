"""SIFT keypoints and descriptors. The detector runs with OpenCV's defaults, so this stage has no config."""

import cv2
import numpy as np

_GEOMETRY_COLUMN_COUNT = 4  # x, y, size and angle
_CELL_COUNT = 16
_ORIENTATION_BIN_COUNT = 8
_DESCRIPTOR_SIZE = _CELL_COUNT * _ORIENTATION_BIN_COUNT


def detect_sift(gray: np.ndarray) -> np.ndarray:
    """Return float32 rows (keypoint_count, 132) for `gray`: x, y, size in pixels, angle in degrees, descriptor."""
    keypoints, descriptors = cv2.SIFT.create().detectAndCompute(gray, None)
    if not keypoints:
        return np.empty((0, _GEOMETRY_COLUMN_COUNT + _DESCRIPTOR_SIZE), np.float32)
    geometry = np.array([(*keypoint.pt, keypoint.size, keypoint.angle) for keypoint in keypoints], np.float32)
    return np.hstack([geometry, descriptors])


def convert_to_rotation_variant(descriptors: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Return `descriptors` (keypoint_count, 128) as if 180 degrees were subtracted from all `angles` above 180.

    This is section 4.2 of the thesis. The rotation only permutes a descriptor's elements (figure 4.7).
    """
    reversed_cells = descriptors.reshape(-1, _CELL_COUNT, _ORIENTATION_BIN_COUNT)[:, ::-1]
    rotated_descriptors = np.roll(reversed_cells, _ORIENTATION_BIN_COUNT // 2, axis=2).reshape(-1, _DESCRIPTOR_SIZE)
    return np.where(angles[:, None] > 180, rotated_descriptors, descriptors)
