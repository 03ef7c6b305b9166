"""JupyterLab in the window: opening it, the tables that come back from it, and its cells as a transformation."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QWidget

from tablemill.api.operations.workspaces import CollectFromNotebook, ConvertNotebook
from tablemill.model.documents import check_name
from tablemill.model.errors import Cancelled, NotFound, explain
from tablemill.model.languages import Language
from tablemill.model.names import one_line
from tablemill.model.notebooks import Conversion, News
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.cards import ListCard, list_entry
from tablemill.ui.kit.dialogs import Dialog, confirm, form
from tablemill.ui.kit.fields import LineEdit
from tablemill.ui.kit.notices import Notice
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, Glyph, button, configured, label

_POLL_MILLISECONDS = 700


class Jupyter(QObject):
    """Watches the notebooks of all workspaces, whether or not their tabs are open."""

    changed = Signal()  # a JupyterLab may have started or ended

    def __init__(self, session: ProjectSession, window: QWidget) -> None:
        super().__init__(session)
        self._session, self._window, self._workspaces = session, window, session.project.workspaces
        self._is_looking = False
        self._timer = configured(QTimer(self), interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._look)
        self._timer.start()

    def is_running(self, id: str) -> bool:
        return self._workspaces.notebook(id).is_running

    def has_notebook(self, id: str) -> bool:
        return self._workspaces.notebook(id).file.exists()

    def open(self, document: ScriptDocument) -> None:
        notebook = self._workspaces.notebook(document.value.id)

        def opened(news: News) -> None:
            self._report(news)
            if (server := notebook.server) and QDesktopServices.openUrl(QUrl.fromLocalFile(server.launcher)):
                self._session.tell("JupyterLab opens in your browser, and ends with Tablemill.")
            elif server:
                self._session.warn("JupyterLab is running, but no browser opened. Copy its link into one.")

        self._session.background.run(partial(notebook.open, document.linked), opened)

    def copy_link(self, id: str) -> None:
        if server := self._workspaces.notebook(id).server:
            QGuiApplication.clipboard().setText(server.link)
            self._session.tell("Copied the link. It holds JupyterLab's token, so keep it to yourself.")

    def ask_to_stop(self, id: str) -> None:
        def stop() -> None:
            self._session.background.run(lambda _: self._workspaces.notebook(id).close(), lambda _: self.collect(id))

        text = "A cell that is running ends, and the variables are lost. The saved notebook and its tables stay."
        confirm(self._window, "Stop JupyterLab?", text, "Stop", stop, is_final=True)

    def collect(self, id: str) -> None:
        """Work on Storage that is started after this finds the notebook's tables in the workspace."""

        def failed(error: Failure) -> None:
            if not isinstance(error, Cancelled | NotFound):  # the workspace may just have been deleted
                self._session.warn(explain(error))

        self._session.apply(CollectFromNotebook(id), self._report, failed=failed)

    def ask_to_convert(self, document: ScriptDocument) -> None:
        project, id, title = self._session.project, document.value.id, document.value.name

        def preview(task: Task) -> Conversion:
            return project.preview(ConvertNotebook(id, project.transformations.free_name(title, task)), task).result

        self.collect(id)
        document.sync(partial(self._session.background.run, preview, partial(self._offer, id), lane=Lane.WRITE))

    def _offer(self, id: str, conversion: Conversion) -> None:
        session, document, name = self._session, conversion.document, LineEdit(conversion.document.name)

        def create() -> None:
            taken = (each.name for each in session.transformations.listing.documents)
            check_name("transformation", one_line(name.text()), None, taken)
            session.apply(
                ConvertNotebook(id, name.text()), lambda made: session.show("transformation", made.document.id)
            )

        facts = {
            "Codes": f"{counted(len(list(document.codes())), 'cell')}, as last saved in JupyterLab",
            "Inputs": ", ".join(mapping.source for mapping in document.inputs) or "None",
            "Outputs": ", ".join(mapping.source for mapping in document.outputs) or "None",
            "Packages": ", ".join(document.packages),
        }
        dialog = Dialog(self._window, "Make a transformation of the notebook", "Create", create)
        dialog.add(form({"Name": name, **{title: ElidedLabel(text) for title, text in facts.items() if text}}))
        if conversion.notes:
            dialog.add(label("\n\n".join(conversion.notes), "hint", wrap=True))
        dialog.setMinimumWidth(520)
        dialog.open()
        name.selectAll()
        name.setFocus()

    def _look(self) -> None:
        ids, background = [each.id for each in self._session.workspaces.listing.documents], self._session.background

        def collect(with_news: list[str]) -> None:
            self._is_looking = False
            for id in with_news:
                self.collect(id)

        if ids and not self._is_looking and not background.busy_with(Lane.WRITE):
            self._is_looking = True
            background.run(lambda _: self._workspaces.with_notebook_news(ids), collect, failed=lambda _: collect([]))

    def _report(self, news: News) -> None:
        self.changed.emit()
        if news.tables:
            self._session.tell(f"The notebook wrote {', '.join(news.tables)}")
        if news.problems:  # `warn` would take it back at the next exchange, which follows at once
            self._session.noticed.emit(Notice("\n".join(news.problems), is_error=True))


class JupyterCard(ListCard):
    def __init__(self, jupyter: Jupyter, document: ScriptDocument) -> None:
        super().__init__("JupyterLab", "Work on these tables in a notebook.")
        self._jupyter, self._document, self._id = jupyter, document, document.value.id
        self._stop = button("Stop", partial(jupyter.ask_to_stop, self._id), "link", "End JupyterLab and its kernels")
        self.add_tool(button("Open", partial(jupyter.open, document), "link", "Open the notebook in your browser"))
        self.add_tool(self._stop)
        self._shown: object = None
        jupyter.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        jupyter, is_running = self._jupyter, self._jupyter.is_running(self._id)
        can_convert = jupyter.has_notebook(self._id) and self._document.value.language is not Language.R
        if self._shown != (is_running, can_convert):
            self._shown = is_running, can_convert
            self._stop.setVisible(is_running)
            entries = [("Copy the link", "link", partial(jupyter.copy_link, self._id))] * is_running
            entries += [
                ("Make a transformation…", "code", partial(jupyter.ask_to_convert, self._document))
            ] * can_convert
            self.show_entries(
                [list_entry(text, run, Glyph(icon, size=14), label(text), STRETCH) for text, icon, run in entries]
            )
