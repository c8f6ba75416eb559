"""Time every command, Python call and action in the window, on small and large inputs from train/."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from common import DATA_DIRECTORY, measure_seconds, print_header, print_row, read_peak_memory_mb
from PySide6.QtCore import QEventLoop, QPointF, QTimer
from PySide6.QtWidgets import QApplication

import examiner
from examiner.core.process_settings import configure_process
from examiner.gui.app import tune_interpreter
from examiner.gui.main_window import MainWindow
from examiner.gui.widgets import prompts
from examiner.gui.widgets.page_layers import PathsItem, create_keypoint_paths
from examiner.pages.page import Markup, Region
from examiner.pages.readers.decode import read_page

KNOWN_DIRECTORY = DATA_DIRECTORY / "train" / "copiste"
KNOWN_PATHS = sorted(KNOWN_DIRECTORY.glob("*.webp"))
QUESTIONED_PATHS = sorted((DATA_DIRECTORY / "train" / "wills").glob("*.webp"))
BATCH_PATHS = sorted((DATA_DIRECTORY / "train" / "csafe").glob("*.webp"))[:150]
POLL_INTERVAL_MS = 2
KEYPOINT_COUNT = 30_000
FRAME_COUNT = 60


def save_enlarged_page(source_path, megapixels, output_path):
    rgb = read_page(source_path).image
    scale = np.sqrt(megapixels * 1e6 / rgb[..., 0].size)
    cv2.imwrite(output_path, cv2.resize(rgb[..., ::-1], None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC))
    return output_path


def time_command(title, *arguments):
    start_time = time.perf_counter()
    peak_mb = 0
    with subprocess.Popen([sys.executable, "-m", "examiner", *arguments], stdout=subprocess.DEVNULL) as process:
        # The child's own resource usage would include this process, from which it was forked.
        while process.poll() is None:
            peak_mb = max(peak_mb, read_peak_memory_mb(process.pid))
            time.sleep(0.01)
    assert process.returncode == 0
    print_row(title, f"{time.perf_counter() - start_time:.2f}", f"{peak_mb:.0f}")


def time_commands(collection_directory, output_directory, photo_path, large_scan_path):
    """Also creates the collection that the other measurements use."""
    small_collection_directory = output_directory / "small.examiner"
    print_header("Command", "Seconds", "Memory (MB)")
    time_command("`--help`", "--help")
    time_command("`add`, 1 page", "add", small_collection_directory, KNOWN_PATHS[0])
    label_arguments = ("--labels", KNOWN_DIRECTORY / "labels.csv")
    time_command(f"`add`, {len(KNOWN_PATHS)} pages", "add", collection_directory, KNOWN_DIRECTORY, *label_arguments)
    time_command("`add`, 35 megapixels", "add", small_collection_directory, large_scan_path)
    time_command("`query`, 12 megapixels", "query", collection_directory, photo_path)
    time_command("`compare`", "compare", KNOWN_PATHS[0], KNOWN_PATHS[1])
    time_command("`report`", "report", collection_directory, photo_path, "-o", output_directory / "report.pdf")
    time_command("`export`", "export", collection_directory, output_directory / "out.h5")
    time_command("`label`", "label", collection_directory, KNOWN_PATHS[0].name, "--writer", "Ada")
    time_command("`remove`", "remove", collection_directory, KNOWN_PATHS[0].name)
    for name in ("hands", "evaluate", "verify", "list"):
        time_command(f"`{name}`", name, collection_directory)


def time_python_calls(collection, output_directory, photo_path):
    calls = {
        "`add`, 1 page": partial(examiner.add, collection, [KNOWN_PATHS[0]]),
        "`query`, 12 megapixels": lambda: list(examiner.query(collection, [photo_path])),
        "`compare`": partial(examiner.compare, KNOWN_PATHS[0], [KNOWN_PATHS[1]]),
        "`report`": partial(examiner.report, collection, [photo_path], output_directory / "report.pdf"),
        "`export`": partial(examiner.export, collection, output_directory / "out.h5"),
        "`hands`": partial(examiner.hands, collection),
        "`evaluate`": partial(examiner.evaluate, collection),
        "`verify`": partial(examiner.verify, collection),
    }
    print_header("Python call", "Seconds")
    for title, call in calls.items():
        print_row(title, f"{measure_seconds(call):.2f}")


class WindowBenchmark:
    """Each `time_*` method prints rows of one table, and continues from the state that the previous one left."""

    def __init__(self):
        self.window = MainWindow()
        self.collection_model = self.window.collection_model
        self.examination = self.window.examination
        self.examine_view = self.window.examine_view
        tune_interpreter()
        self.window.show()

    def is_idle(self):
        return not self.collection_model.jobs.is_busy

    def run_event_loop(self, is_finished):
        """Process events until `is_finished()`, and return the times at which the loop was responsive."""
        event_loop = QEventLoop()
        poll_times = []

        def on_timeout():
            poll_times.append(time.perf_counter())
            if is_finished():
                event_loop.quit()

        timer = QTimer(interval=POLL_INTERVAL_MS)
        timer.timeout.connect(on_timeout)
        timer.start()
        event_loop.exec()
        return poll_times

    def time_action(self, title, action, is_finished=None, wait_until_idle=True):
        """Print the duration and the longest stall from `action()` until `is_finished()`, or else until idle."""
        start_time = time.perf_counter()
        action()
        times = [start_time, *self.run_event_loop(is_finished or self.is_idle)]
        print_row(title, f"{times[-1] - start_time:.2f}", f"{1000 * np.diff(times).max():.0f}")
        if wait_until_idle:
            self.run_event_loop(self.is_idle)

    def time_query(self, title, path, wait_until_idle=True):
        self.time_action(
            title,
            partial(self.window.user_actions.open_questioned_pages, [path]),
            lambda: self.examination.answer and self.examination.questioned_record.name == path.name,
            wait_until_idle,
        )

    def time_match_selection(self, title, row):
        match_list = self.examine_view.match_list
        self.time_action(
            title,
            partial(match_list.setCurrentIndex, match_list.model().index(row, 0)),
            lambda: self.examine_view.known_pane.analysis.record.id == match_list.records[row].id,
        )

    def time_collection_tab(self, collection):
        view = self.window.collection_view
        open_collection = partial(self.collection_model.open_collection, collection.folder)
        self.time_action(f"Open {len(KNOWN_PATHS)} pages", open_collection, lambda: view.grid.records)
        search_pages = partial(view.search_editor.setText, "_1")
        self.time_action("Search", search_pages, lambda: len(view.grid.records) < len(KNOWN_PATHS))

    def time_examine_tab(self, photo_path, report_path):
        pane = self.examine_view.questioned_pane
        panel = self.examine_view.evidence_panel
        self.time_query("Answer a 12-megapixel photograph", photo_path)
        self.time_match_selection("Next match", 1)
        self.time_match_selection("A match far down the strip", 40)
        show_chart = partial(panel.tabs.setCurrentIndex, 1)
        self.time_action("Chart of letter forms", show_chart, lambda: panel.chart_panel.chart)
        panel.tabs.setCurrentIndex(0)
        self.time_action("Counterparts of a stroke", partial(pane.canvas.clicked.emit, np.array([1500, 1500])))
        letter_count = self.examination.answer.letters
        draw_region = partial(pane.markup_edited.emit, "region", Markup((Region.from_box(0, 0, 3000, 2000),)))
        self.time_action("Draw a region", draw_region, lambda: self.examination.answer.letters != letter_count)
        prompts.prompt_for_save_path = lambda *_: report_path
        self.time_action("Report", self.window.user_actions.save_report)

    def time_query_during_add(self):
        self.collection_model.submit_add(examiner.add, BATCH_PATHS)
        self.run_event_loop(lambda: len(self.collection_model.known_pages) > len(KNOWN_PATHS))
        self.time_query("Answer while adding", QUESTIONED_PATHS[5], wait_until_idle=False)
        self.time_action("The rest of that adding", lambda: None)

    def time_hands_tab(self):
        view = self.window.hands_view
        self.time_action("Open Hands", partial(self.window.tabs.setCurrentWidget, view), lambda: view.model.result)
        previous_result = view.model.result
        move_slider = partial(view.toolbar.split_slider.setValue, 5)
        self.time_action("Move the slider", move_slider, lambda: view.model.result is not previous_result)
        self.window.tabs.setCurrentWidget(self.examine_view)

    def time_method_switch(self):
        self.time_action(
            "Switch method, to the first ranking",
            partial(self.collection_model.set_method, "sdo"),
            lambda: self.examination.answer.method == "sdo" and self.examination.answer.matches,
            wait_until_idle=False,
        )
        self.time_action("Cancel", self.window.status_bar.cancel_button.click)

    def measure_frame_rate(self):
        """Return the frames per second of alternate pans and zooms over random keypoints."""
        pane = self.examine_view.questioned_pane
        rng = np.random.default_rng(0)
        centers = rng.random((KEYPOINT_COUNT, 2)) * pane.analysis.encoder_input.page.gray.shape[::-1]
        paths = create_keypoint_paths(centers, centers + rng.normal(0, 3, centers.shape))
        pane.canvas.set_layer("keypoints", [PathsItem(paths, pane.color, 0, 4)])

        def render_two_frames():
            self.examine_view.zoom_by(1.03)
            QApplication.processEvents()
            pane.canvas.panned.emit(QPointF(3, 3))
            QApplication.processEvents()

        return 2 / measure_seconds(render_two_frames, FRAME_COUNT // 2)


def time_window(collection, output_directory, photo_path):
    benchmark = WindowBenchmark()
    print_header("In the window", "Seconds", "Longest stall (ms)")
    benchmark.time_collection_tab(collection)
    benchmark.time_examine_tab(photo_path, output_directory / "report.pdf")
    benchmark.time_query_during_add()
    benchmark.time_hands_tab()
    benchmark.time_method_switch()
    frame_rate = benchmark.measure_frame_rate()
    print(f"\nPanning and zooming with {KEYPOINT_COUNT:,} keypoints: {frame_rate:.0f} frames a second.")
    benchmark.window.close()


def time_startup():
    program = (
        "import os; from examiner.gui import app; app.MainWindow.paintEvent = lambda *_: os._exit(0);"
        "app.run_application()"
    )
    seconds = measure_seconds(partial(subprocess.run, [sys.executable, "-c", program], check=True))
    print(f"The window is on screen in {seconds:.2f} s.")


def main():
    configure_process()
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["XDG_CONFIG_HOME"] = temporary_directory
        directory = Path(temporary_directory)
        window_photo_path = save_enlarged_page(QUESTIONED_PATHS[0], 12, directory / "0.jpg")
        command_photo_path = save_enlarged_page(QUESTIONED_PATHS[1], 12, directory / "1.jpg")
        large_scan_path = save_enlarged_page(QUESTIONED_PATHS[2], 35, directory / "2.jpg")
        QApplication()
        time_commands(directory / "case.examiner", directory, command_photo_path, large_scan_path)
        collection = examiner.Collection(directory / "case.examiner")
        time_python_calls(collection, directory, command_photo_path)
        time_window(collection, directory, window_photo_path)
        time_startup()


if __name__ == "__main__":
    main()
