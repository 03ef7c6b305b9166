"""The page with the jobs of every transformation."""

from functools import partial

from tablemill.ui.components.feature import Feature
from tablemill.ui.components.job_history import JobHistory
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Page, Tabs
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.widgets import STRETCH, styled


class JobsFeature(Feature):
    def __init__(self, session: ProjectSession, tabs: Tabs) -> None:
        super().__init__(session, tabs)
        tabs.register("jobs", lambda _: JobsPage(session))

    def commands(self) -> list[Action]:
        return [Action("All jobs", partial(self._session.show, "jobs"), ("Ctrl+J",), "View")]


class JobsPage(Page):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self.lay_out("Jobs", STRETCH, body=styled(JobHistory(session), "surface"))
