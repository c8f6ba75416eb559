"""Measure the marks that two pages have in common, such as the text of a printed form.

Handwriting never repeats stroke for stroke, so ink that registers exactly is print or a copy. Pages are registered on
all their marks, because the segmentation network leaves a different part of a script font on each page.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt
from typing import Self

import cv2
import numpy as np

from examiner.core.transforms import downscale_image, get_box_corners, warp_area, warp_by_estimated_homography
from examiner.preprocessing.background import has_light_ink, subtract_background, threshold_ink
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD, NormalizedInk, estimate_letter_count
from examiner.preprocessing.scale import NORMALIZED_PITCH_PX

# Sizes are in pixels of the normalized ink, in which adjacent strokes are NORMALIZED_PITCH_PX apart.
_MARGIN_PX = round(12 * NORMALIZED_PITCH_PX)
_BACKGROUND_KERNEL_SIZE_PX = 15
_KEYPOINT_IMAGE_SCALE = 0.5
_MAX_KEYPOINT_COUNT = 2500
_MAX_DESCRIPTOR_DISTANCE_RATIO = 0.85
_MAX_REPROJECTION_ERROR_PX = 2.5
_MAX_RANSAC_ITERATION_COUNT = 10_000
_MIN_INLIER_COUNT = 10
# One homography does not fit a curved or folded sheet.
_MAX_HOMOGRAPHY_COUNT = 4
_TOLERANCE_KERNEL = np.ones((3, 3), np.uint8)
# Agreement is measured in windows of about one word, so that strokes that coincide by chance do not count.
_WINDOW_SIZE_PX = (round(10 * NORMALIZED_PITCH_PX), round(3 * NORMALIZED_PITCH_PX))
_MIN_SHARED_AGREEMENT = 0.92
_MAX_DISTINCT_AGREEMENT = 0.6
_MIN_SHARED_LETTER_COUNT = 8
_MIN_SHARED_FRACTION = 0.05
_MIN_DISTINCT_LETTER_COUNT = 4
_MIN_DISTINCT_FRACTION = 0.03


@dataclass(frozen=True, eq=False)
class PageMarks:
    """A page in the frame of its normalized ink, with a margin."""

    ink_mask: np.ndarray  # (height, width) bool: the ink that is encoded
    mark_mask: np.ndarray  # (height, width) bool: every mark, including those that segmentation removed
    points: np.ndarray  # (keypoint_count, 2) SIFT keypoints of the marks
    descriptors: np.ndarray  # (keypoint_count, 128)

    @classmethod
    def from_page(cls, gray: np.ndarray, ink: NormalizedInk) -> Self:
        """Warp the page image `gray` into the frame of its `ink`, and detect its marks and keypoints."""
        height, width = ink.coverage.shape
        outline = get_box_corners(-_MARGIN_PX, -_MARGIN_PX, width + _MARGIN_PX, height + _MARGIN_PX)
        page_outline = ink.map_to_page(outline)
        view, page_to_view = warp_area(gray, np.linalg.inv(ink.to_page_matrix), page_outline, cv2.BORDER_REPLICATE)
        ink_mask = _warp_mask(ink.coverage > COVERAGE_THRESHOLD, page_to_view @ ink.to_page_matrix, view.shape)
        if has_light_ink(view):
            view = 255 - view
        darkness = subtract_background(view, _BACKGROUND_KERNEL_SIZE_PX)
        mark_mask = threshold_ink(darkness)
        keypoint_image = downscale_image(mark_mask.astype(np.uint8) * 255, _KEYPOINT_IMAGE_SCALE)
        keypoints, descriptors = cv2.SIFT.create(_MAX_KEYPOINT_COUNT).detectAndCompute(keypoint_image, None)
        points = np.array([keypoint.pt for keypoint in keypoints], np.float32) / _KEYPOINT_IMAGE_SCALE
        return cls(ink_mask, mark_mask, points, descriptors)


@dataclass(frozen=True)
class InkOverlap:
    """How much of one page's encoded ink is also on the other page."""

    letter_count: float
    shared_letter_count: float
    distinct_letter_count: float  # certainly not on the other page

    @property
    def shared_fraction(self) -> float:
        return self.shared_letter_count / max(self.letter_count, 1)


