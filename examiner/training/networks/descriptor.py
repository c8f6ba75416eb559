"""The stroke encoder's descriptor network, trained to classify writers independently of the pen.

Local descriptors are pooled by NetVLAD (Arandjelovic et al., 2016) and classified with an additive margin.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from examiner.features.dense_descriptors import DenseDescriptorConfig
from examiner.training.datasets import load_specimens
from examiner.training.example import TrainingExample
from examiner.training.networks.descriptor_batches import (
    DESCRIPTOR_BATCH_CONFIG,
    WRITER_VARIANT_TRANSFORMS,
    sample_descriptor_batch,
)
from examiner.training.networks.layers import ConvBlock
from examiner.training.onnx_export import export_onnx
from examiner.training.run import TrainingRun
from examiner.training.trainer import train_network

_STRIDE_PX = 4  # of the stem
_FEATURE_CHANNEL_COUNT = 128
_LOG_EPSILON = 1e-6


@dataclass(frozen=True)
class DescriptorLossConfig:
    embedding_size: int = 384
    class_weight_sigma: float = 0.3  # at initialization
    ink_window_px: int = 5  # a cell is pooled if this window around it contains ink
    ink_threshold: float = 0.5  # coverage
    vlad_scale: float = 64  # brings the unit VLAD vector's elements to about unit variance
    dropout_probability: float = 0.15
    cosine_margin: float = 0.1
    logit_scale: float = 24
    centerline_loss_weight: float = 4
    word_balance_loss_weight: float = 0.3


_LOSS_CONFIG = DescriptorLossConfig()


class DescriptorNetwork(nn.Module):
    """Map ink (n, 1, height, width) to cells (n, descriptor_size + word_count + 1, height / 4, width / 4).

    A cell's channels are its descriptor, one logit per word, and one attention logit.
    """

    def __init__(self, descriptor_size: int, word_count: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(ConvBlock(1, 32, kernel_size=5, stride=2), ConvBlock(32, 64, stride=2))
        self.residual_blocks = nn.ModuleList(ConvBlock(64, 64, dilation=dilation) for dilation in (1, 1, 2))
        self.expansion = ConvBlock(64, _FEATURE_CHANNEL_COUNT, kernel_size=1)
        self.head = nn.Conv2d(_FEATURE_CHANNEL_COUNT, descriptor_size + word_count + 1, 1)
        self.word_centers = nn.Parameter(torch.zeros(word_count, descriptor_size))

    def compute_features(self, ink: Tensor) -> Tensor:
        """Return the input of `head`."""
        features = self.stem(ink)
        for block in self.residual_blocks:
            features = features + block(features)
        return self.expansion(features)

    def forward(self, ink: Tensor) -> Tensor:
        return self.head(self.compute_features(ink))


class DescriptorLoss(nn.Module):
    """The descriptor network, with the layers that are used only in training."""

    def __init__(self, writer_count: int, descriptor_size: int, word_count: int) -> None:
        super().__init__()
        class_count = writer_count * len(WRITER_VARIANT_TRANSFORMS)
        self.network = DescriptorNetwork(descriptor_size, word_count)
        self.centerline_head = nn.Conv2d(_FEATURE_CHANNEL_COUNT, 4, 1)  # 2 x 2 pixels per cell
        self.vlad_norm = nn.BatchNorm1d(word_count * descriptor_size, affine=False)
        self.embedding = nn.Linear(word_count * descriptor_size, _LOSS_CONFIG.embedding_size, bias=False)
        self.class_weights = nn.Parameter(
            _LOSS_CONFIG.class_weight_sigma * torch.randn(class_count, _LOSS_CONFIG.embedding_size)
        )

    def forward(self, ink: Tensor, centerlines: Tensor, class_indices: Tensor) -> Tensor:
        """Return the weighted classification, centerline and word balance losses for `sample_descriptor_batch`."""
        features = self.network.compute_features(ink)
        vlad_vectors, word_counts = self._pool_descriptors(features, ink)
        logits = self._compute_class_logits(vlad_vectors, class_indices)
        # Reconstructing the centerline preserves shape information that the training writers do not require.
        centerline_logits = functional.pixel_shuffle(self.centerline_head(features), 2).float()
        centerline_loss = functional.binary_cross_entropy_with_logits(centerline_logits, centerlines)
        # The divergence from a uniform distribution keeps every word in use.
        word_usage = word_counts.sum((0, 2)) / word_counts.sum()
        word_balance_loss = (word_usage * (len(word_usage) * word_usage + _LOG_EPSILON).log()).sum()
        return torch.stack(
            [
                functional.cross_entropy(logits, class_indices),
                _LOSS_CONFIG.centerline_loss_weight * centerline_loss,
                _LOSS_CONFIG.word_balance_loss_weight * word_balance_loss,
            ]
        )

    def _pool_descriptors(self, features: Tensor, ink: Tensor) -> tuple[Tensor, Tensor]:
        """Return unit VLAD vectors (n, word_count * descriptor_size) and soft word counts (n, word_count, 1)."""
        word_count, descriptor_size = self.network.word_centers.shape
        cells = self.network.head(features).flatten(2).transpose(1, 2).float()
        descriptors, word_logits, attention_logits = cells.split([descriptor_size, word_count, 1], dim=2)
        window_px = _LOSS_CONFIG.ink_window_px
        max_coverage = functional.max_pool2d(ink, window_px, stride=_STRIDE_PX, padding=window_px // 2)
        is_near_ink = max_coverage.flatten(2).transpose(1, 2) > _LOSS_CONFIG.ink_threshold
        weights = word_logits.softmax(2) * (attention_logits.sigmoid() * is_near_ink)
        word_counts = weights.sum(1)[..., None]
        descriptor_sums = (weights.transpose(1, 2) @ functional.normalize(descriptors, dim=2)).float()
        residuals = descriptor_sums - word_counts * self.network.word_centers
        return functional.normalize((residuals / (word_counts + 1).sqrt()).flatten(1)), word_counts

    def _compute_class_logits(self, vlad_vectors: Tensor, class_indices: Tensor) -> Tensor:
        """Return the scaled cosine to each class, with the margin subtracted at the true class."""
        standardized = self.vlad_norm(_LOSS_CONFIG.vlad_scale * vlad_vectors)
        embeddings = self.embedding(functional.dropout(standardized, _LOSS_CONFIG.dropout_probability, self.training))
        cosines = (functional.normalize(embeddings) @ functional.normalize(self.class_weights).T).float()
        margins = _LOSS_CONFIG.cosine_margin * functional.one_hot(class_indices, len(self.class_weights))
        return _LOSS_CONFIG.logit_scale * (cosines - margins)


def fit_descriptor_network(
    examples: list[TrainingExample], config: DenseDescriptorConfig, step_count: int, run: TrainingRun
) -> np.ndarray:
    """Train a network with the sizes in `config` on labeled `examples`, and return it as ONNX bytes."""
    specimens_by_writer = defaultdict(list)
    for example, specimen in load_specimens(examples, run):
        specimens_by_writer[example.writer].append(specimen)
    torch.manual_seed(run.seed)
    loss_module = DescriptorLoss(len(specimens_by_writer), config.descriptor_size, config.word_count)
    train_network(
        loss_module,
        partial(sample_descriptor_batch, list(specimens_by_writer.values())),
        step_count,
        run,
        checkpoint_name="descriptor-network",
        progress_label="Training the descriptor network",
    )
    example_input = torch.zeros(1, 1, *DESCRIPTOR_BATCH_CONFIG.patch_shape_px)
    return export_onnx(loss_module.network, example_input, dynamic_axes=(2, 3))
