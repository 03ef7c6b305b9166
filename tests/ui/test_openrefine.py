import pytest
from PySide6.QtGui import QDesktopServices

from tablemill.engine.executors.openrefine import installation
from tablemill.ui.features.openrefine import OpenRefineFeature
from tests.openrefine.real import TABLE, facet, processes_in, remove_rows, transform
from tests.programs import debian_program
from tests.support import rows, upload

OUTPUT = "out.c-eggs-refined.eggs"


def test_the_window_says_how_to_get_openrefine(analyst, monkeypatch):
    monkeypatch.setattr(installation, "_homes", list)
    analyst.open("eggs")
    analyst.press("Ctrl+K")
    analyst.type("Open in OpenRefine")
    analyst.settle()
    analyst.press("Return")
    assert analyst.sees("Get it from openrefine.org")
    analyst.click("Close")
    assert not analyst.sees("openrefine.org")


@pytest.mark.slow
@pytest.mark.unix("Debian's OpenRefine")
def test_steps_come_back_from_openrefine_even_after_a_restart(start_window, farm, monkeypatch):
    debian_program("openrefine", "openrefine")
    pages = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: pages.append(url.toString()) or True)
    analyst = start_window(farm.path)

    def in_the_browser(command, **fields):
        [opened] = analyst.bench.findChild(OpenRefineFeature).running.values()
        assert pages[-1] == opened.page and opened.page.startswith("http://127.0.0.1:")
        opened._server.post(command, **fields)

    analyst.open("eggs")
    analyst.row_menu("eggs", "Open in OpenRefine")
    in_the_browser("apply-operations", operations=[transform("hen", "value.toUppercase()")])
    analyst.wait(lambda: analyst.sees("Text transform"))
    analyst.click("Bring the steps back")
    analyst.press("F5")
    assert rows(farm, OUTPUT) == [("A", "3"), ("B", "5"), ("A", "4")]

    upload(farm, TABLE, "hen,n\nc,1\nd,2\n")
    analyst.click("Continue in OpenRefine")
    in_the_browser("apply-operations", operations=[remove_rows(facet("hen", "C"))])
    analyst.window.close()
    assert analyst.sees("1 step on eggs did not come back")
    analyst.dialog.accept()
    analyst.wait(lambda: not processes_in(farm.path))

    analyst = start_window(farm.path)
    assert "In OpenRefine" in analyst.tree()
    analyst.click("Bring the steps back")
    assert [code.name for _, code in analyst.page.document.value.codes()] == ["From OpenRefine", "From OpenRefine 2"]
    analyst.press("F5")
    assert rows(farm, OUTPUT) == [("D", "2")]
    assert "In OpenRefine" not in analyst.tree()
