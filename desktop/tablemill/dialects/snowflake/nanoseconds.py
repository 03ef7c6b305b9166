"""Times are held to the microsecond, so reading a finer one fails. But not where the finer digits cannot matter.

This finds the expressions that only need less, such as a cast to DATE, and has what they read cut first.
"""

import re

from msgspec.structs import replace

from tablemill.dialects.snowflake.functions.conversions import COLUMN_TO_MICROSECONDS, TO_MICROSECONDS
from tablemill.dialects.snowflake.functions.dates import PART_FUNCTIONS, is_coarse_part
from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.casts import MICROSECOND_DIGITS

_OF_FIRST = {*PART_FUNCTIONS, "TO_DATE", "TRY_TO_DATE", "DATE", "DAYNAME", "MONTHNAME", "LAST_DAY", "TIME_SLICE"}
_AFTER_A_PART = {"DATE_TRUNC", "DATE_PART", "EXTRACT", "DATEDIFF", "TIMEDIFF", "TIMESTAMPDIFF"}
_READS_FIRST = re.compile(r"(TRY_)?TO_TIME(STAMP(_\w+)?)?|TIME")
_MOVES_LAST = {"CONVERT_TIMEZONE", "DATEADD", "TIMEADD", "TIMESTAMPADD"}
_CHOOSES = {"COALESCE", "NVL", "IFNULL", "MIN", "MAX", "LEAST", "GREATEST"}


def coarsened(node: tree.Node) -> tree.Node:
    """The node with its operands cut to the microsecond, if its value cannot tell the difference."""
    match node:
        case tree.Cast() if node.type.kind is Kind.DATE or (_is_time(node.type) and not _is_fine(node.type)):
            return replace(node, operand=_cut(node.operand, is_read=_is_time(node.type)))
        case tree.Call(arguments=(first, *rest)) if node.name in _OF_FIRST:
            return replace(node, arguments=(_cut(first), *rest))
        case tree.Call(arguments=(part, *times)) if node.name in _AFTER_A_PART and is_coarse_part(part):
            return replace(node, arguments=(part, *(_cut(time, is_read=node.name.endswith("DIFF")) for time in times)))
        case tree.Call(name="TO_CHAR" | "TO_VARCHAR", arguments=(time, tree.Literal() as format)):
            if not re.search(r"(?i)FF(?![0-6])", format.text):
                return replace(node, arguments=(_cut(time), format))
    return node


def is_fine_time(node: tree.Node) -> bool:
    """Whether its SQL changes when it stands inside a coarser expression. A column is grouped as it is stored."""
    return _cut(node, with_columns=False) != node


def _cut(node: tree.Node, is_read: bool = False, with_columns: bool = True) -> tree.Node:
    """`is_read` says that a text or a number here is read as a time."""
    match node:
        case tree.Name() if with_columns and not is_read:
            return tree.Call(node.at, COLUMN_TO_MICROSECONDS, (node,))
        case tree.Cast() if _is_time(node.type) and _is_fine(node.type):
            return replace(node, operand=_cut(node.operand, is_read=True))
        case tree.Call(arguments=(first, *rest)) if _READS_FIRST.fullmatch(node.name):
            read = _cut(first, is_read=True)
            if isinstance(read, tree.Call) and read.name == TO_MICROSECONDS:  # a count may have a scale
                read = replace(read, arguments=(read.arguments[0], *rest[:1]))
            return replace(node, arguments=(read, *rest))
        case tree.Call(arguments=(*rest, last)) if node.name in _MOVES_LAST:
            return replace(node, arguments=(*rest, _cut(last, is_read=True)))
        case tree.Call() if node.name == TO_MICROSECONDS:
            return node
        case tree.Call() if node.name in _CHOOSES:
            node = replace(node, arguments=tuple(_cut(each, with_columns=with_columns) for each in node.arguments))
    return tree.Call(node.at, TO_MICROSECONDS, (node,)) if is_read else node


def _is_time(type: Type) -> bool:
    return type.is_timestamp or type.kind is Kind.TIME


def _is_fine(type: Type) -> bool:
    return type.limit is None or type.limit > MICROSECOND_DIGITS
