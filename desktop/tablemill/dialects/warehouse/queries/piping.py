"""What a pipe operator passes on besides its columns: the tables that keep their aliases, and the order of the rows."""

from collections.abc import Mapping, Sequence

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.scope import FromTable, NameScope, SortKey, fields_for
from tablemill.dialects.warehouse.session import StoredField
from tablemill.dialects.warehouse.values import Value


class PassedOn:
    """A value that is no column of the query becomes a `further` one. Each is passed on as the name of its column."""

    def __init__(self, shown: Mapping[Value, StoredField]) -> None:
        self._shown = shown
        self.further: dict[Value, StoredField] = {}

    def tables(self, node: tree.Select, scope: NameScope) -> tuple[FromTable, ...]:
        if not node.keeps_aliases:
            return ()
        names, kept = list(tree.new_names(node)), []
        for table in scope.tables:
            if (table.name or table.element) and not any(scope.same(name, table.name) for name in names):
                shown = [column for column in table.columns if column.value in self._shown]
                is_cut = node.distinct and len(shown) < len(table.columns)  # the others would tell rows apart
                kept.append((FromTable(table.name, "", shown) if is_cut else table).mapped("", self._carried))
        return tuple(kept)

    def order(self, keys: Sequence[SortKey]) -> tuple[SortKey, ...]:
        return tuple(key._replace(value=self._carried(key.value)) for key in keys)

    def _carried(self, value: Value) -> Value:
        if value not in self._shown and value not in self.further:
            [self.further[value]] = fields_for([("kept", value.type)], [*self._shown.values(), *self.further.values()])
        return Value((self._shown.get(value) or self.further[value]).stored, value.type)


def earlier_order(node: tree.Select, scope: NameScope) -> tuple[SortKey, ...]:
    """The order that the operator before gave the rows, if this one leaves them as they are."""
    return scope.order if isinstance(node.source, tree.Source) and not (node.distinct or node.group) else ()


def struct_row(scope: NameScope) -> Value | None:
    """The struct that each row is, if the columns are just the fields of one."""
    shown = list(scope.columns)
    rows = (table.element for table in scope.tables if table.element and list(table.columns) == shown)
    return next((row for row in rows if row.type.kind is Kind.STRUCT), None)
