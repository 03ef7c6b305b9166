"""Python, R and OpenRefine's JSON. They are no dialects of SQL, but the editor and variables read their text too."""

import keyword
from typing import NamedTuple

from tablemill.model.languages import Language


class ScriptLanguage(NamedTuple):
    token_pattern: str  # written like that of a `Dialect`
    keywords: frozenset[str]
    given_names: dict[str, str]  # what a script finds defined when it starts, each with a description
    list_function: str | None  # makes a list of its arguments, where the language has no brackets for that
    own_braces: str  # a pattern for the start of a token in which `{{ x }}` is the language's own syntax
    format_call: str | None  # follows a string whose braces it fills


_SHARED_TOKENS = r"""
    | (?P<COMMENT>     \#[^\n\r]* )
    | (?P<NUMBER>      0[xX][0-9a-fA-F_]+ | (?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? [jiL]? )
    | (?P<SPACE>       \s+ )
"""
_PYTHON_TOKENS = rf"""
      (?P<STRING>      (?i:[rbuft]{{0,2}}) (?: (?P<long>'{{3}}|"{{3}}) (?:\\.?|(?!(?P=long)).)*+ (?P=long)?
                                             | (?P<quote>['"]) (?:\\.?|(?!(?P=quote))[^\n])*+ (?P=quote)? ) )
    {_SHARED_TOKENS}
    | (?P<NAME>        \w+ )
"""
_R_TOKENS = rf"""
      (?P<STRING>      [rR] (?P<raw>['"]) (?P<dashes>-*+) [(\[{{] .*? (?:[)\]}}] (?P=dashes) (?P=raw) | \Z)
                     | (?P<quote>['"]) (?:\\.?|(?!(?P=quote)).)*+ (?P=quote)? )
    | (?P<QUOTED_NAME> `(?:[^`\\]++|\\.?)*+`? )
    {_SHARED_TOKENS}
    | (?P<NAME>        [\w.]+ )
"""
_JSON_TOKENS = rf"""
      (?P<STRING>      " (?:\\.?|[^"\n])*+ "? )
    {_SHARED_TOKENS}
    | (?P<NAME>        \w+ )
"""
EXPRESSION_KEYS = ("expression", "urlExpression", "ex", "ey")  # the texts of a recipe that hold code
# A text or a regular expression in such code.
EXPRESSION_TEXT = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|(?<=[(,])\s*/(?:\\.|[^/\\])*+/"""
FORMATTED_STRING = r"""(?i:r?[ft]r?)['"]"""  # how Python's f-strings and t-strings start

SCRIPT_LANGUAGES = {
    Language.PYTHON: ScriptLanguage(
        _PYTHON_TOKENS,
        frozenset(keyword.kwlist),
        given_names={"inputs": "Polars frames, by name", "outputs": "frames to keep, by name"},
        list_function=None,
        own_braces=FORMATTED_STRING,
        format_call=".format",
    ),
    Language.R: ScriptLanguage(
        _R_TOKENS,
        frozenset("if else repeat while function for in next break TRUE FALSE NULL Inf NaN NA".split()),
        given_names={},
        list_function="c",
        own_braces=r"\{",
        format_call=None,
    ),
    Language.OPENREFINE: ScriptLanguage(
        _JSON_TOKENS,
        frozenset(["true", "false", "null"]),
        given_names={},
        list_function=None,
        own_braces="(?!)",
        format_call=None,
    ),
}
