"""Short messages at the bottom of the window: the latest news in the status bar, and errors stacked above it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QWidget

from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import Glyph, button, icon_button, label, row, styled

_SHOWN_MILLISECONDS = 8000
_MOST_AT_ONCE = 4
_WIDEST_TEXT = 520
REFUSAL = "refusal"  # the topic of an error that only says no to a click or a key


@dataclass(frozen=True)
class Notice:
    """News and refusals go after a while. Any other error stays until it is dismissed or no longer true."""

    text: str
    offer: Action | None = None  # its shortcuts take it while the notice is shown
    is_error: bool = False
    topic: object = None  # the action that failed; the error goes when that is next answered
    is_over: Callable[[], bool] = lambda: False  # whether its cause was put right in some other way

    @property
    def is_brief(self) -> bool:
        return not self.is_error or self.topic == REFUSAL


class NoticeOverlay(QObject):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self.shown: dict[QFrame, Notice] = {}
        window.installEventFilter(self)

    def show(self, notice: Notice) -> None:
        for old, said in list(self.shown.items()):
            is_outdated = said.topic == REFUSAL or not (said.is_error or notice.is_error)
            if said.text == notice.text or is_outdated or len(self.shown) >= _MOST_AT_ONCE:
                self._dismiss(old)
        card = styled(QFrame(self._window), "popup" if notice.is_error else "news")
        text = label(notice.text, wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        text.setFixedWidth(min(scaled(_WIDEST_TEXT), text.fontMetrics().horizontalAdvance(notice.text) + 8))
        glyph = Glyph("warning-circle-fill", "bad") if notice.is_error else Glyph("check-circle-fill", "good")
        offers = [button(o.label, lambda: self._take(card), "link") for o in [notice.offer] if o]
        close = icon_button("x", "Dismiss", lambda: self._dismiss(card))
        card.setLayout(row(glyph, text, *offers, close, margins=(10, 6, 4, 6) if notice.is_error else (10, 0, 2, 0)))
        self.shown[card] = notice
        card.show()
        self._place()
        if notice.is_brief:
            QTimer.singleShot(_SHOWN_MILLISECONDS, card, lambda: self._dismiss(card))

    def take_back(self, topic: object = None) -> None:
        """Dismisses the errors on a topic, and all that are over."""
        for card, notice in list(self.shown.items()):
            if (topic and notice.topic == topic) or notice.is_over():
                self._dismiss(card)

    def deferring_to_offer(self, action: Action) -> Action:
        """Wraps an action so that a notice's offer with the same keys comes first, unless the user is in an editor."""

        def rival() -> QFrame | None:
            offers = (card for card, n in self.shown.items() if n.offer and {*n.offer.shortcuts} & {*action.shortcuts})
            return None if isinstance(self._window.focusWidget(), QPlainTextEdit) else next(offers, None)

        return replace(
            action,
            run=lambda: self._take(card) if (card := rival()) else action.run(),
            enabled=lambda: rival() or action.enabled(),
        )

    def clear(self) -> None:
        for card in list(self.shown):
            self._dismiss(card)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _take(self, card: QFrame) -> None:
        offer = self.shown[card].offer
        self._dismiss(card)
        if offer:
            offer.run()

    def _dismiss(self, card: QFrame) -> None:
        if self.shown.pop(card, None):
            card.hide()
            card.deleteLater()
            self._place()

    def _place(self) -> None:
        bottom = self._window.height() - scaled(28) - 6
        for card, notice in reversed(self.shown.items()):
            card.adjustSize()
            room = self._window.size() - card.size()
            if notice.is_error:
                bottom -= card.height() + 8
                card.move(room.width() - 20, bottom)
            else:
                card.move(room.width() // 2, room.height() - 1)
            card.raise_()
