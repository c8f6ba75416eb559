"""Read and write model files.

A model file is an `.npz` archive of the model's arrays, plus the array "about", which is UTF-8 JSON with the keys:

    method               the encoder's name
    settings             the `--set` values
    config               the encoder's constants; absent from the files of version 0.1.0
    fitted_on            the SHA-256 of each training file
    format_1_identities  see `Model`; optional
"""

import json
import logging
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from examiner.core.atomic_write import open_atomic
from examiner.core.errors import ExaminerError
from examiner.encoders.classes import get_default_config
from examiner.encoders.format_1 import compute_format_1_identity, get_format_1_config
from examiner.encoders.identity import compute_model_digest
from examiner.encoders.model import Model
from examiner.encoders.protocols import ModelArrays
from examiner.encoders.settings import parse_settings
from examiner.encoders.stored_config import deserialize_config, serialize_config

_logger = logging.getLogger(__name__)


def write_model_file(model: Model, path: Path) -> None:
    """Write `model` atomically. Its name is not stored: a model that is read is named after its file."""
    metadata = {
        "method": model.encoder_name,
        "settings": asdict(model.settings),
        "config": serialize_config(model.config),
        "fitted_on": sorted(model.fitted_on),
    }
    if model.format_1_identities:
        metadata["format_1_identities"] = model.format_1_identities
    with open_atomic(path) as file:
        np.savez(file, allow_pickle=False, about=np.frombuffer(json.dumps(metadata).encode(), np.uint8), **model.arrays)
    _logger.info("Wrote a model file with %d arrays", len(model.arrays))


def read_model_file(path: Path) -> Model:
    """Read the model at `path`. Raises ExaminerError if the file is invalid."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        metadata = json.loads(arrays.pop("about").tobytes())
        model = _create_model(path.stem, metadata, arrays)
    except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise ExaminerError(f"{path.name} is not a model that 'examiner train' wrote, or it is damaged.") from error
    _logger.debug("Read a model file with %d arrays", len(arrays))
    return model


def _create_model(name: str, metadata: dict[str, Any], arrays: ModelArrays) -> Model:
    """Construct a model from the contents of its file."""
    encoder_name = metadata["method"]
    settings = parse_settings(encoder_name, metadata["settings"])
    default_config = get_default_config(encoder_name)
    if "config" in metadata:
        config = deserialize_config(default_config, metadata["config"])
        format_1_identities = dict(metadata.get("format_1_identities", {}))
    else:
        config = deserialize_config(default_config, get_format_1_config(encoder_name))
        digest = compute_model_digest(encoder_name, settings, config, arrays)
        format_1_identities = {digest: compute_format_1_identity(encoder_name, metadata["settings"], arrays)}
    return Model(
        name=name,
        encoder_name=encoder_name,
        settings=settings,
        arrays=arrays,
        fitted_on=frozenset(metadata["fitted_on"]),
        config=config,
        format_1_identities=format_1_identities,
    )
