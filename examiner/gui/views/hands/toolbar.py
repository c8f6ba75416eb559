"""The row above the plots: the summary, the grouping options and the Export menu."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QSlider, QWidget

from examiner.gui.models.hands_model import HandsModel
from examiner.gui.widgets import prompts
from examiner.gui.widgets.factories import create_button, create_label, create_menu_button, set_accessible_name
from examiner.gui.widgets.layouts import create_row
from examiner.gui.widgets.plot import ThemedPlot
from examiner.gui.widgets.unsearched import UnsearchedButton, UnsearchedDialog
from examiner.reporting.statements import format_count
from examiner.services.hands.export import write_distances_csv, write_pages_csv, write_tei
from examiner.services.hands.regrouping import GroupingOptions
from examiner.services.hands.results import HandsResult

_SLIDER_STEP_COUNT = 20  # on each side of the default
_SLIDER_WIDTH_PX = 200
# By menu title: the suggested file name, and the function that writes it.
_EXPORTS: dict[str, tuple[str, Callable[..., None]]] = {
    "Pages and hands (CSV)…": ("hands.csv", write_pages_csv),
    "Distance matrix (CSV)…": ("distances.csv", write_distances_csv),
    "TEI…": ("hands.xml", write_tei),
}


class HandsToolbar(QWidget):
    options_changed = Signal()

    def __init__(self, model: HandsModel, exportable_plots: Iterable[ThemedPlot]) -> None:
        super().__init__()
        self._model = model
        self.summary_label = create_label(bold=True, wrap=False)
        self._unsearched_button = UnsearchedButton()

        self.split_slider = set_accessible_name(QSlider(Qt.Orientation.Horizontal), "Fewer or more hands")
        self.split_slider.setRange(-_SLIDER_STEP_COUNT, _SLIDER_STEP_COUNT)
        self.split_slider.setMaximumWidth(_SLIDER_WIDTH_PX)
        self._ordered_checkbox = QCheckBox("Pages are in &order")
        self._ordered_checkbox.setChecked(True)
        self._ordered_checkbox.setToolTip("Neighbouring pages are then likelier to share a hand")
        self._shelfmark_selector = set_accessible_name(QComboBox(minimumContentsLength=14), "Volume")
        self._shelfmark_selector.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

        self._export_button, export_menu = create_menu_button("Export")
        for title, (file_name, write_file) in _EXPORTS.items():
            export_menu.addAction(title, partial(self._export_result, file_name, write_file))
        for plot in exportable_plots:
            export_menu.addAction(f"{plot.accessibleName()} (SVG or PNG)…", plot.prompt_and_save)

        layout = create_row(
            self.summary_label,
            self._unsearched_button,
            None,
            create_label("Fewer hands", wrap=False),
            self.split_slider,
            create_label("More", wrap=False),
            create_button("Reset", partial(self.split_slider.setValue, 0)),
            None,
            self._ordered_checkbox,
            self._shelfmark_selector,
            self._export_button,
        )
        self.setLayout(layout)
        for signal in (
            self.split_slider.valueChanged,
            self._ordered_checkbox.toggled,
            self._shelfmark_selector.activated,
        ):
            signal.connect(self.options_changed)
        model.cleared.connect(self._clear_result)
        model.result_changed.connect(self._show_result)
        model.failed.connect(self.summary_label.setText)
        self._clear_result()

    @property
    def options(self) -> GroupingOptions:
        return GroupingOptions(
            split=self.split_slider.value() / _SLIDER_STEP_COUNT,
            is_ordered=self._ordered_checkbox.isChecked(),
            shelfmark=self._shelfmark_selector.currentData(),
        )

    def set_shelfmarks(self, shelfmarks: list[str]) -> None:
        """Offer `shelfmarks` after "All pages", keeping the current choice if it is among them."""
        selector = self._shelfmark_selector
        selected_shelfmark = selector.currentData()
        selector.clear()
        selector.addItem("All pages", None)
        for shelfmark in shelfmarks:
            selector.addItem(shelfmark, shelfmark)
        selector.setCurrentIndex(shelfmarks.index(selected_shelfmark) + 1 if selected_shelfmark in shelfmarks else 0)
        selector.setVisible(bool(shelfmarks))

    def _clear_result(self) -> None:
        self._export_button.setEnabled(False)
        self._unsearched_button.set_pages([])
        self._shelfmark_selector.clear()
        self.summary_label.clear()

    def _show_result(self) -> None:
        if result := self._model.result:
            self._export_button.setEnabled(True)
            self._unsearched_button.set_pages(result.unsearched)
            self.summary_label.setText(_format_summary(result))

    def _export_result(self, file_name: str, write_file: Callable[..., None]) -> None:
        result = self._model.result
        if not result:
            return
        path = prompts.prompt_for_save_path(self, "Export", file_name, f"*.{file_name.rpartition('.')[2]}")
        if not path:
            return
        collection_model = self._model.collection_model
        collection = collection_model.collection

        def on_saved(_: object) -> None:
            collection_model.show_status(f"Saved {path}")
            if result.unsearched:
                summary = f"{path.name} is incomplete: these pages were not compared."
                UnsearchedDialog(self, result.unsearched, summary).open()

        # The save dialog has already asked whether to replace an existing file.
        collection_model.jobs.submit_batch(
            "Exporting", lambda _: write_file(result, path, overwrite=True, collection=collection), on_saved
        )


def _format_summary(result: HandsResult) -> str:
    summary = f"{format_count(len(result.names), 'hand')} in {len(result.leaves):,} pages"
    if doubtful_count := sum(assignment.doubtful for assignment in result.leaves):
        summary += f", {doubtful_count:,} doubtful"
    if unassigned_count := Counter(assignment.hand for assignment in result.leaves)[None]:
        summary += f", {unassigned_count:,} with no hand"
    return summary
