"""The network that segments the ink on a page, and estimates the writing's scale, orientation and script type."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from examiner.preprocessing.normalized_ink import ScriptType
from examiner.synthesis.font_rendering import render_specimens
from examiner.training.datasets import load_specimens
from examiner.training.example import TrainingExample
from examiner.training.networks.layers import ConvBlock
from examiner.training.networks.segmentation_batches import (
    SEGMENTATION_BATCH_CONFIG,
    SpecimensByScriptType,
    sample_segmentation_batch,
)
from examiner.training.onnx_export import export_onnx
from examiner.training.run import TrainingRun
from examiner.training.splits import split_held_out_writers
from examiner.training.trainer import train_network

_CELL_SIZE_PX = 8
_CELL_CHANNEL_COUNT = 9
_LOG_SCALE_CHANNEL = 0
_SCRIPT_TYPE_CHANNELS = slice(1, 5)
_QUARTER_TURN_CHANNELS = slice(5, 9)
_COUNT_EPSILON = 1e-3  # avoids a division by zero for a patch without ink


@dataclass(frozen=True)
class SegmentationTrainingConfig:
    step_count: int = 21_000
    print_page_repeat_count: int = 4  # the sampling weight of a scanned page of print, against a rendered one
    skip_connection_gain: int = 4  # gain * (darkness - 1) is added to the ink logits
    ink_threshold: float = 0.5  # the coverage above which a cell counts in the cell losses
    ink_loss_weight: float = 12
    scale_loss_weight: float = 5
    scale_loss_beta: float = 0.1  # the log scale error below which the loss is quadratic
    script_type_loss_weight: float = 0.4
    quarter_turn_loss_weight: float = 0.3


_CONFIG = SegmentationTrainingConfig()


class SegmentationNetwork(nn.Module):
    """A U-Net that maps darkness (n, 1, height, width) to ink logits of the same shape, and to cells.

    The cells have shape (n, 9, height / 8, width / 8): the log scale, 4 script type logits and 4 quarter turn logits.
    A suffix in a layer's name is the stride of its output.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder_2 = ConvBlock(1, 16, kernel_size=5, stride=2)
        self.encoder_4 = nn.Sequential(ConvBlock(16, 32, stride=2), ConvBlock(32, 32))
        self.encoder_8 = ConvBlock(32, 64, stride=2)
        self.context_blocks = nn.ModuleList(ConvBlock(64, 64, dilation=dilation) for dilation in (1, 2, 3))
        self.cell_head = nn.Sequential(ConvBlock(64, 64, kernel_size=1), nn.Conv2d(64, _CELL_CHANNEL_COUNT, 1))
        self.projection_8 = ConvBlock(64, 32, kernel_size=1)
        self.decoder_4 = ConvBlock(32, 32)
        self.projection_4 = ConvBlock(32, 16, kernel_size=1)
        self.decoder_2 = ConvBlock(16, 16)
        self.ink_head = nn.Conv2d(16, 4, 3, padding=1)  # 2 x 2 pixels per position

    def forward(self, darkness: Tensor) -> tuple[Tensor, Tensor]:
        features_2 = self.encoder_2(darkness)
        features_4 = self.encoder_4(features_2)
        features_8 = self.encoder_8(features_4)
        for block in self.context_blocks:
            features_8 = features_8 + block(features_8)
        features_4 = self.decoder_4(features_4 + functional.interpolate(self.projection_8(features_8), scale_factor=2))
        features_2 = self.decoder_2(features_2 + functional.interpolate(self.projection_4(features_4), scale_factor=2))
        gain = _CONFIG.skip_connection_gain
        ink_logits = functional.pixel_shuffle(self.ink_head(features_2), 2) + gain * darkness - gain
        return ink_logits, self.cell_head(features_8)


