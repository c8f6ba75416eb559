"""Time collections of 100 to 100,000 synthetic pages: random vectors, ten for each writer, and one thumbnail."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
from common import DATA_DIRECTORY, measure_seconds, print_header, print_row, read_peak_memory_mb

import examiner
from examiner.core.process_settings import configure_process
from examiner.core.vectors import l2_normalize
from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.pages.discovery import compute_sha256
from examiner.pages.readers.decode import read_page
from examiner.scoring.evidence import evaluate_evidence
from examiner.services.identification.search_index import load_index
from examiner.services.ingest.encoding import create_thumbnail
from examiner.store.collection import PendingPage
from examiner.store.feature_cache import Feature
from examiner.store.page_record import UNSAVED_PAGE_ID, PageRecord

REAL_PAGE_PATHS = sorted((DATA_DIRECTORY / "dev" / "strangers").glob("*.png"))
PAGE_COUNTS = (100, 1000, 5000, 10_000, 100_000)
GROUPED_PAGE_COUNT = 5000
PAGES_PER_WRITER = 10
PAGES_PER_TRANSACTION = 1000
VECTOR_LENGTH = 2048
WITHIN_WRITER_STD = 0.6
LETTERS_PER_PAGE = 300
SCROLL_STEP_PX = 60


def add_synthetic_pages(collection, page_numbers):
    rng = np.random.default_rng(page_numbers.start)
    identity = load_model(DEFAULT_MODEL_NAME).identity
    path = REAL_PAGE_PATHS[0]
    thumbnail = create_thumbnail(read_page(path).gray)
    sha256 = compute_sha256(path)
    for batch in batched(page_numbers, PAGES_PER_TRANSACTION, strict=False):
        writer_means = rng.normal(size=(len(batch) // PAGES_PER_WRITER, VECTOR_LENGTH))
        page_means = np.repeat(writer_means, PAGES_PER_WRITER, axis=0)
        vectors = l2_normalize(page_means + WITHIN_WRITER_STD * rng.normal(size=page_means.shape)).astype(np.float16)
        pending_pages = []
        for number, vector in zip(batch, vectors, strict=True):
            writer = f"Writer {number // PAGES_PER_WRITER}"
            record = PageRecord(UNSAVED_PAGE_ID, sha256, f"{number}.png", part=str(number), writer=writer)
            features = (Feature(identity, vector, LETTERS_PER_PAGE), thumbnail)
            pending_pages.append(PendingPage(record, path, features=features))
        collection.add_pages(pending_pages)
    collection.collect_garbage()


def print_window_timings(directory, process_start_time):
    """Print the cells of one table row. Qt is imported here, so that its import counts towards the first cell."""
    from PySide6.QtWidgets import QApplication

    from examiner.gui.main_window import MainWindow

    application = QApplication()
    window = MainWindow()
    grid = window.collection_view.grid

    def wait_until(predicate):
        while not predicate():
            application.processEvents()
            time.sleep(0.002)

    def scroll_grid():
        grid.verticalScrollBar().setValue(grid.verticalScrollBar().value() + SCROLL_STEP_PX)
        grid.viewport().repaint()
        application.processEvents()

    window.show()
    window.collection_model.open_collection(directory)
    wait_until(lambda: grid.records and grid.thumbnails.get_pixmap(grid.records[0]))
    open_seconds = time.time() - process_start_time
    wait_until(lambda: not window.collection_model.jobs.is_busy)
    frame_rate = 1 / measure_seconds(scroll_grid, 100)
    gallery = load_index(window.collection_model.collection, DEFAULT_MODEL_NAME).gallery
    query = gallery.get_embedding(0)

    def rank_gallery():
        evaluate_evidence(gallery, query, gallery.compute_scores(query.vectors))

    first_ranking_ms = 1000 * measure_seconds(rank_gallery)
    ranking_ms = 1000 * measure_seconds(rank_gallery, 10)
    peak_gb = read_peak_memory_mb() / 1000
    print(f"{open_seconds:.1f} | {first_ranking_ms:.0f} | {ranking_ms:.0f} | {frame_rate:.0f} | {peak_gb:.2f}")
    window.close()


def print_grouping_timings(directory):
    seconds = measure_seconds(lambda: examiner.hands(examiner.Collection(directory)))
    print(f"{seconds:.1f} s, {read_peak_memory_mb() / 1000:.2f} GB")


def run_in_subprocess(*arguments):
    """Run this script in a new process, which has cold caches and its own peak memory, and return its output."""
    command = [sys.executable, __file__, *map(str, arguments)]
    return subprocess.check_output(command, text=True, env=os.environ | {"QT_QPA_PLATFORM": "offscreen"}).strip()


def print_table(directory):
    collection = examiner.Collection(directory, create=True)
    examiner.add(collection, REAL_PAGE_PATHS[-2:])  # loads the model before anything is timed
    print_header(
        "Pages",
        "Window opens (s)",
        "First ranking (ms)",
        "Ranking (ms)",
        "Scrolling (frames/s)",
        "Memory (GB)",
        "Adding a page (s)",
    )
    previous_page_count = 0
    for row_index, page_count in enumerate(PAGE_COUNTS):
        add_synthetic_pages(collection, range(previous_page_count, page_count))
        previous_page_count = page_count
        new_paths = REAL_PAGE_PATHS[1 + row_index :: 8]
        add_seconds = np.median([measure_seconds(partial(examiner.add, collection, [path])) for path in new_paths])
        print_row(f"{page_count:,}", run_in_subprocess("window", directory, time.time()), f"{add_seconds:.2f}")
        if page_count == GROUPED_PAGE_COUNT:
            grouping_timings = run_in_subprocess("hands", directory)
    print(f"\nGrouping {GROUPED_PAGE_COUNT:,} pages into hands: {grouping_timings}.")


def main():
    configure_process()
    match sys.argv[1:]:
        case ["window", directory, start_time]:
            print_window_timings(Path(directory), float(start_time))
        case ["hands", directory]:
            print_grouping_timings(directory)
        case _:
            with tempfile.TemporaryDirectory() as temporary_directory:
                os.environ["XDG_CONFIG_HOME"] = temporary_directory
                print_table(Path(temporary_directory, "scale.examiner"))


if __name__ == "__main__":
    main()
