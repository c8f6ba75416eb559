"""The baseline of the field: Otsu's threshold, upright SIFT, RootSIFT, and VLAD over 100 words."""

import cv2
import numpy as np
from common import DATA_DIRECTORY
from sklearn.cluster import KMeans

from examiner.core.parallel import map_parallel
from examiner.core.vectors import apply_signed_sqrt, l2_normalize
from examiner.pages.readers.decode import read_page

WORD_COUNT = 100
TRAINING_DATASETS = ("copiste", "csafe")
TRAINING_PAGES_PER_DATASET = 15
TRAINING_DESCRIPTOR_STEP = 4


def compute_root_sift(gray):
    """Return upright RootSIFT descriptors of the binarized page, of shape (n, 128)."""
    _, binary = cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU)
    sift = cv2.SIFT.create(contrastThreshold=0.01, edgeThreshold=40)
    upright_keypoints = {
        keypoint.pt: cv2.KeyPoint(*keypoint.pt, keypoint.size, 0, keypoint.response, keypoint.octave)
        for keypoint in sift.detect(binary)
    }
    if not upright_keypoints:
        return np.zeros((1, 128), np.float32)
    _, descriptors = sift.compute(binary, list(upright_keypoints.values()))
    return np.sqrt(descriptors / descriptors.sum(1, keepdims=True).clip(1))


class StandardEncoder:
    def __init__(self):
        paths = []
        for dataset in TRAINING_DATASETS:
            paths += sorted((DATA_DIRECTORY / "train" / dataset).glob("*.*p"))[:TRAINING_PAGES_PER_DATASET]
        page_descriptors = map_parallel(lambda path: compute_root_sift(read_page(path).gray), paths)
        descriptors = np.concatenate([descriptors[::TRAINING_DESCRIPTOR_STEP] for descriptors in page_descriptors])
        self._vocabulary = KMeans(WORD_COUNT, n_init=1, max_iter=30, random_state=0).fit(descriptors)

    def encode_page(self, gray):
        descriptors = compute_root_sift(gray)
        word_indices = self._vocabulary.predict(descriptors)
        residual_sums = [
            (descriptors[word_indices == index] - center).sum(0)
            for index, center in enumerate(self._vocabulary.cluster_centers_)
        ]
        return l2_normalize(apply_signed_sqrt(np.ravel(residual_sums)))
