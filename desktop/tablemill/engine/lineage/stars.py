"""The columns that a `*` stands for."""

from collections.abc import Callable

from sqlglot import exp

from tablemill.engine.lineage.scope import Scope
from tablemill.engine.lineage.traces import Field, Trace, Untraceable


def star_fields(node: exp.Expr, scope: Scope, value: Callable[[exp.Expr, Scope], Trace]) -> list[Field]:
    names, star = scope.names, node.this if isinstance(node, exp.Column) else node
    fields = list(scope.fields)
    if isinstance(node, exp.Column):
        source = scope.source(names.of(node.args.get("table")))
        if source is None or source.rest:
            raise Untraceable
        fields = list(source.fields)
    elif scope.rests:
        raise Untraceable
    if not isinstance(star, exp.Star) or star.args.get("ilike"):
        raise Untraceable

    def place(name: exp.Expr) -> int:
        """With two columns of one name, the languages differ in which they mean."""
        key = names.key(names.of(name.this if isinstance(name, exp.Column) else name))
        places = [at for at, field in enumerate(fields) if key and names.key(field.name) == key]
        if len(places) != 1:
            raise Untraceable
        return places[0]

    for column in star.args.get("except_") or ():
        del fields[place(column)]
    for alias in star.args.get("replace") or ():
        at = place(alias.args.get("alias") or alias)
        fields[at] = fields[at]._replace(trace=value(alias.this, scope))
    for at, alias in [(place(alias.this), alias) for alias in star.args.get("rename") or ()]:
        fields[at] = fields[at]._replace(name=names.of(alias.args.get("alias")))
    return fields
