import numpy as np
import pytest
import torch
from support.samples import generate_page

from examiner.core.errors import Cancelled
from examiner.core.onnx_session import OnnxSession
from examiner.core.progress import Progress
from examiner.preprocessing.normalized_ink import ScriptType
from examiner.synthesis.specimens import create_specimen_from_page
from examiner.training.networks.descriptor import DescriptorNetwork
from examiner.training.networks.layers import ConvBlock
from examiner.training.networks.segmentation import SegmentationLoss
from examiner.training.networks.segmentation_batches import sample_segmentation_batch
from examiner.training.onnx_export import export_onnx
from examiner.training.run import TrainingRun
from examiner.training.trainer import SeededBatchDataset, TrainerConfig, create_batch_loader, train_network


class MeanActivationLoss(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.block = ConvBlock(1, 4)

    def forward(self, images):
        return self.block(images).float().mean()[None]


def sample_noise_batch(rng):
    return (rng.normal(size=(2, 1, 8, 8)).astype(np.float32),)


def train_kernel(checkpoint_directory, on_progress=None):
    """Train a new network for 6 steps, with a checkpoint every 2, and return its kernel."""
    checkpoint_directory.mkdir(exist_ok=True)
    torch.manual_seed(0)
    loss_module = MeanActivationLoss()
    train_network(
        loss_module,
        sample_noise_batch,
        6,
        TrainingRun(0, checkpoint_directory, Progress(on_progress)),
        checkpoint_name="network",
        progress_label="Training",
        config=TrainerConfig(checkpoint_interval_steps=2),
    )
    return loss_module.block.kernel.detach()


# Other tests leave idle threads in this process, which the workers do not use.
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("worker_count", [0, 2])
def test_batch_loader_yields_seeded_batch_of_each_step(worker_count):
    global_rng_state = torch.get_rng_state()
    loader = create_batch_loader(SeededBatchDataset(sample_noise_batch, seed=7), range(3, 8), worker_count)
    expected = [sample_noise_batch(np.random.default_rng([7, step]))[0] for step in range(3, 8)]
    assert np.array_equal([images.numpy() for (images,) in loader], expected)
    assert torch.equal(torch.get_rng_state(), global_rng_state)


def test_train_network_resumes_to_same_weights_after_cancellation(tmp_path):
    def cancel_at_step_3(stage, step, step_count):
        if step == 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        train_kernel(tmp_path / "resumed", cancel_at_step_3)
    resumed_steps = []
    kernel = train_kernel(tmp_path / "resumed", lambda stage, step, step_count: resumed_steps.append(step))
    assert resumed_steps == [2, 3, 4, 5]
    assert torch.equal(kernel, train_kernel(tmp_path / "uninterrupted"))


def test_segmentation_loss_is_finite_for_synthesized_batch():
    specimens = {script_type: [create_specimen_from_page(generate_page("Ada", 1))] for script_type in ScriptType}
    batch = sample_segmentation_batch(specimens, np.random.default_rng(0))
    losses = SegmentationLoss()(*map(torch.from_numpy, batch))
    assert losses.shape == (4,)
    assert (losses.isfinite() & (losses > 0)).all()


def test_exported_network_matches_torch_when_run_in_tiles():
    torch.manual_seed(0)
    network = DescriptorNetwork(descriptor_size=64, word_count=64).eval()
    ink = torch.rand(1, 1, 64, 1200)
    session = OnnxSession(export_onnx(network, torch.zeros(1, 1, 56, 160), dynamic_axes=(2, 3)).tobytes())
    cells = np.concatenate([tile_cells for _, _, (tile_cells,) in session.run_tiled(ink[0, 0].numpy(), 0)], axis=2)
    np.testing.assert_allclose(cells, network(ink)[0].detach().numpy(), rtol=0, atol=1e-4)
