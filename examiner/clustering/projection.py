"""Project page vectors to two dimensions."""

import numpy as np


def project_pca_2d(vectors: np.ndarray) -> np.ndarray:
    """Return the first two principal components of `vectors`, of shape (page_count, 2).

    Fewer than three pages get arbitrary distinct coordinates.
    """
    from sklearn.utils.extmath import randomized_svd

    if len(vectors) < 3:
        return np.arange(2.0 * len(vectors)).reshape(-1, 2)
    left_singular_vectors, singular_values, _ = randomized_svd(vectors - vectors.mean(0), 2, random_state=0)
    return left_singular_vectors * singular_values
