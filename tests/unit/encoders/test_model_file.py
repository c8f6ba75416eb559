import json
from dataclasses import replace

import numpy as np
import pytest

from examiner.core.errors import ExaminerError
from examiner.core.resources import MODEL_DIRECTORY
from examiner.encoders.classes import ENCODER_CLASS_PATHS, get_default_config
from examiner.encoders.model import Model
from examiner.encoders.model_file import read_model_file, write_model_file
from examiner.encoders.settings import parse_settings
from examiner.encoders.stored_config import serialize_config
from examiner.encoders.stroke import PartConfig, QueryAugmentationConfig, StrokeConfig, StrokeSettings


@pytest.mark.parametrize("encoder_name", ENCODER_CLASS_PATHS)
def test_model_file_round_trip_preserves_model(encoder_name, tmp_path):
    model = Model("ours", encoder_name, parse_settings(encoder_name, {}), {"values": np.arange(3)}, frozenset({"abc"}))
    write_model_file(model, tmp_path / "ours.npz")
    restored = read_model_file(tmp_path / "ours.npz")
    for attribute in ("name", "encoder_name", "settings", "config", "fitted_on", "identity"):
        assert getattr(restored, attribute) == getattr(model, attribute)
    assert restored.arrays["values"].tolist() == [0, 1, 2]


def test_model_file_round_trip_preserves_non_default_config(tmp_path):
    config = StrokeConfig(
        fine_part=PartConfig(dimension=10, weight=0.1),
        dense=replace(StrokeConfig().dense, stride_px=8),
        augmentation=QueryAugmentationConfig(short_text_zooms=(0.5, 2)),
    )
    write_model_file(Model("ours", "stroke", StrokeSettings(), {}, config=config), tmp_path / "ours.npz")
    assert read_model_file(tmp_path / "ours.npz").config == config


@pytest.mark.parametrize("path", sorted(MODEL_DIRECTORY.glob("*.npz")), ids=lambda path: path.name)
def test_shipped_model_file_stores_every_config_key(path):
    with np.load(path) as archive:
        about = json.loads(archive["about"].tobytes())
    assert about["config"].keys() == serialize_config(get_default_config(about["method"])).keys()


@pytest.mark.parametrize(
    "stored_config",
    [
        {"unknown": 1},
        {"softmax_scale": "25"},
        {"learned": 896},
        {"contour_descriptors": {"cell_sizes_px": 3}},
        [],
    ],
)
def test_read_model_file_raises_for_invalid_config(stored_config, tmp_path):
    about = {"method": "stroke", "settings": {}, "config": stored_config, "fitted_on": []}
    np.savez(tmp_path / "invalid.npz", about=np.frombuffer(json.dumps(about).encode(), np.uint8))
    with pytest.raises(ExaminerError, match=r"invalid\.npz is not a model"):
        read_model_file(tmp_path / "invalid.npz")
