"""Terminal output. Results go to stdout; progress and warnings go to stderr."""

import json
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from examiner.core.progress import Progress

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_ERASE_LINE_SEQUENCE = "\r\x1b[K"
_PROGRESS_DELAY_SECONDS = 1
_TERMINAL_REFRESH_SECONDS = 0.2
_REDIRECTED_REFRESH_SECONDS = 10


def print_lines(*lines: object) -> None:
    """Print each of `lines`, with `?` for any character that the encoding of stdout lacks."""
    encoding = sys.stdout.encoding
    for line in lines:
        print(_replace_control_characters(line).encode(encoding, "replace").decode(encoding))


def print_warnings(warnings: Iterable[object]) -> None:
    """Print each of `warnings` to stderr. On a terminal, it replaces any progress bar on the current line."""
    prefix = _ERASE_LINE_SEQUENCE if sys.stderr.isatty() else ""
    for warning in warnings:
        print(prefix + _replace_control_characters(warning), file=sys.stderr)


def print_json(value: Any) -> None:
    """Print `value` as one line of JSON, and flush it, so that a script can read results as they arrive."""
    print(json.dumps(value, allow_nan=False), flush=True)


def print_table(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    """Print `rows` in left-aligned columns, with a dash for None."""
    text_rows = [["–" if cell is None else str(cell) for cell in row] for row in rows]
    column_widths = [max(map(len, column)) for column in zip(*text_rows, strict=True)]
    for row in text_rows:
        padded_cells = [cell.ljust(width) for cell, width in zip(row, column_widths, strict=True)]
        print_lines(indent + "  ".join(padded_cells).rstrip())


@contextmanager
def show_progress_bars() -> Iterator[Progress]:
    """Yield a `Progress` that shows one bar for each stage that outlasts `_PROGRESS_DELAY_SECONDS`."""
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # The default multiprocessing lock would start a second process.
    refresh_seconds = _TERMINAL_REFRESH_SECONDS if sys.stderr.isatty() else _REDIRECTED_REFRESH_SECONDS
    with ExitStack() as bar_stack:
        bar: Any = None

        def update_bar(stage: str, completed_count: int, total_count: int) -> None:
            nonlocal bar
            is_new_stage = bar is None or bar.desc != stage or completed_count < bar.n
            if is_new_stage:
                bar_stack.close()
                bar = tqdm(
                    desc=stage,
                    initial=completed_count,
                    unit="",
                    leave=False,
                    delay=_PROGRESS_DELAY_SECONDS,
                    mininterval=refresh_seconds,
                )
                bar_stack.enter_context(bar)
            bar.total = total_count
            bar.update(completed_count - bar.n)

        yield Progress(update_bar)


def _replace_control_characters(value: object) -> str:
    """Return `str(value)` with spaces for control characters, so that a name cannot send escape sequences."""
    return _CONTROL_CHARACTERS.sub(" ", str(value))
