"""Fit the stroke encoder: its network, its contour codebooks, and the projections that suppress pen variation."""

import logging
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import eigh
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from examiner.core.errors import ExaminerError, NoWritingError
from examiner.core.vectors import l2_normalize
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import ModelArrays
from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.encoders.stroke import (
    CONTOUR_PART_NAMES,
    StrokeConfig,
    StrokeEncoder,
    StrokeSettings,
    compute_vlad_residuals,
)
from examiner.features.contour_descriptors import compute_contour_descriptors
from examiner.synthesis.pens import downscale_to_working_size, sample_linear_distortion, simulate_pen
from examiner.synthesis.specimens import create_specimen_from_ink
from examiner.training.example import TrainingExample
from examiner.training.run import PageResults, TrainingRun, require_torch
from examiner.training.splits import BOOK_HAND_SOURCE, require_labeled_examples

_logger = logging.getLogger(__name__)

_COUNT_EPSILON = 1e-6  # avoids a division by zero for an unused word


@dataclass(frozen=True)
class StrokeTrainingConfig:
    """A view is a random patch of a page, slightly distorted and redrawn with a random pen."""

    max_page_count: int = 700  # for all but the network
    contour_sample_count: int = 50_000  # descriptors, over all pages
    contour_component_count: int = 48  # of the PCA
    contour_word_count: int = 48
    k_means_max_iterations: int = 40
    long_view_shape_px: tuple[int, int] = (128, 400)  # about three lines
    long_view_count: int = 9  # per page
    short_view_shape_px: tuple[int, int] = (48, 220)  # a few words
    short_view_count: int = 5  # per page
    short_view_weight: float = 0.5  # a long view has weight 1
    view_log_scale_sigma: float = 0.07
    view_rotation_sigma_degrees: float = 1.0
    view_shear_sigma: float = 0.03
    mean_weight_exponent: int = 4  # applied to the view weights in the mean over all views
    within_writer_regularization: float = 2.0  # added to each variance, as a multiple of the mean variance
    total_regularization: float = 2.5  # likewise, in the second whitening


_TRAINING_CONFIG = StrokeTrainingConfig()


def fit_stroke(
    settings: StrokeSettings, config: StrokeConfig, examples: list[TrainingExample], run: TrainingRun
) -> ModelArrays:
    """Fit every array that `StrokeEncoder` reads, and a book hand classifier if `examples` include book hands."""
    examples = require_labeled_examples(examples)
    arrays = {"network": _load_or_fit_network(settings.steps, config, examples, run)}

    page_indices = np.random.default_rng(run.seed).permutation(len(examples))[: _TRAINING_CONFIG.max_page_count]
    examples = [examples[index] for index in np.sort(page_indices)]
    arrays |= _fit_contour_codebooks(config, examples, run)

    # Local descriptors need only the arrays fitted so far.
    compute_view_sums = partial(_compute_view_sums, StrokeEncoder(settings, arrays, config))
    pages = run.map_examples(
        compute_view_sums, examples, checkpoint_name="pen-views", progress_label="Redrawing in other pens"
    )
    arrays |= _fit_projections(config, pages, run)
    return arrays | _fit_book_hand_classifier(StrokeEncoder(settings, arrays, config), pages)


def _load_or_fit_network(
    step_count: int, config: StrokeConfig, examples: list[TrainingExample], run: TrainingRun
) -> np.ndarray:
    """Return the descriptor network as ONNX bytes: a new one, or the shipped one if `step_count` is 0."""
    if step_count:
        require_torch()
        from examiner.training.networks.descriptor import fit_descriptor_network

        return fit_descriptor_network(examples, config.dense, step_count, run)
    _logger.info("Reusing the shipped descriptor network")
    shipped_model = load_model(DEFAULT_MODEL_NAME)
    if shipped_model.config.dense != config.dense:
        raise ExaminerError(f"'steps' must be above 0, because the shipped network does not match {config.dense}.")
    return shipped_model.arrays["network"]


def _fit_contour_codebooks(config: StrokeConfig, examples: list[TrainingExample], run: TrainingRun) -> ModelArrays:
    """Fit a whitening PCA and a k-means codebook for each contour part."""
    descriptors_per_page = _TRAINING_CONFIG.contour_sample_count // len(examples)

    def sample_page_descriptors(encoder_input: EncoderInput, rng: np.random.Generator) -> ModelArrays:
        _, part_descriptors = compute_contour_descriptors(encoder_input.ink.coverage, config.contour)
        return {
            part_name: rng.permutation(descriptors)[:descriptors_per_page]
            for part_name, descriptors in zip(CONTOUR_PART_NAMES, part_descriptors, strict=True)
        }

    pages = run.map_examples(
        sample_page_descriptors, examples, checkpoint_name="contour-descriptors", progress_label="Reading contours"
    )
    arrays: ModelArrays = {}
    for part_name in CONTOUR_PART_NAMES:
        descriptors = np.concatenate([page_arrays[part_name] for _, page_arrays in pages])
        pca = PCA(_TRAINING_CONFIG.contour_component_count, random_state=run.seed).fit(descriptors)
        whitening_axes = pca.components_.T / np.sqrt(pca.explained_variance_)
        k_means = KMeans(
            _TRAINING_CONFIG.contour_word_count,
            n_init=1,
            max_iter=_TRAINING_CONFIG.k_means_max_iterations,
            random_state=run.seed,
        )
        k_means.fit(l2_normalize((descriptors - pca.mean_) @ whitening_axes))
        arrays[f"{part_name}.mean"] = pca.mean_
        arrays[f"{part_name}.axes"] = whitening_axes
        arrays[f"{part_name}.words"] = k_means.cluster_centers_
    return {key: array.astype(np.float32) for key, array in arrays.items()}


