"""The catalog of steps: kept up to date, and shown as a searchable list with each step's before and after."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QMimeData, QObject, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QGridLayout, QListWidget, QListWidgetItem, QWidget

from tablemill.catalog.library import StepLibrary
from tablemill.catalog.specification import CATEGORIES, PATTERN, Example, Specification
from tablemill.model.errors import InvalidInput
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.fields import search_field
from tablemill.ui.kit.theme import colour, font, icon, icon_font, scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    column,
    configured,
    label,
    panel,
    plain_tip,
    refill,
    row,
    scrolling,
)

_POLL_MILLISECONDS = 1000
STEP_MIME = "application/x-tablemill-step"
_ID = Qt.ItemDataRole.UserRole


class LiveStepLibrary(QObject):
    changed = Signal()

    def __init__(self, session: ProjectSession) -> None:
        super().__init__(session)
        self._session = session
        self.value = StepLibrary()
        self._timer = configured(QTimer(self), interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self.look)

    def look(self) -> None:
        self._timer.start()
        self._session.background.run(lambda _: self._session.project.catalog.library(), self._take, owner=self)

    def when_read(self, then: Callable[[], object], owner: QObject) -> None:
        """Calls `then` once the steps are known, unless `owner` is gone by then."""

        def take(library: StepLibrary) -> None:
            self._take(library)
            then()

        self._session.background.run(lambda _: self._session.project.catalog.library(), take, owner=owner, name="steps")

    def _take(self, library: StepLibrary) -> None:
        if library is not self.value:
            was_read, self.value = bool(self.value.steps), library
            self.changed.emit()
            if was_read:
                self._session.transformations.changed.emit()  # their pages check again


def icon_of(specification: Specification | None) -> str:
    known = icon_font("fa5s").charmap["fa5s"]
    return f"fa5s.{specification.icon if specification and specification.icon in known else 'cog'}"


class _DraggableSteps(QListWidget):
    def mimeData(self, items: Sequence[QListWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(STEP_MIME, items[0].data(_ID).encode())
        return data


class StepList(QWidget):
    chosen = Signal(str)  # a step's id, by a double click or Enter

    def __init__(self, library: LiveStepLibrary) -> None:
        super().__init__()
        self._library = library
        self.search, self.items = search_field("Search steps"), _DraggableSteps()
        self.items.setAccessibleName("Steps")
        self.items.setDragEnabled(True)
        self.items.setIconSize(QSize(14, 14))
        self.items.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._broken = label(role="bad", wrap=True)
        self.setLayout(column(self.search, self.items, self._broken, grow=self.items))
        self.search.textChanged.connect(self._fill)
        self.items.itemActivated.connect(lambda item: self.chosen.emit(item.data(_ID)))
        self.search.returnPressed.connect(lambda: self.chosen.emit(self.current.id) if self.current else None)
        down = QShortcut(QKeySequence("Down"), self.search, context=Qt.ShortcutContext.WidgetShortcut)
        down.activated.connect(self.items.setFocus)
        library.changed.connect(self._fill)
        self._fill()

    @property
    def current(self) -> Specification | None:
        item = self.items.currentItem()
        return self._library.value.steps.get(item.data(_ID)) if item else None

    def _fill(self) -> None:
        library, words = self._library.value, self.search.text().lower().split()
        found = [step for step in library.steps.values() if all(word in _searched(step) for word in words)]
        best = min(found, key=partial(_distance, words)) if found and words else None
        self.items.clear()
        for category in (*CATEGORIES, PATTERN):
            if steps := sorted((step for step in found if step.category == category), key=lambda step: step.name):
                heading = QListWidgetItem(category.upper(), self.items)
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
                heading.setFont(font(11, 600))
                heading.setForeground(colour("muted"))
            for step in steps:
                item = QListWidgetItem(icon(icon_of(step), "accent"), step.name, self.items)
                item.setData(_ID, step.id)
                item.setToolTip(plain_tip(step.description))
                if step is best or not self.items.currentItem():
                    self.items.setCurrentItem(item)
        self._broken.setText("\n".join(f"{file}: {why}"[:200] for file, why in list(library.broken.items())[:5]))
        self._broken.setVisible(bool(library.broken))


def _searched(step: Specification) -> str:
    return f"{step.id} {step.name} {step.category} {step.description}".lower()


def _distance(words: list[str], step: Specification) -> tuple[bool, bool, int]:
    """Ranks a search result. Names that start with the words come first, then names that contain them all."""
    name = step.name.lower()
    return not name.startswith(" ".join(words)), not all(word in name for word in words), len(name)


def browse(parent: QWidget, library: LiveStepLibrary, then: Callable[[str], object]) -> None:
    """Opens the catalog as a dialog. `then` gets the id of the chosen step."""
    steps, details = StepList(library), column()

    def show() -> None:
        refill(details, _details(steps.current) if steps.current else label("No step matches.", "hint"))

    def accept() -> None:
        if not steps.current:
            raise InvalidInput("Choose a step.")
        then(steps.current.id)

    dialog = Dialog(parent, "Add a step", "Add", accept)
    steps.setFixedWidth(scaled(270))
    steps.items.currentItemChanged.connect(show)
    steps.items.itemDoubleClicked.connect(dialog.accept)
    side = scrolling(panel(column(details, STRETCH)))
    dialog.add(both := row(steps, side, spacing=20, grow=side), grow=both)
    dialog.resize(860, 600)
    show()
    dialog.open()
    steps.search.setFocus()


def _details(step: Specification) -> QWidget:
    needs = f"Needs a {' or '.join(step.required_column_types)} column." if step.required_column_types else ""
    texts = (label(step.name, "heading"), label(f"{step.description} {needs}", "hint", wrap=True))
    examples = [("Before", step.examples_before), ("After", step.examples_after)]
    tables = (part for title, shown in examples if shown for part in (label(title, "heading"), *map(_table, shown)))
    return panel(column(*texts, 4, *tables))


def _table(example: Example) -> QWidget:
    grid = QGridLayout()
    grid.setContentsMargins(12, 8, 12, 8)
    grid.setHorizontalSpacing(16)
    for at, name in enumerate(example.columns[:12]):
        grid.addWidget(ElidedLabel(name, "muted"), 0, at)
        for line, cells in enumerate(example.cells()[:8], 1):
            cell = cells[at]
            grid.addWidget(ElidedLabel("null", "muted") if cell is None else ElidedLabel(cell, "mono"), line, at)
    return panel(grid, "card")
