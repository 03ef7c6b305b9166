from tablemill.api.operations.connections import AddConnection
from tablemill.databases.sql_database import SqlDatabase
from tests.support import create, rows

SQL = "CREATE TABLE result AS\nSELECT hen, sum(n * price) FROM eggs JOIN prices USING (hen) GROUP BY 1 ORDER BY 1"


def test_a_transformation_is_moved_to_a_server_and_reads_and_writes_tables_there(
    analyst, farm, postgresql, monkeypatch
):
    postgresql.sql("CREATE TABLE prices AS SELECT * FROM (VALUES ('a', 2), ('b', 3)) v (hen, price)")
    farm.apply(AddConnection("pg", postgresql.url))
    create(farm, SQL, {"eggs": "in.c-farm.eggs"})
    analyst.look()
    analyst.open("t")
    analyst.click("Language")
    analyst.choose("PostgreSQL on pg")
    assert analyst.sees("Only your account's rights limit") and analyst.sees("Undo stops at Storage")
    analyst.click("Read a table…")
    assert analyst.find("Table").itemText(0) == "prices"
    analyst.fill("Table", "prices")
    analyst.settle()
    analyst.click("Apply")
    analyst.click("Write a table…")
    analyst.fill("Table in the SQL", "result")
    analyst.fill("Table", "prices")
    assert analyst.sees("That table exists")
    analyst.fill("Table", "worth")
    analyst.click("Apply")
    analyst.click("Run", settle=False)
    analyst.wait(lambda: analyst.dialog)
    assert analyst.sees("can do all that your account may")
    analyst.click("Trust and run")
    assert rows(farm) == [("a", "14"), ("b", "15")] and analyst.sees("on the server cannot be undone")
    output = analyst.page.output
    output.choice.setCurrentText("worth on pg")
    output.choice.activated.emit(1)
    assert analyst.cells(output.server.data.grid) == [("a", "14"), ("b", "15")]
    postgresql.sql("UPDATE prices SET price = 1")
    analyst.click("Run")
    assert analyst.cells(output.server.data.grid) == [("a", "7"), ("b", "5")]
    postgresql.sql("UPDATE prices SET price = 2")
    analyst.press("F6")
    assert analyst.cells(output.server.data.grid) == [("a", "14"), ("b", "10")]
    result = next(line.node for line in analyst.bench.navigator.tree.rows.lines if line.node.label == "result")
    assert result.icon_colour == "muted" and "always runs" in result.tip

    monkeypatch.setattr(SqlDatabase, "connect", None)  # from here on, nothing may contact the server
    analyst.page.take_focus()
    analyst.press("Ctrl+End")
    analyst.type(" LIMIT 5")
    analyst.click("Canvas")
    details = [node.detail for node in analyst.page.canvas.view.shown.nodes.values()]
    assert {"input on the server", "output on the server"} <= set(details) and not analyst.page.analysis.marks()
