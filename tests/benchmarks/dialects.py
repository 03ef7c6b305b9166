"""Each warehouse's SQL against DuckDB's: the café outlook on five million text rows, and a long list of VALUES."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from uuid import uuid4

from tablemill.api import Project
from tablemill.api.examples import find_example
from tablemill.api.operations.files import UploadFiles
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.languages import Language
from tablemill.model.markers import parse_script
from tests.benchmarks.measure import ratio, report, seconds
from tests.support import rows, run

ROWS = 5_000_000
OUTLOOK = "out.c-Staffing-outlook.outlook"
HAND_WRITTEN = """
/* ===== BLOCK: All ===== */
/* ===== CODE: Kinds of day ===== */
CREATE MACRO kind_of_day(high_c, rain_mm) AS
    CASE WHEN high_c >= 24 THEN 'hot' WHEN high_c >= 18 THEN 'mild' WHEN high_c < 18 THEN 'cool' END
    || CASE WHEN rain_mm >= 0.5 THEN ', wet' WHEN rain_mm < 0.5 THEN ', dry' END;
/* ===== CODE: Daily demand ===== */
CREATE TABLE daily_demand AS
WITH sold AS (
    SELECT store_id, TRY_CAST(day AS DATE) AS day, sum(TRY_CAST(cups AS BIGINT)) AS cups FROM sales GROUP BY ALL
)
SELECT sold.*, kind_of_day(TRY_CAST(high_c AS DOUBLE), TRY_CAST(rain_mm AS DOUBLE)) AS kind
FROM sold JOIN weather w ON w.store_id = sold.store_id AND TRY_CAST(w.day AS DATE) = sold.day;
/* ===== CODE: Usual demand ===== */
CREATE TABLE usual_demand AS
SELECT store_id, kind, avg(cups) AS cups FROM daily_demand WHERE kind IS NOT NULL GROUP BY ALL;
/* ===== CODE: Next week ===== */
CREATE TABLE next_week AS
SELECT store_id, TRY_CAST(day AS DATE) AS day, strftime(TRY_CAST(day AS DATE), '%a') AS weekday,
       kind_of_day(TRY_CAST(high_c AS DOUBLE), TRY_CAST(rain_mm AS DOUBLE)) AS kind
FROM forecast;
SET ABORT_TRANSFORMATION = (SELECT if(count(*) = 0, 'The forecast is empty', '') FROM next_week);
/* ===== CODE: Cups per person ===== */
CREATE TABLE outlook AS
SELECT s.store_name, n.day, n.weekday, n.kind AS weather, r.staff::INTEGER AS staff,
       round(u.cups)::BIGINT AS expected_cups,
       round(u.cups / r.staff::INTEGER, 1) AS cups_per_person, cups_per_person > 67 AS short_handed
FROM next_week n JOIN stores s USING (store_id)
LEFT JOIN usual_demand u USING (store_id, kind) LEFT JOIN roster r USING (store_id, weekday)
ORDER BY n.day, s.store_name;
"""
SALES = f"""
CREATE TABLE result AS
SELECT (DATE '2026-06-01' + (range * 92 // {ROWS})::INTEGER)::VARCHAR AS day, 'S0' || hash(range) % 6 + 1 AS store_id,
       (hash(range, 1) % 90)::VARCHAR AS cups
FROM range({ROWS})
"""


def outlook(project, document):
    job = project.jobs.run(document)
    assert job.problem is None, str(job.problem)
    return rows(project, OUTLOOK)


def insert_values(project, language):
    stamps = (", ".join(f"'2025-01-0{day} 10:{n % 60:02}:{n // 60 % 60:02}'" for day in "12345") for n in range(10_000))
    table = ", ".join(f"{name} TIMESTAMP" for name in "abcde")
    # Each run has a comment of its own, so that it is parsed again.
    script = f"CREATE TABLE result ({table}); INSERT INTO result VALUES ({'), ('.join(stamps)}) -- {uuid4()}"
    assert run(project, script, language=language).problem is None


def main():
    with tempfile.TemporaryDirectory() as folder, Project.create(Path(folder), "cafe") as project:
        for file in (project.path / "data").glob("*.csv"):
            project.apply(UploadFiles((Upload(file.stem, file, ImportOptions(as_text=True)),)))
        assert run(project, SALES, outputs={"result": "in.c-cafe.sales"}).problem is None
        by_hand = replace(project.transformations.get("staffing-outlook"), blocks=parse_script(HAND_WRITTEN))
        baseline = partial(outlook, project, by_hand)
        expected = baseline()
        print(f"Hand-written DuckDB SQL: {seconds(baseline):.2f} s")
        for language in (Language.SNOWFLAKE, Language.BIGQUERY):
            script = next(find_example(f"cafe-{language}").rglob("script.sql")).read_text(encoding="utf-8")
            translated = partial(outlook, project, replace(by_hand, language=language, blocks=parse_script(script)))
            assert translated() == expected
            report(f"{language.label} SQL", ratio(translated, baseline, pairs=9), 1.5)
            inserts = (partial(insert_values, project, each) for each in (language, Language.DUCKDB))
            report(f"10,000 rows of VALUES in {language.label} SQL", ratio(*inserts), 3)


if __name__ == "__main__":
    main()
