"""Detect two images of the same writing. Nobody writes the same words twice with identical strokes."""

import logging

import cv2
import numpy as np

from examiner.core.transforms import downscale_image, warp_by_estimated_homography
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD, NormalizedInk

_logger = logging.getLogger(__name__)

_MAX_NOTE_AREA_PX = 250_000
_PAGE_IMAGE_SCALE = 0.5  # an image larger than a note has enough keypoints at this scale
_MAX_KEYPOINT_COUNT = 1500
_MAX_DESCRIPTOR_DISTANCE_RATIO = 0.75  # Lowe's ratio test
_MAX_REPROJECTION_ERROR_PX = 3
_MIN_INLIER_COUNT = 12
_TOLERANCE_KERNEL = np.ones((3, 3), np.uint8)
_MIN_OVERLAP_FRACTION = 0.7  # of the smaller image's ink
_MAX_INK_AREA_RATIO = 4  # a degenerate homography can enlarge one stroke until it covers everything


def is_same_document(first: NormalizedInk, second: NormalizedInk) -> bool:
    """Return whether the smaller ink image matches the larger, or a part of it, stroke for stroke."""
    smaller_coverage, larger_coverage = sorted((first.coverage, second.coverage), key=np.size)
    homography = _estimate_homography(larger_coverage, smaller_coverage)
    if homography is None:
        return False
    warped_coverage = warp_by_estimated_homography(larger_coverage, homography, smaller_coverage.shape)
    ink_mask = smaller_coverage > COVERAGE_THRESHOLD
    overlap_fraction = (cv2.dilate(warped_coverage, _TOLERANCE_KERNEL)[ink_mask] > COVERAGE_THRESHOLD).mean()
    _logger.debug("Registered two pages with an ink overlap of %.2f", overlap_fraction)
    has_plausible_area = (warped_coverage > COVERAGE_THRESHOLD).mean() < _MAX_INK_AREA_RATIO * ink_mask.mean()
    return bool(overlap_fraction > _MIN_OVERLAP_FRACTION and has_plausible_area)


def _estimate_homography(source: np.ndarray, target: np.ndarray) -> np.ndarray | None:
    """Return the homography from the image `source` to the image `target`, or None if too few SIFT matches agree."""
    scale = _PAGE_IMAGE_SCALE if target.size > _MAX_NOTE_AREA_PX else 1
    detector = cv2.SIFT.create(_MAX_KEYPOINT_COUNT)
    target_keypoints, target_descriptors = detector.detectAndCompute(downscale_image(target, scale), None)
    source_keypoints, source_descriptors = detector.detectAndCompute(downscale_image(source, scale), None)
    if min(len(target_keypoints), len(source_keypoints)) < _MIN_INLIER_COUNT:
        return None
    matches = [
        nearest
        for nearest, second_nearest in cv2.BFMatcher().knnMatch(target_descriptors, source_descriptors, 2)
        if nearest.distance < _MAX_DESCRIPTOR_DISTANCE_RATIO * second_nearest.distance
    ]
    if len(matches) < _MIN_INLIER_COUNT:
        return None
    target_points = np.array([target_keypoints[match.queryIdx].pt for match in matches], np.float32) / scale
    source_points = np.array([source_keypoints[match.trainIdx].pt for match in matches], np.float32) / scale
    homography, inliers = cv2.findHomography(source_points, target_points, cv2.RANSAC, _MAX_REPROJECTION_ERROR_PX)
    if homography is None or inliers.sum() < _MIN_INLIER_COUNT:
        return None
    return homography
