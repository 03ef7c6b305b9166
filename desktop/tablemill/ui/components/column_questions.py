"""Asks whether a column that a file brings is a renamed one, at an import and at an update."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from tablemill.model.folders import ColumnQuestion
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.fields import Choice
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import Glyph, column, configured, label, panel, refill, row, scrolling

_ROW_HEIGHT, _MOST_ROWS = 36, 3


class ColumnQuestions(QWidget):
    """A line for each question, with the proposed answer chosen. It is hidden while there is none."""

    answered = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._questions: dict[str, ColumnQuestion] = {}
        self._choices: dict[str, Choice[str]] = {}
        self._lines = column(spacing=0)
        self.setLayout(column(scrolling(panel(self._lines))))
        self.hide()

    @property
    def answers(self) -> dict[str, str]:
        """As `ImportOptions.matches` takes them."""
        return {name: choice.value for name, choice in self._choices.items()}

    def show_questions(self, questions: Sequence[ColumnQuestion], answers: Mapping[str, str]) -> None:
        """An answer from an earlier time gets a line too, so that it can be changed."""
        earlier = (ColumnQuestion("", name, (match,) * (match != name), match) for name, match in answers.items())
        self._questions = {question.name: question for question in (*earlier, *questions)}
        self._choices = {}
        lines = [self._line(each, answers.get(name, each.proposed)) for name, each in self._questions.items()]
        refill(self._lines, *lines)
        self.setFixedHeight(scaled(_ROW_HEIGHT) * min(len(lines), _MOST_ROWS) + 2)
        self.setVisible(bool(lines))

    def _line(self, question: ColumnQuestion, answer: str) -> QWidget:
        labels = {name: f'It is "{name}", renamed' for name in question.lacking} | {question.name: "It is a new column"}
        choice = configured(Choice(labels, answer), accessibleName=f"Match of {question.name}", minimumWidth=230)
        choice.currentIndexChanged.connect(self.answered)
        self._choices[question.name] = choice
        text = label(str(question) if question.file else f'A file has the column "{question.name}".', wrap=True)
        return configured(panel(row(Glyph("info", "warning"), text, choice, grow=text)), minimumHeight=_ROW_HEIGHT)


def ask_about_columns(
    parent: QWidget, name: str, questions: Sequence[ColumnQuestion], then: Callable[[dict[str, str]], object]
) -> None:
    lines = ColumnQuestions()
    dialog = Dialog(parent, f"Was a column of {name} renamed?", "Continue", lambda: then(lines.answers))
    dialog.setMinimumWidth(720)
    dialog.add(lines, label("The answer is remembered for later files. Import settings can change it.", "muted"))
    lines.show_questions(questions, {})
    dialog.open()
