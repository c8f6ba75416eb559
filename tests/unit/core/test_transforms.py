"""Warps by homographies that RANSAC estimated."""

import numpy as np
import pytest

from examiner.core.transforms import create_similarity_matrix, warp_by_estimated_homography

# RANSAC returned this matrix for two unrelated pages. Its rows are almost proportional.
_NEARLY_SINGULAR_HOMOGRAPHY = np.array(
    [
        [-0.1907005993392532, -0.16379351540154397, 166.74057479982716],
        [-0.14615197613736503, -0.12553052291060154, 127.78913434835084],
        [-0.0011436964252293734, -0.0009823254813543666, 1.0],
    ]
)


@pytest.mark.parametrize("homography", [_NEARLY_SINGULAR_HOMOGRAPHY, np.zeros((3, 3)), np.full((3, 3), np.nan)])
def test_warp_returns_zeros_for_degenerate_homography(homography):
    warped = warp_by_estimated_homography(np.full((881, 1021), 255, np.uint8), homography, (261, 479))
    assert warped.shape == (261, 479)
    assert not warped.any()


@pytest.mark.parametrize("scale", [1, -1])
def test_warp_shifts_image_whatever_the_sign_of_the_homography(scale):
    image = np.zeros((20, 30), np.uint8)
    image[5, 6] = 255
    warped = warp_by_estimated_homography(image, scale * create_similarity_matrix(shift=(3, 2)), (20, 30))
    assert np.argwhere(warped).tolist() == [[7, 9]]
