"""BigQuery's casts and arithmetic on many rows, each against the nearest expression in DuckDB SQL."""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runners import runner_for
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tablemill.storage.database import Database
from tests.benchmarks.measure import report

ROWS, LIMIT = 5_000_000, 10
COLUMNS = """
SELECT (range % 900000 / 7)::DECIMAL(15, 2) AS a, (range % 10 / 100)::DECIMAL(15, 2) AS b, a::DECIMAL(38, 9) AS n,
       (b + 0.011)::DECIMAL(38, 9) AS m, range / 7 AS f, range AS i, a::VARCHAR AS amount, i::VARCHAR AS whole,
       TIMESTAMP '2024-01-01' + to_seconds(range) AS clock, clock::VARCHAR AS stamp, clock::DATE::VARCHAR AS day,
       '{"k": {"n": ' || i || '}}' AS json
"""
SAME = None
EXPRESSIONS = {
    "a * (1 - b) * (1 + b)": SAME,
    "n * m": SAME,
    "n / m": SAME,
    "a / 3": SAME,
    "n + m": SAME,
    "ROUND(n, 2)": SAME,
    "ROUND(a * b, 2)": SAME,
    "FLOOR(n)": SAME,
    "MOD(n, 7)": SAME,
    "DIV(i, 7)": "i // 7",
    "f * f + f / 3": SAME,
    "ROUND(f, 2)": SAME,
    "SAFE_DIVIDE(f, i)": "f / nullif(i, 0)",
    "CAST(n AS INT64)": "n::BIGINT",
    "CAST(n AS FLOAT64)": "n::DOUBLE",
    "CAST(f AS NUMERIC)": "f::DECIMAL(38, 9)",
    "CAST(amount AS NUMERIC)": "amount::DECIMAL(38, 9)",
    "CAST(amount AS FLOAT64)": "amount::DOUBLE",
    "CAST(whole AS INT64)": "whole::BIGINT",
    "CAST(day AS DATE)": SAME,
    "CAST(stamp AS DATETIME)": SAME,
    "CAST(stamp AS TIMESTAMP)": "stamp::TIMESTAMPTZ",
    "DATE(stamp)": "stamp::DATE",
    "PARSE_DATETIME('%Y-%m-%d %H:%M:%S', stamp)": "strptime(stamp, '%Y-%m-%d %H:%M:%S')",
    "CAST(n AS STRING)": SAME,
    "CAST(f AS STRING)": SAME,
    "CAST(clock AS STRING)": SAME,
    "JSON_VALUE(json, '$.k.n')": "json ->> '$.k.n'",
}


def main(rows=ROWS):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (
            closing(Database(folder / "storage.duckdb", folder / "lock", folder)) as database,
            closing(Staging(database, Task(), timeout=600)) as staging,
        ):
            native, translated = runner_for(Language.DUCKDB, staging), runner_for(Language.BIGQUERY, staging)
            native.run(f"CREATE TABLE source AS {COLUMNS} FROM range({rows})")
            translated.stage("t", "FROM source")
            for expression, nearest in EXPRESSIONS.items():
                own = processor_seconds(translated, expression)
                report(expression, own / processor_seconds(native, nearest or expression), LIMIT)


def processor_seconds(runner, expression):
    started = time.process_time()
    runner.run(f"SELECT MAX({expression}) FROM t")
    return time.process_time() - started


if __name__ == "__main__":
    main(*sys.argv[1:])
