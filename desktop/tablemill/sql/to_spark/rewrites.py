"""Rewrites DuckDB's conveniences as plain SQL that means the same, still in DuckDB's dialect."""

from typing import NamedTuple

from sqlglot import exp

from tablemill.sql.to_spark.reading import VARIABLE_MARK, Binder, Untranslatable, as_duckdb

_DEEPEST_MACRO = 20
_MAKE_A_TABLE = "Make a new table with CREATE TABLE … AS SELECT."


class Macro(NamedTuple):
    parameters: dict[str, exp.Expr | None]  # by their names in lower case, with their defaults
    body: exp.Expr


def inline_macros(statement: exp.Expr, macros: dict[str, Macro]) -> None:
    """A macro has no types, which a function on Spark would need. So its body takes the place of each call."""
    for _ in range(_DEEPEST_MACRO):
        calls = [call for call in statement.find_all(exp.Anonymous) if call.name.lower() in macros]
        for call in reversed(calls):
            macro = macros[call.name.lower()]
            named = {
                each.name.lower(): each.expression for each in call.expressions if isinstance(each, exp.PropertyEQ)
            }
            values = macro.parameters | dict(zip(macro.parameters, call.expressions, strict=False)) | named
            body = exp.paren(macro.body)
            for node in body.walk():
                node.meta["start"] = call.meta.get("start", 0)
            for column in list(body.find_all(exp.Column)):
                if not column.table and (value := values.get(column.name.lower())):
                    column.replace(enclosed(value))
            call.replace(body.this if isinstance(call.parent, exp.Alias | exp.Select) else body)
        if not calls:
            return


def plain_query(statement: exp.Expr, binder: Binder) -> set[str]:
    """Returns notes for the user about what will behave otherwise from now on."""
    notes = set()
    for select in reversed(list(statement.find_all(exp.Select))):
        _spell_out_aliases(select, binder)
        _qualify_for_distinct_on(select)
        if _spell_out_stars(select, binder):
            notes.add("A * was written out as today's columns, so a new column must be added there by hand.")
    for union in reversed(list(statement.find_all(exp.Union))):
        if union.args.get("by_name"):
            _align_by_name(union, binder)
            notes.add("UNION BY NAME was written out with today's columns.")
    return notes


def name_columns(query: exp.Expr, names: list[str], binder: Binder) -> None:
    """Gives a query's columns the names that DuckDB gives them. Spark names values otherwise, and keeps no case."""
    while isinstance(query, exp.SetOperation | exp.Subquery):
        query = query.this
    left = iter(names)
    for value in list(query.expressions) if isinstance(query, exp.Select) else ():
        if value.is_star:
            for _ in binder.selected([value], value.parent_select, value):
                next(left)
        elif (name := next(left)) != binder.filled(value.alias_or_name) or not isinstance(
            value, exp.Alias | exp.Column
        ):
            value.replace(exp.alias_(value.unalias().copy(), name, quoted=True))


def as_query(change: exp.Expr, binder: Binder) -> str:
    """The rows that a table has after an UPDATE, a DELETE or an ALTER."""
    table, where, actions = as_duckdb(change.this), change.args.get("where"), change.args.get("actions") or [None]
    test = f"({as_duckdb(where.this)})" if where else "TRUE"
    if any(change.args.get(key) for key in ("from_", "using", "returning", "with_")) or len(actions) > 1:
        raise Untranslatable.of(f"This {change.key.upper()}", advice=_MAKE_A_TABLE)
    match change if actions[0] is None else actions[0]:
        case exp.Delete():
            return f"FROM {table} WHERE {test} IS NOT TRUE"
        case exp.Update() if all(isinstance(each.this, exp.Column) for each in change.expressions):
            types, values = {c.name.lower(): c.type for c in binder.described(f"FROM {table}")}, []
            for each in change.expressions:
                name = as_duckdb(each.this)
                value = f"CAST({as_duckdb(each.expression)} AS {types.get(each.this.name.lower(), 'VARCHAR')})"
                values.append(
                    f"CASE WHEN {test} THEN {value} ELSE {name} END AS {name}" if where else f"{value} AS {name}"
                )
            return f"SELECT * REPLACE ({', '.join(values)}) FROM {table}"
        case exp.ColumnDef() as new if new.kind and not new.constraints:
            return f"SELECT *, CAST(NULL AS {as_duckdb(new.kind)}) AS {as_duckdb(new.this)} FROM {table}"
        case exp.RenameColumn() as rename:
            return f"SELECT * RENAME ({as_duckdb(rename.this)} AS {as_duckdb(rename.args['to'])}) FROM {table}"
        case exp.Drop() as drop if drop.kind == "COLUMN":
            return f"SELECT * EXCLUDE ({as_duckdb(drop.args['tables'][0])}) FROM {table}"
    raise Untranslatable.of(f"This {change.key.upper()}", advice=_MAKE_A_TABLE)


