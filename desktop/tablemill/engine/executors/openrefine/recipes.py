"""What can be read from a recipe without OpenRefine. Each code holds a list of operations, as its Extract gives."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tablemill.dialects.script_languages import EXPRESSION_KEYS, EXPRESSION_TEXT
from tablemill.dialects.syntax.tokens import TokenKind, tokenize
from tablemill.model.jobs import Place, Problem, ProblemError
from tablemill.model.languages import Language
from tablemill.model.mappings import is_pattern
from tablemill.model.positions import line_and_column
from tablemill.model.transformation import Transformation

# The settings that name columns which must exist, at any depth: "column" is a sort's, "cx" and "cy" a scatterplot's.
_COLUMN_KEYS = frozenset(
    """columnName columnNames baseColumnName oldColumnName fromColumnName toColumnNames startColumnName keyColumnName
    valueColumnName noteColumnName criteria column cx cy""".split()
)
_MADE_BY_TRANSPOSING = ("keyColumnName", "valueColumnName")
_CELL_BY_NAME = re.compile(rf"""\bcells\s*(?:\.\s*(\w+)|\[\s*({EXPRESSION_TEXT})\s*\])|{EXPRESSION_TEXT}""")

# Whatever is not listed here may read the clock, chance, a file or the network.
_PURE_OPERATIONS = frozenset(
    f"core/{name}"
    for name in """blank-down column-addition column-move column-removal column-rename column-reorder column-split
    fill-down key-value-columnize mass-edit multivalued-cell-join multivalued-cell-split row-duplicate-removal row-flag
    row-removal row-reorder row-star text-transform transpose-columns-into-rows transpose-rows-into-columns""".split()
)
_PURE_FUNCTIONS = frozenset(
    """abs and ceil chomp coalesce contains datePart diff endsWith escape facetCount filter find fingerprint floor
    forEach forEachIndex forNonBlank forRange get if inc indexOf isBlank isEmptyString isError isNonBlank isNotNull
    isNull isNumeric join lastIndexOf length match max md5 min mod not or parseJson partition pow replace replaceChars
    reverse round rpartition sha1 slice smartSplit sort split splitByLengths startsWith strip substring sum toDate
    toLowercase toNumber toString toTitlecase toUppercase trim type unescape uniques with""".split()
)


class Operation(NamedTuple):
    fields: dict[str, Any]
    number: int  # in its code, from 1
    place: Place

    @property
    def id(self) -> str:
        return str(self.fields.get("op"))

    @property
    def title(self) -> str:
        return f"Operation {self.number} ({self.id})"

    @property
    def expression(self) -> str:
        """The one that gives its cells their values."""
        return str(self.fields.get("expression") or self.fields.get("urlExpression") or "")

    @property
    def base_column(self) -> str:
        return str(self.fields.get("columnName") or self.fields.get("baseColumnName") or "")

    def expressions(self) -> list[str]:
        """Including those of its facets."""
        return [text for key, text in _texts(self.fields) if key in EXPRESSION_KEYS]

    def columns(self) -> list[str]:
        """Those that it needs, in its settings, facets and expressions."""
        made = _MADE_BY_TRANSPOSING if self.id == "core/transpose-columns-into-rows" else ()
        named = [text for key, text in _texts(self.fields) if key in _COLUMN_KEYS and key not in made and text]
        return named + [name for expression in self.expressions() for name in _columns_in(expression)]

    def columns_read(self) -> list[str]:
        """Those whose cells its own expression reads."""
        others, code = _columns_in(self.expression), re.sub(EXPRESSION_TEXT, "", self.expression)
        return others + [self.base_column] * bool(not others or re.search(r"(?<![.\w])(value|cell)\b", code))


def operations_of(document: Transformation, index: int) -> list[Operation]:
    """Those of one code. It may also hold a single operation, and comments."""
    block, code = list(document.codes())[index]
    text, starts, depth = list(code.script), list[int](), 0

    def place(offset: int) -> Place:
        return Place(index, block.name, code.name, *line_and_column(code.script, offset))

    for token in tokenize(code.script, Language.OPENREFINE):
        if token.kind is TokenKind.COMMENT:
            text[token.start : token.end] = " " * len(token.text)
        starts += [token.start] * (token.text == "{" and depth == 0)
        depth += (token.text == "{") - (token.text == "}")
    try:
        read = json.loads("".join(text).rstrip() or "[]")
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise ProblemError(Problem(f"This is not valid JSON. {cause}.", place(error.pos))) from error
    except (RecursionError, ValueError):
        raise ProblemError(Problem("This JSON is nested too deeply, or has too long a number.", place(0))) from None
    listed = read if isinstance(read, list) else [read]
    if not all(isinstance(each, dict) and isinstance(each.get("engineConfig") or {}, dict) for each in listed):
        raise ProblemError(Problem("A code must hold a list of operations, as OpenRefine's Extract gives.", place(0)))
    operations = [Operation(each, at + 1, place(starts[at])) for at, each in enumerate(listed)]
    for fields, number, where in operations:
        if not isinstance(fields.get("op"), str):
            what = f'"{fields["description"]}"' if "description" in fields else f"Operation {number}"
            why = "OpenRefine records none for a change to a single cell or row"
            advice = "Remove it, and make the change with a facet or with Apply to all identical cells."
            raise ProblemError(Problem(f'{what} cannot be replayed: it has no "op". {why}. {advice}', where))
    return operations


def problems_of(document: Transformation) -> Iterator[Problem]:
    if len(document.inputs) != 1 or is_pattern(document.inputs[0].source):
        yield Problem("A recipe works on one table. Map exactly one as its input.")
    if document.packages or document.input_files or document.output_files:
        yield Problem("A recipe has no packages and no files. Remove them.")
    for index, _, _ in document.enabled_codes():
        try:
            operations_of(document, index)
        except ProblemError as error:
            yield error.problem


def depends_on_input_alone(document: Transformation) -> bool:
    try:
        operations = [each for index, _, _ in document.enabled_codes() for each in operations_of(document, index)]
    except ProblemError:
        return False
    return all(each.id in _PURE_OPERATIONS and all(map(_is_pure, each.expressions())) for each in operations)


def _is_pure(expression: str) -> bool:
    code = re.sub(EXPRESSION_TEXT, "", expression.removeprefix("grel:"))
    return not re.search(r":|\bproject\b", code) and _PURE_FUNCTIONS.issuperset(re.findall(r"(\w+)\s*\(", code))


def _columns_in(expression: str) -> list[str]:
    found = _CELL_BY_NAME.findall(expression)
    return [word or re.sub(r"\\(.)", _unescaped, quoted[1:-1]) for word, quoted in found if word or quoted]


def _unescaped(escape: re.Match[str]) -> str:
    return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1])


def _texts(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, with the nearest key above it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for inner_key, inner in value.items() if isinstance(value, dict) else ((key, each) for each in value):
            yield from _texts(inner, inner_key)
