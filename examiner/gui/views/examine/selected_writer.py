"""The writer of the selected known page and that writer's likelihood ratio, separate from the verdict."""

from PySide6.QtWidgets import QGroupBox

from examiner.gui.widgets.factories import create_label
from examiner.gui.widgets.layouts import create_column
from examiner.reporting.statements import format_strength
from examiner.services.identification.answer import Answer


class SelectedWriterBox(QGroupBox):
    """Hidden until `show_writer` is called."""

    def __init__(self) -> None:
        super().__init__("Writer of the selected page")
        self.writer_label = create_label(bold=True)
        self.strength_label = create_label()
        layout = create_column(self.writer_label, self.strength_label, margin=5)
        layout.setSpacing(2)
        self.setLayout(layout)
        self.hide()

    def show_writer(self, answer: Answer, writer: str | None) -> None:
        self.writer_label.setText(writer or "No writer")
        self.strength_label.setText(_describe_strength(answer, writer))
        self.show()


def _describe_strength(answer: Answer, writer: str | None) -> str:
    """Return the strength of the evidence for `writer`, or why none is given here."""
    if writer is None:
        return "No likelihood ratio: this page has no named writer."
    match = next((match for match in answer.writers if match.writer == writer), None)
    if match is None:
        return "No likelihood ratio: this writer is not among the closest."
    if match.log10_lr is None:
        return f"No likelihood ratio: {answer.why_no_ratio}." if answer.why_no_ratio else "No likelihood ratio."
    if writer in answer.candidates and not answer.copy_of:
        return "The verdict above gives this writer's ratio."
    return format_strength(match.log10_lr, writer)
