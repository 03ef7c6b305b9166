"""Calls a step's macro as dbt would, and makes one query of what it gives."""

import re
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any, NoReturn

from jinja2 import Template, TemplateSyntaxError
from jinja2.runtime import Macro

from tablemill.catalog.arguments import CONVERSIONS, Rows, Setting, arguments
from tablemill.catalog.headings import heading_for, in_heading_order
from tablemill.catalog.library import MacroFile, StepLibrary
from tablemill.catalog.masking import masked_name, masked_text, plain, unmasked, with_names_requoted
from tablemill.catalog.sandbox import Returned, Sandbox, return_
from tablemill.catalog.specification import type_of
from tablemill.dialects import dialect_of
from tablemill.dialects.syntax.statements import split_statements
from tablemill.model.browsing import Filter, FilterTest
from tablemill.model.errors import DamagedFile, InvalidInput, NotFilledIn, TablemillError
from tablemill.model.languages import Language
from tablemill.model.names import match_name, unused_name
from tablemill.model.steps import Step
from tablemill.model.tables import Column, ColumnKind
from tablemill.model.variables import PLACEHOLDER
from tablemill.sql.editor.formatting import format_sql

_REFERENCE = re.compile(r"""\{\{\s*ref\(\s*(['"])([^'"]*)\1\s*\)\s*\}\}""")
_IN_KUWALA = {Language.DUCKDB: "postgres"}  # its steps know no DuckDB, so their branch for PostgreSQL is taken
_MOST_QUERIES = 5  # that one step may ask of the data
_SANDBOX, _SANDBOX_LOCK = Sandbox(), threading.Lock()
_SANDBOX.tests["numeral"] = lambda text: bool(re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", str(text)))


class ColumnsUnknown(InvalidInput):
    """The step may be right, but its SQL cannot be written yet."""


class RowsWanted(ColumnsUnknown):
    """The macro needs the rows of a query. Its caller runs that, and calls it again with them in the setting."""

    def __init__(self, query: str) -> None:
        super().__init__("This step takes its columns from the data, which is not there yet.")
        self.query = query


def with_rows(generate: Callable[[Setting], str], setting: Setting, read: Callable[[str], Rows]) -> str:
    """Generates SQL, and lets `read` answer each query that the macro asks for on the way."""
    while len(setting.answers) <= _MOST_QUERIES:
        try:
            return generate(setting)
        except RowsWanted as wanted:
            setting = setting._replace(answers=(*setting.answers, (wanted.query, read(wanted.query))))
    raise InvalidInput(f"A step may ask the data at most {_MOST_QUERIES} questions.")


def statement_for(library: StepLibrary, step: Step, setting: Setting) -> str:
    query = query_for(library, step, setting, step.id)
    table = dialect_of(setting.language).quoted(step.result)
    return format_sql(f"CREATE TABLE {table} AS\n{query};", setting.language)


def query_for(library: StepLibrary, step: Step, setting: Setting, macro: str) -> str:
    """`macro` is the step's own, or another that takes some of the same arguments."""
    if not (specification := library.get(step.id)).exists_in(setting.language):
        backends = " or ".join(language.label for language in specification.backends)
        raise InvalidInput(
            f"{specification.name} does not exist in {setting.language.label} SQL. "
            f"Use it in a transformation in {backends} SQL."
        )
    models = [masked_name(table.name) for table in setting.inputs]
    given = {"dbt_model": models[0], "dbt_model_left": models[0], "dbt_model_right": models[-1], "dbt_models": models}
    wanted, macros = specification.macro_parameters, library.macros_for(step.id)
    with _SANDBOX_LOCK:
        call = _MacroRun(macros, setting)
        declared = call.run(macro, lambda found: found.arguments)
        parameters = [each for each in wanted if macro == step.id or each.id in declared]
        values = {id: value for id, value in step.parameters.items() if macro == step.id or id in declared}
        offered = given | {"block_columns": ["*"]} | arguments(parameters, values, setting)
        answer = call.run(macro, lambda found: found(**{id: offered[id] for id in declared if id in offered}))
    text = answer if isinstance(answer, str) and answer.strip() else "".join(call.logged[-1:])
    if step.id in library.own:
        columns = [column.name for table in setting.inputs for column in table.columns]
        texts = {
            item for each in wanted if each.item_type == "text" for item in each.texts(step.parameters.get(each.id, ""))
        }
        text = with_names_requoted(_with_tables_named(text), setting.language, columns, texts)
    return _one_query(text, setting.language, macros[macro])


def _with_tables_named(text: str) -> str:
    return _REFERENCE.sub(lambda found: _as_name(found[2]), text)


def _one_query(text: str, language: Language, file: MacroFile) -> str:
    sql = unmasked(_with_tables_named(text), language)
    statements = split_statements(sql, language)
    if len(statements) != 1 or statements[0].word(0) not in ("SELECT", "WITH", "FROM", "(", "PIVOT", "UNPIVOT"):
        raise InvalidInput(f"The step must come to one query, but {file.label} gave {sql.strip()[:80]!r}.")
    return statements[0].text


@lru_cache(maxsize=512)
def compiled(file: MacroFile) -> Template:
    try:
        return _SANDBOX.compiled(file.source)
    except TemplateSyntaxError as error:
        raise DamagedFile(f"{file.label}: line {error.lineno}: {error.message}") from error
    except (RecursionError, SyntaxError) as error:
        raise DamagedFile(f"{file.label}: It is nested too deeply.") from error


class _Target(str):
    """The `target.type` of a macro. It equals the name of its language, and the name that Kuwala has for that."""

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return other in (str(self), _IN_KUWALA.get(Language(str(self)), str(self)))

    def __ne__(self, other: object) -> bool:
        return not self == other


class _MacroRun:
    """One run of a step's macros, with all that they can see. Names and texts are masked."""

    def __init__(self, macros: dict[str, MacroFile], setting: Setting) -> None:
        self._macros, self._setting = macros, setting
        self._modules: dict[MacroFile, object] = {}
        self.logged: list[str] = []
        self._globals: dict[str, object] = {
            "execute": True,
            "target": SimpleNamespace(type=_Target(setting.language.value)),
            "exceptions": SimpleNamespace(raise_compiler_error=_refuse),
            "return": return_,
            "ref": _as_name,
            "log": self._log,
            "run_query": self._run_query,
            "get_column_names": self._column_names,
            "column_type": self._column_type,
            "column_scale": self._column_scale,
            "query_rows": self._query_rows,
            "heading_for": lambda value, period: masked_name(heading_for(value and plain(value), period)),
            "in_heading_order": in_heading_order,
            "items_in": self._items_in,
            "as_name": _as_name,
            "as_literal": lambda text: masked_text(plain(text), ()),
            "unused_name": lambda name, taken: masked_name(unused_name(plain(name), map(plain, taken), "_")),
            "checked": _checked,
            "ask_to_fill_in": _ask_to_fill_in,
        } | {name: partial(self._call, name) for name in macros}
        _SANDBOX.restart()

    def run(self, name: str, use: Callable[[Macro], Any]) -> Any:
        file = self._macros[name]
        try:
            if file not in self._modules:
                self._modules[file] = compiled(file).make_module(self._globals)
            return use(getattr(self._modules[file], name))
        except Returned as returned:
            return returned.args[0]
        except TablemillError:
            raise
        except Exception as error:  # a macro is its author's program, and can fail in any way
            raise DamagedFile(f"{file.label}: {plain(str(error))}") from error

    def _call(self, name: str, /, *args: object, **kwargs: object) -> object:
        return self.run(name, lambda macro: macro(*args, **kwargs))

    def _log(self, text: object, info: bool = False) -> str:
        self.logged.append(str(text))
        return ""

    def _columns(self, model: str) -> tuple[Column, ...]:
        if columns := next((table.columns for table in self._setting.inputs if table.name == plain(model)), ()):
            return columns
        raise ColumnsUnknown(
            f"This step needs the columns of {plain(model)}, which are not known before a run. "
            "Mend what makes that table, or list the values of its PIVOT."
        )

    def _column_names(self, model: str) -> list[str]:
        return [masked_name(column.name) for column in self._columns(model)]

    def _column_type(self, model: str, name: str) -> str:
        """The column's type as specifications name it, or an empty text if there is no such column."""
        types = {column.name: type_of(column) for column in self._columns(model)}
        return types.get(match_name(plain(name), types) or "", "")

    def _column_scale(self, model: str, name: str) -> int | None:
        """How many decimals a column of exact numbers has. None for floats."""
        column = next(column for column in self._columns(model) if column.name == plain(name))
        scale = re.search(r", ?(\d+)\)", column.type)
        return None if column.kind is ColumnKind.FLOAT else int(scale[1]) if scale else 0

    def _items_in(self, text: str) -> list[str]:
        """Reads a list with commas as the grid's filter "is one of" does."""
        return [masked_text(item, self._setting.variables) for item in Filter("", FilterTest.ONE_OF, plain(text)).items]

    def _query_rows(self, sql: str) -> list[list[str | None]]:
        query = _one_query(sql, self._setting.language, MacroFile("query_rows", ""))
        if (rows := dict(self._setting.answers).get(query)) is None:
            raise RowsWanted(query)
        return [[cell and masked_text(cell, ()) for cell in row] for row in rows]

    def _run_query(self, sql: str) -> SimpleNamespace:
        found = re.match(
            r"\s*SELECT\s+\*\s+FROM\s+(?:dbt_kuwala\.)?([^\s;]+)", _REFERENCE.sub(r"\2", sql), re.IGNORECASE
        )
        if not found:
            raise ValueError("run_query gives only the column_names of SELECT * FROM an input.")
        return SimpleNamespace(column_names=self._column_names(found[1]))


def _as_name(text: object) -> str:
    return masked_name(plain(str(text)))


def _checked(text: str, type: str) -> object:
    return text if PLACEHOLDER.fullmatch(text.strip()) else CONVERSIONS[type](plain(text))


def _ask_to_fill_in(message: object) -> NoReturn:
    raise NotFilledIn(plain(str(message)))


def _refuse(message: object) -> NoReturn:
    raise InvalidInput(plain(str(message)))
