"""Convert an encoder's config to and from the JSON in its model file.

A config is a frozen dataclass whose fields are numbers, tuples of numbers or other configs. Its class attribute
`STORED_KEYS` maps each field name to its key in the file, so that a field can be renamed without changing a model's
identity. A config that affects only queries sets the class attribute `IS_QUERY_ONLY`, and is no part of the identity.
"""

from dataclasses import fields, is_dataclass, replace
from typing import Any

from examiner.features.contour_descriptors import ContourConfig
from examiner.features.dense_descriptors import DenseDescriptorConfig
from examiner.features.keypoints import KeypointConfig
from examiner.features.tiling import TilingConfig

# The `STORED_KEYS` of the feature stages' configs, which are independent of model files.
_FEATURE_STORED_KEYS: dict[type, dict[str, str]] = {
    ContourConfig: {
        "cell_sizes_px": "cell_sizes_px",
        "max_point_count": "max_point_count",
        "padding_px": "padding_px",
        "smoothing_sigma_px": "smoothing_sigma_px",
        "min_gradient": "min_gradient",
        "pooling_sigma_cells": "pooling_sigma_cells",
    },
    DenseDescriptorConfig: {
        "descriptor_size": "descriptor_size",
        "word_count": "word_count",
        "stride_px": "stride_px",
        "ink_dilation_size_px": "ink_dilation_size_px",
        "min_tile_coverage": "min_tile_coverage",
        "tile_size_px": "tile_size_px",
        "tile_margin_px": "tile_margin_px",
        "min_logit": "min_logit",
    },
    KeypointConfig: {
        "octave_count": "octave_count",
        "levels_per_octave": "levels_per_octave",
        "base_sigma_px": "base_sigma_px",
        "contrast_threshold": "contrast_threshold",
        "input_sigma_px": "input_sigma_px",
        "min_octave_side_px": "min_octave_side_px",
        "orientation_bin_count": "orientation_bin_count",
        "orientation_step_sigmas": "orientation_step_sigmas",
        "orientation_squared_radius_steps": "orientation_squared_radius_steps",
        "orientation_weight_sigmas": "orientation_weight_sigmas",
        "orientation_smoothing_pass_count": "orientation_smoothing_pass_count",
        "min_orientation_peak_ratio": "min_orientation_peak_ratio",
    },
    TilingConfig: {
        "tile_size_px": "tile_size_px",
        "margin_px": "margin_px",
        "max_unsplit_side_tiles": "max_unsplit_side_tiles",
    },
}


def serialize_config(config: Any, *, include_query_only: bool = True) -> dict[str, Any]:
    """Return the values of `config`, which may be None, as nested dicts by stored key."""
    if config is None:
        return {}
    stored_keys = _get_stored_keys(config)
    stored_values = {}
    for field in fields(config):
        value = getattr(config, field.name)
        if not is_dataclass(value):
            stored_values[stored_keys[field.name]] = value
        elif include_query_only or not getattr(value, "IS_QUERY_ONLY", False):
            stored_values[stored_keys[field.name]] = serialize_config(value, include_query_only=include_query_only)
    return stored_values


def deserialize_config(default_config: Any, stored_values: Any) -> Any:
    """Return `default_config` with `stored_values` applied. A missing key keeps its default.

    Raises ValueError for an unknown key or a value of the wrong type.
    """
    field_names = {key: field_name for field_name, key in _get_stored_keys(default_config).items()}
    if not isinstance(stored_values, dict) or not stored_values.keys() <= field_names.keys():
        raise ValueError(f"a config must be an object with keys from {list(field_names)}, got {stored_values!r}")
    if default_config is None:
        return None
    values = {
        field_names[key]: _deserialize_value(getattr(default_config, field_names[key]), stored_value)
        for key, stored_value in stored_values.items()
    }
    return replace(default_config, **values)


def _get_stored_keys(config: Any) -> dict[str, str]:
    """Return the stored key of each field of `config`, by field name."""
    if config is None:
        return {}
    return _FEATURE_STORED_KEYS.get(type(config)) or config.STORED_KEYS


def _deserialize_value(default: Any, stored_value: Any) -> Any:
    """Convert `stored_value` to a config, a tuple or a number, whichever `default` is."""
    if is_dataclass(default):
        return deserialize_config(default, stored_value)
    if isinstance(default, tuple):
        if isinstance(stored_value, list | tuple) and all(isinstance(item, int | float) for item in stored_value):
            return tuple(stored_value)
    elif isinstance(stored_value, int | float):
        return stored_value
    raise ValueError(f"a config value must have the type of {default!r}, got {stored_value!r}")