def _compute_view_sums(encoder: StrokeEncoder, encoder_input: EncoderInput, rng: np.random.Generator) -> ModelArrays:
    """Return each part's VLAD sums, of shape (view_count, word_count, descriptor_size + 1), long views first."""
    specimen = create_specimen_from_ink(encoder_input.ink)
    if specimen is None:
        raise NoWritingError
    view_shapes = [_TRAINING_CONFIG.long_view_shape_px] * _TRAINING_CONFIG.long_view_count
    view_shapes += [_TRAINING_CONFIG.short_view_shape_px] * _TRAINING_CONFIG.short_view_count
    views = []
    for shape in view_shapes:
        distortion = sample_linear_distortion(
            rng,
            _TRAINING_CONFIG.view_log_scale_sigma,
            _TRAINING_CONFIG.view_rotation_sigma_degrees,
            _TRAINING_CONFIG.view_shear_sigma,
        )
        redrawn_ink = simulate_pen(specimen.sample_patch(rng, shape, distortion), rng)
        coverage = (255 * downscale_to_working_size(redrawn_ink)).astype(np.uint8)
        views.append(encoder.compute_local_descriptors(coverage))
    return {
        part_name: np.array([view[part_name].compute_vlad_sums() for view in views])
        for part_name in encoder.config.parts
    }


def _fit_projections(config: StrokeConfig, pages: PageResults, run: TrainingRun) -> ModelArrays:
    """Fit each part's projection on `pages`, the results of `_compute_view_sums`."""
    page_view_weights = [1.0] * _TRAINING_CONFIG.long_view_count
    page_view_weights += [_TRAINING_CONFIG.short_view_weight] * _TRAINING_CONFIG.short_view_count
    view_weights = np.tile(page_view_weights, len(pages)).astype(np.float32)
    view_writers = np.repeat([str(example.writer) for example, _ in pages], len(page_view_weights))
    arrays = {}
    for part_name, part in run.progress.track("Taking out the pen", config.parts.items(), len(config.parts)):
        sums = np.concatenate([page_arrays[part_name] for _, page_arrays in pages])
        centers = sums[..., :-1].sum(0) / (sums[..., -1:].sum(0) + _COUNT_EPSILON)
        residuals = compute_vlad_residuals(sums, centers, config.count_exponent)
        mean_residual = np.average(residuals, axis=0, weights=view_weights**_TRAINING_CONFIG.mean_weight_exponent)
        residuals -= mean_residual
        projection = _fit_projection(residuals, view_writers, view_weights, part.dimension)
        quantization_steps = np.abs(projection).max(0) / np.iinfo(np.int8).max
        arrays[f"{part_name}.centres"] = centers
        arrays[f"{part_name}.usual"] = mean_residual
        arrays[f"{part_name}.projection"] = np.rint(projection / quantization_steps).astype(np.int8)
        arrays[f"{part_name}.steps"] = quantization_steps / quantization_steps.max()
    return arrays


def _fit_projection(vectors: np.ndarray, writers: np.ndarray, weights: np.ndarray, component_count: int) -> np.ndarray:
    """Whiten the within-writer covariance, and then keep and whiten the `component_count` principal components.

    Args:
        vectors: The views' centered VLAD vectors, of shape (view_count, d).
        writers: Each view's writer.
        weights: Each view's weight.
        component_count: The number of columns of the result, which has d rows.
    """
    deviations = vectors.copy()
    for writer in np.unique(writers):
        is_by_writer = writers == writer
        deviations[is_by_writer] -= np.average(vectors[is_by_writer], axis=0, weights=weights[is_by_writer] ** 2)
    variances, axes = _compute_principal_axes(deviations * weights[:, None])
    whitening = axes / np.sqrt(variances + _TRAINING_CONFIG.within_writer_regularization * variances.mean())

    variances, axes = _compute_principal_axes(vectors @ whitening * weights[:, None])
    variances = variances[:component_count]
    axes = axes[:, :component_count]
    return whitening @ (axes / np.sqrt(variances + _TRAINING_CONFIG.total_regularization * variances.mean()))


def _compute_principal_axes(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances of centered `vectors`, in descending order, and the matching axes as columns."""
    variances, axes = eigh(vectors.T @ vectors / len(vectors), driver="evd")
    return variances[::-1].clip(0), np.ascontiguousarray(axes[:, ::-1])


def _fit_book_hand_classifier(encoder: StrokeEncoder, pages: PageResults) -> ModelArrays:
    """Fit a linear classifier of book hands against other writing, or nothing unless `pages` have both.

    The array has shape (1, dimension + 1): the direction, and then the threshold. Each page contributes one view and
    the sum of all its views, so that the classifier applies both to a few lines and to a page.
    """
    is_book_hand = [example.source == BOOK_HAND_SOURCE for example, _ in pages]
    if all(is_book_hand) or not any(is_book_hand):
        return {}
    vectors = []
    for _, view_sums in pages:
        part_sums = {part_name: np.array([sums[0], sums.sum(0)]) for part_name, sums in view_sums.items()}
        vectors.append(encoder.project_vlad_sums(part_sums))
    classifier = LogisticRegression(class_weight="balanced").fit(np.vstack(vectors), np.repeat(is_book_hand, 2))
    return {"book_hand": np.column_stack([classifier.coef_, -classifier.intercept_]).astype(np.float32)}
