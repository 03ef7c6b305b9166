import sqlite3

from PySide6.QtCore import Qt

from tablemill.api.operations.connections import AddConnection
from tablemill.model.addresses import AddressParts
from tests.servers import PASSWORD


def page_of(analyst):
    return analyst.bench.tabs.page.page


def tables_shown(analyst):
    items = page_of(analyst).tree.findItems("", Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive)
    return {item.text(0): item for item in items if item.parent() and not item.isHidden()}


def test_a_server_is_connected_tested_and_browsed(analyst, postgresql, farm):
    postgresql.sql("CREATE TABLE hens AS SELECT 1 AS id; CREATE SCHEMA books; CREATE TABLE books.ledger (n int)")
    address = AddressParts.of(postgresql.url)
    analyst.open("More")
    analyst.open("New connection")
    typed = {"Name": "Shop", "Host": address.host, "Port": address.port, "Database": address.place, "User": "analyst"}
    for name, text in (typed | {"Password": "wrong"}).items():
        analyst.fill(name, text)
    assert analyst.find("Address").text() == postgresql.url
    analyst.click("Test")
    assert analyst.sees("refused the password")
    analyst.fill("Password", PASSWORD)
    analyst.click("Test")
    assert analyst.sees("Connected to PostgreSQL")
    analyst.click("Create")
    assert analyst.sees("no keychain") and "Shop" in analyst.tree()
    assert list(tables_shown(analyst)) == ["hens"]
    page_of(analyst).tree.setCurrentItem(tables_shown(analyst)["hens"])
    analyst.settle()
    assert analyst.cells(page_of(analyst).view.data.grid) == [("1",)]
    analyst.fill("Search tables", "led")
    analyst.settle()
    assert list(tables_shown(analyst)) == ["ledger"]
    assert not [path for path in farm.path.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]


def test_a_pasted_address_fills_the_fields_and_gives_up_its_password(analyst, farm):
    analyst.choose("New connection…")
    analyst.fill("Address", "mysql://ann:hunter2@127.0.0.1:1/shop?ssl_verify_cert=true")
    assert [analyst.find(name).text() for name in ("Host", "Port", "Database")] == ["127.0.0.1", "1", "shop"]
    analyst.fill("User", "bo@corp")
    assert analyst.find("Password").text() == "hunter2"
    analyst.click("Create")
    assert farm.connections.get("shop").url == "mysql://bo%40corp@127.0.0.1:1/shop?ssl_verify_cert=true"
    assert analyst.sees("Could not connect to shop")


def test_a_dropped_database_file_becomes_one_connection(analyst, tmp_path):
    sqlite3.connect(path := tmp_path / "Shop.data").execute("CREATE TABLE items (a)").connection.close()
    for _ in range(2):
        analyst.drop(analyst.bench.navigator, [path])
        assert analyst.tree().count("Shop") == 1 and not analyst.dialog
        assert list(tables_shown(analyst)) == ["items"]


def test_a_tab_from_last_time_contacts_nobody_and_a_changed_address_is_asked_about(start_window, farm, postgresql):
    farm.apply(AddConnection("pg", postgresql.url))
    (analyst := start_window(farm.path)).open("pg")
    assert analyst.sees("PostgreSQL 1")
    analyst.window.close()
    (file := farm.path / "connections/pg.toml").write_text(file.read_text().replace(postgresql.url[-6:], "other"))
    analyst = start_window()
    assert analyst.sees("Not connected.")
    analyst.click("Connect", settle=False)
    analyst.wait(lambda: analyst.dialog)
    assert analyst.sees("Its address has changed")
    analyst.click("Cancel")
    assert analyst.sees("pg was not used")
