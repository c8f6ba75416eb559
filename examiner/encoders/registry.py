"""Look up models by name: the shipped ones, and those that a user has fitted.

The command line imports this module at startup, so it imports NumPy and OpenCV only when a model is loaded.
"""

import threading
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from examiner.core.errors import ExaminerError
from examiner.core.resources import MODEL_DIRECTORY
from examiner.encoders.classes import get_default_config
from examiner.encoders.model import Model
from examiner.encoders.settings import parse_settings

DEFAULT_MODEL_NAME = "stroke"

# Ensures that concurrent callers get the same Model, and therefore share one network session.
_model_cache_lock = threading.Lock()


@cache
def get_shipped_models() -> dict[str, dict[str, Any]]:
    """Return the entries of `index.toml` by model name. Each has "title", "method" and maybe "file" and "settings"."""
    return tomllib.loads((MODEL_DIRECTORY / "index.toml").read_text("utf-8"))


def get_model_titles(user_model_directory: Path | None = None) -> dict[str, str]:
    """Return the title of every model that `load_model` finds by name."""
    titles = {name: index_entry["title"] for name, index_entry in get_shipped_models().items()}
    if user_model_directory:
        for path in sorted(user_model_directory.glob("*.npz")):
            titles[path.stem] = f"{path.stem} (your own)"
    return titles


def load_model(name: str, user_model_directory: Path | None = None) -> Model:
    """Return a cached model. Raises ExaminerError if there is no such model or its file is invalid.

    `name` is the name of a shipped model, the name of a model in `user_model_directory`, or the path of a model file.
    """
    with _model_cache_lock:
        if name in get_shipped_models():
            return _load_shipped_model(name)
        candidate_paths = [user_model_directory / f"{name}.npz"] if user_model_directory else []
        candidate_paths.append(Path(name))
        for path in candidate_paths:
            if path.suffix == ".npz" and path.is_file():
                return _load_model_file(path, path.stat().st_mtime_ns)
    raise ExaminerError(f"There is no method or model '{name}'. Choose from: {', '.join(get_shipped_models())}.")


def clear_model_cache() -> None:
    """Discard the loaded models, with their networks and identities, after a shipped model file has been replaced."""
    with _model_cache_lock:
        _load_shipped_model.cache_clear()
        _load_model_file.cache_clear()


@cache
def _load_shipped_model(name: str) -> Model:
    """Combine the encoder and settings in `index.toml` with the arrays and config of a file, which models may share."""
    from examiner.encoders.stored_config import deserialize_config, serialize_config

    index_entry = get_shipped_models()[name]
    encoder_name = index_entry["method"]
    settings = parse_settings(encoder_name, index_entry.get("settings", {}))
    if "file" not in index_entry:
        return Model(name, encoder_name, settings, arrays={})
    stored_model = _load_model_file(MODEL_DIRECTORY / index_entry["file"], mtime_ns=0)
    # "sdo+bow" uses a file of "bow", whose config has a subset of its keys.
    config = deserialize_config(get_default_config(encoder_name), serialize_config(stored_model.config))
    return Model(name, encoder_name, settings, stored_model.arrays, config=config)


@cache
def _load_model_file(path: Path, mtime_ns: int) -> Model:
    """`mtime_ns` is only part of the cache key, so that a file that has been replaced is read again."""
    from examiner.encoders.model_file import read_model_file

    return read_model_file(path)
