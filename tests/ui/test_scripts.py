import shutil

from tablemill.engine.previews.previewer import Spot
from tablemill.model.languages import Language
from tablemill.model.mappings import OutputMapping
from tablemill.model.task import Task
from tablemill.ui.components.editor.code_edit import CodeViewer
from tests.support import create, draft, rows

EGGS = {"eggs.csv": "in.c-farm.eggs"}
COPY = 'file.copy("in/tables/eggs.csv", "out/tables/result")'


def test_completing_commenting_and_previewing_python(analyst, farm):
    create(farm, "import shutil\n", EGGS, language=Language.PYTHON)
    analyst.look()
    analyst.open("t")
    editor = analyst.find("Python")
    editor.setFocus()
    analyst.press("Ctrl+End")
    analyst.type('\nshutil.copy("in/\n", "out/\n")')
    assert editor.text.endswith('shutil.copy("in/tables/eggs.csv", "out/tables/result")')
    analyst.press("Ctrl+/")
    assert "# shutil.copy" in editor.text
    analyst.press("Ctrl+/", "Ctrl+Return")
    assert analyst.page.previews.data.rows.sheet.row_count == 3
    analyst.click("Add a package")
    analyst.fill("Package", "polars")
    analyst.click("Apply")
    assert analyst.page.document.value.packages == ("polars",)


def test_a_project_from_elsewhere_asks_once(start_window, farm, tmp_path):
    create(farm, COPY, EGGS, language=Language.R)
    farm.close()
    analyst = start_window(shutil.copytree(farm.path, tmp_path / "copy"))
    project = analyst.bench.session.project
    analyst.open("t")
    for answer, tables in (("Cancel", 1), ("Trust and run", 2)):
        analyst.press("F5", settle=False)
        analyst.wait(lambda: analyst.dialog)
        analyst.click(answer)
        assert len(project.storage.tables()) == tables
    analyst.press("F5")
    assert len(project.jobs.history()) == len(rows(project)) == 3


def test_a_preview_says_what_would_stop_the_run(analyst, farm):
    create(farm, "CREATE TABLE result AS SELECT (n, hen) AS n FROM eggs", {"eggs": "in.c-farm.eggs"})
    analyst.look()
    analyst.open("t")
    analyst.page.preview(Spot(0))
    analyst.wait(lambda: analyst.page.previews.data.rows.sheet)
    assert analyst.sees("A run would fail")


def test_an_output_is_proposed_from_the_script(analyst, farm):
    create(farm, 'write.csv(iris, "out/tables/flowers.csv")', outputs={}, language=Language.R)
    analyst.look()
    analyst.open("t")
    analyst.click("Add an output")
    assert analyst.sees("Table in the script")
    analyst.press("Return")
    assert analyst.page.document.value.outputs == (OutputMapping("flowers.csv", "out.c-t.flowers"),)


def test_update_asks_before_an_untrusted_script(analyst, farm):
    farm.transformations.create(draft(farm, COPY, EGGS, language=Language.R))
    analyst.look()
    analyst.press("F6", settle=False)
    analyst.wait(lambda: analyst.dialog)
    assert analyst.dialog.findChild(CodeViewer).toPlainText() == COPY
    analyst.click("Cancel")
    assert "not trusted" in farm.jobs.history()[0].problem.message


def test_tagged_files_are_added_and_deleted(analyst, farm, tmp_path):
    (tmp_path / "model.bin").write_bytes(b"\0\1")
    analyst.choose("Tagged files")
    analyst.bench.tabs.page.add([tmp_path / "model.bin"])
    analyst.fill("Tags", "model, v1")
    analyst.click("Add")
    assert [file.tags for file in farm.scripts.files(Task())] == [("model", "v1")]
    analyst.look()
    analyst.click("Delete model.bin")
    analyst.press("Return")  # declines what cannot be undone
    analyst.click("Delete model.bin")
    analyst.click("Delete")
    assert farm.scripts.files(Task()) == []