class SegmentationLoss(nn.Module):
    """The segmentation network with its training losses."""

    def __init__(self) -> None:
        super().__init__()
        self.network = SegmentationNetwork()

    def forward(
        self, darkness: Tensor, ink: Tensor, log_scales: Tensor, script_types: Tensor, quarter_turn_counts: Tensor
    ) -> Tensor:
        """Return the weighted ink, scale, script type and orientation losses for `sample_segmentation_batch`."""
        ink_logits, cells = (output.float() for output in self.network(darkness))
        has_ink = (functional.max_pool2d(ink, _CELL_SIZE_PX) > _CONFIG.ink_threshold).float()
        ink_cell_counts = has_ink.sum((2, 3))
        # A page's prediction is the mean over its cells, so the mean has a loss as well as each cell.
        mean_cells = (cells * has_ink).sum((2, 3), keepdim=True) / (ink_cell_counts[..., None, None] + _COUNT_EPSILON)
        ink_loss = functional.binary_cross_entropy_with_logits(ink_logits, ink)[None] * _CONFIG.ink_loss_weight
        targets = (log_scales, script_types, quarter_turn_counts)
        cell_losses = _compute_cell_losses(cells, has_ink[:, 0], targets)
        mean_cell_losses = _compute_cell_losses(mean_cells, ink_cell_counts[..., None], targets)
        return torch.cat([ink_loss, cell_losses + mean_cell_losses])


def _compute_cell_losses(cells: Tensor, weights: Tensor, targets: tuple[Tensor, Tensor, Tensor]) -> Tensor:
    """Return half the weighted mean of the scale, script type and orientation losses, with shape (3,).

    Args:
        cells: Predictions of shape (n, 9, rows, columns).
        weights: Each cell's weight, of shape (n, rows, columns).
        targets: Each patch's log scale, script type and quarter turn count.
    """
    log_scales, script_types, turn_counts = (target[:, None, None].expand_as(weights) for target in targets)
    scale_losses = functional.smooth_l1_loss(
        cells[:, _LOG_SCALE_CHANNEL], log_scales, reduction="none", beta=_CONFIG.scale_loss_beta
    )
    script_type_losses = functional.cross_entropy(cells[:, _SCRIPT_TYPE_CHANNELS], script_types, reduction="none")
    quarter_turn_losses = functional.cross_entropy(cells[:, _QUARTER_TURN_CHANNELS], turn_counts, reduction="none")
    losses = torch.stack(
        [
            _CONFIG.scale_loss_weight * scale_losses,
            _CONFIG.script_type_loss_weight * script_type_losses,
            _CONFIG.quarter_turn_loss_weight * quarter_turn_losses,
        ]
    )
    return (losses * weights).sum((1, 2, 3)) / (2 * weights.sum() + 1)


def fit_segmentation_network(
    examples: list[TrainingExample], run: TrainingRun, step_count: int = _CONFIG.step_count
) -> np.ndarray:
    """Train the network, and return it as ONNX bytes. Examples without a writer are treated as print."""
    specimens = _collect_specimens(examples, run)
    torch.manual_seed(run.seed)
    loss_module = SegmentationLoss()
    train_network(
        loss_module,
        partial(sample_segmentation_batch, specimens),
        step_count,
        run,
        checkpoint_name="segmentation-network",
        progress_label="Training the cleaner network",
    )
    example_input = torch.zeros(1, 1, *SEGMENTATION_BATCH_CONFIG.patch_shape_px)
    return export_onnx(loss_module.network, example_input, dynamic_axes=(2, 3))


def _collect_specimens(examples: list[TrainingExample], run: TrainingRun) -> SpecimensByScriptType:
    """Return specimens rendered from fonts, and those of `examples` except by the writers held out for calibration."""
    specimens: SpecimensByScriptType = {script_type: [] for script_type in ScriptType}
    for script_type, rendered_specimen in render_specimens(np.random.default_rng(run.seed)):
        if rendered_specimen is not None:
            specimens[script_type].append(rendered_specimen)
    fit_examples, _ = split_held_out_writers(examples)
    for example, specimen in load_specimens(fit_examples, run):
        if example.writer:
            specimens[ScriptType.HANDWRITING].append(specimen)
        else:
            specimens[ScriptType.PRINT].extend([specimen] * _CONFIG.print_page_repeat_count)
    return specimens
