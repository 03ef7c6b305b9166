"""Jinja with dbt's `return`, that reaches nothing outside its arguments and is bounded in time and size."""

import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import wraps
from typing import Any, NoReturn

from jinja2 import StrictUndefined, Template, nodes, pass_context
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context, Macro
from jinja2.sandbox import SandboxedEnvironment
from jinja2.visitor import NodeTransformer

_SECONDS = 3
_LARGEST_VALUE = 1_000_000  # characters or items
_MOST_WRITTEN = 30_000_000  # by all expressions together
_MULTIPLYING = {"replace", "join", "center", "ljust", "rjust", "zfill", "expandtabs", "indent", "batch", "slice"}
_FILTERS_LEFT_OUT = ("wordwrap", "urlize", "pprint", "random")


class Returned(Exception):
    """Ends a macro with a value."""


def return_(value: object) -> NoReturn:
    raise Returned(value)


class Sandbox(SandboxedEnvironment):
    """It counts the time and the text of one run, so only one thread may use it at a time."""

    intercepted_binops = frozenset(["*", "**", "%"])

    def __init__(self) -> None:
        super().__init__(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], undefined=StrictUndefined)
        self.optimized = False
        self.globals.pop("lipsum")
        for name in _FILTERS_LEFT_OUT:
            del self.filters[name]
        self.filters |= {
            name: _guarded(name, self.filters[name]) for name in self.filters.keys() & {*_MULTIPLYING, "format"}
        }
        self.filters["_counted"] = pass_context(lambda _, value: self._counted(value))
        self.filters["_paced"] = pass_context(lambda _, items: self._paced(items))
        self.restart()

    def restart(self) -> None:
        self._deadline, self._written = time.thread_time() + _SECONDS, 0

    def compiled(self, source: str) -> Template:
        return self.from_string(_Metering().visit(self.parse(source)).set_environment(self))

    def call(self, context: Context, target: Any, /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(text := getattr(target, "__self__", None), str):
            _refuse_huge(target.__name__, text, *args)
        try:
            return super().call(context, target, *args, **kwargs)
        except Returned as returned:
            if isinstance(target, Macro):
                return returned.args[0]
            raise

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int):
            if (
                operator != "%"
                and left.bit_length() * (abs(right) if operator == "**" else 1) + right.bit_length() > 4000
            ):
                raise SecurityError("The macro makes too large a number.")
        elif operator != "**" and (isinstance(left, Sized) or isinstance(right, Sized)):
            _refuse_huge("format" if operator == "%" else "replace", left, right)
        return super().call_binop(context, operator, left, right)

    def _counted(self, value: object) -> object:
        size = _size(value) if isinstance(value, Sized) and not isinstance(value, StrictUndefined) else 1
        self._written += size
        if size > _LARGEST_VALUE or self._written > _MOST_WRITTEN:
            raise SecurityError("The macro makes too much text.")
        if time.thread_time() > self._deadline:
            raise SecurityError(f"The macro ran for more than {_SECONDS} seconds.")
        return value

    def _paced(self, items: Iterable[object]) -> Iterator[object]:
        for item in items:
            self._counted(None)
            yield item


class _Metering(NodeTransformer):
    """Passes whatever can grow or repeat through the sandbox's counters."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        call = node.call if isinstance(node, nodes.CallBlock) else None
        node = super().generic_visit(node)
        if isinstance(node, nodes.CallBlock) and call:
            node.call = call
        elif isinstance(node, nodes.For):
            node.iter = _through("_paced", node.iter)
        elif isinstance(node, nodes.Output):
            node.nodes = [_through("_counted", child) for child in node.nodes]
        elif isinstance(node, nodes.Concat | nodes.Add | nodes.Mul | nodes.Call | nodes.Filter | nodes.List):
            return _through("_counted", node)
        return node


def _through(filter: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, filter, [], [], None, None, lineno=node.lineno)


def _guarded(name: str, filter: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(filter)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        _refuse_huge(name, *args, *kwargs.values())
        return filter(*args, **kwargs)

    return guarded


def _refuse_huge(operation: str, *operands: object) -> None:
    """Raises if the result of the operation would be far too large, before it is worked out."""
    is_wide = operation == "format" and re.search(r"[%:][^%{}\w]{0,2}(\d{7}|\*)", str(operands[0]))
    sizes = sorted(abs(each) if isinstance(each, int) else _size(each) for each in operands)
    if is_wide or (operation in _MULTIPLYING and math.prod(sizes[-2:]) > _MOST_WRITTEN):
        raise SecurityError("The macro makes too much text.")


def _size(value: object) -> int:
    """The characters and items of a value and of all that it holds. Counting stops at the limit."""
    size, waiting = 1, [value]
    while waiting and size <= _LARGEST_VALUE:
        each = waiting.pop()
        size += len(each) if isinstance(each, str | list | tuple | dict | range) else 0
        waiting += each.values() if isinstance(each, dict) else each if isinstance(each, list | tuple) else ()
    return size
