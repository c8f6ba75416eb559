"""A page to fit a model on."""

from collections.abc import Callable
from dataclasses import dataclass

from examiner.encoders.encoder_input import EncoderInput


@dataclass(frozen=True)
class TrainingExample:
    """A page that is loaded on demand, with its label."""

    key: str  # identical in every run: it seeds the page's random generator and names its checkpoints
    writer: str | None
    load: Callable[[], EncoderInput]
    source: str = ""  # the name of its training set, if there are several
    sha256: str = ""  # of its file, so that checkpoints of other content are not reused
