import re
from datetime import date
from zipfile import ZipFile

import pytest
from python_calamine import CalamineWorkbook

from tablemill.api.operations.files import ExportTable
from tablemill.api.operations.formats import FormatColumn
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.formats import DisplayFormat
from tablemill.model.names import TableId
from tablemill.model.steps import Step
from tests.support import command, create, upload

SALES, EUROS, WHOLE = "in.c-shop.sales", DisplayFormat(True, 2, currency="€"), DisplayFormat(decimals=0)


@pytest.fixture
def shop(project):
    upload(project, SALES, "day,net\n2026-03-01,1234.5\n")
    return project


def read_workbook(path):
    """The values of its first row of data, and the number formats that are not built into Excel."""
    values = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()[1]
    with ZipFile(path) as book:
        return values, re.findall('formatCode="(.*?)"', book.read("xl/styles.xml").decode().replace("&quot;", "'"))


def formats(project, table_id):
    return project.storage.sheet(project.storage.table(TableId.parse(table_id)), project.storage.tables()).formats


def test_a_format_outlives_a_load_and_passes_down_a_chain_until_a_table_has_its_own(shop):
    for name, source, query in [("a", SALES, "FROM t"), ("b", "out.c-x.a", "SELECT sum(net) AS NET FROM t")]:
        made = create(shop, f"CREATE TABLE r AS {query}", {"t": source}, {"r": f"out.c-x.{name}"}, name=name)
        assert shop.jobs.run(made).problem is None
    shop.apply(FormatColumn(SALES, "net", EUROS))
    upload(shop, SALES, "day,net\n2026-04-01,7.5\n")
    assert formats(shop, "out.c-x.b") == {"NET": EUROS}
    shop.apply(FormatColumn("out.c-x.a", "net", WHOLE))
    assert (formats(shop, SALES), formats(shop, "out.c-x.b")) == ({"net": EUROS}, {"NET": WHOLE})
    shop.apply(FormatColumn("out.c-x.a", "net"))
    assert formats(shop, "out.c-x.a") == {"net": EUROS}


def test_a_format_follows_the_steps_that_keep_a_columns_unit(shop):
    shop.apply(FormatColumn(SALES, "net", EUROS))
    summaries = [{"column": "amount", "function": function, "name": function} for function in ("max", "count")]
    forms = [
        ("rename_columns", {"renames": [{"column": "net", "name": "amount"}]}),
        ("group_by", {"group_by_columns": ["day"], "period": "month", "aggregated_columns": summaries}),
        ("formula", {"formula": "[max] + [max]", "result_name": "twice"}),
        ("formula", {"formula": "[max] / [max]", "result_name": "ratio"}),
        ("formula", {"formula": "[max] - [count]", "result_name": "mixed"}),
    ]
    script = "".join(
        f"/* ===== CODE: {at} ===== */\n{Step(id, (f't{at}',), f't{at + 1}', values).script()}\n"
        for at, (id, values) in enumerate(forms)
    )
    made = create(shop, f"/* ===== BLOCK: Steps ===== */\n{script}", {"t0": SALES}, {"t5": "out.c-x.a"})
    assert shop.jobs.run(made).problem is None
    assert formats(shop, "out.c-x.a") == {"month": DisplayFormat(date="mmm yyyy"), "max": EUROS, "twice": EUROS}


def test_a_format_must_suit_a_column_that_exists(shop):
    with pytest.raises(InvalidInput, match="format for numbers, and day holds none"):
        shop.apply(FormatColumn(SALES, "day", EUROS))
    with pytest.raises(NotFound, match='no column "nett"'):
        shop.apply(FormatColumn(SALES, "nett", EUROS))


def test_the_command_formats_a_workbook_and_leaves_a_csv_file_exact(shop, tmp_path):
    done = command(shop, "storage", "format-column", "--table-id", SALES, "--column", "day", "--date", "d mmm yyyy")
    assert (done.returncode, "31 Jan 2026" in done.stdout) == (0, True)
    shop.apply(FormatColumn(SALES, "net", EUROS))
    for name in ("out.xlsx", "out.csv"):
        shop.apply(ExportTable(SALES, tmp_path / name))
    assert read_workbook(tmp_path / "out.xlsx") == ([date(2026, 3, 1), 1234.5], [r"d\ mmm\ yyyy", "'€'#,##0.00"])
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()[1] == "2026-03-01,1234.5"
