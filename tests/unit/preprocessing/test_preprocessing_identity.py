from dataclasses import astuple, fields, make_dataclass, replace

import pytest

from examiner.preprocessing import pipeline, segmentation
from examiner.preprocessing.config import DEFAULT_CONFIG
from examiner.preprocessing.pipeline import get_preprocessing_identity

FORMAT_1_IDENTITY = "5b2de05036aedb404db1ead897f08e68cf5f1587f13fb2488b1a093d2b5ea1dc"
STAGE_NAMES = [field.name for field in fields(DEFAULT_CONFIG)]


@pytest.fixture(autouse=True)
def empty_identity_cache():
    get_preprocessing_identity.cache_clear()
    yield
    get_preprocessing_identity.cache_clear()


def increment_value(value):
    """Return `value` plus 1, or for a tuple, a copy with 1 added to its last element."""
    return (*value[:-1], value[-1] + 1) if isinstance(value, tuple) else value + 1


def test_identity_equals_format_1_digest_for_default_config():
    assert get_preprocessing_identity() == FORMAT_1_IDENTITY


@pytest.mark.parametrize("stage_name", STAGE_NAMES)
def test_identity_changes_with_every_config_field(stage_name):
    stage_config = getattr(DEFAULT_CONFIG, stage_name)
    identities = {get_preprocessing_identity()}
    for field in fields(stage_config):
        changed_config = replace(stage_config, **{field.name: increment_value(getattr(stage_config, field.name))})
        identity = get_preprocessing_identity(replace(DEFAULT_CONFIG, **{stage_name: changed_config}))
        assert identity not in identities, field.name
        identities.add(identity)


def test_identity_is_unchanged_for_renamed_fields():
    values = astuple(DEFAULT_CONFIG.skew)
    renamed_class = make_dataclass("RenamedConfig", [f"field_{index}" for index in range(len(values))], frozen=True)
    assert get_preprocessing_identity(replace(DEFAULT_CONFIG, skew=renamed_class(*values))) == FORMAT_1_IDENTITY


def test_identity_changes_with_revision(monkeypatch):
    monkeypatch.setattr(pipeline, "_REVISION", pipeline._REVISION + 1)
    assert get_preprocessing_identity() != FORMAT_1_IDENTITY


def test_identity_changes_with_segmentation_model(monkeypatch, tmp_path):
    model_path = tmp_path / "cleaner.onnx"
    model_path.write_bytes(segmentation.read_segmentation_model() + b"\0")
    monkeypatch.setattr(segmentation, "SEGMENTATION_MODEL_PATH", model_path)
    assert get_preprocessing_identity() != FORMAT_1_IDENTITY
