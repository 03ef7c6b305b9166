"""A translated expression, and how larger ones are built from it."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple
from uuid import uuid4

from tablemill.dialects.syntax.types import NULL, TEXT, Type
from tablemill.dialects.warehouse.macros import PREFIX, on_one_line
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

_MAX_SQL_LENGTH = 20_000_000
_MAX_REPEATED_LENGTH = 160
_VOLATILE = re.compile(r"\b(random|uuid|nextval)\(")
_PLAIN = re.compile(r"""-?[\d.]+|NULL|'(?:[^']++|'')*+'|(?:"(?:[^"]++|"")*+"\.?)++""")
_SLOT = re.compile(r"\$(\d+|\*)")


class Value(NamedTuple):
    sql: str  # DuckDB SQL that can stand anywhere without parentheses
    type: Type
    constant: str | None = None  # the text of a literal or of a variable
    is_literal: bool = False
    narrow: "Value | None" = None  # the same number in fewer digits, if `sql` only casts that

    @property
    def unwidened(self) -> "Value":
        return self.narrow if self.narrow and self.sql == f"CAST({self.narrow.sql} AS {self.type.sql})" else self

    @property
    def is_volatile(self) -> bool:
        return is_volatile(self.sql)


NULL_VALUE = Value("NULL", NULL, is_literal=True)


def is_volatile(sql: str) -> bool:
    """Written twice, it would give two different values."""
    return bool(_VOLATILE.search(sql))


def text_value(text: str) -> Value:
    sql = " || chr(0) || ".join(map(quote_text, text.split("\0")))
    return Value(f"({sql})" if "\0" in text else sql, TEXT, text, True)


def fill(template: str, *operands: Value | str) -> str:
    """Puts the operands in place of $0, $1 and so on. $* is all that have no number of their own in the template."""
    template = on_one_line(template)
    slots = _SLOT.findall(template)
    rest = max((int(slot) + 1 for slot in slots if slot != "*"), default=0)

    def build(*sqls: str) -> str:
        return _SLOT.sub(lambda slot: ", ".join(sqls[rest:]) if slot[1] == "*" else sqls[int(slot[1])], template)

    sqls = [operand if isinstance(operand, str) else operand.sql for operand in operands]
    repeats = PREFIX in template or "lambda" in template or "*" in slots
    repeated = (sql for at, sql in enumerate(sqls) if repeats or slots.count(str(at)) > 1)
    return checked_size(bind(sqls, build) if any(map(_is_costly, repeated)) else build(*sqls))


def sharing(sqls: Sequence[str], build: Callable[..., str]) -> str:
    """What `build` makes of operands that it may write any number of times."""
    return bind(sqls, build) if any(map(_is_costly, sqls)) else build(*sqls)


def bind(sqls: Sequence[str], build: Callable[..., str]) -> str:
    """Works out each operand once, outside of what `build` writes. This keeps nested calls from growing tenfold."""
    bound = {at: sql for at, sql in enumerate(sqls) if sql[0] == '"' or not _PLAIN.fullmatch(sql)}
    mark = f"_{uuid4().hex}"  # until the name is known: it must differ from those of the bindings inside
    # In HAVING, DuckDB would take a dotted name without parentheses for a column.
    body = build(*(f"({mark}).v{at}" if at in bound else sql for at, sql in enumerate(sqls)))
    name, fields = f"_once{body.count('lambda _once')}", ", ".join(f"v{at}: {sql}" for at, sql in bound.items())
    return f"list_transform([{{{fields}}}], lambda {name}: {body.replace(mark, name)})[1]" if bound else body


def checked_size(sql: str) -> str:
    if len(sql) > _MAX_SQL_LENGTH:
        raise SqlError("This statement is too large to translate. Split it into several.")
    return sql


def _is_costly(sql: str) -> bool:
    is_large = len(sql) > _MAX_REPEATED_LENGTH or sql.count(PREFIX) > 1
    return (is_large or "SELECT " in sql or bool(_VOLATILE.search(sql))) and not _PLAIN.fullmatch(sql)
