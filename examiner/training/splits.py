"""Select training examples by their writer labels."""

from collections import Counter, defaultdict
from zlib import crc32

from examiner.core.errors import ExaminerError
from examiner.training.example import TrainingExample

_MIN_LABELED_WRITER_COUNT = 2
_MIN_WRITER_COUNT_FOR_HOLDOUT = 240  # over all training sets
_WRITERS_PER_HELD_OUT_WRITER = 6

# The training set of book hands, whose scribes were taught to write alike. Calibration excludes it.
BOOK_HAND_SOURCE = "manuscripts"


def require_labeled_examples(examples: list[TrainingExample]) -> list[TrainingExample]:
    """Return the examples that have a writer. Raises ExaminerError if there are too few writers to learn from."""
    labeled_examples = [example for example in examples if example.writer]
    writer_count = len({example.writer for example in labeled_examples})
    if writer_count < _MIN_LABELED_WRITER_COUNT:
        raise ExaminerError(
            f"This method learns from labels: it needs pages by at least {_MIN_LABELED_WRITER_COUNT} named writers, "
            f"got {writer_count}."
        )
    return labeled_examples


def split_held_out_writers(examples: list[TrainingExample]) -> tuple[list[TrainingExample], list[TrainingExample]]:
    """Split `examples` into those to fit on and those reserved for calibration, with no writer in both.

    A fixed fraction of each training set's writers is held out, preferring those with a second page, because only
    they give same-writer trials. Unlabeled examples are never held out, and with too few writers nothing is.
    """
    page_counts_by_source: dict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        if example.writer:
            page_counts_by_source[example.source][example.writer] += 1
    held_out_writers: set[str] = set()
    if sum(map(len, page_counts_by_source.values())) >= _MIN_WRITER_COUNT_FOR_HOLDOUT:
        for page_counts in page_counts_by_source.values():
            held_out_writers.update(_select_held_out_writers(page_counts))
    fit_examples = [example for example in examples if example.writer not in held_out_writers]
    held_out_examples = [example for example in examples if example.writer in held_out_writers]
    return fit_examples, held_out_examples


def _select_held_out_writers(page_counts: Counter[str]) -> list[str]:
    """Select from one training set's writers by a checksum of the name, so that the seed has no effect."""
    writers = sorted(page_counts, key=lambda writer: (page_counts[writer] < 2, crc32(writer.encode())))
    return writers[: len(writers) // _WRITERS_PER_HELD_OUT_WRITER]
