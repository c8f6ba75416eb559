"""The default encoder, which is insensitive to the pen. docs/methods.md explains its steps.

A vector concatenates three parts, each the projected VLAD of one kind of local descriptor: "learned" from a network,
and "fine" and "coarse" from gradient histograms along the contours. The model's arrays are:

    network             the descriptor network, as ONNX bytes
    <part>.mean, .axes  the whitening PCA of a contour part's descriptors
    <part>.words        a contour part's codebook
    <part>.centres      the mean descriptor of each word
    <part>.usual        the mean VLAD vector
    <part>.projection   the projection that suppresses pen variation, quantized to int8
    <part>.steps        the relative quantization step of each column of the projection
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import cv2
import numpy as np
from scipy.special import softmax

from examiner.core.onnx_session import OnnxSession
from examiner.core.vectors import compute_cosine_similarity, l2_normalize
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import ModelArrays, select_calibration_arrays
from examiner.features.contour_descriptors import DEFAULT_CONTOUR_CONFIG, ContourConfig, compute_contour_descriptors
from examiner.features.dense_descriptors import (
    DEFAULT_DENSE_DESCRIPTOR_CONFIG,
    DenseDescriptorConfig,
    LocalDescriptors,
    compute_dense_descriptors,
)
from examiner.preprocessing.stroke_width import estimate_stroke_width, thin_strokes

CONTOUR_PART_NAMES = ("fine", "coarse")  # in the order of `ContourConfig.cell_sizes_px`

type DescriptorsByPart = dict[str, LocalDescriptors]


@dataclass(frozen=True)
class StrokeSettings:
    steps: int = 0  # of training for a new network; 0 keeps the shipped network and fits the other arrays


@dataclass(frozen=True)
class PartConfig:
    dimension: int  # the part's length in the vector
    weight: float  # its norm, before the whole vector is normalized

    STORED_KEYS: ClassVar = {"dimension": "dimension", "weight": "weight"}


@dataclass(frozen=True)
class QueryAugmentationConfig:
    short_text_letter_count: int = 30  # with fewer letters, the estimated scale is unreliable
    short_text_zooms: tuple[float, ...] = (0.88, 1, 1.13)
    broad_pen_width_px: float = 3.0  # wider strokes are also encoded thinned
    thinning_px: float = 0.55

    IS_QUERY_ONLY: ClassVar = True
    STORED_KEYS: ClassVar = {
        "short_text_letter_count": "short_text_letter_count",
        "short_text_zooms": "short_text_zooms",
        "broad_pen_width_px": "broad_pen_width_px",
        "thinning_px": "thinning_px",
    }


@dataclass(frozen=True)
class StrokeConfig:
    """By default, a vector has 2,048 float16 values, which take 4 KB."""

    learned_part: PartConfig = PartConfig(dimension=896, weight=1.0)
    fine_part: PartConfig = PartConfig(dimension=768, weight=0.65)
    coarse_part: PartConfig = PartConfig(dimension=384, weight=0.45)
    softmax_scale: float = 25  # the inverse temperature of a contour descriptor's assignment to the words
    count_exponent: float = 0.7  # at 1, a rare word would have as much weight as a common one
    dense: DenseDescriptorConfig = DEFAULT_DENSE_DESCRIPTOR_CONFIG
    contour: ContourConfig = DEFAULT_CONTOUR_CONFIG
    augmentation: QueryAugmentationConfig = QueryAugmentationConfig()

    STORED_KEYS: ClassVar = {
        "learned_part": "learned",
        "fine_part": "fine",
        "coarse_part": "coarse",
        "softmax_scale": "softmax_scale",
        "count_exponent": "count_exponent",
        "dense": "dense_descriptors",
        "contour": "contour_descriptors",
        "augmentation": "query_augmentation",
    }

    @property
    def parts(self) -> dict[str, PartConfig]:
        """The parts by name, in their order in the vector."""
        return {"learned": self.learned_part, "fine": self.fine_part, "coarse": self.coarse_part}


class StrokeEncoder:
    """Encode a page as a unit vector. Fits every capability in `protocols`."""

    Settings: ClassVar[type] = StrokeSettings
    default_config: ClassVar = StrokeConfig()
    compute_similarity = staticmethod(compute_cosine_similarity)

    def __init__(self, settings: StrokeSettings, arrays: ModelArrays, config: StrokeConfig) -> None:
        self.config = config
        self.calibration_arrays = select_calibration_arrays(arrays)
        self._arrays = arrays
        self._network = OnnxSession(arrays["network"].tobytes())

    def encode(self, encoder_input: EncoderInput) -> np.ndarray:
        """Return a float16 unit vector."""
        return self._pool_descriptors(self._get_local_descriptors(encoder_input)).astype(np.float16)

    def encode_augmented_queries(self, encoder_input: EncoderInput) -> list[np.ndarray]:
        """Return vectors of a short text at several scales, and of a broad pen's strokes after thinning."""
        augmentation = self.config.augmentation
        coverage = encoder_input.ink.coverage
        vectors: list[np.ndarray] = []
        if encoder_input.ink.letter_count < augmentation.short_text_letter_count:
            vectors.extend(self._encode_short_text(coverage, zoom) for zoom in augmentation.short_text_zooms)
        if estimate_stroke_width(coverage) > augmentation.broad_pen_width_px:
            thinned_coverage = thin_strokes(coverage, augmentation.thinning_px)
            vectors.append(self._pool_descriptors(self.compute_local_descriptors(thinned_coverage)))
        return vectors

    def get_patch_descriptors(self, encoder_input: EncoderInput) -> LocalDescriptors:
        """Return the network's descriptors."""
        return self._get_local_descriptors(encoder_input)["learned"]

    def encode_segments(self, encoder_input: EncoderInput, segment_map: np.ndarray, segment_count: int) -> np.ndarray:
        """Return one unit vector per segment, pooled from the descriptors that `segment_map` assigns to it."""
        height, width = segment_map.shape
        sums_by_part = {}
        for part_name, descriptors in self._get_local_descriptors(encoder_input).items():
            x, y = descriptors.xy.clip(0, [width - 1, height - 1]).T
            segment_indices = segment_map[y, x]
            sums_by_part[part_name] = np.array(
                [descriptors.select(segment_indices == index).compute_vlad_sums() for index in range(segment_count)]
            )
        return self.project_vlad_sums(sums_by_part)

    def compute_local_descriptors(self, coverage: np.ndarray) -> DescriptorsByPart:
        """Compute each part's descriptors of `coverage`, a uint8 image of normalized ink."""
        descriptors_by_part = {"learned": compute_dense_descriptors(self._network, coverage, self.config.dense)}
        xy, histograms_by_cell_size = compute_contour_descriptors(coverage, self.config.contour)
        for part_name, histograms in zip(CONTOUR_PART_NAMES, histograms_by_cell_size, strict=True):
            centered_histograms = histograms - self._arrays[f"{part_name}.mean"]
            descriptors = l2_normalize(centered_histograms @ self._arrays[f"{part_name}.axes"])
            words = self._arrays[f"{part_name}.words"]
            logits = self.config.softmax_scale * (descriptors @ words.T - np.square(words).sum(1) / 2)
            descriptors_by_part[part_name] = LocalDescriptors(xy, descriptors, softmax(logits, axis=1))
        return descriptors_by_part

    def project_vlad_sums(self, sums_by_part: ModelArrays) -> np.ndarray:
        """Map each part's VLAD sums, (n, word_count, descriptor_size + 1), to unit vectors of shape (n, dimension)."""
        part_vectors = []
        for part_name, part in self.config.parts.items():
            centers = self._arrays[f"{part_name}.centres"]
            residuals = compute_vlad_residuals(sums_by_part[part_name], centers, self.config.count_exponent)
            centered_residuals = residuals - self._arrays[f"{part_name}.usual"]
            projected = centered_residuals @ self._projections[part_name] * self._arrays[f"{part_name}.steps"]
            part_vectors.append(part.weight * l2_normalize(projected))
        return l2_normalize(np.hstack(part_vectors))

    @cached_property
    def _projections(self) -> ModelArrays:
        """Each part's projection as float32. It is lazy because training computes descriptors before there is one."""
        return {name: self._arrays[f"{name}.projection"].astype(np.float32) for name in self.config.parts}

    def _get_local_descriptors(self, encoder_input: EncoderInput) -> DescriptorsByPart:
        """Return the page's descriptors, which are cached in `encoder_input`."""
        if self not in encoder_input.cache:
            encoder_input.cache[self] = self.compute_local_descriptors(encoder_input.ink.coverage)
        return encoder_input.cache[self]

    def _encode_short_text(self, coverage: np.ndarray, zoom: float) -> np.ndarray:
        """Encode `coverage` scaled by `zoom`.

        With few descriptors, the vector depends on the phase of the network's grid, so two phases are pooled.
        """
        scaled = cv2.resize(coverage, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        shifted = np.pad(scaled, (self.config.dense.stride_px // 2, 0))
        return self._pool_descriptors(self.compute_local_descriptors(scaled), self.compute_local_descriptors(shifted))

    def _pool_descriptors(self, *descriptor_sets: DescriptorsByPart) -> np.ndarray:
        """Pool the descriptors of one or more images into one unit vector."""
        sums_by_part = {}
        for part_name in self.config.parts:
            image_sums = [descriptors[part_name].compute_vlad_sums() for descriptors in descriptor_sets]
            sums_by_part[part_name] = np.sum(image_sums, axis=0)[None]
        return self.project_vlad_sums(sums_by_part)[0]


def compute_vlad_residuals(sums: np.ndarray, centers: np.ndarray, count_exponent: float) -> np.ndarray:
    """Return unit VLAD vectors, of shape (n, word_count * descriptor_size).

    Args:
        sums: Results of `LocalDescriptors.compute_vlad_sums`, of shape (n, word_count, descriptor_size + 1).
        centers: Each word's mean descriptor, of shape (word_count, descriptor_size).
        count_exponent: Each word's residual is divided by `(count + 1) ** count_exponent`.
    """
    descriptor_sums = sums[..., :-1]
    counts = sums[..., -1:]
    residuals = (descriptor_sums - counts * centers) / (counts + 1) ** count_exponent
    return l2_normalize(residuals.reshape(len(sums), -1))
