"""Pin the shipped models. `shipped-vectors.npz` holds each model's vector for one page of the format 1 fixture."""

import json
import shutil

import numpy as np
import pytest
from support.samples import ROOT_DIRECTORY

import examiner
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.registry import get_shipped_models, load_model
from examiner.pages.readers.decode import read_page

SUPPORT_DIRECTORY = ROOT_DIRECTORY / "tests" / "support"
FIXTURE_DIRECTORY = SUPPORT_DIRECTORY / "format-1.examiner"
# Rounding differs between processors, which can move a few keypoints across a threshold.
MIN_SIMILARITY = 0.99


@pytest.fixture(scope="module")
def encoder_input():
    return EncoderInput(read_page(min((FIXTURE_DIRECTORY / "originals").rglob("*.png"))))


@pytest.mark.parametrize("name", get_shipped_models())
def test_shipped_model_returns_pinned_vector(name, encoder_input):
    with np.load(SUPPORT_DIRECTORY / "shipped-vectors.npz") as pinned_vectors:
        expected = pinned_vectors[name]
    encoder = load_model(name).encoder
    vector = encoder.encode(encoder_input)
    assert (vector.shape, vector.dtype) == (expected.shape, expected.dtype)
    similarity = encoder.compute_similarity(vector[None].astype(np.float32), expected[None].astype(np.float32))
    assert similarity.item() > MIN_SIMILARITY


def test_shipped_models_keep_format_1_identities():
    expected = json.loads((SUPPORT_DIRECTORY / "format-1-identities.json").read_text("utf-8"))
    assert {name: load_model(name).identity for name in expected} == expected


@pytest.mark.parametrize("model_name", ["stroke", "small-bow"], ids=["shipped", "fitted by the user"])
def test_format_1_fixture_is_searched_without_encoding(model_name, tmp_path, note_path):
    collection = examiner.Collection(shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "format-1.examiner"))
    stages = set()
    progress = examiner.Progress(lambda stage, done, total: stages.add(stage))
    (answer,) = examiner.query(collection, [note_path], method=model_name, progress=progress)
    assert answer.searched == 2
    assert stages == {"Comparing"}
