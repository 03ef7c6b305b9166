"""The languages that a script can be written in. Users know them as backends."""

from enum import StrEnum

from tablemill.model.errors import InvalidInput


class Language(StrEnum):
    DUCKDB = "duckdb"
    SNOWFLAKE = "snowflake"
    BIGQUERY = "bigquery"
    PYTHON = "python"
    R = "r"

    @property
    def label(self) -> str:
        return {Language.DUCKDB: "DuckDB", Language.BIGQUERY: "BigQuery"}.get(self, self.value.capitalize())

    @property
    def suffix(self) -> str:
        """Of a file of its code."""
        return {Language.PYTHON: ".py", Language.R: ".R"}.get(self, ".sql")

    @property
    def comment(self) -> str:
        return "--" if self.is_sql else "#"

    @property
    def is_sql(self) -> bool:
        return self in (Language.DUCKDB, Language.SNOWFLAKE, Language.BIGQUERY)

    @property
    def component_id(self) -> str:
        """Keboola's name for transformations of this language."""
        vendor = "google-" if self is Language.BIGQUERY else ""
        return f"keboola.{vendor}{self.value}-transformation{'' if self.is_sql else '-v2'}"

    @classmethod
    def of_component(cls, component_id: str) -> "Language":
        languages = {language.component_id: language for language in cls}
        if component_id not in languages:
            raise InvalidInput(f'There is no component "{component_id}". The components are: {", ".join(languages)}.')
        return languages[component_id]
