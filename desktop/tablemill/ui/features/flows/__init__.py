"""Flows: their section of the navigator, their editor, their runs and their schedules."""

from collections.abc import Callable
from datetime import date
from functools import partial

from msgspec.structs import replace

from tablemill.model import flow_edits
from tablemill.model.flow_runs import FlowStatus
from tablemill.model.flows import Flow, merged
from tablemill.model.names import one_line, unused_name
from tablemill.model.wording import moment
from tablemill.ui.components.documents.autosave import check_name, save_now
from tablemill.ui.components.documents.trash import TrashItem
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.features.flows.flow_document import FlowDocument
from tablemill.ui.features.flows.flow_library import FLOW_LOOKS, FlowLibrary
from tablemill.ui.features.flows.flow_page import FlowPage, FlowTab, start_flow
from tablemill.ui.kit.actions import UNDO_KEYS, Action
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.dialogs import Dialog, confirm, form
from tablemill.ui.kit.fields import LineEdit


class FlowFeature(Feature):
    SECTION_RANK = 30

    def __init__(self, session: ProjectSession, tabs: Tabs, save_all: Callable[[], object]) -> None:
        """`save_all` is called before a flow runs, so that it runs what was typed."""
        super().__init__(session, tabs)
        self.library = FlowLibrary(session)
        self.library.starting.connect(save_all)
        self.trash_changed = self.library.changed
        self._documents: dict[str, FlowDocument] = {}  # they outlive their tabs, and so does undo
        self._nodes_shown: object = None
        self._new = Action("New flow…", self.create, (), "File")
        self.library.changed.connect(self._listing_changed)
        tabs.register("flow", lambda id: FlowTab(self.library, id, self._make_page))

    def create(self) -> None:
        self._ask_for_details(
            "New flow", "Create", Flow(name=""), lambda flow: self._store_copy(flow_edits.add_phase(flow))
        )

    def commands(self) -> list[Action]:
        return [self._new]

    def trash(self) -> list[TrashItem]:
        library = self.library
        return [TrashItem(at, id, "flow", partial(library.restore, id)) for id, at in library.store.trash().items()]

    def save_now(self) -> list[str]:
        return save_now([*self._documents.values()])

    def section(self) -> NavigatorNode:
        show = partial(partial, self._session.show, "flow")
        children = [
            NavigatorNode(
                Address("flow", flow.id),
                flow.name,
                *self._look(flow),
                tip=self._tip(flow),
                open=show(flow.id),
                menu=partial(self._menu, flow.id),
            )
            for flow in self.library.listing.flows
        ]
        for id, why in self.library.listing.damaged.items():
            children.append(
                NavigatorNode(Address("flow", id), id, "warning-fill", "bad", "damaged", tip=why, open=show(id))
            )
        hint = NavigatorNode(Address("hint", "flow"), "New flow", "plus", is_quiet=True, open=self.create)
        return NavigatorNode(Address("flow"), "Flows", children=children or [hint], add=self._new)

    def _look(self, flow: Flow) -> tuple[str, str, str]:
        """The icon of its row, its colour and the row's detail."""
        last, time = self.library.last_run(flow.id), self.library.next_times.get(flow.id)
        glyph = "clock" if flow.schedules else "list-numbers"
        if last and last.status not in (FlowStatus.SUCCESS, FlowStatus.CANCELLED):
            return glyph, FLOW_LOOKS[last.status].colour, FLOW_LOOKS[last.status].word.lower()
        if time is None:
            return glyph, "muted", "off" if flow.schedules else ""
        local = time.astimezone()
        return glyph, "muted", f"{local:%H:%M}" if (local.date() - date.today()).days <= 1 else f"{local:%d %b}"

    def _tip(self, flow: Flow) -> str:
        time = self.library.next_times.get(flow.id)
        return f"{flow.description}\n{f'Next run {moment(time)}' if time else ''}".strip()

    def _listing_changed(self) -> None:
        flows, damaged = self.library.listing
        stored = {flow.id: flow for flow in flows}
        for id, document in list(self._documents.items()):
            if id in stored:
                document.notice(stored[id])
            elif id not in damaged:
                self._documents.pop(id).deleteLater()
        if (shown := ([(f.id, f.name, self._look(f), self._tip(f)) for f in flows], damaged)) != self._nodes_shown:
            self._nodes_shown = shown
            self.section_changed.emit()

    def _document(self, id: str) -> FlowDocument:
        if id not in self._documents:
            stored = next(flow for flow in self.library.listing.flows if flow.id == id)
            self._documents[id] = FlowDocument(self._session, self.library, stored)
        return self._documents[id]

    def _make_page(self, id: str) -> FlowPage:
        return FlowPage(self._session, self.library, self._document(id), partial(self._menu, id))

    def _menu(self, id: str) -> list[Action]:
        document = self._document(id)
        flow = document.value

        def edit(edited: Flow) -> None:
            document.edit("Change details", merged(flow, document.value, edited))

        return [
            Action("Run", partial(start_flow, self._tabs, self._session, self.library, document)),
            Action("Rename or describe…", partial(self._ask_for_details, "Details", "Apply", flow, edit), ("F2",)),
            Action("Duplicate", partial(self._store_copy, replace(flow, name=f"{flow.name} copy"))),
            Action("Delete…", partial(self._ask_to_delete, flow), ("Del",), group=9),
        ]

    def _ask_for_details(self, title: str, verb: str, flow: Flow, then: Callable[[Flow], object]) -> None:
        name, description = LineEdit(flow.name), LineEdit(flow.description)
        description.setCursorPosition(0)

        def accept() -> None:
            check_name(text := one_line(name.text()), flow, self.library.listing.flows)
            then(replace(flow, name=text, description=description.text()))

        dialog = Dialog(self._tabs, title, verb, accept)
        dialog.add(form({"Name": name, "Description": description}))
        name.setFocus()
        dialog.open()

    def _store_copy(self, model: Flow) -> None:
        """Stores a copy under a free name and id, and opens it."""
        store, name = self.library.store, unused_name(model.name, (other.name for other in self.library.listing.flows))

        def show(flow: Flow) -> None:
            self.library.add(flow)
            self._session.show("flow", flow.id)

        self._session.background.run(
            lambda _: store.create(replace(model, id=store.draft(name).id, name=name)), show, lane=Lane.SAVE
        )

    def _ask_to_delete(self, flow: Flow) -> None:
        session, library = self._session, self.library

        def deleted(_: None) -> None:
            library.refresh()
            session.tell(f"Deleted {flow.name}", Action("Undo", partial(library.restore, flow.id), UNDO_KEYS))

        delete = partial(session.background.run, lambda _: library.store.delete(flow.id), deleted, lane=Lane.SAVE)
        confirm(
            self._tabs,
            f"Delete {flow.name}?",
            "It moves to the trash. Its transformations and tables stay.",
            "Delete",
            delete,
        )
