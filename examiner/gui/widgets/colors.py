"""Colors based on Okabe and Ito's palette, which is distinguishable under every type of color blindness."""

from PySide6.QtGui import QColor

QUESTIONED = QColor("#D55E00")
KNOWN = QColor("#0B84D0")
POSITIVE = QColor("#009E73")
CAUTION = QColor("#E69F00")
HIGHLIGHT = QColor("#C2188F")
NEUTRAL = QColor("#8A8A8A")

_SERIES_COLORS = ("#0B84D0", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#C9BC1F", "#7B68C8")


def get_series_color(index: int) -> QColor:
    """Return the color of the category at `index`, such as a writer or a hand. The colors repeat."""
    return QColor(_SERIES_COLORS[index % len(_SERIES_COLORS)])


def apply_alpha(color: QColor, alpha: int) -> QColor:
    """Return a copy of `color` with `alpha`, from 0 (transparent) to 255 (opaque)."""
    return QColor(color.red(), color.green(), color.blue(), alpha)
