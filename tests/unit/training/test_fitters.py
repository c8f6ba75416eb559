"""Fit and calibrate encoders that no training code refers to."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from examiner.core.vectors import compute_cosine_similarity, l2_normalize
from examiner.encoders import classes
from examiner.encoders.protocols import select_calibration_arrays
from examiner.scoring.calibration import Calibration
from examiner.training import fit_calibration, fitters
from examiner.training.example import TrainingExample
from examiner.training.splits import split_held_out_writers

DIMENSION = 32


@dataclass(frozen=True)
class EmptySettings:
    pass


class UncalibratedEncoder:
    Settings = EmptySettings
    compute_similarity = staticmethod(compute_cosine_similarity)

    def __init__(self, settings, arrays):
        pass

    def encode(self, encoder_input):
        return encoder_input.vector


class CalibratedEncoder(UncalibratedEncoder):
    def __init__(self, settings, arrays):
        self.calibration_arrays = select_calibration_arrays(arrays)


class InMemoryRun:
    """A TrainingRun that writes no checkpoints, and records the writers of the pages that it processes."""

    def __init__(self):
        self.processed_writers = set()

    def map_examples(self, process_page, examples, **names):
        self.processed_writers.update(example.writer for example in examples)
        return [(example, process_page(example.load(), np.random.default_rng(0))) for example in examples]


def create_examples(writer_count, pages_per_writer=2):
    """Create examples whose stand-in for an EncoderInput holds a noisy copy of its writer's random vector."""
    rng = np.random.default_rng(0)
    examples = []
    for writer_index in range(writer_count):
        writer_vector = rng.normal(size=DIMENSION)
        for page_index in range(pages_per_writer):
            ink = SimpleNamespace(letter_count=rng.uniform(10, 300), render_black_on_white=lambda zoom: None)
            page = SimpleNamespace(ink=ink, vector=l2_normalize(writer_vector + rng.normal(size=DIMENSION)))
            examples.append(TrainingExample(f"{writer_index}-{page_index}", str(writer_index), lambda page=page: page))
    return examples


def fit_writer_indices(settings, config, examples, run):
    return {"writer_indices": np.unique([int(example.writer) for example in examples])}


@pytest.fixture
def fit_encoder(monkeypatch):
    """Return a function that registers an encoder class and optionally a fitter, and returns the fitted arrays."""
    monkeypatch.setattr(fit_calibration, "_CONFIG", fit_calibration.CalibrationTrialConfig(excerpt_sizes=()))

    def register_and_fit(encoder_class, examples, run, fitter=None):
        monkeypatch.setitem(classes.ENCODER_CLASS_PATHS, "toy", f"{__name__}:{encoder_class.__name__}")
        if fitter:
            monkeypatch.setitem(fitters.FITTER_PATHS, "toy", f"{__name__}:{fitter.__name__}")
        return fitters.fit_model_arrays("toy", EmptySettings(), examples, run)

    return register_and_fit


def test_fit_model_arrays_calibrates_on_all_writers_without_fitter(fit_encoder):
    run = InMemoryRun()
    calibration = Calibration.from_arrays(fit_encoder(CalibratedEncoder, create_examples(30), run))
    assert len(run.processed_writers) == 30
    for calibrator in (calibration.pairwise, calibration.cohort):
        common_log10_lr, rare_log10_lr = calibrator.compute_log10_lrs(np.array([0.1, 4]), 100)
        assert common_log10_lr < 0 < rare_log10_lr
        assert calibrator.log10_lr_bounds == pytest.approx([-np.log10(31), np.log10(436)])


def test_fit_model_arrays_calibrates_only_on_writers_unseen_by_fitter(fit_encoder):
    run = InMemoryRun()
    arrays = fit_encoder(CalibratedEncoder, create_examples(240), run, fit_writer_indices)
    fitted_writers = set(map(str, arrays["writer_indices"]))
    assert Calibration.from_arrays(arrays) is not None
    assert (len(fitted_writers), len(run.processed_writers)) == (200, 40)
    assert fitted_writers.isdisjoint(run.processed_writers)


def test_fit_model_arrays_holds_out_nothing_for_uncalibrated_encoder(fit_encoder):
    arrays = fit_encoder(UncalibratedEncoder, create_examples(240), InMemoryRun(), fit_writer_indices)
    assert list(arrays) == ["writer_indices"]
    assert len(arrays["writer_indices"]) == 240


@pytest.mark.parametrize(("writer_count", "pages_per_writer"), [(19, 2), (40, 1)])
def test_fit_model_arrays_returns_no_calibration_for_too_few_paired_writers(
    writer_count, pages_per_writer, fit_encoder
):
    assert fit_encoder(CalibratedEncoder, create_examples(writer_count, pages_per_writer), InMemoryRun()) == {}


def test_split_held_out_writers_prefers_writers_with_second_page():
    second_pages = [TrainingExample(f"{index}-1", str(index), list) for index in range(40)]
    unlabeled_example = TrainingExample("unlabeled", None, list)
    examples = [*create_examples(240, pages_per_writer=1), *second_pages, unlabeled_example]
    fit_examples, held_out_examples = split_held_out_writers(examples)
    assert {example.writer for example in held_out_examples} == {example.writer for example in second_pages}
    assert unlabeled_example in fit_examples
