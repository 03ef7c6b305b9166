import pytest

from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.names import TableId, default_output, id_from_name


@pytest.mark.parametrize(
    ("text", "stage", "label"),
    [("in.c-cafe.sales", "in", "cafe.sales"), ("out_main.t", "out", "out_main.t"), ("raw.t", "", "raw.t")],
)
def test_table_ids(text, stage, label):
    table_id = TableId.parse(text)
    assert (str(table_id), table_id.bucket.stage, table_id.label) == (text, stage, label)


@pytest.mark.parametrize("text", ["sales", "in.c-cafe", "in.c-cafe.", "a.b.c", "main.t", "_tablemill.t", 'in.c-a.b"c'])
def test_bad_table_ids(text):
    with pytest.raises(InvalidInput):
        TableId.parse(text)


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("Staffing outlook", "staffing-outlook"),
        ("../a/b", "a-b"),
        ("?", "transformation"),
        ("Con", "con-transformation"),
    ],
)
def test_an_id_is_a_safe_folder_name(name, id):
    assert id_from_name(name) == id


def test_the_proposed_output():
    assert str(default_output("Café sales (new)", "top 10")) == "out.c-Cafe-sales-new.top_10"


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("in.c-farm.feed", ""),
        ("out.c-farm.feed", ""),
        ("in.c-farm.hen", "in.c-farm.hens"),
        ("in.c-farm.HENS", "in.c-farm.hens"),
        ("in.c-frm.hens", "in.c-farm.hens"),
        ("in.c-farm.sales", "in.c-shop.sales"),
        ("in.c-mill", ""),
        ("in.c-frm", "in.c-farm"),
    ],
)
def test_only_a_like_name_is_suggested_whatever_the_bucket(name, meant):
    error = NotFound.among("table", name, ["in.c-farm.hens", "in.c-shop.sales", "in.c-farm"])
    assert str(error).partition("Did you mean ")[2].removesuffix("?") == meant
