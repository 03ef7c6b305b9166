"""The tab of a document. It holds the document's page once the files have been read, and says so if they cannot be."""

from collections.abc import Callable
from typing import Any

from tablemill.ui.components.documents.open_document import OpenDocuments
from tablemill.ui.components.tabs import Page
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.tab_order import OrderedWidget
from tablemill.ui.kit.widgets import Message, column, refill


class DocumentPage(OrderedWidget):
    """The base class of the page on which a document is edited. Its methods are those of the `Page` that holds it."""

    def commands(self) -> list[Action]:
        return []

    def take_focus(self) -> None:
        self.setFocus()


class DocumentTab(Page):
    def __init__(self, documents: OpenDocuments[Any, Any], id: str, make: Callable[[Any], DocumentPage]) -> None:
        super().__init__()
        self._library, self._documents, self._id, self._make = documents.library, documents, id, make
        self.page: DocumentPage | None = None
        self._content = column()
        self.setLayout(self._content)
        self.setWindowTitle(id)
        self._library.changed.connect(self._listing_changed)
        self._fill()

    def commands(self) -> list[Action]:
        return self.page.commands() if self.page else []

    def take_focus(self) -> None:
        if self.page:
            self.page.take_focus()
        else:
            self.setFocus()  # and hands it on when the page is made

    def _listing_changed(self) -> None:
        if not self._fill():
            self.gone.emit()

    def _fill(self) -> bool:
        if document := self._documents.get(self._id):
            if self.page is None:
                self.page = self._make(document)
                self.page.windowTitleChanged.connect(self.setWindowTitle)
                self.setWindowTitle(self.page.windowTitle())
                refill(self._content, self.page)
                if self.window().focusWidget() is self:
                    self.page.show()
                    self.page.take_focus()
            return True
        if why := self._library.listing.damaged.get(self._id):
            refill(self._content, Message(f"{why}\n\nCorrect the file in a text editor, and it opens here."))
        return why is not None
