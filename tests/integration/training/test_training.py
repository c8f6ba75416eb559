from dataclasses import replace

import pytest

import examiner
from examiner.core.errors import Cancelled, ExaminerError
from examiner.core.progress import Progress
from examiner.encoders.registry import clear_model_cache
from examiner.encoders.stroke import PartConfig, StrokeEncoder
from examiner.services.identification.search_index import load_index
from examiner.training import fit_stroke, run


def assert_model_is_usable_by_name(collection, note_path, dimension, has_fitted_arrays=True):
    """Query and evaluate `collection`, which has 10 known pages, with its model "ours"."""
    (answer,) = examiner.query(collection, [note_path], method="ours")
    assert (answer.method, len(answer.matches)) == ("ours", 10)
    assert load_index(collection, "ours").vectors.shape == (10, dimension)
    (evaluation,) = examiner.evaluate(collection, ["ours"])
    assert ("fitted on 10 of these pages" in " ".join(evaluation.cautions)) == has_fitted_arrays


@pytest.mark.parametrize(
    ("encoder_name", "settings", "dimension"),
    [
        ("bow", {"words": 20, "rotation_variant": "no"}, 20),
        ("fisher", {"gaussians": 3, "components": 16, "smallest": 12}, 48),
        ("sdo", {"truncated": False, "edges": False}, 216),
        ("cnn", {"steps": 2}, 1024),
    ],
)
def test_train_creates_model_usable_by_name(encoder_name, settings, dimension, known_collection, note_path):
    examiner.train(known_collection, encoder_name, "ours", settings)
    assert_model_is_usable_by_name(known_collection, note_path, dimension, has_fitted_arrays=encoder_name != "sdo")


def test_train_creates_stroke_model_that_keeps_its_own_sizes(known_collection, note_path, monkeypatch):
    # With the default sizes, the eigendecompositions dominate the run time.
    small_config = replace(
        StrokeEncoder.default_config,
        learned_part=PartConfig(dimension=32, weight=1),
        fine_part=PartConfig(dimension=24, weight=0.5),
        coarse_part=PartConfig(dimension=16, weight=0.5),
        dense=replace(StrokeEncoder.default_config.dense, descriptor_size=16, word_count=8),
    )
    training_config = fit_stroke.StrokeTrainingConfig(
        contour_sample_count=5000, contour_component_count=16, contour_word_count=8, long_view_count=3
    )
    with monkeypatch.context() as patch:
        patch.setattr(StrokeEncoder, "default_config", small_config)
        patch.setattr(fit_stroke, "_TRAINING_CONFIG", training_config)
        examiner.train(known_collection, "stroke", "ours", {"steps": 2})
    clear_model_cache()
    assert_model_is_usable_by_name(known_collection, note_path, dimension=72)


def test_train_resumes_to_same_model_after_cancellation(known_collection):
    def train_model(name, seed, progress=None):
        return examiner.train(known_collection, "bow", name, {"words": 10}, seed=seed, progress=progress)

    def cancel_after_four_pages(stage, completed_count, total_count):
        if completed_count == 4:
            raise Cancelled

    uninterrupted_model = train_model("uninterrupted", seed=3)
    with pytest.raises(Cancelled):
        train_model("resumed", seed=3, progress=Progress(cancel_after_four_pages))
    assert list(known_collection.checkpoint_directory.rglob("*.npz"))
    assert train_model("resumed", seed=3).identity == uninterrupted_model.identity
    assert train_model("other", seed=4).identity != uninterrupted_model.identity


def test_train_names_extra_when_torch_is_missing(known_collection, monkeypatch):
    monkeypatch.setattr(run, "find_spec", lambda name: None)
    with pytest.raises(ExaminerError, match="'train' extra"):
        examiner.train(known_collection, "cnn")


@pytest.mark.parametrize("settings", [{"word": 3}, {"words": "many"}, {"words": 0}, {"prepared": 7}])
def test_train_names_invalid_setting(settings, empty_collection):
    with pytest.raises(ExaminerError, match=next(iter(settings))):
        examiner.train(empty_collection, "bow", settings=settings)
