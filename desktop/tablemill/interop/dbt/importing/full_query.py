"""The query that builds an incremental model from nothing.

Once the model's table exists, dbt compiles it with the parts under `{% if is_incremental() %}`. No Jinja is run here:
the plain text of each such part, and the words around it, show where it stands in the compiled query.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tablemill.interop.dbt.importing.manifest import CompiledProject, Node
from tablemill.model.errors import InvalidInput

_JINJA = re.compile(r"(\{\{.*?\}\}|\{%.*?%\})", re.DOTALL)
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_THIS = re.compile(r"\{\{-?\s*this\s*-?\}\}")
_OPENING = re.compile(r"\{%[-+]?\s*if\s+is_incremental\(\s*\)\s*[-+]?%\}")
_TAG = re.compile(r"\{%[-+]?\s*(\w*)")
_WORDS_AROUND = 3


class _Branch(NamedTuple):
    before: str  # a pattern, like `after`; empty where Jinja stands there
    texts: list[str]  # the plain ones of an incremental run, with an expression between each two
    otherwise: str
    after: str


class _Unclear(InvalidInput):
    def __init__(self) -> None:
        super().__init__(
            "dbt may have compiled it to add to its table. Run dbt compile --full-refresh, and import again."
        )


def full_query(node: Node, project: CompiledProject) -> str:
    if project.is_full_refresh or node.config.materialized != "incremental":
        return node.sql
    macros = (project.manifest.macros.get(id) for id in node.depends_on.macros if not id.endswith(".is_incremental"))
    if not node.raw_code or any(macro and "is_incremental" in macro.macro_sql for macro in macros):
        raise _Unclear
    sql = node.sql
    for branch in _branches(_THIS.sub(lambda _: node.relation_name or "", _COMMENT.sub("", node.raw_code))):
        sql = _without(branch, sql)
    return sql


def _branches(code: str) -> Iterator[_Branch]:
    parts = _JINJA.split(code)  # the tags are at the odd places
    for at in (at for at in range(1, len(parts), 2) if "is_incremental" in parts[at]):
        tags = [(found[1], end) for end in range(at + 2, len(parts), 2) if (found := _TAG.match(parts[end]))][:2]
        match tags:
            case [("endif", end), *_]:
                middle = end
            case [("else", middle), ("endif", end)] if end == middle + 2:
                pass
            case _:
                raise _Unclear
        if not _OPENING.fullmatch(parts[at]):
            raise _Unclear
        before, after = parts[at - 1].split()[-_WORDS_AROUND:], parts[end + 1].split()[:_WORDS_AROUND]
        last = r"\Z" * (end + 2 == len(parts) and len(after) < _WORDS_AROUND)
        otherwise = parts[middle + 1] if middle < end else ""
        yield _Branch(
            _pattern(*before),
            parts[at + 1 : middle : 2],
            otherwise,
            rf"{_pattern(*after)}\s*{last}" * bool(after or last),
        )


def _without(branch: _Branch, sql: str) -> str:
    first, *others = (_pattern(text) for text in branch.texts)
    if not first or not ([first, *others][-1] or branch.after):
        raise _Unclear
    inner = "".join(f"(?>.*?{text})" for text in others[:-1]) + "".join(f".*?{text}" for text in others[-1:])
    starts = {opening.end() for opening in re.finditer(rf"{branch.before}\s*(?={first})", sql)}
    whole = re.compile(rf"{first}{inner}(?=\s*{branch.after})", re.DOTALL)
    found = [match for start in starts if (match := whole.match(sql, start))]
    if not found:
        return sql
    if len(found) > 1 or found[0][0].count("(") != found[0][0].count(")"):
        raise _Unclear
    return sql[: found[0].start()] + branch.otherwise + sql[found[0].end() :]


def _pattern(*texts: str) -> str:
    """Jinja may take spaces and line ends away."""
    return r"\s*".join(re.escape(word) for text in texts for word in text.split())
