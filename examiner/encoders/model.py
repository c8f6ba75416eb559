"""A model: an encoder's name with the settings, config and arrays to construct it from."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from examiner.encoders.classes import create_encoder, get_default_config

if TYPE_CHECKING:
    from examiner.encoders.protocols import Encoder, ModelArrays


@dataclass(frozen=True, eq=False)
class Model:
    """A shipped model, or one that a user has fitted."""

    name: str  # what `--method` selects it by
    encoder_name: str  # a key of ENCODER_CLASS_PATHS
    settings: Any  # an instance of the encoder's `Settings`
    arrays: ModelArrays
    fitted_on: frozenset[str] = frozenset()  # SHA-256 of each training file
    config: Any = None  # the encoder's constants; None selects its `default_config`
    # For a model that version 0.1.0 fitted: its identity there, by its digest.
    format_1_identities: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.config is None:
            object.__setattr__(self, "config", get_default_config(self.encoder_name))

    @cached_property
    def encoder(self) -> Encoder:
        return create_encoder(self.encoder_name, self.settings, self.arrays, self.config)

    @cached_property
    def identity(self) -> str:
        """The key of this model's vectors in a collection. It changes if and only if a page's vector could."""
        # These import OpenCV, which would delay the start of the command line.
        from examiner.encoders.format_1 import get_shipped_format_1_identities
        from examiner.encoders.identity import compute_model_digest

        digest = compute_model_digest(self.encoder_name, self.settings, self.config, self.arrays)
        return (get_shipped_format_1_identities() | self.format_1_identities).get(digest, digest)

    def __getstate__(self) -> dict[str, Any]:
        """Omit the cached properties: a network session cannot be pickled, and a worker computes its own identity."""
        return {model_field.name: getattr(self, model_field.name) for model_field in fields(self)}
