"""Every mapping option, as Keboola's JSON writes it."""

import json
from dataclasses import replace

import pytest

from tablemill.api.operations.files import UploadFiles
from tablemill.api.operations.storage import Undo
from tablemill.model.errors import InvalidInput
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.mappings import parse_storage_json
from tablemill.model.names import TableId
from tests.support import RESULT, draft, rows, table_ids, upload

SOURCE, COPY = "in.c-m.src", "CREATE TABLE result AS FROM src"
PEOPLE = "id,city,born\n1,L'Aquila,2000-01-01\n2,Brno,\n3,,2002-03-04\n"


def storage_json(inputs, outputs):
    return json.dumps({"input": {"tables": inputs}, "output": {"tables": outputs}})


def run_mapped(project, script, inputs, outputs):
    inputs, outputs = parse_storage_json(storage_json(inputs, outputs))
    return project.jobs.run(replace(draft(project, script), inputs=inputs, outputs=outputs))


def copy(project, script=COPY, **options):
    return run_mapped(project, script, [{"source": SOURCE, **options}], [{"source": "result", "destination": RESULT}])


def write(project, query, **options):
    script = f"CREATE TABLE result AS {query}"
    return run_mapped(project, script, [], [{"source": "result", "destination": RESULT, **options}])


def day_in(**values):
    return {"where_filters": [{"column": "day", **values}]}


def result(project):
    return sorted(rows(project), key=str)


def append(project, text, **options):
    path = project.path.parent / "more.csv"
    path.write_text(text)
    project.apply(UploadFiles((Upload(SOURCE, path, ImportOptions(incremental=True, **options)),)))


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ({"where_column": "CITY", "where_values": ["L'Aquila", "x' OR true --"]}, "1"),
        ({"where_column": "city", "where_values": ["Brno"], "where_operator": "ne"}, "13"),
        ({"where_column": "born", "where_values": ["", "2000-01-01"]}, "12"),
        ({"where_column": "id", "where_values": [3, "1.5", "x"]}, "3"),
        ({"where_column": "", "where_values": [], "where_operator": None, "days": 0, "load_type": "CLONE"}, "123"),
        ({"changed_since": "-3 days", "limit": 2}, "12"),
        ({"changed_since": "1 month ago"}, "123"),
        ({"changed_since": "2999-01-01"}, ""),
        ({"days": 1}, "123"),
    ],
)
def test_an_input_filters_rows(project, options, ids):
    upload(project, SOURCE, PEOPLE)
    assert copy(project, **options).problem is None
    assert "".join(row[0] for row in rows(project)) == ids


def test_an_input_picks_renames_and_types_columns(project):
    upload(project, SOURCE, PEOPLE)
    copy(project, column_types=[{"source": "id", "destination": "n", "type": "NUMBER", "length": "5,1"}])
    assert (project.storage.table(TableId.parse(RESULT)).columns[0].name, rows(project)[0]) == ("n", ("1.0",))
    copy(project, columns=["born", "id"], as_text=True)
    assert rows(project)[1] == ("", "2")


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"columns": ["citty"]}, 'no column "citty"'),
        ({"column_types": [{"source": "city", "type": "DATE"}]}, '"city" of in.c-m.src has "L\'Aquila"'),
        ({"column_types": [{"source": "born", "nullable": False}]}, "an empty cell"),
        ({"column_types": [{"source": "part", "type": "INTEGER"}]}, '"0.5", which is not INTEGER'),
    ],
)
def test_an_input_that_cannot_be_staged_says_why(project, options, said):
    upload(project, SOURCE, "city,born,part\nL'Aquila,,0.5\n")
    assert said in copy(project, **options).problem.message


