"""The languages that a script can be written in. Users know them as backends.

This is the one registry of them. A dialect of SQL also has a folder in `dialects`, named after its value here,
unless only a server runs it: those are all in `dialects/server`.
"""

from enum import StrEnum
from typing import Self

from tablemill.model.errors import InvalidInput


class Language(StrEnum):
    DUCKDB = "duckdb", "DuckDB", ".sql", "--", "keboola.duckdb-transformation"
    SNOWFLAKE = "snowflake", "Snowflake", ".sql", "-- //", "keboola.snowflake-transformation"
    BIGQUERY = "bigquery", "BigQuery", ".sql", "-- #", "keboola.google-bigquery-transformation"
    PYTHON = "python", "Python", ".py", "#", "keboola.python-transformation-v2"
    R = "r", "R", ".R", "#", "keboola.r-transformation-v2"
    OPENREFINE = "openrefine", "OpenRefine", ".refine", "#", ""
    # Only a server runs these. Each is named as its `System` is.
    POSTGRESQL = "postgresql", "PostgreSQL", ".sql", "--", ""
    MYSQL = "mysql", "MySQL", ".sql", "-- #", ""
    SQLITE = "sqlite", "SQLite", ".sql", "--", ""
    SPARK = "spark", "Spark", ".sql", "--", ""
    REDSHIFT = "redshift", "Redshift", ".sql", "--", ""
    MSSQL = "mssql", "SQL Server", ".sql", "--", ""
    ORACLE = "oracle", "Oracle", ".sql", "--", ""
    EXASOL = "exasol", "Exasol", ".sql", "--", ""
    TERADATA = "teradata", "Teradata", ".sql", "--", ""

    label: str
    suffix: str  # of a file of its code
    comment_markers: tuple[str, ...]  # each starts a comment that runs to the end of the line
    component_id: str  # Keboola's name for transformations in this language, if it has any

    def __new__(cls, value: str, *facts: str) -> Self:
        language = str.__new__(cls, value)
        language._value_ = value
        language.label, language.suffix, markers, language.component_id = facts
        language.comment_markers = tuple(markers.split())
        return language

    @property
    def comment(self) -> str:
        """The marker of the comments that Tablemill writes."""
        return self.comment_markers[0]

    @property
    def is_sql(self) -> bool:
        return self.suffix == ".sql"

    @property
    def full_label(self) -> str:
        return f"{self.label} SQL" if self.is_sql and "SQL" not in self.label else self.label

    @property
    def needs_server(self) -> bool:
        return self.is_sql and not self.component_id

    @classmethod
    def local(cls) -> list["Language"]:
        """Those that run on this computer."""
        return [language for language in cls if not language.needs_server]

    @classmethod
    def in_keboola(cls) -> list["Language"]:
        return [language for language in cls if language.component_id]

    @classmethod
    def of_component(cls, component_id: str) -> "Language":
        languages = {language.component_id: language for language in cls.in_keboola()}
        if component_id not in languages:
            raise InvalidInput(f'There is no component "{component_id}". The components are: {", ".join(languages)}.')
        return languages[component_id]
