"""Two exports to one file lose nothing."""

from pathlib import Path

import openpyxl
import pytest

from tablemill.api.operations.documents import CopyDocument
from tablemill.api.operations.files import ExportWorkbook
from tablemill.api.operations.flows import AddFlowTask, RunFlow
from tablemill.model.errors import InvalidInput
from tablemill.model.flows import ExportTask, Flow, Phase
from tests.support import upload

EGGS, HENS = "in.c-farm.eggs", "in.c-farm.hens"


def flow(project, name, *exports):
    tasks = tuple(ExportTask(id=f"t{n}", table=table, file=file) for n, (table, file) in enumerate(exports))
    project.flows.create(Flow(name=name, phases=(Phase("Out", tasks),)))


def sheets(path):
    return {sheet.title: list(sheet.values)[1:] for sheet in openpyxl.load_workbook(path)}


def test_a_workbook_takes_a_sheet_for_each_table_or_stays_as_it_was(farm):
    flow(farm, "pack", (HENS, "pack.xlsx"), (EGGS, "./pack.xlsx"))
    assert [task.status for task in farm.apply(RunFlow("pack")).result.tasks] == ["error", "error"]
    assert not (farm.path / "pack.xlsx").exists()
    upload(farm, HENS, "id\n1\n")
    farm.apply(CopyDocument("flow", "pack", "copy"))
    for id in ("pack", "copy"):
        assert farm.apply(RunFlow(id)).result.status == "success"
        assert sheets(farm.path / "pack.xlsx") == {"hens": [(1,)], "eggs": [("a", 3), ("b", 5), ("a", 4)]}


def test_sheets_get_names_that_excel_takes(project, tmp_path):
    ids = [f"in.c-a.{'x' * 40}", f"in.c-b.{'X' * 40}", "in.c-a.history"]
    for number, id in enumerate(ids):
        upload(project, id, f"n\n{number}\n")
    project.apply(ExportWorkbook(tuple(ids), Path(tmp_path / "a.xlsx")))
    assert sheets(tmp_path / "a.xlsx") == {"x" * 31: [(0,)], f"{'X' * 27} 2": [(1,)], "history 2": [(2,)]}


@pytest.mark.parametrize(
    ("first", "second", "second_flow"),
    [("a.csv", "a.csv", "one"), ("a.csv", "A.csv", "one"), ("a.xlsx", "A.xlsx", "one"), ("a.xlsx", "a.xlsx", "two")],
)
def test_an_export_that_would_replace_another_is_refused(farm, first, second, second_flow):
    upload(farm, HENS, "id\n1\n")
    flow(farm, "one", (EGGS, first))
    flow(farm, "two")
    with pytest.raises(InvalidInput, match=f"{second} would replace .*{EGGS}"):
        farm.apply(AddFlowTask(second_flow, ExportTask(id="", table=HENS, file=second)))
    text = (
        f'\n[[phases]]\nname = "More"\n[[phases.tasks]]\ndo = "export"\nid = "x"\ntable = "{HENS}"\nfile = "{second}"\n'
    )
    with (farm.path / f"flows/{second_flow}.toml").open("a") as file:
        file.write(text)
    for run in (farm.preview, farm.apply):
        assert "would replace" in run(RunFlow(second_flow)).result.tasks[0].text
    assert not list(farm.path.glob("[aA].*"))
