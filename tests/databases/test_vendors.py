"""What can be tried without an account: addresses, quoting, types and statements, with each vendor's real package."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import sqlglot

from tablemill.model.connections import System
from tests.programs import plain_environment, python_environment

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
VENDORS = {  # an address, sqlglot's name for the dialect, and some of the new table's columns
    System.SNOWFLAKE: (
        "ann@acme/shop?warehouse=w",
        "snowflake",
        '"Odd name" TEXT, price NUMERIC(3, 2)',
        "TIMESTAMP_TZ",
    ),
    System.BIGQUERY: ("project/shop", "bigquery", "`Odd name` STRING", "`seen` DATETIME, `zoned` TIMESTAMP"),
    System.REDSHIFT: ("ann@127.0.0.1:5439/shop", "redshift", '"Odd name" VARCHAR(65535)', "DOUBLE PRECISION"),
    System.MSSQL: ("ann@127.0.0.1:1433/shop", "tsql", "[Odd name] NVARCHAR(4000)", "DATETIME2(6)", "VARBINARY(max)"),
    System.ORACLE: ("ann@127.0.0.1:1521/?service_name=shop", "oracle", "VARCHAR2(1000 CHAR)", '"share" BINARY_DOUBLE'),
    System.EXASOL: ("ann@127.0.0.1:8563/shop", "exasol", '"Odd name" VARCHAR(2000000)'),
    System.TERADATA: ("ann@127.0.0.1/?database=shop", "teradata", "MULTISET", "CHAR SET UNICODE", '"paid" BYTEINT'),
}


@pytest.fixture(scope="module")
def python():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = ("duckdb>", "sqlalchemy", "msgspec", "sqlglot", "filelock", "platformdirs", "tomlkit")
    own = [each for each in project["dependencies"] if each.lower().startswith(needed)]
    extras = [each for system in VENDORS for each in project["optional-dependencies"][system.extra]]
    return python_environment(*own, *extras) / "python"


@pytest.mark.parametrize("system", VENDORS)
def test_a_vendors_dialect_spells_every_load_and_write(python, system):
    address, dialect, *columns = VENDORS[system]
    command = [python, Path(__file__).with_name("vendor_dialects.py"), f"{system}://{address}"]
    environment = plain_environment() | {"PYTHONPATH": str(ROOT / "desktop")}
    found = json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)
    assert system is System.BIGQUERY or all(part in found["login"] for part in ("ann", "p@ss/word", "shop"))
    assert all(part in found["create"][0] for part in columns)
    assert found["types"] == ["BIGINT", "VARCHAR", "DECIMAL(3,2)", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP_NS"]
    for mode in ("append", "replace", "upsert"):  # nothing commits between the changes to the table, which stays
        changes = [
            at for at, sql in enumerate(found[mode]) if re.match(r"(DELETE|INSERT|UPDATE|MERGE)\D+Odd table", sql)
        ]
        between = found[mode][changes[0] : changes[-1] + 1]
        assert not [sql for sql in between if sql.startswith(("COMMIT", "CREATE", "DROP"))]
        assert len(changes) == 1 or system is not System.BIGQUERY
        assert not [sql for sql in found[mode] if sql.startswith("DROP") and "Odd table" in sql]
    for sql in (sql for work in ("append", "replace", "upsert", "read") for sql in found[work]):
        sqlglot.parse_one(re.sub(r"%\(.*?\)s|%s|\?|:p\w+|:count_1", "1", sql), dialect)
