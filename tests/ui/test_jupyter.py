from types import SimpleNamespace

from tests.notebooks.support import save_cells, workspace, write_csv
from tests.support import rows


def test_without_jupyterlab_the_window_says_how_to_get_it(analyst, farm, monkeypatch):
    monkeypatch.setattr("tablemill.engine.executors.process.installed.python_program", lambda _: None)
    workspace(farm)
    analyst.look()
    analyst.row_menu("w", "Open in JupyterLab")
    assert analyst.sees("pip install jupyterlab polars")


def test_tables_arrive_by_themselves_and_cells_become_a_transformation(analyst, farm, monkeypatch, tmp_path):
    opened, server = [], SimpleNamespace(is_running=True, launcher=tmp_path / "open.html", close=lambda: None)
    monkeypatch.setattr("tablemill.engine.notebooks.notebook.JupyterServer", lambda *_: server)
    monkeypatch.setattr("tablemill.engine.notebooks.notebook.find_jupyterlab", lambda: "jupyter-lab")
    monkeypatch.setattr("PySide6.QtGui.QDesktopServices.openUrl", lambda url: not opened.append(url.toLocalFile()))
    workspace(farm, outputs={"laid": "out.c-w.laid"})
    analyst.look()
    analyst.open("w")
    analyst.click("Open")
    assert opened == [str(server.launcher)]

    write_csv(farm, "laid.csv", "n\n1\n")
    analyst.wait(lambda: analyst.sees("The notebook wrote laid"))
    analyst.settle()
    analyst.click("laid", within=analyst.page.tables)
    assert analyst.cells(analyst.page.previews.data.grid) == [("1",)]
    write_csv(farm, "laid.csv", "n\n22\n")
    write_csv(farm, "ragged.csv", "n\n1,2\n")
    analyst.click("Unload")
    assert rows(farm, "out.c-w.laid") == [("22",)]

    analyst.click("Stop")
    analyst.click("Stop")
    assert analyst.sees("table ragged cannot be read")
    save_cells(farm, "%matplotlib inline\noutputs['laid'] = inputs['eggs']")
    analyst.click("Make a transformation…")
    assert analyst.sees("%matplotlib")
    analyst.fill("Name", "Laid")
    analyst.click("Create")
    assert analyst.page.document.value == farm.transformations.get("laid")
