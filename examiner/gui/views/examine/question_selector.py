"""The drop-down list of questioned pages."""

from PySide6.QtWidgets import QComboBox

from examiner.gui.models.examination_model import ExaminationModel
from examiner.services.cases.question import Question


class QuestionSelector(QComboBox):
    """Lists the stored questioned pages, preceded by the current question if it is not one of them."""

    def __init__(self, examination: ExaminationModel) -> None:
        super().__init__()
        self.setAccessibleName("Questioned page")
        self._examination = examination
        self._questions: list[Question] = []  # one for each item
        examination.question_changed.connect(self._list_questions)
        examination.collection_model.pages_changed.connect(self._list_questions)
        self.activated.connect(lambda index: examination.set_question(self._questions[index]))

    def _list_questions(self) -> None:
        stored_records = self._examination.collection_model.questioned_pages
        self._questions = [Question((record,)) for record in stored_records.values()]
        current_index = 0
        if question := self._examination.question:
            if len(question.pages) == 1 and question.pages[0].id in stored_records:
                current_index = list(stored_records).index(question.pages[0].id)
            else:
                self._questions.insert(0, question)
        self.clear()
        self.addItems([_format_title(question) for question in self._questions])
        self.setCurrentIndex(current_index)


def _format_title(question: Question) -> str:
    first_record, *pooled_records = question.pages
    suffix = f", pooled with {len(pooled_records)} more" if pooled_records else ""
    return f"{first_record.exhibit}  {first_record.title}{suffix}".strip()
