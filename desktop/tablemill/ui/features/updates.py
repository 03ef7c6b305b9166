"""Update, which runs whatever is out of date, and the card that says whether a transformation is."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QFrame

from tablemill.api.operations.files import ReloadTable
from tablemill.api.operations.updates import Update
from tablemill.model.errors import Cancelled, explain
from tablemill.model.folders import ColumnsRenamed
from tablemill.model.names import TableId
from tablemill.model.tables import Table, column_changes
from tablemill.model.updates import Cause, Choice, UpdateItem, UpdateOutcome, UpdateReport
from tablemill.model.wording import counted
from tablemill.ui.components.column_questions import ask_about_columns
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.script.script_page import ScriptPage
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.storage_work import ask_about_history, change_storage, import_summary
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.components.update_states import UpdateStates, state_colour
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Failure
from tablemill.ui.kit.widgets import STRETCH, Glyph, button, column, label, plain_tip, row, styled

_MOST_FAILURES_TOLD = 3
_LONGEST_TEXT = 160


class UpdateFeature(Feature):
    def __init__(
        self,
        session: ProjectSession,
        tabs: Tabs,
        states: UpdateStates,
        transformations: ScriptFeature,
        save_all: Callable[[], object],
    ) -> None:
        """`save_all` is called before an update, so that it runs what was typed."""
        super().__init__(session, tabs)
        self._states, self._save_all = states, save_all
        self._is_running = False
        self._action = Action("Update everything", self.start, ("F6",), "Run", 2, lambda: not self._is_running)
        transformations.page_made.connect(self._extend_page)
        transformations.section_actions.append(self._action)
        transformations.section_rows.append(self._navigator_rows)

    def commands(self) -> list[Action]:
        return [self._action]

    def start(self, table_id: TableId | None = None, choices: dict[str, Choice] | None = None) -> None:
        """Updates one table, or the whole project."""
        if not self._is_running:
            self._save_all()
            self._is_running = True
            update = Update(str(table_id) if table_id else None, choices or {})
            self._session.apply(update, partial(self._announce, table_id), failed=self._failed)

    def _extend_page(self, page: ScriptPage) -> None:
        page.add_card(UpdateCard(self._states, page.document.value.id, self.start), at_top=True)

    def _navigator_rows(self) -> list[NavigatorNode]:
        update = self._action
        node = NavigatorNode(
            Address("hint", "update"), update.label, "arrows-clockwise", "accent", update.shortcut_text
        )
        return (
            [replace(node, tip="Run what is out of date", is_quiet=True, open=update.run)] if self._states.due() else []
        )

    def _announce(self, table_id: TableId | None, report: UpdateReport) -> None:
        self._end()
        session, outcomes = self._session, [item.outcome for item in report.done]
        nouns = {
            UpdateOutcome.RELOADED: "table" if report.databases else "file",
            UpdateOutcome.RAN: "transformation",
            UpdateOutcome.SKIPPED: "transformation",
            UpdateOutcome.DELIVERED: "report",
        }
        if UpdateOutcome.NEEDS_CHOICE in outcomes and UpdateOutcome.FAILED not in outcomes:
            del nouns[UpdateOutcome.SKIPPED]  # They only wait for the answer.
        counts = [f"{each} {counted(outcomes.count(each), noun)}" for each, noun in nouns.items() if each in outcomes]
        summary = ", ".join(counts).capitalize()
        summary = "\n".join([summary, *(f"{item.name}: {text}" for item in report.done for text in item.warnings)])
        undecided = [item for item in report.done if item.outcome is UpdateOutcome.NEEDS_CHOICE]
        undelivered = [item for item in report.done if item.outcome is UpdateOutcome.NOT_DELIVERED]
        for item in undelivered[:_MOST_FAILURES_TOLD]:
            show = Action("Show", partial(session.show, "report", item.id))
            session.warn(f"{item.name} was not delivered in full. {item.text}", show, self._watch(item))
        if failed := [item for item in report.done if item.outcome is UpdateOutcome.FAILED]:
            lines = [f"{item.name} failed. {item.text}" for item in failed[:_MOST_FAILURES_TOLD]]
            lines += [f"{len(failed) - len(lines)} more failed."] if len(failed) > len(lines) else []
            kind = "table" if session.table(failed[0].id) else "transformation"
            show = Action("Show", partial(session.show, kind, failed[0].id))
            watches = [self._watch(item) for item in failed]
            session.warn("\n".join([*lines, summary]).strip(), show, lambda: all(is_over() for is_over in watches))
        elif summary or not (undecided or undelivered):
            session.tell(summary or "Everything is up to date")
        for item in undecided[:1]:  # the update that follows asks about the next
            if item.questions:
                ask_about_columns(self._tabs, item.name, item.questions, partial(self._match, table_id, item, {}))
            else:
                ask_about_history(self._tabs, item.name, item.text, partial(self._choose, table_id, item.id))

    def _watch(self, failed: UpdateItem) -> Callable[[], bool]:
        """Gives a function that says whether the item has gone well since, or is gone."""
        session, id = self._session, failed.id
        if failed.outcome is UpdateOutcome.NOT_DELIVERED:
            return lambda: not session.reports.holds(id)
        if table := session.table(id):
            return lambda: not (now := session.table(id)) or now.version > table.version
        return partial(session.has_recovered, id, failed.job_id or max((job.id for job in session.jobs), default=0))

    def _match(self, table_id: TableId | None, item: UpdateItem, earlier: dict[str, str], new: dict[str, str]) -> None:
        """Reloads the folder that asked with the answers, and goes on with the update."""

        def ask_or_warn(error: Failure) -> None:
            if isinstance(error, ColumnsRenamed):
                ask_about_columns(self._tabs, item.name, error.questions, partial(self._match, table_id, item, matches))
            else:
                self._failed(error)

        def go_on(table: Table) -> str:
            self.start(table_id)
            return "\n".join([import_summary([table]), *(column_changes(old, table) if old else ())])

        matches, old = earlier | new, self._session.table(item.id)
        change_storage(self._session, ReloadTable(item.id, only_linked=True, matches=matches), go_on, ask_or_warn)

    def _choose(self, table_id: TableId | None, id: str, choice: Choice) -> None:
        self.start(table_id, {id: choice})

    def _failed(self, error: Failure) -> None:
        self._end()
        if not isinstance(error, Cancelled):
            self._session.warn(explain(error))

    def _end(self) -> None:
        self._is_running = False
        self._session.refresh()


class UpdateCard(QFrame):
    def __init__(self, states: UpdateStates, id: str, update: Callable[[], object]) -> None:
        super().__init__()
        self._states, self._id = states, id
        self._dot, self._label, self._why = Glyph(), label(role="heading"), label(role="muted", wrap=True)
        self._update = button("Update everything", update, "link", "Run what is out of date in the project (F6)")
        top = row(self._dot, self._label, STRETCH, self._update, spacing=3)
        top.addStrut(24)
        styled(self, "card").setLayout(
            column(top, row(self._why, margins=(4, 0, 4, 0)), spacing=0, margins=(9, 5, 6, 6))
        )
        self._states.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        if state := self._states.of(self._id):
            text = "Jobs, below, has the log of its last run." if state.cause is Cause.FAILED else state.explanation
            self._dot.show_icon("mdi6.circle-medium", state_colour(state))
            self._label.setText(state.label.capitalize())
            self._why.setText(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…")
            self.setToolTip(plain_tip(text))
        self._why.setVisible(state is not None and state.cause not in (None, Cause.NEVER_RUN))
        self._update.setVisible(state is not None and not state.is_up_to_date)
