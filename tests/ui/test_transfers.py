"""Loading from a database and writing to it, as an analyst does."""

from tablemill.model.flows import WriteTask
from tablemill.model.transfers import WriteMode
from tests.support import connect
from tests.ui.test_connections import page_of, tables_shown


def connected(analyst, farm, database):
    connect(farm, database.url)
    analyst.look()


def test_a_table_is_loaded_by_its_watermark_and_follows_updates(analyst, farm, postgresql):
    postgresql.sql("CREATE TABLE orders (id int PRIMARY KEY, total numeric, changed date)")
    postgresql.sql("INSERT INTO orders VALUES (1, 'NaN', '2025-01-01'), (2, 7.5, '2025-01-02')")
    connected(analyst, farm, postgresql)
    analyst.open("pg")
    page_of(analyst).tree.setCurrentItem(tables_shown(analyst)["orders"])
    analyst.settle()
    analyst.click("Load into Storage…")
    assert analyst.sees('The column "total" is text')
    analyst.fill("A reload reads", "New rows by changed")
    assert analyst.find("Primary key").placeholderText() == "id"
    analyst.click("Load")
    assert analyst.sees("linked to public.orders in pg, by the watermark changed")
    postgresql.sql("UPDATE orders SET total = 8, changed = '2025-01-03' WHERE id = 1")
    analyst.press("F6")
    assert analyst.sees("Reloaded 1 table")
    assert analyst.cells(analyst.bench.tabs.page.grid) == [("2", "7.5", "2025-01-02"), ("1", "8", "2025-01-03")]
    analyst.click("Reload from database")
    assert analyst.sees("nothing new")
    analyst.row_menu("orders", "Load settings…")
    assert analyst.sees("keeps its rows, and gets the new ones")


def test_a_query_is_mended_in_the_dialog(analyst, farm, postgresql):
    connected(analyst, farm, postgresql)
    analyst.choose("Load from a database…")
    analyst.fill("Read", "A query")
    analyst.find("Query").setPlainText("SELECT 1 / 0 AS n")
    analyst.click("Load")
    assert analyst.sees("division by zero")
    analyst.find("Query").setPlainText("SELECT 6 * 7 AS n")
    analyst.click("Preview")
    assert analyst.dialog.preview.item(0, 0).text() == "42"
    analyst.click("Load")
    assert analyst.sees("Loaded in.c-pg.query: 1 row")


def test_a_table_that_exists_is_written_only_when_the_user_says_how(analyst, farm, postgresql):
    connected(analyst, farm, postgresql)
    analyst.row_menu("eggs", "Write to a database…")
    assert analyst.sees("a new table of 3 rows")
    analyst.fill("Table there", "Laid eggs")
    analyst.click("Write")
    analyst.row_menu("eggs", "Write to a database…")
    assert analyst.sees("That table exists")
    analyst.click("Write")
    assert analyst.sees("exists already")
    analyst.fill("If it exists", "Add rows")
    analyst.click("Write")
    assert analyst.sees("Wrote 3 rows to Laid eggs in pg, added to its rows")
    assert postgresql.sql('SELECT count(*) FROM "Laid eggs"') == [(6,)]


def test_a_flow_gets_a_task_that_writes(analyst, farm, postgresql):
    connected(analyst, farm, postgresql)
    analyst.choose("New flow…")
    analyst.fill("Name", "Night")
    analyst.click("Create")
    analyst.click("+ Write")
    analyst.fill("Table there", "eggs")
    analyst.click("Add")
    analyst.bench.reasons_to_stay()
    task = WriteTask(
        id="write-eggs", table="in.c-farm.eggs", connection="pg", destination="eggs", mode=WriteMode.REPLACE
    )
    assert list(farm.flows.get("night").tasks()) == [task]
