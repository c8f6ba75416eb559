"""The training loop of every network: data loading, learning rate schedule, checkpoints and progress."""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader, Dataset

from examiner.core.atomic_write import open_atomic
from examiner.core.parallel import get_core_count
from examiner.training.run import TrainingRun

_logger = logging.getLogger(__name__)

type Batch = tuple[np.ndarray, ...]
type BatchSampler = Callable[[np.random.Generator], Batch]


@dataclass(frozen=True)
class TrainerConfig:
    peak_learning_rate: float = 4e-3
    max_warmup_step_count: int = 100
    min_steps_per_warmup_step: int = 10  # limits the warmup of a short run
    decay_fraction: float = 0.5  # of the steps, at the end, over which the learning rate falls linearly to 0
    muon_weight_decay: float = 0.1  # for convolution kernels
    adamw_weight_decay: float = 0.02  # for all other parameters
    adamw_betas: tuple[float, float] = (0.9, 0.99)
    checkpoint_interval_steps: int = 250
    max_worker_count: int = 12  # processes that synthesize batches for a GPU


_DEFAULT_CONFIG = TrainerConfig()


class SeededBatchDataset(Dataset[Batch]):
    """Map a step index to a whole batch that depends only on `seed` and that index.

    The batches are therefore the same for any number of workers, and after resuming from a checkpoint.
    """

    def __init__(self, sample_batch: BatchSampler, seed: int) -> None:
        self._sample_batch = sample_batch
        self._seed = seed

    def __getitem__(self, index: int) -> Batch:
        return self._sample_batch(np.random.default_rng([self._seed, index]))


def create_batch_loader(dataset: SeededBatchDataset, steps: range, worker_count: int) -> DataLoader[Batch]:
    """Create a loader that yields the batch of each of `steps`, in order and as tensors."""
    return DataLoader(
        dataset,
        batch_size=None,
        sampler=steps,
        num_workers=worker_count,
        # Forked workers share the specimens' memory, and do not import the calling script again.
        multiprocessing_context="fork" if worker_count else None,
        worker_init_fn=_disable_opencv_threads,
        # The loader would otherwise draw a seed from the global generator, which would change the dropout masks.
        generator=torch.Generator(),
    )


def train_network(
    loss_module: nn.Module,
    sample_batch: BatchSampler,
    step_count: int,
    run: TrainingRun,
    *,
    checkpoint_name: str,
    progress_label: str,
    config: TrainerConfig = _DEFAULT_CONFIG,
) -> None:
    """Train `loss_module` in place, resuming from a checkpoint if there is one. It ends on the CPU, in eval mode.

    Args:
        loss_module: Takes the arrays of a batch as tensors, and returns a vector of losses whose sum is minimized.
        sample_batch: Synthesizes one batch.
        step_count: The total number of optimizer steps.
        run: The seed, checkpoint directory and progress reporter.
        checkpoint_name: The stem of the checkpoint file, unique within the run.
        progress_label: The name of the stage that the user sees.
        config: The optimizer and schedule parameters.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    loss_module.to(device).train()
    optimizers = _create_optimizers(loss_module, config)
    components: list[nn.Module | Optimizer] = [loss_module, *optimizers]
    checkpoint_path = run.checkpoint_directory / f"{checkpoint_name}.checkpoint"
    steps = range(_restore_checkpoint(checkpoint_path, components, device), step_count)
    worker_count = _choose_worker_count(device, config)
    loader = create_batch_loader(SeededBatchDataset(sample_batch, run.seed), steps, worker_count)
    # Without hardware support, bfloat16 is slower than float32.
    use_bfloat16 = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    _logger.info("Training from step %d of %d on %s, with %d workers", steps.start, step_count, device, worker_count)

    recent_losses = []
    for step, batch in zip(steps, loader, strict=True):
        run.progress.report(progress_label, step, step_count)
        for optimizer in optimizers:
            optimizer.zero_grad()
            optimizer.param_groups[0]["lr"] = _compute_learning_rate(step, step_count, config)
        with torch.autocast(device.type, torch.bfloat16, enabled=use_bfloat16):
            losses = loss_module(*(tensor.to(device) for tensor in batch))
        losses.sum().backward()
        for optimizer in optimizers:
            optimizer.step()
        recent_losses.append(losses.detach().cpu().numpy())
        completed_step_count = step + 1
        if completed_step_count % config.checkpoint_interval_steps == 0:
            mean_losses = np.mean(recent_losses, axis=0).round(4)
            _logger.info("%s, step %d: losses %s", checkpoint_name, completed_step_count, mean_losses)
            recent_losses.clear()
            _save_checkpoint(checkpoint_path, components, completed_step_count)
    loss_module.cpu().eval()


def _create_optimizers(module: nn.Module, config: TrainerConfig) -> list[Optimizer]:
    """Create Muon for the kernels of every `ConvBlock`, and AdamW for the other parameters."""
    kernels = [parameter for name, parameter in module.named_parameters() if name.endswith("kernel")]
    other_parameters = [parameter for name, parameter in module.named_parameters() if not name.endswith("kernel")]
    return [
        torch.optim.Muon(kernels, weight_decay=config.muon_weight_decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(
            other_parameters, weight_decay=config.adamw_weight_decay, betas=config.adamw_betas, fused=True
        ),
    ]


def _compute_learning_rate(step: int, step_count: int, config: TrainerConfig) -> float:
    """Return the rate at `step` of a schedule with linear warmup, a constant phase and linear decay."""
    warmup_step_count = min(config.max_warmup_step_count, step_count / config.min_steps_per_warmup_step)
    warmup_factor = (step + 1) / warmup_step_count
    decay_factor = (1 - step / step_count) / config.decay_fraction
    return config.peak_learning_rate * min(1, warmup_factor, decay_factor)


def _choose_worker_count(device: torch.device, config: TrainerConfig) -> int:
    """Return the number of loader processes: none on a CPU, where the network needs every core."""
    if device.type != "cuda" or sys.platform != "linux":  # workers are forked, which is safe only on Linux
        return 0
    return min(config.max_worker_count, get_core_count() - 1)


def _disable_opencv_threads(worker_id: int) -> None:
    """Run in each loader process. OpenCV's thread pool does not survive a fork."""
    cv2.setNumThreads(0)


def _restore_checkpoint(path: Path, components: list[nn.Module | Optimizer], device: torch.device) -> int:
    """Load the state of `components` from `path` if it exists, and return the number of completed steps."""
    if not path.exists():
        return 0
    completed_step_count, states = torch.load(path, device, weights_only=True)
    for component, state in zip(components, states, strict=True):
        component.load_state_dict(state)
    return completed_step_count


def _save_checkpoint(path: Path, components: list[nn.Module | Optimizer], completed_step_count: int) -> None:
    with open_atomic(path) as file:
        torch.save((completed_step_count, [component.state_dict() for component in components]), file)
