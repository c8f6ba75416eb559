"""Helpers for the benchmarks. Run each from the project's root: python tests/benchmarks/NAME.py"""

import csv
import time
from pathlib import Path

DATA_DIRECTORY = Path(__file__).parents[3] / "shared" / "data"


def read_dataset_labels(dataset):
    """Return the writer of each page of `dataset`, such as "dev/english", in the order of the paths."""
    directory = DATA_DIRECTORY / dataset
    with (directory / "labels.csv").open(encoding="utf-8", newline="") as file:
        return dict(sorted((directory / row["file"], row["writer"]) for row in csv.DictReader(file)))


def measure_seconds(function, repeat_count=1):
    """Return the mean wall time of `function()`."""
    start_time = time.perf_counter()
    for _ in range(repeat_count):
        function()
    return (time.perf_counter() - start_time) / repeat_count


def read_peak_memory_mb(process_id="self"):
    """Return the peak resident memory of a Linux process, or 0 if it has exited."""
    _, _, status_tail = Path(f"/proc/{process_id}/status").read_text().partition("VmHWM:")
    return int(status_tail.split()[0]) / 1000 if status_tail else 0


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    """Start a Markdown table."""
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
