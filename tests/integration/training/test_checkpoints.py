import numpy as np
import pytest
from support.samples import generate_page, save_image

import examiner
from examiner.core.errors import Cancelled
from examiner.core.progress import Progress
from examiner.encoders.registry import clear_model_cache, load_model
from examiner.preprocessing import segmentation
from examiner.preprocessing.pipeline import get_preprocessing_identity
from examiner.preprocessing.segmentation import SEGMENTATION_MODEL_PATH, load_segmentation_network
from examiner.services.train import rebuild
from examiner.services.train.rebuild import rebuild_shipped_models
from examiner.training import checkpoints, fit_bow


@pytest.fixture
def training_sets(tmp_path):
    directory = tmp_path / "sets" / "letters"
    for writer in ("Ada", "Ben"):
        save_image(generate_page(writer, 1, line_count=2), directory / writer / "1.png")
    (directory / "labels.csv").write_text("file,writer\nAda/1.png,Ada\nBen/1.png,Ben\n")
    return directory.parent


@pytest.fixture
def model_directory(tmp_path, monkeypatch):
    """Redirect rebuilt models and checkpoints to `tmp_path`, and fit `bow` to each page's pixel sum."""
    directory = tmp_path / "models"
    directory.mkdir()
    monkeypatch.setattr(segmentation, "SEGMENTATION_MODEL_PATH", SEGMENTATION_MODEL_PATH.copy_into(directory))
    monkeypatch.setattr(rebuild, "MODEL_DIRECTORY", directory)
    monkeypatch.setattr(rebuild, "user_cache_path", lambda *args, **kwargs: tmp_path / "cache")
    monkeypatch.setattr(fit_bow, "fit_bow", fit_pixel_sums)
    yield directory
    load_segmentation_network.cache_clear()
    get_preprocessing_identity.cache_clear()
    clear_model_cache()


def sum_pixels(encoder_input, rng):
    return {"sum": np.array(encoder_input.page.gray.sum())}


def fit_pixel_sums(settings, config, examples, run):
    pages = run.map_examples(sum_pixels, examples, checkpoint_name="pixel-sums", progress_label="Summing")
    run.progress.report("Fitted", 1, 1)
    return {"sums": np.array([arrays["sum"] for _, arrays in pages])}


def create_cancelling_progress():
    """Cancel after every page has been checkpointed."""

    def cancel_after_fit(stage, completed_count, total_count):
        if stage == "Fitted":
            raise Cancelled

    return Progress(cancel_after_fit)


def rebuild_pixel_sums(training_sets, progress=None):
    (path,) = rebuild_shipped_models(training_sets, "bow", 0, progress or Progress())
    with np.load(path) as arrays:
        return arrays["sums"].tolist()


def test_rebuild_deletes_checkpoints_on_success(training_sets, model_directory, tmp_path):
    assert rebuild_pixel_sums(training_sets) == [
        generate_page(writer, 1, line_count=2).sum() for writer in ("Ada", "Ben")
    ]
    assert not list((tmp_path / "cache").rglob("*.npz"))


def test_rebuild_ignores_checkpoints_after_page_content_changes(training_sets, model_directory):
    with pytest.raises(Cancelled):
        rebuild_pixel_sums(training_sets, create_cancelling_progress())
    replacement = generate_page("Ada", 2, line_count=2)
    save_image(replacement, training_sets / "letters" / "Ada" / "1.png")
    assert rebuild_pixel_sums(training_sets)[0] == replacement.sum()


def test_rebuild_resumes_without_reading_pages_for_unchanged_inputs(training_sets, model_directory, monkeypatch):
    with pytest.raises(Cancelled):
        rebuild_pixel_sums(training_sets, create_cancelling_progress())
    monkeypatch.setattr(rebuild, "read_page", lambda path: pytest.fail(f"{path} was read again"))
    assert rebuild_pixel_sums(training_sets)[0] == generate_page("Ada", 1, line_count=2).sum()


def test_rebuild_reloads_network_and_identity_after_segmentation_refit(training_sets, model_directory, monkeypatch):
    # A protobuf message may repeat a field; this appends ModelProto.doc_string = "x".
    new_network_bytes = np.frombuffer(SEGMENTATION_MODEL_PATH.read_bytes() + b"\x32\x01x", np.uint8)
    monkeypatch.setattr(
        "examiner.training.networks.segmentation.fit_segmentation_network", lambda examples, run: new_network_bytes
    )
    monkeypatch.setattr("examiner.synthesis.font_rendering.list_training_fonts", lambda: {"en": ["font.ttf"]})
    old_network = load_segmentation_network()
    old_identity = load_model("bow").identity
    assert next(rebuild_shipped_models(training_sets, "all", 0, Progress())) == model_directory / "cleaner.onnx"
    assert load_segmentation_network() is not old_network
    assert load_model("bow").identity != old_identity


def test_train_ignores_checkpoints_after_preprocessing_changes(
    empty_collection, training_sets, model_directory, monkeypatch
):
    examiner.add(empty_collection, [training_sets / "letters" / "Ada"], writer="Ada")
    with pytest.raises(Cancelled):
        examiner.train(empty_collection, "bow", progress=create_cancelling_progress())
    (checkpoint,) = empty_collection.checkpoint_directory.rglob("*.npz")
    assert checkpoint.parent.name == "pixel-sums"
    np.savez(checkpoint, sum=np.array(-1))
    monkeypatch.setattr(checkpoints, "get_preprocessing_identity", lambda: "another segmentation network")
    model = examiner.train(empty_collection, "bow")
    assert model.arrays["sums"].tolist() == [generate_page("Ada", 1, line_count=2).sum()]
