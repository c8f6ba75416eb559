"""The classes of script within which pages can be compared."""

from enum import IntEnum

import numpy as np

from examiner.preprocessing.normalized_ink import ScriptType
from examiner.scoring.calibration import Calibration


class ScriptFamily(IntEnum):
    """A ScriptType, with formal book hands separated from other Latin handwriting."""

    HANDWRITING = int(ScriptType.HANDWRITING)
    PRINT = int(ScriptType.PRINT)
    CAPITALS = int(ScriptType.CAPITALS)
    OTHER_SCRIPT = int(ScriptType.OTHER_SCRIPT)
    BOOK_HAND = len(ScriptType)


def classify_script_families(
    vectors: np.ndarray, script_types: np.ndarray, calibration: Calibration | None
) -> np.ndarray:
    """Return a ScriptFamily value for each row of `vectors`. Without `calibration`, no page is a book hand."""
    if calibration is None:
        return script_types
    is_book_hand = calibration.is_book_hand(vectors) & (script_types == ScriptType.HANDWRITING)
    return np.where(is_book_hand, ScriptFamily.BOOK_HAND, script_types)
