"""Translates a whole query: its CTEs, set operations, SELECTs, order and limit."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial, reduce

from msgspec import structs

from tablemill.dialects.syntax import tree, types
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse import fine_times
from tablemill.dialects.warehouse.casts import coerce
from tablemill.dialects.warehouse.queries.piping import PassedOn, earlier_order, struct_row
from tablemill.dialects.warehouse.queries.sources import renamed, translate_source
from tablemill.dialects.warehouse.queries.translator import Translator, direction, early_column, row_keys
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.scope import (
    FromTable,
    NamedValue,
    NameScope,
    SortKey,
    TranslatedCte,
    TranslatedQuery,
    fields_for,
    packed,
    passed_through,
    select_list,
    selected,
    with_clause,
)
from tablemill.dialects.warehouse.session import Context, StoredField, StoredTable
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, checked_size
from tablemill.model.errors import SqlError
from tablemill.model.names import unused_name
from tablemill.model.quoting import quote_name

_WIDENINGS = 4  # how often a recursive CTE's types may grow


def translate_query(node: tree.Query, translator: Translator) -> TranslatedQuery:
    scope = translator.scope
    if len({scope.context.dialect.column_key(cte.name) for cte in node.ctes}) < len(node.ctes):
        raise SqlError("Two CTEs have the same name.", node.at)
    for cte in node.ctes:
        with placed(cte.at):
            scope = _with_cte(cte, node.recursive, translator.within(scope))
    with placed(node.at):
        if isinstance(node.body, tree.Select):
            relation = _translate_select(node.body, node, translator.within(scope.inner()))
        else:
            relation = _arranged(node, translator.within(scope))
    opening = with_clause([scope.ctes[scope.context.dialect.column_key(cte.name)] for cte in node.ctes])
    return relation._replace(sql=checked_size(opening + relation.sql))


def _operand(node: tree.Node, translator: Translator) -> TranslatedQuery:
    if isinstance(node, tree.SetOperation):
        with placed(node.at):
            relations = [_operand(operand, translator) for operand in node.operands]
            return _combined(node.operator, _aligned(relations, node, translator.scope), translator.scope)
    return translate_query(node if isinstance(node, tree.Query) else tree.Query(node.at, node), translator)


def _arranged(node: tree.Query, translator: Translator) -> TranslatedQuery:
    """A set operation or a query in parentheses, with the order and limit that follow it."""
    relation, scope = _operand(node.body, translator), translator.scope
    alias = scope.free_alias("combined")
    columns = relation.columns(alias)
    translator = translator.within(scope.inner().with_table(FromTable(None, alias, columns)))
    numbered = _Numbering(columns, is_kept=True)
    clauses = _order_and_limit(node, _sort_keys(node, numbered, translator), numbered, translator)
    return relation._replace(sql=f"SELECT * FROM ({relation.sql}) AS {quote_name(alias)} {clauses}".strip())


def _combined(
    operator: str, relations: Sequence[TranslatedQuery], scope: NameScope, fields: Sequence[StoredField] = ()
) -> TranslatedQuery:
    fields = fields or _common_fields(relations, scope)
    for field in fields if operator != "UNION ALL" else ():
        scope.context.check_key(field.type, operator)
    if operator != "UNION ALL" and any(field.type.kind is Kind.ZONED for field in fields):
        if operator != "UNION":
            raise unsupported(f"{operator} with a TIMESTAMP_TZ", "Cast it to TIMESTAMP_LTZ.")
        rows = _combined("UNION ALL", relations, scope, fields)
        return rows._replace(sql=f"SELECT {_distinct(rows.values('every'))} * FROM ({rows.sql}) AS every")
    operands = [f"({_conformed(relation, fields, scope)})" for relation in relations]
    while operator == "UNION ALL" and len(operands) > 100:  # in groups, or DuckDB finds it too deep
        operands = [f"({' UNION ALL '.join(operands[at : at + 100])})" for at in range(0, len(operands), 100)]
    return TranslatedQuery(f" {operator} ".join(operands), tuple(fields), is_value=relations[0].is_value)


def _common_fields(relations: Sequence[TranslatedQuery], scope: NameScope) -> list[StoredField]:
    if len({len(relation.fields) for relation in relations}) > 1:
        raise SqlError("The queries of a set operation must give the same number of columns.")
    columns = zip(*(relation.values("t") for relation in relations), strict=True)
    pairs = zip(relations[0].fields, columns, strict=True)
    return [
        field._replace(type=scope.context.common_type(values), is_fine=all(map(fine_times.is_fine, values)))
        for field, values in pairs
    ]


def _conformed(relation: TranslatedQuery, fields: Sequence[StoredField], scope: NameScope) -> str:
    if [(f.type.sql, f.is_fine) for f in relation.fields] == [(f.type.sql, f.is_fine) for f in fields] and not any(
        field.type.kind is Kind.NULL for field in relation.fields
    ):
        return relation.sql
    alias = scope.free_alias("part")
    values = [
        coerce(value, field.type, scope.context) for value, field in zip(relation.values(alias), fields, strict=True)
    ]
    values = [fine_times.as_stored(value) if f.is_fine else value for value, f in zip(values, fields, strict=True)]
    return f"SELECT {select_list(values, fields)} FROM ({relation.sql}) AS {quote_name(alias)}"


def _aligned(relations: Sequence[TranslatedQuery], node: tree.SetOperation, scope: NameScope) -> list[TranslatedQuery]:
    """BY NAME. A column that is kept is NULL where a query lacks it."""
    if not node.by_name:
        return list(relations)
    key, alias = scope.context.dialect.column_key, scope.free_alias("part")
    names = {key(field.name): field.name for relation in reversed(relations) for field in relation.fields}
    order = list(dict.fromkeys(key(field.name) for relation in relations for field in relation.fields))
    deciding = {"LEFT": relations[:1], "INNER": relations, "STRICT": relations}.get(node.by_name, ())
    shared = [name for name in order if all(name in (key(f.name) for f in each.fields) for each in deciding)]
    kept = list(map(key, node.columns)) or shared
    if "" in kept or not kept or not set(kept) <= set(shared) or (node.by_name == "STRICT" and len(kept) != len(order)):
        raise SqlError("BY NAME needs the same named columns in every query.")
    aligned = []
    for relation in relations:
        own = [NamedValue(f.name, value) for f, value in zip(relation.fields, relation.values(alias), strict=True)]
        columns = [(names[name], scope.find(names[name], own) or NULL_VALUE) for name in kept]
        literals = tuple(value if value.is_literal else None for _, value in columns)
        aligned.append(selected(columns, f"({relation.sql}) AS {quote_name(alias)}")._replace(literals=literals))
    return aligned


def _with_cte(node: tree.Cte, recursive: bool, translator: Translator) -> NameScope:
    scope, context, body = translator.scope, translator.context, node.query.body
    tables = [table.path[-1] for table in context.session.tables.values() if isinstance(table, StoredTable)]
    name = quote_name(unused_name(node.name, [*tables, *(cte.relation.sql[1:-1] for cte in scope.ctes.values())], "_"))

    def defined(relation: TranslatedQuery, recurs: bool = False) -> NameScope:
        relation = renamed(relation, node.columns)
        columns = ", ".join(quote_name(field.stored) for field in relation.fields)
        definition = f"{name}({columns}) AS (\n{relation.sql}\n)"
        cte = TranslatedCte(relation._replace(sql=name, literals=()), definition, recurs)
        return replace(scope, ctes={**scope.ctes, context.dialect.column_key(node.name): cte})

    is_free = node.name not in context.session.tables and context.dialect.column_key(node.name) not in scope.ctes
    may_recur = recursive or (context.dialect.has_implicit_recursion and is_free)
    read_last = tree.table_names(body.operands[-1]) if may_recur and isinstance(body, tree.SetOperation) else ()
    if not (isinstance(body, tree.SetOperation) and any(scope.same(node.name, name) for name in read_last)):
        return defined(translate_query(node.query, translator))
    if body.operator != "UNION ALL" or node.query != tree.Query(node.query.at, body):
        raise SqlError("A recursive CTE is a first query, UNION ALL, and a query that reads the CTE.")
    anchor = _operand(structs.replace(body, operands=body.operands[:-1]), translator)
    fields = [field._replace(type=_widened(field.type, context)) for field in anchor.fields]
    for _ in range(_WIDENINGS):
        step = _operand(body.operands[-1], translator.within(defined(anchor._replace(fields=tuple(fields)))))
        step = _aligned([anchor, step], body, scope)[1]
        common = _common_fields([TranslatedQuery("", tuple(fields)), step], scope)
        wider = [field._replace(type=_widened(field.type, context)) for field in common]
        if wider == fields:
            break
        fields = wider
    return defined(_combined("UNION ALL", [anchor, step], scope, fields), recurs=True)


def _widened(type: Type, context: Context) -> Type:
    return types.number(types.MAX_PRECISION, type.scale) if context.numbers_have_precision and type.is_exact else type


# One SELECT


def _translate_select(node: tree.Select, query: tree.Query, translator: Translator) -> TranslatedQuery:
    context, source, is_lateral = translator.context, "", translator.context.dialect.has_lateral_aliases
    if node.source:
        items = {alias: value for value, alias in node.items if alias and is_lateral}
        translator = translator.within(replace(translator.scope, items=items))
        query, source, scope = translator.own_from(query) or (query, *translate_source(node.source, translator))
        assert isinstance(query.body, tree.Select)
        node, translator = query.body, translator.within(replace(scope, items={}, source=source))
    windows = {context.dialect.column_key(name): window for name, window in node.windows}
    scope = replace(
        translator.scope, windows=windows, is_one_table=len(translator.scope.tables) == 1 and not node.group
    )
    columns, aliases = _columns(node, translator.within(scope))
    # Lateral aliases are seen everywhere, but a column goes first. Others are seen late, and go before columns.
    aliased = replace(scope, aliases=tuple(aliases), aliases_first=not is_lateral)
    early, late = translator.within(aliased if is_lateral else scope), translator.within(aliased)
    row = packed(columns) if node.packing == "STRUCT" else struct_row(scope) if node.packing == "UNCHANGED" else None
    numbered = _Numbering(columns, is_kept=row is None)
    clauses = {
        "FROM": source,
        "WHERE": node.where and early.condition(node.where),
        "GROUP BY": _group_by(node.group, numbered, early),
        "HAVING": node.having and late.condition(node.having),
        "QUALIFY": node.qualify and late.condition(node.qualify),
    }
    ordering = translator.within(replace(aliased, aliases_first=True))
    keys = _sort_keys(query, numbered, ordering) or earlier_order(node, scope)
    arranged = _order_and_limit(structs.replace(query, limit=query.limit or node.top), keys, numbered, ordering)
    if node.distinct:
        with placed(node.at):
            for _, value in columns:
                context.check_key(value.type, "DISTINCT")
        _check_distinct_order(_spelled_out(query.order, columns), numbered, ordering)
    if scope.early_windows:
        if not scope.is_one_table:
            raise unsupported("This window function beside a join or GROUP BY", "Put those in a subquery.", node.at)
        clauses["FROM"] = _with_early_windows(source, str(clauses.pop("WHERE") or "true"), scope)
    shown = [NamedValue("", row)] if row else columns
    if node.packing == "VALUE" and len(shown) != 1:
        raise SqlError("SELECT AS VALUE must give one column.", node.at)
    fields, values = fields_for((name, value.type) for name, value in shown), [value for _, value in shown]
    values, fields = passed_through(values, fields)
    passed = PassedOn(dict(zip(values, fields, strict=True)))
    kept, order = passed.tables(node, scope), passed.order(keys) if query.is_piped else ()
    listed = select_list([*values, *passed.further], [*fields, *passed.further.values()])
    head = f"SELECT {f'{_distinct(values)} ' * node.distinct}{listed}"
    grouped = partial(_of_any_row, keys=numbered.zoned_keys, aggregates=scope.aggregates)
    lines = [f"{keyword} {sql}" for keyword, sql in clauses.items() if sql]
    lines = [grouped(line) if line.startswith(("HAVING", "QUALIFY")) else line for line in lines]
    sql = "\n".join([grouped(head), *lines, grouped(arranged)]).strip()
    for key in numbered.hidden_keys:
        sql = sql.replace(f"grouping({key})", f"grouping(coalesce({key}))")
    literals = tuple(value if value.is_literal else None for value in values)
    return TranslatedQuery(sql, fields, literals, bool(row) or node.packing == "VALUE", kept, order)


def _sort_keys(query: tree.Query, numbered: "_Numbering", translator: Translator) -> list[SortKey]:
    keys = []
    for ordering in _spelled_out(query.order, numbered.columns):
        with placed(ordering.key.at):
            value, way = numbered.value(ordering.key, translator, by_name=True), direction(ordering, translator.context)
            keys += [SortKey(value._replace(sql=sql), way) for sql in row_keys(value, translator.context)]
    return keys


def _order_and_limit(query: tree.Query, keys: Sequence[SortKey], numbered: "_Numbering", translator: Translator) -> str:
    order = ", ".join(f"{numbered.key(value, value.sql)} {way}" for value, way in keys)
    clauses = [f"ORDER BY {order}"] if keys and (query.limit or not query.is_piped) else []
    for keyword, node in (("LIMIT", query.limit), ("OFFSET", query.offset)):
        if node is None:
            continue
        count = translator.value(node)
        if not (translator.limit_may_be_null and (count.type.kind is Kind.NULL or count.constant == "")):
            if not (count.type.is_exact and (count.constant or "").isdigit()):
                raise SqlError(f"{keyword} takes a whole number.", node.at)
            clauses.append(f"{keyword} {count.constant}")
    return " ".join(clauses)


def _spelled_out(order: Sequence[tree.Ordering], columns: Sequence[NamedValue]) -> Sequence[tree.Ordering]:
    """ORDER BY ALL goes by each column in turn."""
    if len(order) != 1 or not isinstance(order[0].key, tree.Grouping):
        return order
    return [order[0]._replace(key=tree.Literal(order[0].key.at, Kind.DECIMAL, str(n + 1))) for n in range(len(columns))]


class _Numbering:
    """GROUP BY 2 and ORDER BY 2: from the user's numbers to values, and from values to DuckDB's numbers."""

    def __init__(self, columns: Sequence[NamedValue], is_kept: bool) -> None:
        self.columns, self.is_kept = columns, is_kept
        self.zoned_keys: list[str] = []
        self.hidden_keys: set[str] = set()  # written otherwise than in the select list, so that DuckDB tells them apart

    def value(self, node: tree.Node, translator: Translator, by_name: bool) -> Value:
        if isinstance(node, tree.Literal) and node.kind is Kind.DECIMAL and node.text.isdigit():
            if not 0 < float(node.text) <= len(self.columns):
                raise SqlError(f"The query has no column number {node.text}.", node.at)
            return self.columns[int(node.text) - 1].value
        if by_name and isinstance(node, tree.Name) and len(node.parts) == 1:
            return translator.scope.find(node.parts[0], self.columns) or translator.value(node)
        return translator.value(node)

    def unaggregated(self, aggregates: Sequence[str]) -> str:
        plain = (value for _, value in self.columns if not any(sql in value.sql for sql in aggregates))
        return ", ".join(self.grouped_by(value) for value in plain if '"' in value.sql and not value.is_literal)

    def grouped_by(self, value: Value) -> str:
        self.zoned_keys += [value.sql] * _is_zoned(value)
        return self.key(value, _grouping_key(value.unwidened))

    def unshown(self, value: Value) -> str:
        """The SQL of a value without those of its parts that are columns of the query."""
        shown = sorted(
            (column.value.sql for column in self.columns if not column.value.is_literal), key=len, reverse=True
        )
        return reduce(lambda sql, part: sql.replace(part, ""), shown, value.sql)

    def key(self, value: Value, sql: str) -> str:
        shown = [column.value.sql for column in self.columns]
        if self.is_kept and sql in shown:
            return str(shown.index(sql) + 1)
        return f"coalesce({sql})" if value.is_literal or value.constant is not None else sql


def _columns(node: tree.Select, translator: Translator) -> tuple[list[NamedValue], list[NamedValue]]:
    """All columns, and those that have an alias."""
    columns: list[NamedValue] = []
    aliases: list[NamedValue] = []
    is_lateral = translator.context.dialect.has_lateral_aliases
    for item in node.items:
        if isinstance(item.value, tree.Star):
            columns += translator.star(item.value)
            continue
        columns.append(translator.column(item))
        if item.alias or not is_lateral:
            aliases.append(columns[-1])
        if item.alias and is_lateral:
            translator = translator.within(replace(translator.scope, aliases=tuple(aliases)))
    if not columns:
        raise SqlError("This query has no columns left.", node.at)
    return columns, aliases


def _check_distinct_order(order: Sequence[tree.Ordering], numbered: _Numbering, translator: Translator) -> None:
    """Refuses to order distinct rows by what is not selected: DuckDB would go by whichever row it kept."""
    for key, _, _ in order:
        rest = numbered.unshown(numbered.value(key, translator, by_name=True))
        if _reads_rows(rest, translator.scope):
            raise SqlError("With DISTINCT, ORDER BY can use only what is selected.", key.at)


def _group_by(keys: Sequence[tree.Node], numbered: _Numbering, translator: Translator) -> str:
    if translator.derives_from_group_keys and any(isinstance(key, tree.Grouping) and key.kind for key in keys):
        values = {
            key: numbered.value(key, translator, by_name=True)
            for key in tree.plain_keys(keys)
            if not isinstance(key, tree.Grouping)
        }
        columns = {value.sql for value in values.values()} & {value.sql for _, value in translator.scope.columns}
        for key, value in values.items():
            rest = reduce(lambda sql, column: sql.replace(column, ""), columns, value.sql)
            if isinstance(key, tree.Call | tree.Cast) and rest != value.sql and not _reads_rows(rest, translator.scope):
                numbered.hidden_keys.add(value.unwidened.sql)
    return ", ".join(_group_key(key, numbered, translator) for key in keys)


def _reads_rows(sql: str, scope: NameScope) -> bool:
    return any(f"{quote_name(table.alias)}." in sql for table in scope.tables)


def _group_key(node: tree.Node, numbered: _Numbering, translator: Translator) -> str:
    if isinstance(node, tree.Grouping):
        if node.kind == "ALL":
            return numbered.unaggregated(translator.scope.aggregates) or "()"
        keys = ", ".join(_group_key(key, numbered, translator) for key in node.keys)
        if node.kind and numbered.zoned_keys:
            raise unsupported(f"{node.kind} with a TIMESTAMP_TZ", "Cast it to TIMESTAMP_LTZ.", node.at)
        return f"{node.kind} ({keys})".strip()
    with placed(node.at):
        value = numbered.value(node, translator, by_name=not translator.context.dialect.has_lateral_aliases)
        translator.context.check_key(value.type, "GROUP BY")
    sql = value.unwidened.sql
    return f"coalesce({sql})" if sql in numbered.hidden_keys else numbered.grouped_by(value)


def _with_early_windows(source: str, where: str, scope: NameScope) -> str:
    """The one table of a query, filtered, and with a column for each window that another reads."""
    columns = ", ".join(f"{sql} AS {early_column(at)}" for at, sql in enumerate(scope.early_windows))
    return f"(SELECT *, {columns} FROM {source} WHERE {where}) AS {quote_name(scope.tables[0].alias)}"


# Rows with the same instant of a TIMESTAMP_TZ belong together, whatever their offsets. DuckDB would tell them apart.


def _is_zoned(value: Value) -> bool:
    return value.type.kind is Kind.ZONED


def _grouping_key(value: Value) -> str:
    return f"({value.sql}).utc" if _is_zoned(value) else fine_times.as_stored(value).sql


def _distinct(values: Sequence[Value]) -> str:
    """What follows SELECT to give each row once."""
    if not any(map(_is_zoned, values)):
        return "DISTINCT"
    return f"DISTINCT ON ({', '.join(_grouping_key(value) for value in values if not value.is_literal)})"


def _of_any_row(sql: str, keys: Sequence[str], aggregates: Iterable[str]) -> str:
    """`sql` of a grouped query, where each of these keys stands for its value in one row of the group."""
    if not keys:
        return sql
    parts = [*keys, *(aggregate for aggregate in aggregates if " OVER (" not in aggregate)]
    pattern = "|".join(map(re.escape, sorted(parts, key=len, reverse=True)))
    return re.sub(pattern, lambda part: f"any_value({part[0]})" if part[0] in keys else part[0], sql)
