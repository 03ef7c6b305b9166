from tests.support import create, rows

IN = {"eggs": "in.c-farm.eggs"}


def test_load_query_restart_and_unload(analyst, farm, start_window):
    analyst.open("More")
    analyst.open("New workspace")
    analyst.fill("Name", "Rainy days")
    analyst.click("Create")
    analyst.click("Add inputs")
    analyst.type("eggs")
    analyst.click("Add")
    analyst.click("Load")
    analyst.find("SQL").setFocus()
    analyst.type("CREATE TABLE big AS FROM eggs WHERE n > 4;")
    analyst.press("Ctrl+Return")
    assert analyst.cells(analyst.page.previews.data.grid) == [("b", "5")]
    analyst.window.close()

    analyst = start_window()
    assert analyst.find("SQL").text == "CREATE TABLE big AS FROM eggs WHERE n > 4;"
    for without_undo in ("Load", "Drop big"):
        analyst.click(without_undo)
        assert analyst.dialog.focusWidget().text() == "Cancel"
        analyst.press("Return")
    analyst.click("big")
    assert analyst.cells(analyst.page.previews.data.grid) == [("b", "5")]
    analyst.click("Add an output")
    analyst.click("Add")
    analyst.click("Unload")
    assert rows(farm, "out.c-Rainy-days.big") == [("b", "5")]


def test_from_a_transformation_to_a_workspace_and_back(analyst, farm):
    original = create(farm, "CREATE TABLE result AS FROM eggs", IN)
    analyst.look()
    analyst.row_menu("t", "Copy to a new workspace")
    analyst.press("F5")
    assert len(analyst.cells(analyst.page.previews.data.grid)) == 3

    analyst.click("More", within=analyst.page.header)
    analyst.choose("Copy to a new transformation")
    copy = farm.transformations.get("t-2")
    assert (copy.blocks, copy.inputs, copy.outputs) == (original.blocks, original.inputs, original.outputs)

    analyst.bench.session.show("workspace", "t")
    analyst.click("More", within=analyst.page.header)
    analyst.choose("Delete…")
    analyst.click("Delete")
    assert "Workspaces" not in analyst.tree()
