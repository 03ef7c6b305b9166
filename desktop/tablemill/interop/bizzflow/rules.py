"""The rules of `step.json`. A copy becomes options of a mapping; unions and filters become codes around the SQL."""

import re
from dataclasses import replace
from typing import Any

from msgspec import Struct, structs

from tablemill.dialects import dialect_of
from tablemill.dialects.dialect import Dialect
from tablemill.interop.bundle import Bundle
from tablemill.interop.source import shaped
from tablemill.model.errors import InvalidInput
from tablemill.model.mappings import LAST_OPERATION, InputMapping, OutputMapping, covers, expanded, is_pattern
from tablemill.model.migration import subject
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.sql.bizzflow import without_tr
from tablemill.sql.plan.statements import created_tables

_KINDS = ("union", "whitelist", "filter", "copy")
_OPERATOR = re.compile(r"=|!=|<>|[<>]=?|(NOT )?I?LIKE", re.IGNORECASE)


class _Table(Struct):
    table: str
    kex: str = "tr"


class _Union(Struct):
    sources: list[_Table | str] = []
    distinct: bool = False


class _Whitelist(Struct):
    columns: list[str]


class _Condition(Struct):
    column: str
    condition: str
    value: str | int | float
    type: str = ""


class _Filter(Struct):
    columns: list[_Condition] = []
    custom_query: str = ""


class _Copy(Struct):
    incremental: bool = False
    primary_key: list[str] | str = []
    mark_deletes: bool = False
    destination: _Table | str = ""


class _Rule(Struct, forbid_unknown_fields=True):
    union: _Union | None = None
    whitelist: _Whitelist | None = None
    filter: _Filter | None = None
    copy: _Copy | None = None


def table_id(table: _Table | str) -> str:
    """The kex and the table, without a project before them."""
    return f"{table.kex}.{table.table}" if isinstance(table, _Table) else ".".join(table.split(".")[-2:])


class Rules:
    def __init__(self, file: dict[str, Any], bundle: Bundle) -> None:
        """The file has the kinds of rule at its top and the tables below, or the other way round."""
        self._bundle, self._used = bundle, set[str]()
        self._rules: dict[str, dict[str, Any]] = {}
        for outer, entries in file.items():
            if entries and not isinstance(entries, dict):
                raise InvalidInput(f'"{outer}" in step.json must hold an object.')
            for inner, rule in (entries or {}).items():
                kind, table = (outer, inner) if outer in _KINDS else (inner, outer)
                self._rules.setdefault(table_id(table), {})[kind] = rule

    def report_unused(self) -> None:
        for table in self._rules:
            if table not in self._used:
                reason = "No imported transformation reads or writes that table. Load it as the rule would leave it."
                self._bundle.report.leave_out(subject("step rule", table), reason)

    def applied(self, document: Transformation) -> Transformation:
        inputs, before = self._inputs(document)
        outputs, after = self._outputs(document, inputs)
        first, last = Block("Step rules for inputs", tuple(before)), Block("Step rules for outputs", tuple(after))
        blocks = tuple(block for block in (first, *document.blocks, last) if block.codes)
        return replace(document, inputs=tuple(dict.fromkeys(inputs)), outputs=tuple(outputs), blocks=blocks)

    def _rule(self, table: str) -> _Rule:
        self._used.add(table)
        return shaped(self._rules.get(table, {}), _Rule)

    def _inputs(self, document: Transformation) -> tuple[list[InputMapping], list[Code]]:
        inputs, codes = list[InputMapping](), list[Code]()
        for mapping in document.inputs:
            inputs += [mapping] * is_pattern(mapping.source)
            for each in expanded(mapping, self._rules):
                rule, name = self._rule(each.source), each.destination
                if rule.copy and table_id(rule.copy.destination).startswith("tr."):
                    name = table_id(rule.copy.destination).removeprefix("tr.")
                elif rule.copy:
                    text = f"The copy rule of {each.source} says how that table is loaded. Load it that way here."
                    self._bundle.report.note(subject("transformation", document.name), text)
                if name != each.destination or not is_pattern(mapping.source):
                    inputs.append(InputMapping(each.source, name))
                codes += _reshaping(name, rule, inputs, dialect_of(document.language))
        return inputs, codes

    def _outputs(self, document: Transformation, inputs: list[InputMapping]) -> tuple[list[OutputMapping], list[Code]]:
        """Once one output has a rule, each needs a mapping of its own."""
        scripts = (without_tr(code.script, document.language) for _, code in document.codes())
        made = [name for name in created_tables(scripts, document.language) if covers("out_*", name)]
        rules = {name: self._rule(f"tr.{name}") for name in made}
        if all(rule == _Rule() for rule in rules.values()):
            return list(document.outputs), []
        united = {table_id(source) for rule in rules.values() if rule.union for source in rule.union.sources}
        outputs, codes = list[OutputMapping](), list[Code]()
        for mapping in expanded(document.outputs[0], made):
            rule = rules[mapping.source]
            codes += _reshaping(mapping.source, rule, inputs, dialect_of(document.language))
            if copy := rule.copy:
                key = (copy.primary_key,) if isinstance(copy.primary_key, str) else tuple(copy.primary_key)
                options = {"incremental": copy.incremental, "primary_key": tuple(filter(None, key)) * copy.incremental}
                destination, marks = (
                    table_id(copy.destination) or mapping.destination,
                    copy.mark_deletes and copy.incremental,
                )
                outputs.append(structs.replace(mapping, destination=destination, mark_deletes=marks, **options))
                if marks:
                    text = f"A row that vanishes from {destination} gets D in {LAST_OPERATION} (mark_deletes)."
                    self._bundle.report.note(subject("transformation", document.name), text)
            elif f"tr.{mapping.source}" not in united:
                outputs.append(mapping)
        return outputs, codes


def _reshaping(name: str, rule: _Rule, inputs: list[InputMapping], dialect: Dialect) -> list[Code]:
    """The code that puts the table in place of itself, if one is needed. Adds the inputs that a union reads."""
    if not (rule.union or rule.whitelist or rule.filter):
        return []
    table = rows = dialect.quoted(name, always=True)
    if rule.union:
        parts = []
        for source in map(table_id, rule.union.sources):
            is_staged = source.startswith("tr.")
            staged = source.removeprefix("tr.") if is_staged else f"union_{source.replace('.', '_')}"
            inputs += [] if is_staged else [InputMapping(source, staged)]
            parts.append(dialect.quoted(staged, always=True))
        operator = f"\n    UNION {'DISTINCT' if rule.union.distinct else 'ALL'}\n    "
        rows = f"(\n    {operator.join(f'SELECT * FROM {part}' for part in [*parts, table])}\n)"
    columns = ", ".join(dialect.quoted(c, always=True) for c in rule.whitelist.columns) if rule.whitelist else "*"
    where = rule.filter and (rule.filter.custom_query or " AND ".join(_sql(c, dialect) for c in rule.filter.columns))
    query = f"SELECT {columns}\nFROM {rows}" + (f"\nWHERE {where}\n" if where else "")
    return [Code(name, f"CREATE OR REPLACE TABLE {table} AS\n{query};")]


def _sql(condition: _Condition, dialect: Dialect) -> str:
    if not _OPERATOR.fullmatch(condition.condition.strip()):
        raise InvalidInput(f'A filter in step.json has the unknown condition "{condition.condition}".')
    column = dialect.quoted(condition.column, always=True)
    column = f"CAST({column} AS STRING)" if condition.type.lower() == "date" else column
    return f"{column} {condition.condition} {dialect.text_literal(str(condition.value))}"
