"""Which columns a join or a union has, and which ones a clause means without naming them."""

from sqlglot import exp

from tablemill.engine.lineage.scope import Names, Scope
from tablemill.engine.lineage.traces import CONSTANT, OPAQUE, UNKNOWN, Field, Relation, Trace, Untraceable, merged
from tablemill.model.languages import Language


def shared_names(names: Names, join: exp.Join, left: list[Field], right: Relation, scope: Scope) -> list[str]:
    if join.method != "NATURAL":
        return [names.of(e.this if isinstance(e, exp.Column) else e) for e in join.args.get("using") or ()]
    if right.rest or scope.rests:
        raise Untraceable
    return [field.name for field in left if names.find(right.fields, field.name)]


def joined_fields(
    names: Names, left: list[Field], right: Relation, shared: list[str], side: str, scope: Scope
) -> list[Field]:
    """A column of USING is there once, with the value of the side whose rows are all kept."""
    fields, keys = list(left), []
    for name in shared:
        ours, theirs = names.find(left, name) or UNKNOWN, names.find(right.fields, name) or right.rest or UNKNOWN
        scope.rows += [ours, theirs]
        keys.append(Field(name, {"RIGHT": theirs, "FULL": merged([ours, theirs])}.get(side, ours)))
        if (at := names.index(fields, name)) is None:
            raise Untraceable
        fields[at] = fields[at]._replace(trace=keys[-1].trace)
    if names.language is not Language.DUCKDB:  # a warehouse puts those columns first
        fields = keys + [field for field in fields if not names.find(keys, field.name)]
    return fields + [field for field in right.fields if not names.find(keys, field.name)]


def union(names: Names, left: Relation, right: Relation, by_name: bool = False) -> Relation:
    rows = merged([left.rows, right.rows])
    if left.rest or (by_name and (right.rest or not all(f.name for f in (*left.fields, *right.fields)))):
        return OPAQUE
    if by_name:
        others = [names.find(right.fields, field.name) or CONSTANT for field in left.fields]
    elif right.rest or len(left.fields) != len(right.fields):
        others = [UNKNOWN] * len(left.fields)
    else:
        others = [field.trace for field in right.fields]
    fields = [Field(field.name, merged([field.trace, other])) for field, other in zip(left.fields, others, strict=True)]
    fields += [field for field in right.fields if by_name and not names.find(left.fields, field.name)]
    return Relation(tuple(fields), rows)


def told_apart(names: Names, fields: list[Field]) -> tuple[Field, ...]:
    """DuckDB numbers a name that repeats, which may take the name of a later column too."""
    seen, repeated, named = set[str](), set[str](), []
    for field in fields:
        key = names.key(field.name)
        repeated |= {key} & seen
        seen.add(key)
        is_renamed = key in repeated or key.rpartition("_")[0] in repeated - {""}
        named.append(field._replace(name="") if is_renamed else field)
    return tuple(named)


def by_position(names: Names, clause: exp.Expr, node: exp.Select, fields: list[Field]) -> list[Trace]:
    """What a clause means by 1, by ALL, or by a bare DISTINCT."""
    if isinstance(clause, exp.Distinct) and not clause.args.get("on"):
        return [field.trace for field in fields]
    if clause.args.get("all"):
        aggregates = {names.of(e.args.get("alias")) for e in node.expressions if e.find(exp.AggFunc)}
        return [field.trace for field in fields if field.name not in aggregates]
    lists = [clause, *clause.find_all(exp.Rollup, exp.Cube, exp.Tuple)]
    items = (item.this if isinstance(item, exp.Ordered) else item for each in lists for item in each.expressions)
    return [field.trace for item in items if item.is_int for field in fields[int(item.name) - 1 : int(item.name)]]
