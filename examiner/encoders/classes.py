"""The registry of encoder classes. A class is imported on first use, so that the command line starts quickly."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from examiner.core.errors import ExaminerError

if TYPE_CHECKING:
    from examiner.encoders.protocols import Encoder, ModelArrays

# By encoder name, which model files store and `examiner train --method` takes.
ENCODER_CLASS_PATHS = {
    "stroke": "examiner.encoders.stroke:StrokeEncoder",
    "fisher": "examiner.encoders.fisher:FisherEncoder",
    "bow": "examiner.encoders.bow:BowEncoder",
    "cnn": "examiner.encoders.cnn:CnnEncoder",
    "sdo": "examiner.encoders.sdo:SdoEncoder",
    "sdo+bow": "examiner.encoders.sdo:SdoBowEncoder",
}


def get_encoder_class(encoder_name: str) -> type[Encoder]:
    """Import and return the class registered as `encoder_name`. Raises ExaminerError if there is none."""
    if encoder_name not in ENCODER_CLASS_PATHS:
        raise ExaminerError(f"There is no method '{encoder_name}'. Choose from: {', '.join(ENCODER_CLASS_PATHS)}.")
    return resolve_name(ENCODER_CLASS_PATHS[encoder_name])


def get_default_config(encoder_name: str) -> Any:
    """Return the config that a new model of this encoder gets, or None if the encoder has no config."""
    return getattr(get_encoder_class(encoder_name), "default_config", None)


def create_encoder(encoder_name: str, settings: Any, arrays: ModelArrays, config: Any) -> Encoder:
    """Construct an encoder. `config` is None for an encoder that has no config."""
    encoder_class: Callable[..., Encoder] = get_encoder_class(encoder_name)
    if config is None:
        return encoder_class(settings, arrays)
    return encoder_class(settings, arrays, config)
