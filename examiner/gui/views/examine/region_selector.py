"""The buttons that select one of the hands on the questioned page."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QGridLayout, QRadioButton, QWidget

from examiner.gui.widgets.factories import allow_shrinking, escape_tooltip, set_accessible_name
from examiner.services.identification.answer import Answer

_COLUMN_COUNT = 2
_MAX_NAME_LENGTH = 14  # characters of the candidates' names on a button


class RegionSelector(QWidget):
    """One button per hand, with its candidates. It is hidden unless there are several hands."""

    region_selected = Signal(int)  # an index into `Answer.regions`

    def __init__(self) -> None:
        super().__init__()
        set_accessible_name(self, "Hands on the questioned page")
        self._layout = QGridLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._buttons = QButtonGroup(self)
        self._buttons.idClicked.connect(self.region_selected)
        self.hide()

    def show_answer(self, answer: Answer | None) -> None:
        """List the regions of `answer`, and check the one that it is for."""
        regions: Sequence[Answer] = answer.regions if answer else ()
        for index in range(len(self._buttons.buttons()), len(regions)):
            self._add_button(index)
        for index, button in enumerate(self._buttons.buttons()):
            button.setVisible(index < len(regions))
        for button, region in zip(self._buttons.buttons(), regions, strict=False):
            button.setText(_format_button_text(region))
            button.setToolTip(escape_tooltip(region.headline))
            if answer and region.region_name == answer.region_name:
                button.setChecked(True)
        self.setVisible(len(regions) > 1)

    def _add_button(self, index: int) -> None:
        button = allow_shrinking(QRadioButton())
        self._buttons.addButton(button, index)
        self._layout.addWidget(button, *divmod(index, _COLUMN_COUNT))


def _format_button_text(region: Answer) -> str:
    """Return the hand's name and candidates, in which an ampersand marks no mnemonic."""
    names = "" if region.copy_of else ", ".join(region.candidates)
    if len(names) > _MAX_NAME_LENGTH:
        names = f"{names[: _MAX_NAME_LENGTH - 1]}…"
    text = f"{region.region_name}: {names}?" if names else str(region.region_name)
    return text.replace("&", "&&")
