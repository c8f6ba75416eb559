"""Parse the settings that a user chooses with `examiner train --set`.

A settings dataclass's field names are public: they are the option names and the keys in a model file. An integer
setting must be at least 1, unless its default is 0 or its field's metadata has another "minimum".
"""

from dataclasses import Field, fields
from typing import Any

from examiner.core.errors import ExaminerError
from examiner.encoders.classes import get_encoder_class

_BOOLEAN_BY_TEXT = {"true": True, "yes": True, "false": False, "no": False}


def parse_settings(encoder_name: str, values: dict[str, Any]) -> Any:
    """Return the encoder's settings with `values` instead of the defaults. A value may be given as text.

    Raises ExaminerError for an unknown name or an invalid value.
    """
    settings_class = get_encoder_class(encoder_name).Settings
    fields_by_name = {field.name: field for field in fields(settings_class)}
    parsed_values = {}
    for name, value in values.items():
        if name not in fields_by_name:
            raise ExaminerError(f"'{encoder_name}' has no setting '{name}'. It has: {', '.join(fields_by_name)}.")
        parsed_values[name] = _parse_value(fields_by_name[name], value)
    return settings_class(**parsed_values)


def _parse_value(field: Field[Any], value: Any) -> bool | int:
    """Convert `value` to the type of `field`'s default."""
    text = str(value).lower()
    if isinstance(field.default, bool):
        if text not in _BOOLEAN_BY_TEXT:
            raise ExaminerError(f"'{field.name}' must be yes or no, got {value!r}.")
        return _BOOLEAN_BY_TEXT[text]
    minimum = field.metadata.get("minimum", 1 if field.default else 0)
    if not text.isdecimal() or int(text) < minimum:
        raise ExaminerError(f"'{field.name}' must be a whole number from {minimum}, got {value!r}.")
    return int(text)
