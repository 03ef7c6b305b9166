"""What the window has for an assistant in another program: the settings to paste, and the marks on its work."""

import json

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QTreeWidget

from tablemill.assistant.toolbox import Toolbox
from tablemill.model.task import Task
from tests.support import RESULT


def test_help_copies_the_settings_for_this_project(analyst, farm):
    analyst.choose("Connect an MCP client…")
    analyst.find("Let it see the values in cells").click()
    analyst.click("Copy")
    arguments = json.loads(QGuiApplication.clipboard().text())["mcpServers"]["tablemill"]["args"]
    assert arguments[-4:] == ["mcp", "--project", str(farm.path), "--no-values"]


def test_the_assistants_changes_appear_marked(analyst, farm):
    toolbox, outputs = Toolbox(farm), [{"source": "one", "destination": RESULT}]
    for tool, arguments in (
        ("create_transformation", {"name": "One", "script": "CREATE TABLE one AS SELECT 1 AS n", "outputs": outputs}),
        ("run_job", {"config_id": "one"}),
    ):
        toolbox.apply(toolbox.call(tool, arguments, Task()), Task())
    analyst.look()
    analyst.open("One")
    analyst.choose("Storage history")
    assert analyst.find("Changes", QTreeWidget).topLevelItem(0).text(0) == "One, job 1 (assistant)"
    analyst.choose("All jobs")
    assert analyst.find("Jobs", QTreeWidget).topLevelItem(0).text(1).strip() == "1 (assistant)"
