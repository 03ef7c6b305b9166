"""The assistant: its panel beside the tabs, and Explain and Fix on problems and failed jobs."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal

from tablemill.model.jobs import Job
from tablemill.model.positions import line_and_column
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.editor.sql_editor import SqlEditor
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.script.analysis import ProblemMark
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.script.script_page import ScriptPage, script_in_front
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import button, column, panel

if TYPE_CHECKING:
    from tablemill.assistant.wishes import Subject
    from tablemill.ui.features.assistant.chat import AssistantPanel


class AssistantFeature(Feature):
    """The panel and its tools are loaded when it is first shown."""

    side_wanted = Signal(bool)  # the window shows or hides it

    def __init__(
        self, session: ProjectSession, tabs: Tabs, scripts: list[ScriptFeature], save_all: Callable[[], list[str]]
    ) -> None:
        super().__init__(session, tabs)
        self._save_all = save_all
        self._holder = column()
        self.side = panel(self._holder)  # the window places this and the switch
        self.side.hide()
        self.switch = button("Assistant", self._toggle, "quiet", "Show or hide the assistant")
        self.switch.setIcon(icon("chat-circle-dots"))
        self._panel: AssistantPanel | None = None
        for feature in scripts:
            feature.page_made.connect(self._extend_page)
        session.job_help_wanted.connect(self._help_with_job)

    def commands(self) -> list[Action]:
        has_code = partial(script_in_front, self._tabs)
        return [
            Action("Assistant", self._toggle, ("Ctrl+Shift+A",), "View", checked=self.side.isVisible),
            Action("Change with the assistant…", self._ask_for_change, ("Ctrl+Shift+K",), "Edit", 9, has_code),
        ]

    def _shown(self) -> "AssistantPanel":
        from tablemill.ui.features.assistant.chat import AssistantPanel

        if not self._panel:
            self._panel = AssistantPanel(self._session, self._selected, self._save_all)
            self._panel.close_wanted.connect(self._toggle)
            self._holder.addWidget(self._panel)
        if self.side.isHidden():
            self.side_wanted.emit(True)
        self._panel.take_focus()
        return self._panel

    def _toggle(self) -> None:
        if self.side.isVisible():
            self.side_wanted.emit(False)
            self._tabs.take_focus()
        else:
            self._shown()

    def _ask_for_change(self) -> None:
        self._shown().ask_for_change()

    def _selected(self) -> "Subject | None":
        """The code that had the cursor last in the page in front. Without one, it is all the page's code."""
        if not (page := script_in_front(self._tabs)):
            return None
        editor = page.focusWidget()
        if not (isinstance(editor, SqlEditor) and editor.isVisible()):
            return _subject(page.document, 0)
        start, end = editor.span
        subject = _subject(page.document, editor.advice.locate(editor.text, start).key)
        return subject._replace(selection=editor.text[start:end])

    def _extend_page(self, page: ScriptPage) -> None:
        page.analysis.help_with = partial(self._help_with_problem, page.document)

    def _help_with_problem(self, document: ScriptDocument, mark: ProblemMark, should_fix: bool) -> None:
        scripts = {code.key: code.script for _, code in document.linked.codes()}
        line = line_and_column(scripts[mark.key], mark.offset)[0] if mark.key in scripts and mark.offset else 0
        self._help(_subject(document, mark.key)._replace(problem=mark.message, line=line), should_fix)

    def _help_with_job(self, job: Job, should_fix: bool) -> None:
        from tablemill.assistant.wishes import subject_of_job

        documents = self._session.transformations.listing.documents
        self._help(subject_of_job(job, next((d for d in documents if d.id == job.transformation_id), None)), should_fix)

    def _help(self, subject: "Subject", should_fix: bool) -> None:
        from tablemill.assistant.wishes import Intent, Wish

        text, intent = ("Fix this.", Intent.FIX) if should_fix else ("Explain this.", Intent.EXPLAIN)
        self._shown().ask(Wish(text, intent, subject))


def _subject(document: ScriptDocument, key: int) -> "Subject":
    from tablemill.assistant.wishes import Subject

    keys = [code.key for _, code in document.value.codes()]
    return Subject(document.kind, document.value.id, keys.index(key) if key in keys else None)
