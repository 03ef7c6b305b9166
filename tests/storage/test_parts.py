"""A load adds a part and strikes rows. Whatever the parts are, the table reads as a plain one would."""

import duckdb
import pytest

from tablemill.api.operations.files import ReloadTable, UploadFiles
from tablemill.api.operations.storage import CreateAlias, CreateSnapshot, ReclaimSpace, Redo, RestoreSnapshot, Undo
from tablemill.model.browsing import View
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.names import TableId
from tablemill.model.tables import RowFilter, Sort
from tablemill.model.task import Task
from tablemill.storage.loading import Load
from tests.support import result_of, rows

SALES = "in.c-shop.sales"
SALES_ID = TableId.parse(SALES)


def load(project, select, key=()):
    with project.storage.changing("Load", Task()) as change:
        return change.load(SALES_ID, f"({select})", Load(incremental=True, primary_key=key))


def numbers(project, table_id=SALES):
    return [tuple(map(int, row)) for row in rows(project, table_id)]


def add_file(project, name, text, **options):
    (path := project.path / name).write_text(text)
    project.apply(UploadFiles((Upload(SALES, path, ImportOptions(incremental=True, **options)),)))
    return path


@pytest.fixture
def upserted(project):
    """Has a large part with two rows struck. Returns the rows that a plain table would have."""
    load(project, "SELECT range AS id, 0 AS v FROM range(1000)", ["id"])
    load(project, "FROM (VALUES (7::BIGINT, 1), (2000, 1), (3, 1)) t(id, v)")
    return [(id, 0) for id in range(1000) if id not in (3, 7)] + [(7, 1), (2000, 1), (3, 1)]


def test_an_upsert_leaves_the_earlier_part_as_it_is(project, upserted):
    assert [(part.rows, part.struck) for part in project.storage.table(SALES_ID).parts] == [(1000, 2), (3, 0)]
    assert numbers(project) == upserted


def test_a_part_is_written_again_once_many_of_its_rows_are_struck(project, upserted):
    table = load(project, "SELECT range AS id, 2 AS v FROM range(100)")
    assert [(part.rows, part.struck) for part in table.parts] == [(900, 0), (1, 0), (100, 0)]
    assert numbers(project) == [row for row in upserted if row[0] >= 100] + [(id, 2) for id in range(100)]


def test_a_part_sheds_its_struck_rows_when_loads_have_moved_on(project, upserted):
    for day in range(8):
        table = load(project, f"SELECT range AS id, 2 AS v FROM range({3000 + 5 * day}, {3005 + 5 * day})")
    assert [(part.rows, part.struck) for part in table.parts[:1]] == [(998, 0)]
    assert numbers(project) == upserted + [(id, 2) for id in range(3000, 3040)]


def test_struck_rows_stay_struck_through_undo_snapshots_and_compaction(project, upserted):
    snapshot = project.apply(CreateSnapshot(SALES, "kept")).result
    load(project, "SELECT 500::BIGINT AS id, 2 AS v")
    later = numbers(project)
    project.apply(Undo())
    assert numbers(project) == upserted
    project.apply(Redo())
    project.apply(ReclaimSpace(forget_history=True))
    project.apply(RestoreSnapshot(snapshot.id, "in.c-shop.restored"))
    assert (numbers(project), numbers(project, "in.c-shop.restored")) == (later, upserted)


def test_aliases_sorted_sheets_jobs_and_other_clients_read_the_same_rows(project, upserted):
    project.apply(CreateAlias("in.c-shop.new", SALES, RowFilter("v", ("1",))))
    assert numbers(project, "in.c-shop.new") == upserted[-3:]
    sheet = project.storage.sheet(project.storage.table(SALES_ID))
    assert sheet.rows(View(Sort("v", True)), range(4), Task()) == [("7", "1"), ("2000", "1"), ("3", "1"), ("0", "0")]
    assert result_of(project, "CREATE TABLE result AS FROM s", {"s": SALES}) == rows(project, SALES)
    project.close()
    with duckdb.connect(project.path / "storage.duckdb", read_only=True) as client:
        assert client.execute('FROM "in.c-shop".sales').fetchall() == upserted


def test_a_column_named_rowid_does_not_decide_which_rows_are_struck(project):
    load(project, "SELECT range AS id, 5 AS rowid FROM range(500)", ["id"])
    load(project, "SELECT 9::BIGINT AS id, 6 AS rowid")
    assert numbers(project) == [(id, 5) for id in range(500) if id != 9] + [(9, 6)]


def test_earlier_parts_follow_a_new_column_and_a_wider_type_unwritten(project):
    first = load(project, "SELECT 1 AS id, 2 AS v")
    table = load(project, "SELECT 2 AS id, 2.5 AS v, 'new' AS note")
    assert table.parts[0].number == first.parts[0].number
    assert rows(project, SALES) == [("1", "2.0", None), ("2", "2.5", "new")]


def test_merged_parts_keep_the_order_and_each_rows_file(project):
    paths = [add_file(project, f"{day}.csv", f"day,n\n{day},1\n{day},2\n", linked=True) for day in range(1, 13)]
    assert len(project.storage.table(SALES_ID).parts) <= 8
    paths[1].write_text("day,n\n2,1\n2,3\n2,4\n")
    project.apply(ReloadTable(SALES, only_linked=True))
    assert numbers(project) == [(day, n) for day in range(1, 13) for n in ((1, 3, 4) if day == 2 else (1, 2))]


def test_a_row_comes_back_when_the_file_that_replaced_it_drops_its_key(project):
    add_file(project, "first.csv", "id,v\n1,10\n2,20\n", primary_key=("id",))
    corrections = add_file(project, "corrections.csv", "id,v\n2,21\n3,31\n")
    corrections.write_text("id,v\n3,31\n")
    project.apply(ReloadTable(SALES))
    assert numbers(project) == [(1, 10), (2, 20), (3, 31)]


def test_many_loads_from_one_process_use_their_space_again(project):
    sizes = []
    for turn in range(40):
        with project.storage.changing("Load", Task()) as change:
            change.load(SALES_ID, f"(SELECT hash(range + {turn}) AS v FROM range(150000))", Load())
        sizes.append(project.storage.size())
    assert sizes[-1] <= 1.1 * max(sizes[:20])
