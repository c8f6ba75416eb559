"""Evaluate several models on the open collection, and show their results side by side."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QTabWidget, QWidget

from examiner.encoders.registry import get_model_titles
from examiner.gui.models.examination_model import ExaminationModel
from examiner.gui.widgets import colors
from examiner.gui.widgets.factories import create_button, create_label, set_accessible_name
from examiner.gui.widgets.layouts import create_column, create_row, wrap_layout
from examiner.gui.widgets.plot import ThemedPlot
from examiner.gui.widgets.table import TextTable
from examiner.services.cases.question import Question
from examiner.services.evaluate import Confusion, Evaluation, evaluate, tabulate_evaluations

_DIALOG_SIZE_PX = (1080, 620)
_MAX_MODEL_LIST_WIDTH_PX = 270
_CURVE_WIDTH_PX = 2
_BOTTOM_RIGHT_LEGEND_OFFSET_PX = (-10, -10)
_BOTTOM_LEFT_LEGEND_OFFSET_PX = (10, -10)
# Alternating dash and gap lengths, in pen widths. None is a solid line.
_DIFFERENT_WRITER_DASH_PATTERN = (4, 2)
_MODEL_DASH_PATTERNS = (None, (4, 2), (1, 2), (6, 2, 1, 2))


class EvaluateDialog(QDialog):
    """Shows leave-one-out metrics, cumulative match curves (CMC), Tippett plots and the confused pairs."""

    def __init__(self, parent: QWidget, examination: ExaminationModel) -> None:
        super().__init__(parent)
        self.setWindowTitle("Evaluate methods on this collection")
        self._examination = examination
        self._collection_model = examination.collection_model
        self._confusions: list[Confusion] = []  # one for each row of the table of confused pairs
        self._model_titles = get_model_titles(self._collection_model.model_directory)
        self.model_list = self._create_model_list()
        self.metric_table = TextTable("Figures", [""])
        self.confusion_table = TextTable("Confused pairs", ["Method", "Page", "By", "Was closest to", "By"])
        self.cmc_plot = ThemedPlot("Cumulative match curve")
        self.cmc_plot.setLabels(bottom="Rank", left="Writer found within that rank (%)")
        self.cmc_plot.addLegend(offset=_BOTTOM_RIGHT_LEGEND_OFFSET_PX)
        self.tippett_plot = ThemedPlot("Tippett plot")
        self.tippett_plot.setLabels(
            bottom="log<sub>10</sub> likelihood ratio", left="Pairs with at least that ratio (%)"
        )
        self.tippett_plot.addLegend(offset=_BOTTOM_LEFT_LEGEND_OFFSET_PX)
        self.note_label = create_label("Each labelled page is left out in turn and searched for among the rest.")
        self._build_layout()
        self.confusion_table.clicked.connect(self._compare_confused_pair)
        self.confusion_table.activated.connect(self._compare_confused_pair)

    def _create_model_list(self) -> QListWidget:
        """Return a checkable list of the models, in which only the current one is checked."""
        model_list = set_accessible_name(QListWidget(), "Methods to evaluate")
        model_list.setMaximumWidth(_MAX_MODEL_LIST_WIDTH_PX)
        for name, title in self._model_titles.items():
            is_current = name == self._collection_model.method
            item = QListWidgetItem(title, model_list)
            item.setCheckState(Qt.CheckState.Checked if is_current else Qt.CheckState.Unchecked)
        return model_list

    def _build_layout(self) -> None:
        confusion_hint = create_label("Click a pair to compare the pages.", muted=True)
        tabs = QTabWidget()
        tabs.addTab(self.metric_table, "Figures")
        tabs.addTab(self.cmc_plot, "Match curve")
        tabs.addTab(self.tippett_plot, "Tippett plot")
        tabs.addTab(wrap_layout(create_column(self.confusion_table, confusion_hint)), "Confused pairs")
        control_column = create_column(self.model_list, create_button("Evaluate", self._start_evaluation))
        layout = create_row(control_column, create_column(tabs, self.note_label), margin=10)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.resize(*_DIALOG_SIZE_PX)

    def _start_evaluation(self) -> None:
        checked_names = [
            name
            for row, name in enumerate(self._model_titles)
            if self.model_list.item(row).checkState() == Qt.CheckState.Checked
        ]
        collection = self._collection_model.collection
        if checked_names and collection:
            job = partial(evaluate, collection, checked_names)
            self._collection_model.jobs.submit_batch("Evaluating", job, self._show_evaluations)

    def _show_evaluations(self, evaluations: list[Evaluation]) -> None:
        headings, *rows = tabulate_evaluations(evaluations)
        self.metric_table.setColumnCount(len(headings))
        self.metric_table.setHorizontalHeaderLabels(headings)
        self.metric_table.set_rows(rows)
        self._show_confusions(evaluations)
        cautions = [caution for evaluation in evaluations for caution in evaluation.cautions]
        self.note_label.setText(" ".join(["Per cent, with 95% intervals. Right-click a plot to save it.", *cautions]))
        self.cmc_plot.clear()
        self.tippett_plot.clear()
        # A model's name holds only letters, digits and hyphens, so it is safe in a legend, which is HTML.
        for series_index, evaluation in enumerate(evaluations):
            self._plot_match_curve(evaluation, series_index)
            self._plot_tippett_curves(evaluation, series_index)
        self.cmc_plot.apply_palette()
        self.tippett_plot.apply_palette()

    def _show_confusions(self, evaluations: list[Evaluation]) -> None:
        self._confusions = []
        rows = []
        for evaluation in evaluations:
            for confusion in evaluation.confused:
                page = confusion.page
                closest_page = confusion.closest
                self._confusions.append(confusion)
                rows.append((evaluation.method, page.title, page.writer, closest_page.title, closest_page.writer))
        self.confusion_table.set_rows(rows)

    def _plot_match_curve(self, evaluation: Evaluation, series_index: int) -> None:
        dash_pattern = _MODEL_DASH_PATTERNS[series_index % len(_MODEL_DASH_PATTERNS)]
        pen = pg.mkPen(colors.get_series_color(series_index), width=_CURVE_WIDTH_PX, dash=dash_pattern)
        accuracy_by_rank = evaluation.retrieval.soft
        percentages = [accuracy.value for accuracy in accuracy_by_rank.values()]
        self.cmc_plot.plot(list(accuracy_by_rank), percentages, pen=pen, name=evaluation.method)

    def _plot_tippett_curves(self, evaluation: Evaluation, series_index: int) -> None:
        """Plot the same-writer and different-writer curves. A model that gives no ratios has none."""
        ratios = evaluation.ratios
        if ratios is None:
            return
        curves = (
            (ratios.same, "one writer", None),
            (ratios.different, "two writers", _DIFFERENT_WRITER_DASH_PATTERN),
        )
        for percentages, label, dash_pattern in curves:
            pen = pg.mkPen(colors.get_series_color(series_index), width=_CURVE_WIDTH_PX, dash=dash_pattern)
            name = f"{evaluation.method}: {label}"
            self.tippett_plot.plot(np.array(ratios.at), np.array(percentages), pen=pen, name=name)

    def _compare_confused_pair(self, index: QModelIndex) -> None:
        """Show the pair of the row `index` in the Examine tab, and bring the main window to the front."""
        confusion = self._confusions[index.row()]
        self._examination.set_question(Question((confusion.page,), against=(confusion.closest,)))
        if window := self.parentWidget():
            self.lower()
            window.activateWindow()
