from dataclasses import dataclass, fields, is_dataclass, replace

import numpy as np
import pytest
from support.samples import ROOT_DIRECTORY

from examiner.encoders import identity
from examiner.encoders.bow import BowEncoder, BowSettings
from examiner.encoders.classes import ENCODER_CLASS_PATHS, get_default_config
from examiner.encoders.model import Model
from examiner.encoders.model_file import read_model_file, write_model_file
from examiner.encoders.registry import load_model
from examiner.encoders.settings import parse_settings

FORMAT_1_MODEL_PATH = ROOT_DIRECTORY / "tests" / "support" / "format-1.examiner" / "models" / "small-bow.npz"
# As version 0.1.0 computed it.
FORMAT_1_MODEL_IDENTITY = "bow-54ea1009c8b87f80"


def create_bow_model():
    return Model("small", "bow", BowSettings(words=2), {"words": np.eye(2, 128, dtype=np.float32)})


def iter_config_variants(config):
    """Yield one copy of `config` per value that affects stored vectors, with only that value changed."""
    for field in fields(config):
        value = getattr(config, field.name)
        if not is_dataclass(value):
            yield replace(config, **{field.name: value[1:] if isinstance(value, tuple) else value + 1})
        elif field.name != "augmentation":
            yield from (replace(config, **{field.name: variant}) for variant in iter_config_variants(value))


@pytest.mark.parametrize("encoder_name", ENCODER_CLASS_PATHS)
def test_identity_changes_with_each_config_value(encoder_name):
    model = Model("model", encoder_name, parse_settings(encoder_name, {}), {})
    configs = [model.config, *iter_config_variants(get_default_config(encoder_name))]
    assert len({replace(model, config=config).identity for config in configs}) == len(configs) > 1


@pytest.mark.parametrize(
    "changes",
    [
        {"settings": BowSettings(words=2, smallest=11)},
        {"arrays": {"words": np.ones((2, 128), np.float32)}},
        {"arrays": {"words": np.eye(2, 128, dtype=np.float32).reshape(4, 64)}},
        {"arrays": {"other": np.eye(2, 128, dtype=np.float32)}},
    ],
    ids=["setting", "array values", "array shape", "array key"],
)
def test_identity_changes_with_settings_and_arrays(changes):
    model = create_bow_model()
    assert replace(model, **changes).identity != model.identity


@pytest.mark.parametrize("name", ["stroke", "sdo"])
def test_shipped_identity_changes_with_preprocessing(name, monkeypatch):
    original_identity = load_model(name).identity
    monkeypatch.setattr(identity, "get_preprocessing_identity", lambda: "another segmentation network")
    assert replace(load_model(name)).identity != original_identity


def test_identity_ignores_calibration():
    model = load_model("stroke")
    calibration_keys = [key for key in model.arrays if key.split(".")[0] in ("alone", "among", "book_hand")]
    recalibrated_arrays = model.arrays | {key: model.arrays[key] + 1 for key in calibration_keys}
    uncalibrated_arrays = {key: array for key, array in model.arrays.items() if key not in calibration_keys}
    assert len(calibration_keys) == 13
    assert replace(model, arrays=recalibrated_arrays).identity == model.identity
    assert replace(model, arrays=uncalibrated_arrays).identity == model.identity


def test_identity_ignores_query_augmentation():
    model = load_model("stroke")
    config = replace(model.config, augmentation=replace(model.config.augmentation, thinning_px=1))
    assert replace(model, config=config).identity == model.identity


def test_identity_ignores_model_name_training_files_and_settings_class_name():
    @dataclass(frozen=True)
    class RenamedSettings(BowSettings):
        pass

    model = create_bow_model()
    renamed_model = replace(model, name="other", fitted_on=frozenset({"abc"}), settings=RenamedSettings(words=2))
    assert renamed_model.identity == model.identity


def test_format_1_model_keeps_identity_when_read_and_written(tmp_path):
    model = read_model_file(FORMAT_1_MODEL_PATH)
    write_model_file(model, tmp_path / "copy.npz")
    assert model.identity == read_model_file(tmp_path / "copy.npz").identity == FORMAT_1_MODEL_IDENTITY


def test_format_1_model_keeps_identity_only_while_vectors_are_unchanged():
    model = read_model_file(FORMAT_1_MODEL_PATH)
    assert replace(model, arrays=model.arrays | {"alone.tail": np.ones(4)}).identity == FORMAT_1_MODEL_IDENTITY
    assert replace(model, config=replace(model.config, zoom=2)).identity != FORMAT_1_MODEL_IDENTITY


def test_format_1_model_keeps_config_after_default_changes(monkeypatch):
    monkeypatch.setattr(BowEncoder, "default_config", replace(BowEncoder.default_config, zoom=3))
    model = read_model_file(FORMAT_1_MODEL_PATH)
    assert (model.config.zoom, model.identity) == (1.5, FORMAT_1_MODEL_IDENTITY)
