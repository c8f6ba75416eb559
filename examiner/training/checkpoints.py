"""Keys for checkpoint directories. A run resumes only from checkpoints that identical inputs produced."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.encoders.stroke import StrokeSettings
from examiner.preprocessing.pipeline import get_preprocessing_identity
from examiner.training.example import TrainingExample

# The packages whose code affects a fitted model.
_TRAINING_PACKAGES = ("core", "pages", "preprocessing", "features", "encoders", "scoring", "synthesis", "training")


def compute_checkpoint_key(examples: list[TrainingExample], seed: int, *dependencies: object) -> str:
    """Hash the examples' content and labels, `seed`, the program, and the `repr` of each of `dependencies`."""
    dataset = [(example.key, example.sha256, example.writer, example.source) for example in examples]
    digest = hashlib.sha256(repr((dataset, seed, dependencies, version("handwriting-examiner"))).encode())
    # The source changes between releases too. A bundle has no source files, and its version suffices.
    for package in _TRAINING_PACKAGES:
        for path in sorted(Path(__file__).parent.with_name(package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def compute_encoder_checkpoint_key(encoder_name: str, settings: Any, examples: list[TrainingExample], seed: int) -> str:
    """Compute the key for fitting an encoder, which also covers the shipped models that the fit runs."""
    upstream_identities = [get_preprocessing_identity()]
    if isinstance(settings, StrokeSettings) and not settings.steps:  # the fit reuses the shipped descriptor network
        upstream_identities.append(load_model(DEFAULT_MODEL_NAME).identity)
    return compute_checkpoint_key(examples, seed, encoder_name, settings, upstream_identities)