@pytest.mark.parametrize(
    ("source", "output", "said"),
    [
        ({"where_column": "a"}, {}, "where_values"),
        ({"changed_since": "soonish"}, {}, "not a time"),
        ({"changed_since": "adaptive", "limit": 5}, {}, "limit"),
        ({"columns": ["a"], "column_types": [{"source": "b"}]}, {}, "a, b"),
        ({"column_types": [{"source": "a", "type": "INT); DROP"}]}, {}, "no type"),
        ({"wher_column": "a"}, {}, "wher_column"),
        ({}, {"delete_where_column": "a"}, "delete_where_values"),
        ({}, {"delete_where": [{"where_filters": [{"column": "a"}]}]}, "needs values"),
        ({}, {"source": "out_*"}, "both sides"),
    ],
)
def test_a_wrong_mapping_is_refused(source, output, said):
    with pytest.raises(InvalidInput, match=said):
        parse_storage_json(
            storage_json([{"source": SOURCE} | source], [{"source": "a", "destination": RESULT} | output])
        )


def test_a_whole_bucket_in_and_a_prefix_out(project):
    upload(project, "in.c-m.a", "n\n1\n")
    upload(project, "in.c-m.out_b", "n\n2\n")
    script = "CREATE TABLE out_x AS FROM a; CREATE VIEW OUT_y AS FROM out_b; CREATE TABLE other AS FROM a"
    run_mapped(project, script, [{"source": "in.c-m"}], [{"source": "out_*", "destination": "out.c-m.*"}])
    assert (table_ids(project)[2:], rows(project, "out.c-m.y")) == (["out.c-m.x", "out.c-m.y"], [("2",)])


def test_an_adaptive_input_reads_what_changed_since_the_last_success(project):
    def read():
        assert copy(project, changed_since="adaptive").problem is None
        return result(project)

    append(project, "id,n\n1,5\n2,6\n", primary_key=("id",))
    assert (len(read()), read()) == (2, [])
    append(project, "id,n\n2,60\n")
    assert copy(project, "SELECT error('stop')", changed_since="adaptive").problem
    assert read() == [("2", "60")]
    project.apply(Undo())
    assert read() == [("2", "60")]
    project.storage.reset_bookmarks("t")
    assert len(read()) == 2


def test_an_equal_row_of_text_does_not_count_as_changed(project):
    append(project, "id,n\n1,5\n2,6\n", primary_key=("id",), as_text=True)
    copy(project, changed_since="adaptive")
    append(project, "id,n\n1,5\n2,7\n")
    copy(project, changed_since="adaptive")
    assert rows(project) == [("2", "7")]


@pytest.mark.parametrize(
    "query", ["FROM src", "SELECT * EXCLUDE (_timestamp) FROM src", "FROM src WHERE _timestamp > DATE '2000-01-01'"]
)
def test_the_change_time_can_be_named_but_is_never_written(project, query):
    append(project, "n\n1\n")
    append(project, "n\n2\n")
    assert copy(project, f"CREATE TABLE result AS {query}").problem is None
    assert rows(project) == [("1",), ("2",)]


@pytest.mark.parametrize(
    ("old", "new", "type", "expected"),
    [
        ("1", "0.25", "DECIMAL(18,2)", ["1.00", "0.25"]),
        ("1::TINYINT", "5000000000", "BIGINT", ["1", "5000000000"]),
        ("99.5", "0.125", "DECIMAL(18,3)", ["99.500", "0.125"]),
        ("1", "0.1::DOUBLE", "DOUBLE", ["1.0", "0.1"]),
        (
            "DATE '2025-01-01'",
            "TIMESTAMP '2025-01-02 03:00'",
            "TIMESTAMP",
            ["2025-01-01 00:00:00", "2025-01-02 03:00:00"],
        ),
        ("'a'", "12", "VARCHAR", ["a", "12"]),
        ("1", "'12'", "INTEGER", ["1", "12"]),
        ("NULL", "DATE '2025-01-01'", "DATE", [None, "2025-01-01"]),
        ("true", "NULL", "BOOLEAN", ["true", None]),
    ],
)
def test_an_incremental_load_widens_without_loss(project, old, new, type, expected):
    write(project, f"SELECT {old} AS v")
    assert write(project, f"SELECT {new} AS V, 'x' AS added", incremental=True).problem is None
    assert project.storage.table(TableId.parse(RESULT)).columns[0].type == type
    assert rows(project) == list(zip(expected, [None, "x"], strict=True))


