from dataclasses import replace

import pytest

from tablemill.api.patterns import generate_scd
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tests.catalog.steps import SQL_LANGUAGES
from tests.support import rows, upload

HENS, OPEN = "in.c-farm.hens", "9999-12-31"
# b changes twice on day 2, c vanishes on day 2 and is back on day 3, and a has no coop.
DAYS = [("01", "a,\nb,n\nc,n"), ("02", "a,\nb,x"), ("02", "a,\nb,s"), ("03", "a,\nb,s\nc,n\nd,w")]


def history_after(project, days, language=SQL_LANGUAGES[0], **values):
    upload(project, HENS, "hen,coop\na,n\n")
    document = replace(project.transformations.draft("t"), language=language, variables={"day": "2026-01-01"})
    values = {"primary_key": "hen", "monitored_parameters": "coop", "as_of": "{{ day }}", **values}
    document, history = generate_scd(project, document, TableId.parse(HENS), values, Task())
    for day, hens in days:
        upload(project, HENS, f"hen,coop\n{hens}\n")
        if problem := project.jobs.run(document, values={"day": f"2026-01-{day}"}).problem:
            return str(problem)
    return [
        " ".join(str(cell).removeprefix("2026-01-") for cell in row[1:]) for row in sorted(rows(project, str(history)))
    ]


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_type_2(project, language):
    assert history_after(project, DAYS, language, deleted_flag="true") == [
        f"a None 01 {OPEN} 1 0",
        "b n 01 02 0 0",
        f"b s 02 {OPEN} 1 0",
        "c n 01 02 0 1",
        f"c n 03 {OPEN} 1 0",
        f"d w 03 {OPEN} 1 0",
    ]


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_type_4(project, language):
    assert history_after(project, DAYS, language, scd_type="scd4", deleted_flag="true") == [
        *("a None 01 0 0", "a None 02 0 0", "a None 03 1 0"),
        *("b n 01 0 0", "b s 02 0 0", "b s 03 1 0"),
        *("c n 01 0 0", "c n 02 0 1", "c n 03 1 0"),
        "d w 03 1 0",
    ]


def test_a_vanished_key_can_stay_actual(project):
    values = {"deleted_flag": "true", "keep_del_active": "true", "deleted_flag_value": "'N'/'Y'"}
    days = [("01", "a,n\nb,n\nc,n"), ("02", "a,n"), ("03", "a,n\nb,n")]
    assert history_after(project, days, **values) == [f"a n 01 {OPEN} Y N", f"b n 01 {OPEN} Y N", f"c n 01 {OPEN} Y Y"]


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_it_reads_the_clock_by_default(project, language):
    values = {"as_of": "", "use_datetime": "true", "timezone": "Asia/Tokyo", "current_timestamp_minus_one": "true"}
    [row] = history_after(project, [("01", "a,n"), ("01", "a,n")], language, effective_date_adjustment="-1", **values)
    assert row.endswith(f"{OPEN} 00:00:00 1")


def test_a_key_with_two_different_rows_fails(project):
    assert "a|2026-01-02" in history_after(project, [("01", "a,n"), ("02", "a,n\na,s")])


def test_time_cannot_run_backwards(project):
    assert "from a later time" in history_after(project, [("02", "a,n"), ("01", "a,s")])