def enclosed(value: exp.Expr) -> exp.Expr:
    return exp.paren(value) if is_compound(value) else value.copy()


def is_compound(value: exp.Expr) -> bool:
    return isinstance(value, exp.Binary | exp.Predicate | exp.Not | exp.Neg) and not isinstance(value, exp.Dot)


def _spell_out_aliases(select: exp.Select, binder: Binder) -> None:
    """Puts the value of an alias where its own query uses it. As in DuckDB, a column of that name comes first."""
    aliases: dict[str, exp.Expr] = {}
    columns: set[str] | None = None
    clauses = [select.args.get(key) for key in ("where", "group", "having", "distinct", "order")]
    for part in filter(None, [*select.expressions, *(select.args.get("windows") or ()), *clauses]):
        for column in list(part.find_all(exp.Column)):
            name, is_sort_key = column.name.lower(), column.parent and column.parent.parent is select.args.get("order")
            if name in aliases and not column.table and column.parent_select is select and not is_sort_key:
                columns = _column_names(select, binder) if columns is None else columns
                if name not in columns and not isinstance(column.parent, exp.Star):
                    value = enclosed(aliases[name])
                    column.replace(value.as_(column.this) if column is part else value)
        if isinstance(part, exp.Alias):
            aliases[part.alias.lower()] = part.this


def _column_names(select: exp.Select, binder: Binder) -> set[str]:
    columns = binder.selected([exp.Star()], select, select) if select.args.get("from_") else ()
    return {column.name.lower() for column in columns}


def _qualify_for_distinct_on(select: exp.Select) -> None:
    if not (distinct := select.args.get("distinct")) or not (keys := distinct.args.get("on")):
        return
    if not select.args.get("order") or select.args.get("qualify"):
        raise Untranslatable.of("DISTINCT ON", keys, "It needs an ORDER BY, and no QUALIFY.")
    aliases = {each.alias.lower(): each.this for each in select.expressions if isinstance(each, exp.Alias)}

    def meant(key: exp.Expr) -> exp.Expr:
        by_name: exp.Expr = aliases.get(key.sql().strip('"').lower(), key)
        return (select.selects[int(key.name) - 1].unalias() if key.is_int else by_name).copy()

    order = select.args["order"].copy()
    for each in order.expressions:
        each.set("this", meant(each.this))
    window = exp.Window(
        this=exp.Anonymous(this="row_number"), partition_by=[*map(meant, keys.expressions)], order=order
    )
    select.set("distinct", None)
    select.set("qualify", exp.Qualify(this=window.eq(1)))


def _spell_out_stars(select: exp.Select, binder: Binder) -> bool:
    """Spark's * has no REPLACE or RENAME, and puts the columns of USING first."""
    joins, values = select.args.get("joins") or (), list[exp.Expr]()
    is_reordered = any(join.args.get("using") or join.method == "NATURAL" for join in joins)
    for value in (before := select.expressions):
        star = value.this if isinstance(value, exp.Column) else value
        changes = [star.args.get(key) or [] for key in ("replace", "rename", "ilike")]
        if not isinstance(star, exp.Star) or not (any(changes) or (is_reordered and star is value)):
            values.append(value)
            continue
        replaced = {each.alias.lower(): each for each in changes[0]} | {e.this.name.lower(): e for e in changes[1]}
        plain, table = value.copy(), value.args.get("table")
        for key in ("replace", "rename"):
            (plain if star is value else plain.this).set(key, None)
        for column in binder.selected([plain], select, select):
            values.append(replaced.get(column.name.lower()) or exp.column(column.name, table, quoted=True))
    is_changed = values != before
    select.set("expressions", values)
    return is_changed


def _align_by_name(union: exp.Union, binder: Binder) -> None:
    sides = {
        key: {c.name.lower(): c.name for c in binder.columns_of(union.args[key])} for key in ("this", "expression")
    }
    names = {key: sides["this"].get(key, name) for key, name in (sides["this"] | sides["expression"]).items()}
    for side, own in sides.items():
        if list(own) != list(names):
            values = [
                exp.column(name, quoted=True) if key in own else exp.null().as_(name, quoted=True)
                for key, name in names.items()
            ]
            union.set(side, exp.select(*values).from_(exp.Subquery(this=union.args[side].unnest())))
    union.set("by_name", None)


def has_variable(value: exp.Expr) -> bool:
    return any(VARIABLE_MARK in name.name for name in value.find_all(exp.Identifier))
