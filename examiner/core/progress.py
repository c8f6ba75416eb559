"""Progress reporting and cooperative cancellation for long operations."""

import threading
from collections.abc import Callable, Iterable, Iterator

from examiner.core.errors import Cancelled


class Progress:
    """Forwards an operation's progress to a listener, and carries a cancellation request to the operation.

    Args:
        listener: Called with the stage name, the number of completed items and the total number of items, on the
            thread that runs the operation.
    """

    def __init__(self, listener: Callable[[str, int, int], None] | None = None) -> None:
        self._listener = listener
        self._cancel_event = threading.Event()

    def cancel(self) -> None:
        """Make the operation raise Cancelled at its next check. May be called from any thread."""
        self._cancel_event.set()

    @property
    def is_cancelled(self) -> bool:
        return self._cancel_event.is_set()

    def raise_if_cancelled(self) -> None:
        if self.is_cancelled:
            raise Cancelled

    def wait(self, seconds: float) -> None:
        """Sleep for `seconds`, but raise Cancelled as soon as `cancel` is called."""
        self._cancel_event.wait(seconds)
        self.raise_if_cancelled()

    def report(self, stage: str, completed_count: int, total: int) -> None:
        """Call the listener, then raise Cancelled if `cancel` has been called."""
        if self._listener:
            self._listener(stage, completed_count, total)
        self.raise_if_cancelled()

    def track[T](self, stage: str, items: Iterable[T], total: int) -> Iterator[T]:
        """Yield `items`, of which there are `total`, and call `report` before the first and after each one."""
        self.report(stage, 0, total)
        for completed_count, item in enumerate(items, start=1):
            yield item
            self.report(stage, completed_count, total)
