"""The files of the dbt project."""

import re
import unicodedata
from functools import partial
from typing import Any, NamedTuple

import yaml

from tablemill.dialects import dialect_of
from tablemill.interop.dbt.exporting.models import Meaning, Model, Plan, Variable
from tablemill.model.file_names import is_device
from tablemill.model.languages import Language
from tablemill.model.names import TableId, unused_name

_SCHEMA_MACRO = """{# An output goes to the schema of its bucket, without the target's schema in front. #}
{% macro generate_schema_name(custom_schema_name, node) -%}
    {{ custom_schema_name or target.schema }}
{%- endmacro %}
"""


class _Adapter(NamedTuple):
    upsert_strategy: str
    text_filter: str  # the Jinja that keeps the value of a variable inside a string
    name_filter: str = """replace('"', '""')"""  # and inside a quoted name


ADAPTERS = {  # for the dialects that a project can be exported from and to
    Language.DUCKDB: _Adapter("delete+insert", """replace("'", "''")"""),
    Language.SNOWFLAKE: _Adapter("merge", r"""replace("\\", "\\\\") | replace("'", "''")"""),
    Language.BIGQUERY: _Adapter(
        "merge",
        r"""replace("\\", "\\\\") | replace("'", "\\'") | replace('"', '\\"') | replace("\n", "\\n")""",
        r"""replace("\\", "\\\\") | replace("`", "\\`")""",
    ),
}


