from dataclasses import replace

import numpy as np
import pytest
from support.samples import generate_page, save_image

import examiner
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.model_file import read_model_file, write_model_file
from examiner.encoders.registry import get_shipped_models, load_model
from examiner.pages.page import Page


@pytest.fixture(scope="module")
def encoder_inputs():
    """Two pages by one writer, and then pages by two other writers."""
    pages = [generate_page("Ada", 1), generate_page("Ada", 2), generate_page("Ben", 1), generate_page("Dee", 1)]
    return [EncoderInput(Page(page)) for page in pages]


@pytest.mark.parametrize("name", get_shipped_models())
def test_shipped_model_ranks_same_writer_first(name, encoder_inputs):
    encoder = load_model(name).encoder
    vectors = np.array([encoder.encode(encoder_input) for encoder_input in encoder_inputs], np.float32)
    self_score, same_writer_score, *different_writer_scores = encoder.compute_similarity(vectors[:1], vectors)[0]
    assert self_score == pytest.approx(1, abs=2e-3)
    assert same_writer_score > max(different_writer_scores)


def test_shipped_models_return_vectors_of_published_length(encoder_inputs):
    expected = {"bow": 300, "fisher": 40 * 64, "sdo": 108, "sdo-e-f": 216, "sdo+bow": 408}
    assert {name: len(load_model(name).encoder.encode(encoder_inputs[0])) for name in expected} == expected


def test_default_model_returns_vector_of_at_most_4_kb(encoder_inputs):
    assert load_model("stroke").encoder.encode(encoder_inputs[0]).nbytes <= 4096


def test_encode_segments_returns_page_vector_for_single_segment(encoder_inputs):
    encoder = load_model("stroke").encoder
    segment_map = np.zeros(encoder_inputs[0].ink.coverage.shape, int)
    (vector,) = encoder.encode_segments(encoder_inputs[0], segment_map, 1)
    assert vector == pytest.approx(encoder.encode(encoder_inputs[0]), abs=1e-3)


def test_stroke_encoder_uses_part_weights_from_model_file(encoder_inputs, tmp_path):
    model = load_model("stroke")
    config = replace(model.config, coarse_part=replace(model.config.coarse_part, weight=0))
    write_model_file(replace(model, config=config), tmp_path / "model.npz")
    vector = read_model_file(tmp_path / "model.npz").encoder.encode(encoder_inputs[0])
    assert np.flatnonzero(vector).max() == len(vector) - config.coarse_part.dimension - 1


def test_query_encodes_missing_pages_and_gives_no_ratio_for_uncalibrated_model(known_collection, tmp_path):
    questioned_path = save_image(generate_page("Cy", 9), tmp_path / "a.png")
    (answer,) = examiner.query(known_collection, [questioned_path], method="fisher")
    assert (answer.writers[0].writer, answer.writers[0].log10_lr, answer.candidates) == ("Cy", None, [])
    assert "calibration" in answer.why_no_ratio