@pytest.mark.parametrize(
    ("query", "options", "said"),
    [
        ("SELECT 2 id, '007' n", {}, 'The column "n" is BIGINT, and cannot take the VARCHAR value "007"'),
        ("SELECT 2 id, 0.5::DOUBLE n", {}, 'The column "n"'),
        ("SELECT 2 id", {}, 'lacks "n"'),
        ("SELECT NULL id, 1 n", {}, '"id" is empty'),
        ("SELECT 7 id, unnest([1, 2]) n", {}, "id = 7"),
        ("SELECT 2 id, 1 n", {"primary_key": ["n"]}, "primary key is id"),
        ("SELECT 2 id, 1 n", {"primary_key": ["n"], "incremental": False}, "primary key is id"),
        ("SELECT 1 id, 1 n", {"deduplication_strategy": "insert"}, "already: id = 1"),
    ],
)
def test_a_load_that_would_lose_something_fails_by_name(project, query, options, said):
    write(project, "SELECT 1 id, 9007199254740993 n", primary_key=["id"])
    assert said in write(project, query, **{"incremental": True} | options).problem.message
    assert rows(project) == [("1", "9007199254740993")]


def test_equal_rows_collapse_and_the_last_can_win(project):
    write(project, "SELECT 1 id, unnest([5, 5]) n", primary_key=["id"])
    assert rows(project) == [("1", "5")]
    write(project, "SELECT range % 2 AS id, range AS rowid FROM range(300000)", deduplication_strategy="keep_last")
    assert rows(project) == [("0", "299998"), ("1", "299999")]


@pytest.mark.parametrize(
    ("options", "left"),
    [
        ({"delete_where_column": "day", "delete_where_values": ["a"], "delete_where_operator": "ne"}, "ac"),
        ({"delete_where": [{"changed_since": "-1 hour"}]}, "c"),
        ({"delete_where": [{"changed_until": "-1 hour"}, day_in(values_from_set=["a"])]}, "bcc"),
        ({"delete_where": [day_in(values_from_workspace={"table": "result"})]}, "abc"),
        ({"delete_where": [day_in(values_from_storage={"bucket_id": "in.c-m", "table": "src", "column": "x"})]}, "acc"),
    ],
)
def test_rows_are_deleted_before_the_load(project, options, left):
    upload(project, SOURCE, "x\nb\n")
    write(project, "SELECT unnest(['a', 'b', 'c']) AS day")
    assert write(project, "SELECT 'c' AS day", incremental=True, **options).problem is None
    assert "".join(day for (day,) in result(project)) == left


def test_a_schema_gives_types_and_key(project):
    write(
        project,
        "SELECT '1' AS id",
        schema=[{"name": "id", "primary_key": True, "data_type": {"base": {"type": "INTEGER"}}}],
    )
    table = project.storage.table(TableId.parse(RESULT))
    assert (table.columns[0].type, table.primary_key) == ("BIGINT", ("id",))


@pytest.mark.parametrize("failure", ["SELECT error('stop')", "BEGIN; DELETE FROM log", "DROP TABLE result"])
def test_write_always_is_written_when_the_job_fails(project, failure):
    outputs = [{"source": name, "destination": f"out.c-m.{name}", "write_always": True} for name in ("log", "never")]
    script = f"CREATE TABLE result AS SELECT 1; CREATE TABLE log AS SELECT 'started'; {failure}"
    job = run_mapped(project, script, [], [*outputs, {"source": "result", "destination": RESULT}])
    assert (job.status, [table.table_id for table in job.written]) == ("error", ["out.c-m.log"])
    assert (table_ids(project), rows(project, "out.c-m.log")) == (["out.c-m.log"], [("started",)])


def test_every_option_survives_saving(project):
    rule = {"where_filters": [{"column": "a", "values_from_workspace": {"table": "t"}}]}
    source = {"source": SOURCE, "column_types": [{"source": "a", "nullable": False}], "limit": 3}
    inputs, outputs = parse_storage_json(
        storage_json([source], [{"source": "a", "destination": RESULT, "delete_where": [rule]}])
    )
    document = project.transformations.create(replace(draft(project, ""), inputs=inputs, outputs=outputs)).document
    assert project.transformations.get("t") == document
