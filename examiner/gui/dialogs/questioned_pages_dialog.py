"""Compare the questioned pages of a case with each other, and pool those that the examiner attributes to one writer."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QWidget

from examiner.core.progress import Progress
from examiner.gui.models.examination_model import ExaminationModel
from examiner.gui.widgets.factories import create_button, create_label, set_accessible_name
from examiner.gui.widgets.layouts import create_column, create_row
from examiner.gui.widgets.table import TextTable
from examiner.reporting.statements import format_brief_strength
from examiner.services.cases.blind_review import find_open_reviews, get_review_key
from examiner.services.cases.question import Question
from examiner.services.identification.compare import compare_questioned_pages
from examiner.store.collection import Collection

type _PairRow = tuple[str, str, str, str]  # two titles, the score, and the strength of evidence

_DIALOG_SIZE_PX = (760, 480)
_MAX_PAGE_LIST_HEIGHT_PX = 130


class QuestionedPagesDialog(QDialog):
    """Starts comparing every pair of questioned pages when it is created."""

    def __init__(self, parent: QWidget, examination: ExaminationModel) -> None:
        super().__init__(parent)
        self.setWindowTitle("Questioned pages")
        collection_model = examination.collection_model
        self._examination = examination
        self._records = list(collection_model.questioned_pages.values())
        self.pair_table = TextTable("Pairs of questioned pages", ["Page", "Page", "Score", "By one writer?"])
        self.page_list = set_accessible_name(QListWidget(), "Pages to pool")
        self.page_list.setMaximumHeight(_MAX_PAGE_LIST_HEIGHT_PX)
        for record in self._records:
            QListWidgetItem(record.title, self.page_list).setCheckState(Qt.CheckState.Unchecked)
        hint = create_label("Pooling gives more writing to compare. Pool only pages that you take for one writer's.")
        pool_button = create_button("Pool the ticked pages", self._pool_checked_pages)
        button_row = create_row(pool_button, None, create_button("Close", self.reject))
        self.setLayout(create_column(self.pair_table, hint, self.page_list, button_row, margin=10))
        self.resize(*_DIALOG_SIZE_PX)
        if collection := collection_model.collection:
            job = partial(_compute_pair_rows, collection, collection_model.method)
            collection_model.jobs.submit_batch("Comparing", job, self.pair_table.set_rows)

    def _pool_checked_pages(self) -> None:
        checked_records = tuple(
            record
            for row, record in enumerate(self._records)
            if self.page_list.item(row).checkState() == Qt.CheckState.Checked
        )
        if checked_records:
            self._examination.set_question(Question(checked_records))
            self.accept()


def _compute_pair_rows(collection: Collection, model_name: str, progress: Progress) -> list[_PairRow]:
    """Return the table's rows, the most similar pair first. Runs on a worker thread.

    Pairs with a page under blind review have no result. They come last, sorted by title, so that their order reveals
    nothing.
    """
    pairs = compare_questioned_pages(collection, model_name, progress)
    open_reviews = find_open_reviews(collection)
    rows = []
    hidden_rows = []
    for first, second, comparison in pairs:
        if {get_review_key(first), get_review_key(second)} & open_reviews:
            hidden_rows.append((first.title, second.title, "", "hidden during a blind review"))
        else:
            log10_lr = comparison.log10_lr
            strength = comparison.statement if log10_lr is None else format_brief_strength(log10_lr)
            rows.append((first.title, second.title, f"{comparison.score:z.2f}", strength))
    return rows + sorted(hidden_rows)
