"""The allow-list: a function or operator is accepted only if it has a rule here.

Most rules are a signature and a template of DuckDB SQL. The others are Python functions of a `Call`.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.casts.implicit import coerce, coerces
from tablemill.dialects.warehouse.functions.call import Call, Role
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language

SNOWFLAKE, BIGQUERY = (Language.SNOWFLAKE,), (Language.BIGQUERY,)
BOTH = SNOWFLAKE + BIGQUERY

Languages = tuple[Language, ...]
Translate = Callable[[Call], Value]

_TYPES = {kind.value: Type(kind) for kind in Kind} | {
    "integer": types.number(18),
    "small": types.number(9),
    "wide": types.number(20),
    "decimal": types.NUMERIC,
    "texts": types.list_of(types.TEXT),
    "integers": types.list_of(types.INT64),
}


class Rule(NamedTuple):
    topic: str
    translate: Translate
    signatures: list[str]  # its ways to be called, such as "text[, delimiter]"
    role: Role = Role.SCALAR
    named: tuple[str, ...] = ()  # the arguments that may be given by name, in their positional order

    @property
    def usage(self) -> str:
        return " or ".join(f"({signature})" for signature in self.signatures)

    def takes(self, count: int) -> bool:
        """Whether it can be called with so many positional arguments."""
        return any(_fits(signature, count) for signature in self.signatures)


RULES: dict[Language, dict[str, Rule]] = {language: {} for language in BOTH}


class _Overload(NamedTuple):
    parameters: list[Type | None]  # None takes any type
    defaults: list[str]  # of the last parameters, as DuckDB SQL
    repeats: bool  # the last parameter
    result: Type | None  # None is the type of the first argument
    template: str
    signature: str

    def wanted(self, count: int) -> list[Type | None] | None:
        size = len(self.parameters)
        if count < size - len(self.defaults) or (count > size and not self.repeats):
            return None
        return self.parameters[:count] + self.parameters[-1:] * (count - size)


class Topic:
    """The rules of one module, under one heading of the documentation."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._overloads: dict[tuple[Language, str], list[_Overload]] = {}

    def rule(
        self, languages: Languages, names: str, signature: str, role: Role = Role.SCALAR, named: str = ""
    ) -> Callable[[Translate], Translate]:
        """`names` are separated by commas. The signature has what is optional in brackets, and ... for any more."""

        def register(translate: Translate) -> Translate:
            for language in languages:
                for name in names.split(", "):
                    assert name not in RULES[language], name
                    RULES[language][name] = Rule(self._title, translate, [signature], role, tuple(named.split()))
            return translate

        return register

    def define(self, languages: Languages, templates: dict[str, str]) -> None:
        """Keys are signatures such as `LPAD, RPAD(text, integer, text=' ') text`. A name may have several."""
        for signature, template in templates.items():
            names, overload = _read_signature(signature, template)
            for key in ((language, name) for language in languages for name in names):
                if key in self._overloads:
                    RULES[key[0]][key[1]].signatures.append(overload.signature)
                else:
                    self._overloads[key] = []
                    self.rule(key[:1], key[1], overload.signature)(partial(_apply, self._overloads[key]))
                self._overloads[key].append(overload)


def _read_signature(signature: str, template: str) -> tuple[list[str], _Overload]:
    names, _, rest = signature.partition("(")
    inside, _, result = rest.rpartition(") ")
    parameters = re.findall(r"(\w+)(?:=('[^']*'|[\w-]+))?", inside)
    kinds = [None if kind == "any" else _TYPES[kind] for kind, _ in parameters]
    defaults = [default for _, default in parameters if default]
    returned = None if result == "same" else _TYPES[result]
    repeats = inside.endswith("...")
    shown = "".join(f"{'[' * bool(default)}, {kind}" for kind, default in parameters).removeprefix(", ")
    shown += "[, ...]" * repeats + "]" * len(defaults)
    return names.split(", "), _Overload(kinds, defaults, repeats, returned, template, shown)


def _fits(signature: str, count: int) -> bool:
    least, most = (len(re.findall(r"[\w|]+", part)) for part in (signature.partition("[")[0], signature))
    return least <= count and (count <= most or "..." in signature)


def _apply(overloads: list[_Overload], call: Call) -> Value:
    """Takes the first overload that needs no conversion, else the first that the arguments can be converted for."""
    values, context = call.values(), call.context
    counted = ((overload, overload.wanted(len(values))) for overload in overloads)
    paired = [(overload, list(zip(values, wanted, strict=True))) for overload, wanted in counted if wanted is not None]
    fitting = [fit for fit in paired if all(coerces(value, type, context) for value, type in fit[1] if type)]
    if not fitting:
        given = ", ".join(context.dialect.type_name(value.type) for value in values)
        raise SqlError(f"{call.name} does not take these arguments: ({given}). Check their number, or add a CAST.")
    overload, pairs = min(fitting, key=lambda fit: sum(v.type.kind is not t.kind for v, t in fit[1] if t))
    operands = [_argument(value, type, call) for value, type in pairs]
    missing = len(overload.parameters) - len(values)
    defaults = overload.defaults[-missing:] if missing > 0 else []
    return Value(fill(overload.template, *operands, *defaults), overload.result or operands[0].type)


def _argument(value: Value, type: Type | None, call: Call) -> Value:
    if type is None or (value.type.kind is type.kind is Kind.INTEGER):
        return value
    return coerce(value, type, call.context)
