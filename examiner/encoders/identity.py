"""Compute the identity of a model: the key under which a collection stores that model's vectors."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from examiner.encoders.protocols import ModelArrays, select_vector_arrays
from examiner.encoders.stored_config import serialize_config
from examiner.preprocessing.pipeline import get_preprocessing_identity


def compute_model_digest(encoder_name: str, settings: Any, config: Any, arrays: ModelArrays) -> str:
    """Hash all that affects a stored vector, and return `<encoder_name>-<16 hexadecimal digits>`.

    The calibration and the query-only configs are excluded, so that changing them encodes no page again.
    """
    vector_arrays = sorted(select_vector_arrays(arrays).items())
    description = {
        "encoder": encoder_name,
        "settings": asdict(settings),
        "config": serialize_config(config, include_query_only=False),
        "preprocessing": get_preprocessing_identity(),
        "arrays": {key: [array.dtype.str, array.shape] for key, array in vector_arrays},
    }
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for _, array in vector_arrays:
        digest.update(array.tobytes())
    return f"{encoder_name}-{digest.hexdigest()[:16]}"
