"""The interface through which the main window knows its views."""

from typing import Protocol


class View(Protocol):
    """The content of one tab. The main window never accesses a view's child widgets."""

    def save_pending_edits(self) -> None:
        """Queue the save of any text that was typed into a field that still has the focus."""
