"""Keep the models of version 0.1.0 usable, so that format 1 collections are searched without being encoded again.

That version's model files hold no config, and it derived identities differently. `format-1.json` records the config
of each encoder at that version, and maps the digest of each model that it shipped to that model's identity.
"""

import hashlib
import json
from functools import cache
from typing import Any

from examiner.core.resources import MODEL_DIRECTORY
from examiner.encoders.protocols import ModelArrays
from examiner.preprocessing.pipeline import get_preprocessing_identity

# The class names in the `repr` that format 1 hashed, by encoder name. They must not follow a rename.
_SETTINGS_CLASS_NAMES = {
    "stroke": "StrokeSettings",
    "fisher": "FisherSettings",
    "bow": "BowSettings",
    "cnn": "CnnSettings",
    "sdo": "SdoSettings",
    "sdo+bow": "BowSettings",
}


def get_format_1_config(encoder_name: str) -> dict[str, Any]:
    """Return the serialized config that a model file without one was fitted with."""
    return _load_tables()["configs"][encoder_name]


def get_shipped_format_1_identities() -> dict[str, str]:
    """Return the format 1 identity of each shipped model, by the result of `compute_model_digest`."""
    return _load_tables()["identities"]


def compute_format_1_identity(encoder_name: str, stored_settings: dict[str, Any], arrays: ModelArrays) -> str:
    """Reproduce the identity that version 0.1.0 gave a model file. `stored_settings` must be in the file's order."""
    arguments = ", ".join(f"{name}={value!r}" for name, value in stored_settings.items())
    settings_repr = f"{_SETTINGS_CLASS_NAMES[encoder_name]}({arguments})"
    digest = hashlib.sha256(f"{encoder_name} {settings_repr} {get_preprocessing_identity()}".encode())
    for _, array in sorted(arrays.items()):
        digest.update(array.tobytes())
    return f"{encoder_name}-{digest.hexdigest()[:16]}"


@cache
def _load_tables() -> dict[str, Any]:
    return json.loads((MODEL_DIRECTORY / "format-1.json").read_text("utf-8"))
