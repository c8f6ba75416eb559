"""A narrower version of the network in Fiel's thesis (figure 4.13): five convolutions and three linear layers."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from examiner.core.transforms import create_placement_matrix
from examiner.encoders.protocols import ModelArrays
from examiner.training.networks.layers import ConvBlock
from examiner.training.onnx_export import export_onnx
from examiner.training.run import PageResults, TrainingRun
from examiner.training.trainer import Batch, train_network

_TOTAL_STRIDE_PX = 16  # of the convolutions and the pooling


@dataclass(frozen=True)
class CaffeNetConfig:
    hidden_size: int = 512
    feature_size: int = 1024  # the length of the encoder's vector
    dropout_probability: float = 0.3
    batch_size: int = 192  # patches
    rotations_degrees: tuple[int, ...] = tuple(range(-25, 26, 5))
    max_vertical_shift_px: float = 3  # simulates the error in a line's estimated center
    max_scale_factor: float = 1.16  # simulates the error in a line's estimated x-height


_CONFIG = CaffeNetConfig()


class CaffeNetLoss(nn.Module):
    """The feature network, followed by a writer classifier that is used only in training."""

    def __init__(self, writer_count: int, patch_size_px: int) -> None:
        super().__init__()
        self.network = nn.Sequential(
            ConvBlock(1, 32, kernel_size=7, stride=2),
            nn.MaxPool2d(2),
            ConvBlock(32, 48, kernel_size=5),
            nn.MaxPool2d(2),
            ConvBlock(48, 96),
            ConvBlock(96, 96),
            ConvBlock(96, 64),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Linear(64 * (patch_size_px // _TOTAL_STRIDE_PX) ** 2, _CONFIG.hidden_size),
            nn.BatchNorm1d(_CONFIG.hidden_size),
            nn.ReLU(),
            nn.Linear(_CONFIG.hidden_size, _CONFIG.feature_size),
            nn.BatchNorm1d(_CONFIG.feature_size),
            nn.ReLU(),
        )
        self.classifier = nn.Sequential(
            nn.Dropout(_CONFIG.dropout_probability), nn.Linear(_CONFIG.feature_size, writer_count)
        )

    def forward(self, patches: Tensor, writer_indices: Tensor) -> Tensor:
        """Return the cross entropy, of shape (1,), for `patches` of shape (n, 1, size, size)."""
        logits = self.classifier(self.network(patches)).float()
        return functional.cross_entropy(logits, writer_indices)[None]


def fit_caffenet(pages: PageResults, patch_size_px: int, step_count: int, run: TrainingRun) -> np.ndarray:
    """Train the network, and return it without its classifier as ONNX bytes.

    Each of `pages` has the arrays "strip", from `create_line_strip`, and "starts", from `find_patch_starts`.
    """
    writers, writer_indices = np.unique([str(example.writer) for example, _ in pages], return_inverse=True)
    torch.manual_seed(run.seed)
    loss_module = CaffeNetLoss(len(writers), patch_size_px)
    train_network(
        loss_module,
        partial(sample_caffenet_batch, [arrays for _, arrays in pages], writer_indices, patch_size_px),
        step_count,
        run,
        checkpoint_name="caffenet",
        progress_label="Training the writer network",
    )
    return export_onnx(loss_module.network, torch.zeros(2, 1, patch_size_px, patch_size_px), dynamic_axes=(0,))


def sample_caffenet_batch(
    pages: list[ModelArrays], writer_indices: np.ndarray, patch_size_px: int, rng: np.random.Generator
) -> Batch:
    """Return the arguments of `CaffeNetLoss.forward`: randomly shifted, rotated and scaled patches, and labels."""
    page_indices = rng.integers(len(pages), size=_CONFIG.batch_size)
    half_size = patch_size_px / 2
    patches = []
    for page_index in page_indices:
        page = pages[page_index]
        center_x = rng.choice(page["starts"]) + half_size
        center_y = half_size + rng.uniform(-_CONFIG.max_vertical_shift_px, _CONFIG.max_vertical_shift_px)
        rotation_degrees = float(rng.choice(_CONFIG.rotations_degrees))
        scale = _CONFIG.max_scale_factor ** rng.uniform(-1, 1)
        matrix = create_placement_matrix((center_x, center_y), (half_size, half_size), scale, rotation_degrees)
        patches.append(cv2.warpAffine(page["strip"], matrix, (patch_size_px, patch_size_px)))
    return np.array(patches, np.float32)[:, None] / 255, writer_indices[page_indices]
