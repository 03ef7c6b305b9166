"""A result shows a column in the format of the input column with the same name, unless it has its own.

A column that a step made takes the format of the columns that it was made from, where its unit is theirs.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from tablemill.model.formats import DisplayFormat
from tablemill.model.mappings import covers
from tablemill.model.steps import Step, steps_of
from tablemill.model.tables import Column, Table
from tablemill.model.transformation import Transformation

_SUM_OF_COLUMNS = re.compile(r"\s*\[[^\]]+\](\s*[-+]\s*\[[^\]]+\])*\s*")
_MONTH = DisplayFormat(date="mmm yyyy")


def inherited_formats(
    columns: Iterable[Column],
    sources: Iterable[str],
    tables: Sequence[Table],
    transformations: Iterable[Transformation],
) -> dict[str, DisplayFormat]:
    """The formats for `columns` from the tables that `sources` name, or else from what those were made of.

    The nearest table decides, and a format passes only through tables that have a column of that name.
    """
    formats: dict[str, DisplayFormat] = {}
    if not any(table.formats for table in tables):
        return formats
    makers = {each.id: each for each in transformations}
    names = {column.name.lower(): column.name for column in columns}  # Snowflake's results are in upper case.
    waiting = deque((source, set(names)) for source in sources)
    asked: dict[str, set[str]] = {}  # the names that each table has been asked about, so that a circle ends
    while waiting:
        source, wanted = waiting.popleft()
        for table in (table for table in tables if covers(source, str(table.id))):
            known = asked.setdefault(str(table.id), set())
            if passing := (wanted & {column.name.lower() for column in table.columns}) - known:
                known |= passing
                maker = makers.get(table.updated_by.transformation_id or "")
                for name, format in [*table.formats.items(), *(_made_by_steps(maker, tables) if maker else ())]:
                    if name.lower() in passing:
                        formats.setdefault(names[name.lower()], format)
                inputs = [mapping.source for mapping in maker.inputs] if maker else []
                waiting += ((each, passing) for each in ([str(table.alias.source)] if table.alias else inputs))
    return formats


def _made_by_steps(maker: Transformation, tables: Sequence[Table]) -> Iterable[tuple[str, DisplayFormat]]:
    """The formats of the columns that a transformation's steps make from formatted columns of its inputs."""
    inputs = {m.destination.lower(): t for m in maker.inputs for t in tables if covers(m.source, str(t.id))}
    known = {name.lower(): format for table in inputs.values() for name, format in table.formats.items()}
    made: dict[str, DisplayFormat] = {}
    for _, _, step in steps_of(maker):
        if step.id == "group_by" and step.parameters.get("period") == "month":
            known["month"] = made["month"] = _MONTH
        for name, origins in _origins(step, inputs.get("".join(step.inputs[:1]).lower())):
            found = {known.get(origin.lower()) for origin in origins}
            if len(found) == 1 and (format := found.pop()):
                known[name.lower()] = made[name.lower()] = format
    return made.items()


def _origins(step: Step, table: Table | None) -> Iterator[tuple[str, list[str]]]:
    """Each column that the step makes in the unit of others, with those. `table` is its input, if that is stored."""

    def items(id: str) -> list[str | dict[str, str]]:
        return value if isinstance(value := step.parameters.get(id, []), list) else [value]

    if step.id == "formula" and _SUM_OF_COLUMNS.fullmatch(formula := str(step.parameters.get("formula"))):
        yield str(step.parameters.get("result_name", "")), re.findall(r"\[([^\]]+)\]", formula)
    elif step.id == "compare_with_budget":
        yield str(step.parameters.get("result_name") or "Variance"), [*map(str, items("actual") + items("budget"))]
    elif step.id == "unpivot":
        kept = {str(name).lower() for name in items("keep")}
        others = [column.name for column in table.columns if column.name.lower() not in kept] if table else []
        yield str(step.parameters.get("values_to", "value")), list(map(str, items("columns"))) or others
    elif step.id in ("rename_columns", "group_by"):
        for row in (*items("renames"), *items("aggregated_columns")):
            if isinstance(row, dict) and row.get("function", "sum") in ("sum", "avg", "min", "max"):
                yield row.get("name", ""), [row.get("column", "")]
