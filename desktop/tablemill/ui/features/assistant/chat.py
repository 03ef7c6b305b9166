"""The assistant's panel: the conversation, and the box to ask in."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QStackedWidget, QWidget
from shiboken6 import isValid

from tablemill.assistant import settings
from tablemill.assistant.conversation import Conversation
from tablemill.assistant.transcript import Entry, EntryKind, EntryState
from tablemill.assistant.wishes import Intent, Subject, Wish
from tablemill.model.task import Task
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.features.assistant.cards import entry_card, text_label
from tablemill.ui.features.assistant.set_up import SetUpDialog
from tablemill.ui.kit.dialogs import confirm
from tablemill.ui.kit.fields import Choice, check_box
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Message,
    button,
    column,
    configured,
    icon_button,
    label,
    panel,
    plain_tip,
    row,
    rule,
    scrolling,
    styled,
)

T = TypeVar("T")
_INTENTS = {  # each with its name and an example
    Intent.ANYTHING: ("Anything", "Ask about your tables, or say what to build"),
    Intent.TRANSFORMATION: ("Transformation", "Describe the table to make, such as: each month with its total sales"),
    Intent.CHANGE: ("Change the code", "Say what should change in the code that has the cursor"),
    Intent.QUERY: ("Query", "Ask for figures from your tables"),
    Intent.REPORT: ("Report", "Describe its figures and charts"),
}
_YES_AND_NO = {
    EntryKind.CHANGE: ("Apply", "Reject"),
    EntryKind.PLAN: ("Go ahead", "Reject"),
    EntryKind.DISCLOSURE: ("Send", "Don't send"),
}
_OFF = (
    "The assistant writes, explains and fixes SQL, and asks before every change.\n\n"
    "It is off until you name a server with a language model. One on this computer, such as Ollama or llama.cpp, "
    "works offline."
)


class AssistantPanel(QFrame):
    close_wanted = Signal()

    def __init__(
        self, session: ProjectSession, selected: Callable[[], Subject | None], save_all: Callable[[], list[str]]
    ) -> None:
        """`selected` gives the code that has the cursor. `save_all` says why any document could not be saved."""
        super().__init__()
        self._session, self._selected, self._save_all = session, selected, save_all
        on_entry, on_text = partial(self._post, self._take), partial(self._post, self._stream)
        self._conversation = Conversation(session.project, on_entry, on_text)
        self._task: Task | None = None
        self._next: Callable[[], object] | None = None  # it waits for the task to stop
        self._shown: dict[int, tuple[Entry, bool, QWidget]] = {}  # each entry, whether it has Undo, and its card
        self._cards, self._streamed = column(spacing=10), text_label(role="hint")
        self._area = scrolling(panel(column(self._cards, self._streamed, STRETCH, margins=(12, 12, 12, 12))))
        self._is_following, self._bar = True, self._area.verticalScrollBar()
        self._bar.valueChanged.connect(self._scrolled)
        self._bar.rangeChanged.connect(self._follow)
        self._box = _WishBox()
        self._box.entered.connect(self._send)
        self._intent = Choice[Intent]({}, Intent.ANYTHING)
        self._intent.setAccessibleName("What to ask for")
        self._intent.currentIndexChanged.connect(self._show_example)
        self._plan_first = check_box("Plan first")
        self._send_button, self._stop_button = button("Send", self._send, "primary"), button("Stop", self.stop)
        self._where = ElidedLabel(role="muted")
        self._pages = QStackedWidget()
        self._place()
        session.background.activity_changed.connect(self._notice_end)
        self._read_settings()
        self._show_state()

    def take_focus(self) -> None:
        self._read_settings()
        self._box.setFocus()

    def ask(self, wish: Wish) -> None:
        """What is going on is stopped first. Without a server, it waits for the set-up."""
        if not (server := settings.chosen_server()):
            self.set_up(partial(self.ask, wish))
        else:
            self._read_settings()
            self._start(partial(self._conversation.ask, wish, server))

    def ask_for_change(self) -> None:
        self._intent.setCurrentText(_INTENTS[Intent.CHANGE][0])

    def set_up(self, then: Callable[[], object] = lambda: None) -> None:
        def saved() -> None:
            self._start(lambda _: self._conversation.drop_question())  # which was asked under the old settings
            self._read_settings()
            if settings.chosen_server():
                then()

        SetUpDialog(self, self._session, saved).open()

    def stop(self) -> None:
        self._next = None
        if self._task:
            self._task.cancel()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.stop()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The second half of a double click must not approve the next card, whose button comes to the same place."""
        return event.type() == QEvent.Type.MouseButtonDblClick

    def _place(self) -> None:
        tools = (
            icon_button("plus", "New conversation", self._ask_to_clear),
            icon_button("gear", "Set up the assistant", self.set_up),
            icon_button("x", "Close the assistant", self.close_wanted.emit),
        )
        header = panel(row(label("Assistant", "heading"), STRETCH, *tools, spacing=2, margins=(12, 0, 6, 0)), "chrome")
        header.setFixedHeight(scaled(34))
        choices = row(self._intent, self._plan_first, self._send_button, self._stop_button, grow=self._intent)
        asking = column(self._box, choices, self._where, spacing=7, margins=(12, 10, 12, 8))
        self._pages.addWidget(Message(_OFF, button("Set up…", self.set_up, "primary")))
        self._pages.addWidget(panel(column(self._area, rule(), asking, spacing=0, grow=self._area)))
        styled(self, "canvas").setLayout(column(header, self._pages, spacing=0, grow=self._pages))
        self.setMinimumWidth(330)

    def _read_settings(self) -> None:
        server = settings.chosen_server()
        self._pages.setCurrentIndex(int(bool(server)))
        if not server:
            return
        names = {intent: name for intent, (name, _) in _INTENTS.items()}
        if not server.calls_tools:
            names[Intent.ANYTHING] = "Just talk"
        if self._intent.itemText(0) != names[Intent.ANYTHING]:
            self._intent.show_options(names, Intent.ANYTHING if server.calls_tools else Intent.TRANSFORMATION)
        with_values = settings.allowances_of(self._session.project).read().lets_values_go_to(server)
        gets = "with cell values" if with_values else "no cell values"
        place = "On this computer" if server.is_on_this_computer else f"Goes to {server.host}, {gets}"
        self._where.setText(f"{place} · {server.model}")
        self._where.setToolTip(plain_tip(settings.what_goes_where(server, with_values)))
        self._show_example()

    def _scrolled(self) -> None:
        self._is_following = self._bar.value() == self._bar.maximum()

    def _follow(self) -> None:
        """Keeps the end in view, unless the user has scrolled up."""
        if self._is_following:
            self._bar.setValue(self._bar.maximum())

    def _show_example(self) -> None:
        self._box.setPlaceholderText(_INTENTS[self._intent.value][1])

    def _send(self) -> None:
        if (text := self._box.toPlainText().strip()) and not self._task:
            self._box.clear()
            intent = self._intent.value
            subject = self._selected() if intent in (Intent.ANYTHING, Intent.CHANGE) else None
            self.ask(Wish(text, intent, subject, self._plan_first.isChecked()))

    def _ask_to_clear(self) -> None:
        text = "This one is deleted. Its changes stay, and can still be undone in the versions and Storage's history."
        confirm(self, "Start a new conversation?", text, "Start", partial(self._start, self._clear))

    def _clear(self, _: Task) -> None:
        self._conversation.clear()

    def _start(self, work: Callable[[Task], object]) -> None:
        if self._task:
            self.stop()
            self._next = partial(self._start, work)
        elif reasons := self._save_all():
            self._session.refuse(" ".join(reasons))
        else:
            self._is_following = True
            self._task = self._session.background.run(work)
            self._show_state()

    def _post(self, take: Callable[[T], object], news: T) -> None:
        if isValid(self):  # a question that was left open lapses after the window has gone
            self._session.background.post(partial(take, news))

    def _notice_end(self) -> None:
        """However the work ends, even by a bug."""
        if not self._task or any(work.task is self._task for work in self._session.background.pending):
            return
        waiting, self._task, self._next = self._next, None, None
        self._session.refresh()
        self._show_state()
        if waiting:
            waiting()

    def _show_state(self) -> None:
        is_busy = self._task is not None
        self._send_button.setVisible(not is_busy)
        self._stop_button.setVisible(is_busy)
        self._stream("")
        if not is_busy:
            entries = self._conversation.entries
            for number in [number for number in self._shown if number >= len(entries)]:
                self._shown.pop(number)[2].deleteLater()
            for entry in entries:
                self._show(entry)

    def _stream(self, text: str) -> None:
        self._streamed.setText(text or "Working…")
        self._streamed.setVisible(self._task is not None)

    def _take(self, entry: Entry) -> None:
        self._stream("")
        self._show(entry)
        if entry.page and entry.state in (EntryState.APPROVED, EntryState.APPROVED_IN_ADVANCE):
            self._session.refresh()
            self._session.show(*entry.page)

    def _show(self, entry: Entry) -> None:
        number, can_undo = entry.number, self._conversation.can_undo(entry.number)
        if (old := self._shown.get(number)) and old[:2] == (entry, can_undo):
            return
        buttons = []
        if entry.state is EntryState.WAITING:
            yes, no = _YES_AND_NO[entry.kind]
            buttons = [button(no, partial(self._answer, number, False))]
            buttons += [button(yes, partial(self._answer, number, True), "primary")]
            buttons[-1].installEventFilter(self)
        elif can_undo:
            undo = partial(self._start, partial(self._conversation.undo, number))
            buttons = [button("Undo all" if entry.kind is EntryKind.SUMMARY else "Undo", undo)]
        card = entry_card(entry, buttons)
        self._shown[number] = entry, can_undo, card
        if old:
            if old[2].isAncestorOf(self.window().focusWidget()):
                self._box.setFocus()
            self._cards.replaceWidget(old[2], card)
            old[2].hide()
            old[2].deleteLater()
        else:
            self._cards.addWidget(card)

    def _answer(self, number: int, is_yes: bool) -> None:
        if not self._task:  # a second click must not stop what the first began
            self._start(partial(self._conversation.answer, number, is_yes))


class _WishBox(QPlainTextEdit):
    """Enter sends, and Shift+Enter starts a line."""

    entered = Signal()

    def __init__(self) -> None:
        super().__init__()
        configured(self, accessibleName="Message to the assistant", tabChangesFocus=True).setFixedHeight(scaled(72))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.entered.emit()
        else:
            super().keyPressEvent(event)
