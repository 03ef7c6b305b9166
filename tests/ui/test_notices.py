from tablemill.api.operations.storage import DeleteTable
from tests.support import create, upload


def errors(analyst):
    return [notice.text for notice in analyst.window.notices.shown.values() if notice.is_error]


def test_an_error_goes_when_the_same_action_succeeds_and_not_for_another(analyst, farm):
    session = analyst.bench.session
    session.apply(DeleteTable("in.c-farm.hens"))
    session.apply(DeleteTable("in.c-farm.eggs"))
    analyst.settle()
    assert ["hens" in text for text in errors(analyst)] == [True]
    upload(farm, "in.c-farm.hens", "n\n1\n")
    session.apply(DeleteTable("in.c-farm.hens"))
    analyst.settle()
    assert errors(analyst) == []


def test_a_failed_update_is_forgotten_once_the_transformation_has_run_well(analyst, farm):
    create(farm, "CREATE TABLE result AS SELECT *, random() AS r FROM hens", {"hens": "in.c-farm.hens"})
    analyst.look()
    analyst.press("F6")
    analyst.look()
    assert [text[:9] for text in errors(analyst)] == ["t failed."]
    upload(farm, "in.c-farm.hens", "n\n1\n")
    analyst.row_menu("t", "Run")
    analyst.look()
    assert errors(analyst) == []

    def colour():
        return next(n.node for n in analyst.bench.navigator.tree.rows.lines if n.node.label == "result").icon_colour

    assert colour() == "muted"  # that every update runs it does not make it out of date
    upload(farm, "in.c-farm.hens", "n\n2\n")
    analyst.look()
    assert colour() == "warning"


def test_a_refusal_goes_with_the_next_edit(analyst, farm):
    create(farm, "SELECT 1")
    analyst.look()
    analyst.row_menu("t", "Duplicate")
    analyst.page.header.name.renamed.emit("t")
    assert len(errors(analyst)) == 1
    analyst.page.header.name.renamed.emit("Better")
    assert errors(analyst) == []