@dataclass(frozen=True)
class SharedMarks:
    """The overlap of two pages, measured on each of them."""

    first: InkOverlap
    second: InkOverlap

    @property
    def is_substantial(self) -> bool:
        """Whether enough of the encoded ink of both pages is identical to raise their similarity."""
        letter_count = min(self.first.shared_letter_count, self.second.shared_letter_count)
        fraction = sqrt(self.first.shared_fraction * self.second.shared_fraction)
        return letter_count >= _MIN_SHARED_LETTER_COUNT and fraction >= _MIN_SHARED_FRACTION

    @property
    def is_form(self) -> bool:
        """Whether each page also has writing of its own, so that neither is a copy of the other."""
        return self.is_substantial and all(
            overlap.distinct_letter_count
            >= max(_MIN_DISTINCT_LETTER_COUNT, _MIN_DISTINCT_FRACTION * overlap.letter_count)
            for overlap in (self.first, self.second)
        )


def measure_shared_marks(first: PageMarks, second: PageMarks) -> SharedMarks:
    """Register two pages, and measure how much of the ink of each coincides with marks on the other."""
    homographies = list(_estimate_homographies(second, first))
    inverses = [np.linalg.pinv(homography) for homography in homographies]
    return SharedMarks(_measure_overlap(first, second, homographies), _measure_overlap(second, first, inverses))


def _estimate_homographies(source: PageMarks, target: PageMarks) -> Iterator[np.ndarray]:
    """Run sequential RANSAC: fit each homography from `source` to `target` to the previous one's outliers."""
    if min(len(source.points), len(target.points)) < _MIN_INLIER_COUNT:
        return
    matches = [
        nearest
        for nearest, second_nearest in cv2.BFMatcher().knnMatch(source.descriptors, target.descriptors, 2)
        if nearest.distance < _MAX_DESCRIPTOR_DISTANCE_RATIO * second_nearest.distance
    ]
    source_points = source.points[[match.queryIdx for match in matches]]
    target_points = target.points[[match.trainIdx for match in matches]]
    for _ in range(_MAX_HOMOGRAPHY_COUNT):
        if len(source_points) < _MIN_INLIER_COUNT:
            return
        homography, inliers = cv2.findHomography(
            source_points,
            target_points,
            cv2.USAC_MAGSAC,
            _MAX_REPROJECTION_ERROR_PX,
            maxIters=_MAX_RANSAC_ITERATION_COUNT,
        )
        if homography is None or inliers.sum() < _MIN_INLIER_COUNT:
            return
        yield homography
        is_outlier = inliers.ravel() == 0
        source_points = source_points[is_outlier]
        target_points = target_points[is_outlier]


def _measure_overlap(page: PageMarks, other: PageMarks, homographies: list[np.ndarray]) -> InkOverlap:
    """Measure the ink of `page` that `other` covers under any of `homographies`, from `other` to `page`."""
    agreement = np.zeros(page.ink_mask.shape, np.float32)
    for homography in homographies:
        other_mask = _warp_mask(other.mark_mask, homography, page.mark_mask.shape)
        agreement = np.maximum(agreement, _compute_local_mask_overlap(page.mark_mask, other_mask))
    return InkOverlap(
        letter_count=_count_letters(page.ink_mask),
        shared_letter_count=_count_letters(page.ink_mask & (agreement >= _MIN_SHARED_AGREEMENT)),
        distinct_letter_count=_count_letters(page.ink_mask & (agreement <= _MAX_DISTINCT_AGREEMENT)),
    )


def _compute_local_mask_overlap(first_mask: np.ndarray, second_mask: np.ndarray) -> np.ndarray:
    """Return, for the window around each pixel, the smaller fraction of either mask that the dilated other covers."""
    coverages = []
    for mask, other_mask in (first_mask, second_mask), (second_mask, first_mask):
        covered_mask = mask & cv2.dilate(other_mask.astype(np.uint8), _TOLERANCE_KERNEL).astype(bool)
        coverages.append(_sum_windows(covered_mask) / np.maximum(_sum_windows(mask), 1))
    return np.minimum(*coverages)


def _sum_windows(mask: np.ndarray) -> np.ndarray:
    """Return the number of nonzero pixels of `mask` in the window around each pixel."""
    return cv2.boxFilter(mask.astype(np.uint8), cv2.CV_32F, _WINDOW_SIZE_PX, normalize=False)


def _warp_mask(mask: np.ndarray, homography: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return warp_by_estimated_homography(mask.astype(np.uint8) * 255, homography, shape) > COVERAGE_THRESHOLD


def _count_letters(mask: np.ndarray) -> float:
    return estimate_letter_count(mask.astype(np.uint8) * 255)
