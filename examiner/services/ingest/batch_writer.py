"""Group finished items, so that they are saved in few transactions."""

import time
from collections.abc import Callable
from types import TracebackType
from typing import Self

from examiner.core.errors import Cancelled

_FLUSH_INTERVAL_SECONDS = 2.0


class BatchWriter[T]:
    """A context manager that buffers items, and passes them to `save_batch` at intervals and on exit.

    The buffer is also saved after a cancellation or KeyboardInterrupt, but not after any other exception.
    """

    def __init__(self, save_batch: Callable[[list[T]], None]) -> None:
        self._save_batch = save_batch
        self._buffered_items: list[T] = []
        self._last_flush_time = time.monotonic()

    def __enter__(self) -> Self:
        self._last_flush_time = time.monotonic()
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if error is None or isinstance(error, Cancelled | KeyboardInterrupt):
            self._flush_buffer()

    def add_item(self, item: T) -> None:
        self._buffered_items.append(item)
        if time.monotonic() - self._last_flush_time > _FLUSH_INTERVAL_SECONDS:
            self._flush_buffer()

    def _flush_buffer(self) -> None:
        # The buffer is emptied first, so that an interrupted save is not repeated on exit.
        batch = self._buffered_items
        self._buffered_items = []
        if batch:
            self._save_batch(batch)
        self._last_flush_time = time.monotonic()
