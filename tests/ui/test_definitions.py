"""Variables, shared code, versions, the trash and the search for everything."""

from dataclasses import replace

from tests.support import create, rows

IN = {"eggs": "in.c-farm.eggs"}


def open_script(analyst, farm, script, **settings):
    create(farm, script, IN, **settings)
    analyst.look()
    analyst.open("t")


def test_a_variable_is_defined_completed_and_overridden(analyst, farm):
    open_script(analyst, farm, "CREATE TABLE result AS SELECT count(*) FROM eggs WHERE n > {{ least }}")
    analyst.click("Define least…")
    analyst.type("3")
    analyst.click("+ Value set")
    analyst.type("Strict")
    analyst.fill("Value of variable 1 in set 1", "4")
    analyst.click("Apply")
    assert not analyst.sees("has no value")

    editor = analyst.find("SQL")
    editor.setFocus()
    analyst.press("Ctrl+End")
    analyst.type(" AND 0 < {{")
    assert [(each.label, each.detail) for each in editor.popup.suggestions] == [("least", "3")]
    analyst.press("Return", "F5")
    assert rows(farm) == [("2",)]
    analyst.click("Run with…")
    analyst.fill("Start from", "Strict")
    analyst.click("Run")
    assert (rows(farm), farm.transformations.get("t").variables) == ([("1",)], {"least": "3"})


def test_a_code_is_shared_edited_for_all_and_turned_into_a_copy(analyst, farm):
    open_script(analyst, farm, "/* = CODE: Tidy = */\nCREATE OR REPLACE TABLE result AS SELECT 1")
    analyst.click("More", within=analyst.find("Tidy"))
    analyst.choose("Make it shared code")
    assert analyst.find("SQL").isReadOnly()
    analyst.click("+ Shared")
    analyst.click("Insert a copy")
    analyst.wait(lambda: analyst.page.document.is_saved)
    analyst.look()

    analyst.open("Tidy")
    assert analyst.find("t")
    editor = analyst.find("SQL")
    editor.replace(len(editor.text), len(editor.text), "0")
    analyst.wait(lambda: analyst.page.document.is_saved)
    analyst.look()
    analyst.row_menu("Tidy", "Delete…")
    assert analyst.sees("will fail until it is restored: t")
    analyst.click("Cancel")

    analyst.open("t")
    analyst.click("More", within=analyst.find("Tidy"))
    analyst.choose("Turn into a copy")
    assert [(code.script[-2:], code.is_shared) for _, code in analyst.page.document.value.codes()] == [
        ("10", False),
        (" 1", False),
    ]


def test_versions_are_compared_rolled_back_and_copied(analyst, farm):
    open_script(analyst, farm, "SELECT 1")
    analyst.find("SQL").replace(7, 8, "2")
    analyst.wait(lambda: analyst.page.document.version == 2)
    analyst.click("Versions")
    page = analyst.bench.tabs.page
    shaded = [
        [m.cursor.block().text() for m in side.extraSelections()] for side in (page.comparison.old, page.comparison.new)
    ]
    assert (page.list.topLevelItem(0).text(2), shaded) == ("Edit code Code 1", [["SELECT 1"], ["SELECT 2"]])
    analyst.click("Copy to a new transformation")
    assert analyst.page.document.value.name == "t version 2"

    analyst.row_menu("t", "Versions")
    page.list.setCurrentItem(page.list.topLevelItem(1))
    analyst.click("Roll back to it")
    analyst.wait(lambda: analyst.page.document.version == 3)
    assert analyst.find("SQL").text == "SELECT 1"


def test_the_trash_gives_back(analyst, farm):
    original = create(farm, "SELECT 1")
    farm.transformations.delete("t")
    analyst.choose("Trash")
    analyst.click("Restore t")
    assert analyst.page.document.value == original


def test_the_trash_gives_a_flow_back(analyst, farm):
    flow = farm.flows.create(farm.flows.draft("Nightly")).document
    farm.flows.delete(flow.id)
    analyst.choose("Trash")
    analyst.click("Restore Nightly")
    assert farm.flows.listing().documents == [flow] == [analyst.bench.tabs.page.page.document.value]
    analyst.choose("Trash")
    assert analyst.sees("Nothing.")


def test_search_finds_code_text_and_actions(analyst, farm):
    create(farm, "/* = CODE: A = */\nSELECT 1,\n  'needle'\n/* = CODE: B = */\nSELECT 2")
    analyst.look()
    analyst.press("Ctrl+K")
    analyst.type("NEEDLE\n")
    editor = analyst.page.focused_editor()
    assert editor.text[editor.span[0] :] == "needle'"
    analyst.press("Ctrl+K")
    analyst.type("all jobs\n")
    assert analyst.bench.tabs.page.windowTitle() == "Jobs"


def test_a_long_pasted_value_stays_whole(analyst, farm):
    ids = ", ".join(map(str, range(10_000)))
    open_script(analyst, farm, "SELECT 1", variables={"ids": "1"})
    analyst.click("ids")
    analyst.find("Default of variable 1").setText(ids)
    analyst.click("Apply")
    analyst.press("Ctrl+F5")
    analyst.find("ids").insert(", -1")
    assert (analyst.page.document.value.variables["ids"], analyst.find("ids").text()) == (ids, f"{ids}, -1")


def test_a_roll_back_does_not_take_the_name_of_another(analyst, farm):
    first = create(farm, "SELECT 1")
    farm.transformations.save(first, replace(first, name="u", description="later"), "Rename")
    create(farm, "SELECT 2")
    analyst.look()
    analyst.row_menu("u", "Versions")
    analyst.bench.tabs.page.list.setFocus()
    analyst.press("Down")
    analyst.click("Roll back to it")
    assert analyst.page.document.value == replace(first, name="u")


def test_undoing_a_rename_to_a_name_that_is_taken_by_now_blocks_no_later_edit(analyst, farm):
    open_script(analyst, farm, "SELECT 1")
    document = analyst.page.document
    document.edit("Rename to u", replace(document.value, name="u"))
    analyst.wait(lambda: document.is_saved)
    create(farm, "SELECT 2")
    document.undo_stack.undo()
    analyst.wait(lambda: analyst.sees('The name "t" is taken by now'))
    document.edit("Describe", replace(document.value, description="Later"))
    analyst.wait(lambda: document.is_saved)
    assert [(d.name, d.description) for d in farm.transformations.listing().documents] == [("t", ""), ("u", "Later")]
