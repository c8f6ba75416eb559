"""Map a function over items with one thread per core."""

import os
import sys
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor

_NICENESS_INCREMENT = 6
_PENDING_ITEMS_PER_CORE = 2


def get_core_count() -> int:
    """Return the number of logical cores that this process may use."""
    return os.process_cpu_count() or 1


def map_parallel[T, R](function: Callable[[T], R], items: Iterable[T], *, keep_priority: bool = False) -> Generator[R]:
    """Yield `function(item)` for each of `items`, in order, computed on low-priority worker threads.

    Only a few items are pending at a time, so a query never waits behind a long batch. Closing the generator cancels
    the items that have not started. `process_settings.configure_process` limits the libraries' own threads.
    With `keep_priority`, the workers have the caller's priority, for work that a query waits for.
    """
    core_count = get_core_count()
    initializer = None if keep_priority else _lower_thread_priority
    with ThreadPoolExecutor(core_count, thread_name_prefix="examiner", initializer=initializer) as executor:
        try:
            yield from executor.map(function, items, buffersize=_PENDING_ITEMS_PER_CORE * core_count)
        finally:
            executor.shutdown(cancel_futures=True)


def _lower_thread_priority() -> None:
    """Let the GUI thread and its queries run first. Outside Linux, `os.nice` would affect the whole process."""
    if sys.platform == "linux":
        os.nice(_NICENESS_INCREMENT)