class Layout:
    def __init__(self, plans: list[Plan], language: Language) -> None:
        self._plans, self._dialect, self._adapter = plans, dialect_of(language), ADAPTERS[language]
        self._names: dict[Model, str] = {}
        everything = [(plan, model) for plan in plans for model in plan.models]
        for plan, model in sorted(everything, key=lambda pair: pair[1].output is None):
            name = _dbt_name(model.name)
            name = f"{_dbt_name(plan.document.id)}_{name}" if name in self._names.values() else name
            self._names[model] = unused_name(name, self._names.values(), "_")
        self._writers = {model.output.destination.lower(): model for _, model in everything if model.output}
        read = dict.fromkeys(id for plan in plans for id in plan.tables_read() if id.lower() not in self._writers)
        self.sources = sorted(map(TableId.parse, read))
        self._source_names: dict[str, str] = {}
        for bucket in dict.fromkeys(table.bucket.id for table in self.sources):
            self._source_names[bucket] = unused_name(_dbt_name(bucket), self._source_names.values(), "_")

    def files(self, project_name: str, storage_path: str) -> dict[str, str]:
        name = _dbt_name(project_name)
        variables = {self._variable(p, n): _escaped(v) for p in self._plans for n, v in p.document.variables.items()}
        project = {"name": name, "profile": name, "flags": {"send_anonymous_usage_stats": False}, "vars": variables}
        files = {
            "dbt_project.yml": _yaml(project | {"quoting": {"schema": True, "identifier": True}}),
            "macros/generate_schema_name.sql": _SCHEMA_MACRO,
            "models/sources.yml": _yaml({"version": 2, "sources": list(map(self._source, self._source_names))}),
            ".gitignore": "target/\nlogs/\n*.duckdb\n.user.yml\n",
        }
        if self._dialect.is_native:
            attached = {"path": _escaped(storage_path), "alias": "storage", "read_only": True}
            local = {"type": "duckdb", "path": "dbt.duckdb", "attach": [attached], "settings": {"TimeZone": "UTC"}}
            files["profiles.yml"] = _yaml({name: {"target": "local", "outputs": {"local": local}}})
        for plan in self._plans:
            files |= self._files_of(plan, files)
        return files

    def _files_of(self, plan: Plan, others: dict[str, str]) -> dict[str, str]:
        folder, files = _dbt_name(plan.document.id), dict[str, str]()
        for model in plan.models:
            options = ", ".join(f"{key}={value!r}" for key, value in self._config(model).items())
            files[f"models/{folder}/{self._names[model]}.sql"] = (
                f"{{{{ config({options}) }}}}\n\n{self._jinja(plan, model.sql)}\n"
            )
        if described := [self._described(plan, model) for model in plan.models if model.output or model.required]:
            files[f"{unused_name(f'models/{folder}/schema', _stems(others), '_')}.yml"] = _yaml(
                {"version": 2, "models": described}
            )
        for test in plan.tests:
            path = unused_name(f"tests/{folder}_{_dbt_name(test.name)}", _stems(others | files), "_")
            files[f"{path}.sql"] = (
                "{{ config(severity='warn') }}\n\n" * test.is_warning + f"{self._jinja(plan, test.sql)}\n"
            )
        return files

    def _config(self, model: Model) -> dict[str, object]:
        config: dict[str, object] = {"materialized": "view" if model.is_view else "table"}
        if model.session:  # dbt may use the connection again for another model
            config["pre_hook"] = [_escaped(f"ALTER SESSION SET {name} = {value}") for name, value in model.session]
            config["post_hook"] = [f"ALTER SESSION UNSET {name}" for name, _ in model.session]
        if not (output := model.output):
            return config
        config["schema"], config["alias"] = self._dialect.full_name(TableId.parse(output.destination))
        if output.incremental:
            config |= {"materialized": "incremental", "on_schema_change": "append_new_columns"}
            if output.primary_key and output.deduplication_strategy != "insert":
                key = [self._dialect.quoted(name, always=True) for name in output.primary_key]
                config |= {"incremental_strategy": self._adapter.upsert_strategy, "unique_key": key}
        return config

    def _described(self, plan: Plan, model: Model) -> dict[str, Any]:
        output = model.output
        key, text = (output.primary_key, output.description or plan.document.description) if output else ((), "")
        tests = {name: ["not_null", "unique"] if key == (name,) else ["not_null"] for name in (*key, *model.required)}
        columns = [{"name": name, "quote": True, "data_tests": own} for name, own in tests.items()]
        return {"name": self._names[model], "description": _escaped(text)} | ({"columns": columns} if columns else {})

    def _source(self, bucket: str) -> dict[str, Any]:
        tables = [table for table in self.sources if table.bucket.id == bucket]
        database = {"database": "storage"} if self._dialect.is_native else {}
        return {"name": self._source_names[bucket], **database, "schema": self._dialect.full_name(tables[0])[0]} | {
            "quoting": {"schema": True, "identifier": True},
            "tables": [{"name": table.name} for table in tables],
        }

    def _jinja(self, plan: Plan, sql: str) -> str:
        return plan.filled(_escaped(sql), partial(self._spelled, plan))

    def _spelled(self, plan: Plan, meaning: Meaning, kind: str) -> str:
        if isinstance(meaning, Variable):
            filter = self._adapter.text_filter if kind == "text" else self._adapter.name_filter
            escape = "" if kind == "bare" else f" | string | {filter}"
            return f"{{{{ var({self._variable(plan, meaning.name)!r}){escape} }}}}"
        if isinstance(meaning, str) and meaning.lower() not in self._writers:
            table = TableId.parse(meaning)
            return f"{{{{ source({self._source_names[table.bucket.id]!r}, {table.name!r}) }}}}"
        return (
            f"{{{{ ref({self._names[self._writers[meaning.lower()] if isinstance(meaning, str) else meaning]!r}) }}}}"
        )

    def _variable(self, plan: Plan, name: str) -> str:
        """dbt's variables belong to the project, so two with one name and different values need names apart."""
        value = plan.document.variables.get(name)
        is_shared = all(other.document.variables.get(name, value) == value for other in self._plans)
        return name if is_shared else f"{plan.document.id}.{name}"


def _escaped(text: str) -> str:
    """Keeps Jinja from reading the user's own braces."""
    return re.sub(r"\{(?=[{%#]|tm_)", "{{ '{' }}", text)


def _dbt_name(name: str) -> str:
    """The name as one that dbt takes for a model, a source or a folder."""
    ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    word = re.sub(r"[^a-z0-9]+", "_", ascii_name.lower())[:60].strip("_")
    return word if len(word) > 1 and word[0].isalpha() and not is_device(word) else f"t_{word}"


def _stems(files: dict[str, str]) -> list[str]:
    return [name.rpartition(".")[0] for name in files]


def _yaml(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=120)
