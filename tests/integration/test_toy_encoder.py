"""A new encoder is one class and one registry entry. It gets rankings, ratios and hands with no other edit."""

from dataclasses import dataclass, replace
from functools import cache, partial

import cv2
import numpy as np
import pytest
from support.samples import generate_page, save_image

import examiner
from examiner.core.vectors import compute_cosine_similarity, l2_normalize
from examiner.encoders.classes import ENCODER_CLASS_PATHS
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.model import Model
from examiner.encoders.model_file import write_model_file
from examiner.encoders.protocols import ModelArrays, select_calibration_arrays
from examiner.pages.page import Page
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD
from examiner.synthesis.handwriting import SyntheticHand, render_page
from examiner.training import fit_calibration
from examiner.training.example import TrainingExample
from examiner.training.fitters import fit_model_arrays
from examiner.training.run import TrainingRun

PATTERN_COUNT = 2**9
PATTERN_SPACINGS_PX = (2, 4)
REFERENCE_HAND_SEEDS = range(200, 208)
CALIBRATION_HAND_SEEDS = range(100, 120)


def render_encoder_input(hand_seed, text_seed):
    return EncoderInput(Page(render_page(SyntheticHand.from_seed(hand_seed), text_seed, 3, 4)))


def compute_pattern_histograms(encoder_input, segment_map, segment_count):
    """Return each segment's square-rooted histograms of the 3 x 3 binary patterns that are centered on ink."""
    ink_mask = encoder_input.ink.coverage > COVERAGE_THRESHOLD
    is_counted = ink_mask & (segment_map >= 0)
    histograms = []
    for spacing in PATTERN_SPACINGS_PX:
        kernel = np.zeros((2 * spacing + 1, 2 * spacing + 1), np.float32)
        kernel[::spacing, ::spacing] = 2 ** np.arange(9).reshape(3, 3)
        patterns = cv2.filter2D(ink_mask.astype(np.float32), -1, kernel).round().astype(int)
        bins = segment_map[is_counted] * PATTERN_COUNT + patterns[is_counted]
        histograms.append(np.bincount(bins, minlength=segment_count * PATTERN_COUNT).reshape(segment_count, -1))
    return l2_normalize(np.sqrt(np.hstack(histograms, dtype=np.float32)))


def create_single_segment_map(encoder_input):
    return np.zeros(encoder_input.ink.coverage.shape, int)


@cache
def compute_mean_histogram():
    """Return the component that all handwriting shares, estimated from hands that no test uses."""
    inputs = [render_encoder_input(seed, seed) for seed in REFERENCE_HAND_SEEDS]
    return np.mean([compute_pattern_histograms(page, create_single_segment_map(page), 1)[0] for page in inputs], axis=0)


class ToyEncoder:
    """Local binary patterns of the ink. It fits Encoder, SupportsCalibration and SupportsSegmentEncoding."""

    @dataclass(frozen=True)
    class Settings:
        """The encoder has no options."""

    calibration_arrays: ModelArrays
    compute_similarity = staticmethod(compute_cosine_similarity)

    def __init__(self, settings, arrays):
        self.calibration_arrays = select_calibration_arrays(arrays)
        self._mean_histogram = compute_mean_histogram()

    def encode(self, encoder_input):
        return self.encode_segments(encoder_input, create_single_segment_map(encoder_input), 1)[0]

    def encode_segments(self, encoder_input, segment_map, segment_count):
        histograms = compute_pattern_histograms(encoder_input, segment_map, segment_count)
        return l2_normalize(histograms - self._mean_histogram)


@pytest.fixture(scope="module")
def toy_model_path(tmp_path_factory):
    """Register the encoder, calibrate it as `examiner train` does, and return the path of its model file."""
    directory = tmp_path_factory.mktemp("toy")
    examples = [
        TrainingExample(f"{seed}", f"writer-{hand_seed}", partial(render_encoder_input, hand_seed, seed))
        for hand_seed in CALIBRATION_HAND_SEEDS
        for seed in (2 * hand_seed, 2 * hand_seed + 1)
    ]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setitem(ENCODER_CLASS_PATHS, "toy", f"{__name__}:ToyEncoder")
        # One excerpt per page in place of eight, for speed.
        monkeypatch.setattr(fit_calibration, "_CONFIG", replace(fit_calibration._CONFIG, excerpt_sizes=((1, 1),)))
        settings = ToyEncoder.Settings()
        arrays = fit_model_arrays("toy", settings, examples, TrainingRun(0, directory, examiner.Progress()))
        write_model_file(Model("toy", "toy", settings, arrays), directory / "toy.npz")
        yield str(directory / "toy.npz")


def test_query_ranks_writer_first_with_ratios_for_toy_encoder(
    toy_model_path, empty_collection, scan_directory, tmp_path
):
    examiner.add(empty_collection, [scan_directory], writers_from_folders=True, method=toy_model_path)
    questioned_path = save_image(generate_page("Cy", 9), tmp_path / "questioned.png")
    (answer,) = examiner.query(empty_collection, [questioned_path], method=toy_model_path)
    assert answer.model.startswith("toy-")
    assert [match.entry.writer for match in answer.matches[:2]] == ["Cy", "Cy"]
    assert answer.writers[0].log10_lr > 0 > answer.writers[-1].log10_lr


def test_hands_locates_change_within_page_for_toy_encoder(toy_model_path, empty_collection, volume_directory):
    examiner.add(empty_collection, [volume_directory], method=toy_model_path)
    result = examiner.hands(empty_collection, method=toy_model_path)
    hand_numbers = [leaf.hand for leaf in result.leaves]
    assert hand_numbers[:7] == [1] * 7
    assert hand_numbers[8:] == [2] * 6 + [None]
    assert [result.describe_change(change) for change in result.changes] == [
        "f4v.png, line 5: Hand 1 gives way to Hand 2"
    ]
