"""The interface of an encoder, and the optional capabilities that callers test for with `isinstance`."""

from annotationlib import Format, get_annotations
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from examiner.encoders.encoder_input import EncoderInput
from examiner.features.dense_descriptors import LocalDescriptors

# A model's fitted parameters, by their keys in its `.npz` file.
type ModelArrays = dict[str, np.ndarray]

# Stored keys: the calibrators for a single pair of pages and for a gallery, and the book hand classifier.
CALIBRATION_KEY_PREFIXES = ("alone.", "among.", "book_hand")


class Encoder(Protocol):
    """Convert a page to a vector, and compare such vectors. One instance is shared by all threads.

    An encoder with tuned constants also has the class attribute `default_config`, a frozen dataclass that
    `stored_config` can serialize, and takes the model's config as a third constructor argument.
    """

    # A dataclass of the `examiner train --set` options. Each field is a bool or an int with a default.
    Settings: ClassVar[type]

    def __init__(self, settings: Any, arrays: ModelArrays) -> None: ...

    def encode(self, encoder_input: EncoderInput) -> np.ndarray:
        """Return a vector whose shape, (dimension,), and dtype are the same for every page. Raises NoWritingError."""

    def compute_similarity(self, questioned: np.ndarray, known: np.ndarray, /) -> np.ndarray:
        """Map vectors of shapes (q, dimension) and (k, dimension) to similarities of shape (q, k), at most 1."""


@runtime_checkable
class SupportsQueryAugmentation(Protocol):
    """An encoder that searches with several vectors for one questioned page."""

    def encode_augmented_queries(self, encoder_input: EncoderInput) -> list[np.ndarray]:
        """Return zero or more vectors of shape (dimension,) to search with, in addition to the one from `encode`."""


@runtime_checkable
class SupportsLocalDescriptors(Protocol):
    """An encoder that describes small patches of ink, so that similar patches can be matched between pages."""

    def get_patch_descriptors(self, encoder_input: EncoderInput) -> LocalDescriptors:
        """Return the patch descriptors, with positions in the coordinates of `encoder_input.ink`."""


@runtime_checkable
class SupportsSegmentEncoding(Protocol):
    """An encoder that encodes segments of a page, such as its lines, separately."""

    def encode_segments(self, encoder_input: EncoderInput, segment_map: np.ndarray, segment_count: int) -> np.ndarray:
        """Return one vector per segment, of shape (segment_count, dimension).

        `segment_map` has the shape of `encoder_input.ink.coverage` and holds each pixel's segment index.
        """


@runtime_checkable
class SupportsCalibration(Protocol):
    """An encoder whose vectors are L2-normalized and compared by cosine similarity.

    Cohort normalization and likelihood ratio calibration apply to such vectors, and `examiner train` fits the latter.
    """

    # The model's arrays whose keys start with one of CALIBRATION_KEY_PREFIXES. Empty if the model is not calibrated.
    calibration_arrays: ModelArrays


def select_calibration_arrays(arrays: ModelArrays) -> ModelArrays:
    """Return the entries of a model's `arrays` that affect scores but no vector."""
    return {key: array for key, array in arrays.items() if key.startswith(CALIBRATION_KEY_PREFIXES)}


def select_vector_arrays(arrays: ModelArrays) -> ModelArrays:
    """Return the entries of a model's `arrays` that can affect a vector."""
    return {key: array for key, array in arrays.items() if not key.startswith(CALIBRATION_KEY_PREFIXES)}


def declares_calibration(encoder_class: type) -> bool:
    """Return whether instances of `encoder_class` fit `SupportsCalibration`.

    Training needs the answer before it has an instance, and `issubclass` rejects a protocol with an attribute.
    """
    for base_class in encoder_class.__mro__:
        instance_attribute_names = getattr(base_class, "__static_attributes__", ())
        annotations = get_annotations(base_class, format=Format.FORWARDREF)
        if "calibration_arrays" in {*vars(base_class), *instance_attribute_names, *annotations}:
            return True
    return False
