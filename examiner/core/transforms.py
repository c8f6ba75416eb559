"""Geometric transforms of points and images. Points are (x, y), with y pointing down."""

import cv2
import numpy as np

type Point = tuple[float, float] | np.ndarray

# The bounding box of a rotated strip grows with the square of its length. A view is oversized above both limits.
_MAX_VIEW_EXPANSION = 3  # area of the bounding box over area of the outline
_MAX_EXPANDED_VIEW_PIXELS = 16_000_000
_MAX_SOURCE_COORDINATE_PX = 1e6
# These three define how `warp_area` resamples. A change alters the ink, and needs a new preprocessing revision.
_MIN_WARP_SCALE = 1e-3  # avoids a division by zero for a degenerate outline
_DOWNSCALE_ROUNDING_OFFSET = 0.25  # a reduction by 1.75 is already prefiltered by a factor of 2
_MIN_CUBIC_SCALE = 0.95  # bicubic interpolation above this scale, bilinear otherwise


def create_similarity_matrix(scale: float = 1, degrees: float = 0, shift: tuple[float, float] = (0, 0)) -> np.ndarray:
    """Return the 3 x 3 matrix that scales and rotates counterclockwise about the origin, and then adds `shift`."""
    matrix = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, scale), [0, 0, 1]])
    matrix[:2, 2] = shift
    return matrix


def create_placement_matrix(point: Point, target: Point, scale: float, degrees: float) -> np.ndarray:
    """Return the 2 x 3 matrix, for `cv2.warpAffine`, that scales and rotates about `point` and moves it to `target`."""
    matrix = cv2.getRotationMatrix2D(np.ravel(point).tolist(), degrees, scale)
    matrix[:, 2] += np.subtract(target, point)
    return matrix


def transform_points(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply the 3 x 3 homography `matrix` to `points`, and return float64 points of shape (point_count, 2)."""
    homogeneous_points = np.asarray(points, float).reshape(-1, 2) @ matrix[:, :2].T + matrix[:, 2]
    return homogeneous_points[:, :2] / homogeneous_points[:, 2:]


def get_box_corners(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """Return the float32 corners of a box, of shape (4, 2), clockwise from the top left."""
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def find_bounding_box(mask: np.ndarray, margin: int = 0) -> tuple[int, int, int, int]:
    """Return left, top, right and bottom of the nonzero pixels of `mask`, plus `margin` pixels within the image."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8, copy=False))
    left = max(0, x - margin)
    top = max(0, y - margin)
    right = min(mask.shape[1], x + width + margin)
    bottom = min(mask.shape[0], y + height + margin)
    return left, top, right, bottom


def downscale_image(image: np.ndarray, scale: float) -> np.ndarray:
    """Resize `image` by `scale` with area averaging. If `scale` is 1 or more, return `image` itself."""
    if scale >= 1:
        return image
    width = max(1, round(image.shape[1] * scale))
    height = max(1, round(image.shape[0] * scale))
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def downscale_by_factor(image: np.ndarray, factor: int) -> tuple[np.ndarray, np.ndarray]:
    """Average blocks of `factor` x `factor` pixels. Return the result, and the 3 x 3 matrix from `image` to it.

    `factor` is clamped to [1, shorter side]. Incomplete blocks at the right and bottom are dropped.
    """
    factor = max(1, min(factor, *image.shape[:2]))
    if factor > 1:
        height = image.shape[0] // factor
        width = image.shape[1] // factor
        image = cv2.resize(image[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)
    pixel_center_offset = 0.5 / factor - 0.5
    return image, create_similarity_matrix(1 / factor, shift=(pixel_center_offset, pixel_center_offset))


def is_view_oversized(matrix: np.ndarray, outline: np.ndarray) -> bool:
    """Return whether `warp_area` would allocate a large image that lies mostly outside the transformed `outline`."""
    warped_outline = transform_points(outline, matrix)
    outline_area = cv2.contourArea(warped_outline.astype(np.float32))
    view_area = np.ptp(warped_outline, axis=0).prod()
    return bool(view_area > max(_MAX_VIEW_EXPANSION * outline_area, _MAX_EXPANDED_VIEW_PIXELS))


def warp_area(
    image: np.ndarray, matrix: np.ndarray, outline: np.ndarray, border_mode: int
) -> tuple[np.ndarray, np.ndarray]:
    """Warp the part of `image` within `outline`.

    Args:
        image: Shape (height, width) or (height, width, channel_count).
        matrix: The 3 x 3 homography to apply.
        outline: A polygon in pixels of `image`, of shape (point_count, 2).
        border_mode: The `cv2.BORDER_*` mode for pixels outside `image`.

    Returns:
        The view, which is the bounding box of the warped outline, and the homography from `image` to the view.
    """
    warped_outline = transform_points(outline, matrix)
    view_origin = np.floor(warped_outline.min(axis=0))
    view_size = np.ceil(np.ptp(warped_outline, axis=0)).astype(int).clip(1)
    image_to_view = create_similarity_matrix(shift=tuple(-view_origin)) @ matrix
    source_area = max(1, cv2.contourArea(outline.astype(np.float32)))
    scale = np.sqrt(cv2.contourArea(warped_outline.astype(np.float32)) / source_area)
    # Interpolation alone would skip thin strokes when the image shrinks by half or more.
    prefilter_factor = int(1 / max(scale, _MIN_WARP_SCALE) + _DOWNSCALE_ROUNDING_OFFSET)
    prefiltered_image, image_to_prefiltered = downscale_by_factor(image, prefilter_factor)
    view = cv2.warpPerspective(
        prefiltered_image,
        image_to_view @ np.linalg.inv(image_to_prefiltered),
        tuple(view_size),
        flags=cv2.INTER_CUBIC if scale > _MIN_CUBIC_SCALE else cv2.INTER_LINEAR,
        borderMode=border_mode,
    )
    return view, image_to_view


def warp_by_estimated_homography(image: np.ndarray, homography: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Warp `image` into an image of `shape` (height, width), which is all zero if `homography` is degenerate there.

    RANSAC can return a nearly singular matrix for unrelated images. OpenCV then reads out of bounds, and crashes.
    """
    height, width = shape
    _, inverse = cv2.invert(homography)  # all zero for a singular matrix
    x, y, w = inverse @ np.vstack([get_box_corners(0, 0, width, height).T, np.ones(4)])
    # If w has one sign at all four corners, every source coordinate lies between those of the corners.
    is_bounded = np.maximum(np.abs(x), np.abs(y)) < _MAX_SOURCE_COORDINATE_PX * w * np.sign(w[0])
    if not is_bounded.all():
        return np.zeros(shape, image.dtype)
    return cv2.warpPerspective(image, homography, (width, height))
