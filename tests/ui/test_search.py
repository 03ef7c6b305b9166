from tablemill.api import Project
from tablemill.model.steps import step_in
from tablemill.ui.app.help import Manual
from tablemill.ui.components.chart.chart_pane import ChartPane
from tablemill.ui.features.reports.part_cards import PartCards


def search(analyst, text):
    analyst.press("Ctrl+K")
    analyst.fill("Search everything", text)
    analyst.settle()
    return analyst.tree()


def test_search_knows_an_analysts_words_and_asks_for_the_table(analyst):
    for word, found in {
        "pivot": "Pivot a table",
        "graphs": "Chart a table",
        "vlookup": "Join by ID",
        "key primary": "Set a table's primary key",
        "excel": "Import files…",
    }.items():
        assert found in search(analyst, word)
    search(analyst, "chart")
    analyst.press("Return")
    analyst.click("Continue")
    assert analyst.bench.tabs.page.findChild(ChartPane).isVisible()
    search(analyst, "remove duplicates")
    analyst.press("Return")
    value = analyst.page.document.value
    steps = [step_in(code.script).id for _, code in value.codes()]
    assert (value.inputs[0].source, steps) == ("in.c-farm.eggs", ["remove_duplicates"])


def test_search_leads_to_a_part_of_a_report_and_to_a_heading_of_the_manual(start_window, tmp_path):
    Project.create(tmp_path / "close", "month-end").close()
    analyst = start_window(tmp_path / "close")
    search(analyst, "pivot")
    analyst.open("Regions against budget")
    parts = analyst.bench.session.reports.listing.documents[0].parts
    selected = analyst.bench.tabs.page.findChild(PartCards).selected
    assert [part.title for part in parts if part.id == selected] == ["Regions against budget"]
    search(analyst, "chart")
    analyst.open("Draw a chart")
    manual = analyst.window.findChild(Manual)
    assert "Draw a chart" in manual.text.toPlainText() and manual.text.verticalScrollBar().value() > 0
