"""The verdict as text or, during a blind review, the editor for the examiner's own view."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from examiner.gui.widgets import colors
from examiner.gui.widgets.factories import create_button, create_label, set_accessible_name
from examiner.gui.widgets.layouts import create_column
from examiner.gui.widgets.unsearched import UnsearchedButton
from examiner.reporting.statements import format_strength
from examiner.services.identification.answer import Answer

_ACCENT_BAR_WIDTH_PX = 5
_BACKGROUND_ALPHA = 30
_MAX_VIEW_EDITOR_HEIGHT_PX = 80
_COLORS_BY_VERDICT = {"candidate": colors.POSITIVE, "no-candidate": colors.NEUTRAL}  # any other is colors.CAUTION


class VerdictCard(QWidget):
    """A headline and its explanation, on a background whose color depends on the verdict."""

    view_submitted = Signal(str)  # the examiner's view, never blank

    def __init__(self) -> None:
        super().__init__()
        self._accent_color = colors.NEUTRAL
        self.headline_label = create_label(scale=1.3, bold=True)
        self.explanation_label = create_label()
        self.strength_label = create_label()
        self.basis_label = create_label(scale=0.92, muted=True)
        self.unsearched_button = UnsearchedButton()
        self.view_editor = set_accessible_name(QPlainTextEdit(), "Your view")
        self.view_editor.setTabChangesFocus(True)
        self.view_editor.setMaximumHeight(_MAX_VIEW_EDITOR_HEIGHT_PX)
        self.view_editor.setPlaceholderText("Which sample, if any, is by the same hand, and why?")
        self._submit_button = create_button("Record my view, and show the answer", self._submit_view)
        layout = create_column(
            self.headline_label,
            self.explanation_label,
            self.strength_label,
            self.basis_label,
            self.unsearched_button,
            self.view_editor,
            self._submit_button,
            margin=9,
        )
        self.setLayout(layout)
        self.setContentsMargins(_ACCENT_BAR_WIDTH_PX, 0, 0, 0)
        self.show_message("", "")

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colors.apply_alpha(self._accent_color, _BACKGROUND_ALPHA))
            painter.fillRect(0, 0, _ACCENT_BAR_WIDTH_PX, self.height(), self._accent_color)

    def show_message(self, headline: str, explanation: str, accent_color: QColor = colors.NEUTRAL) -> None:
        """Show `headline` and `explanation`, and hide the ratios and the view editor."""
        self._accent_color = accent_color
        self.update()
        self.headline_label.setText(headline)
        self.explanation_label.setText(explanation)
        for widget in (self.strength_label, self.basis_label, self.view_editor, self._submit_button):
            widget.hide()

    def show_blind_review(self, is_spoiled: bool) -> None:
        explanation = "The closest writers are shuffled, with no names or scores, until you record a view."
        if is_spoiled:
            explanation += (
                " An answer for this page has since been given elsewhere, so the view will not count as blind."
            )
        self.show_message("Blind review", explanation)
        self.view_editor.show()
        self._submit_button.show()

    def show_answer(self, answer: Answer) -> None:
        """Show the verdict and the ratios of its candidates. The selected page does not affect it."""
        accent_color = colors.CAUTION if answer.copy_of else _COLORS_BY_VERDICT.get(answer.verdict, colors.CAUTION)
        self.show_message(answer.headline, answer.explanation, accent_color)
        statements = [
            format_strength(match.log10_lr, match.writer)
            for match in answer.writers
            if match.writer in answer.candidates and match.log10_lr is not None and not answer.copy_of
        ]
        if not statements and answer.matches and answer.why_no_ratio:
            statements = [f"No likelihood ratio: {answer.why_no_ratio}."]
        self.strength_label.setText("\n".join(statements))
        self.strength_label.setVisible(bool(statements))
        self.basis_label.setText(answer.basis)
        self.basis_label.show()

    def _submit_view(self) -> None:
        if view := self.view_editor.toPlainText().strip():
            self.view_submitted.emit(view)
        else:
            self.view_editor.setFocus()
