"""Check the building blocks of the published methods against their definitions."""

import cv2
import numpy as np
import pytest
from support.samples import generate_page

from examiner.core.vectors import compute_chi_squared_similarity
from examiner.encoders.fisher import compute_mean_gradients
from examiner.features.fingerprint import compute_fingerprint
from examiner.features.keypoints import find_keypoints
from examiner.features.sift import convert_to_rotation_variant
from examiner.features.tiling import TilingConfig


def test_chi_squared_similarity_matches_worked_example():
    questioned = np.array([[0.5, 0.5, 0]])
    known = np.array([[0.5, 0.5, 0], [0, 0, 1], [1, 0, 0]])
    expected = [1, 0, 1 - (0.25 / 1.5 + 0.5) / 2]
    assert compute_chi_squared_similarity(questioned, known)[0] == pytest.approx(expected, abs=1e-6)


def test_mean_gradients_match_worked_example():
    gradients = compute_mean_gradients(
        descriptors=np.array([[1.0], [3.0], [104.0]]),
        weights=np.array([0.64, 0.36]),
        means=np.array([[0.0], [100.0]]),
        sigmas=np.array([[2.0], [4.0]]),
    )
    assert gradients.ravel() == pytest.approx([(0.5 + 1.5) / 0.8, 1 / 0.6])


def test_rotation_variant_sift_equals_opposite_descriptor_above_180_degrees():
    keypoints = [cv2.KeyPoint(200, 100, 6, angle) for angle in (250, 70)]
    descriptor_at_250, descriptor_at_70 = cv2.SIFT.create().compute(generate_page("Ada", 1), keypoints)[1]
    assert convert_to_rotation_variant(descriptor_at_250[None], np.array([250]))[0] == pytest.approx(
        descriptor_at_70, abs=3
    )


@pytest.mark.parametrize("slant_degrees", [45, 75, 105, 135])
def test_fingerprint_peaks_perpendicular_to_strokes_of_known_slant(slant_degrees):
    page = np.full((500, 500), 255, np.uint8)
    direction = np.array([np.cos(np.radians(slant_degrees)), -np.sin(np.radians(slant_degrees))])
    for center in np.mgrid[50:460:80, 50:460:80].reshape(2, -1).T:
        start = np.rint(center - 28 * direction).astype(int)
        end = np.rint(center + 28 * direction).astype(int)
        cv2.line(page, start, end, 0, 3, cv2.LINE_AA)
    orientation_histogram = compute_fingerprint(find_keypoints(page)).sum(0).reshape(2, 6).sum(0)
    assert orientation_histogram.argmax() == (slant_degrees + 90) % 180 // 30


def test_find_keypoints_returns_same_keypoints_with_and_without_tiling():
    page = np.tile(generate_page("Ada", 1)[:400, :900], (1, 2))

    def find_keypoint_set(tiling_config):
        keypoints = find_keypoints(page, tiling_config=tiling_config)
        return {(x, y, level) for (x, y), level in zip(keypoints.xy, keypoints.level, strict=True)}

    tiled = find_keypoint_set(TilingConfig())
    untiled = find_keypoint_set(TilingConfig(tile_size_px=max(page.shape)))
    assert len(tiled & untiled) > 0.995 * len(tiled | untiled)
