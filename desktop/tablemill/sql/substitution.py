"""Puts the values of variables into code. In quotes a value stays text, and nowhere can it add a statement."""

import json
import re
from bisect import bisect_right
from itertools import accumulate, pairwise
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.dialects.script_languages import EXPRESSION_KEYS, EXPRESSION_TEXT, FORMATTED_STRING, SCRIPT_LANGUAGES
from tablemill.dialects.syntax.tokens import Token, TokenKind, tokenize
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tablemill.model.variables import PLACEHOLDER, Values

_COMMENT_OPENERS = ("--", "/*", "//")


class Unset(NamedTuple):
    name: str
    offset: int


class Substitution(NamedTuple):
    text: str
    edges: tuple[tuple[int, int], ...] = ()  # where each placeholder starts and ends, as written and in `text`
    unset: tuple[Unset, ...] = ()  # these stay as they were

    def as_written(self, offset: int) -> int:
        """For an offset in `text`. One inside a value becomes the start of its placeholder."""
        return _moved_offset(offset, [(new, old) for old, new in self.edges])

    def as_run(self, offset: int) -> int:
        return _moved_offset(offset, list(self.edges))


def substitute(script: str, values: Values, language: Language) -> Substitution:
    """Placeholders in comments are left alone."""
    if "{{" not in script:
        return Substitution(script)
    tokens, text, done = list(tokenize(script, language)), "", 0
    starts, edges, unset = [token.start for token in tokens], [], []
    is_dynamic = _runs_strings(tokens, language)
    for found in PLACEHOLDER.finditer(script):
        token = tokens[bisect_right(starts, found.start()) - 1]
        if token.kind is TokenKind.COMMENT:
            continue
        if found[1] not in values:
            unset += [] if _has_own_braces(token, script, language) else [Unset(found[1], found.start())]
            continue
        text += script[done : found.start()]
        if language.is_sql:
            value = _in_sql(values[found[1]], token, language, is_dynamic)
        elif language is Language.OPENREFINE:
            value = _in_recipe(values[found[1]], token, found.start(), script)
        else:
            value = _in_script(values[found[1]], token, found.start(), language)
        if value is None:
            raise SqlError(f'The value of "{found[1]}" cannot stand here: {_reason(token, language)}', found.start())
        if token.kind is TokenKind.SYMBOL and language.is_sql:  # 1-{{ x }} must not become the comment 1--5
            value = " " * (text[-1:] + value[:1] in _COMMENT_OPENERS) + value
            value += " " * ((text + value)[-1:] + script[found.end() : found.end() + 1] in _COMMENT_OPENERS)
        edges += [(found.start(), len(text)), (found.end(), len(text) + len(value))]
        text, done = text + value, found.end()
    text += script[done:]
    if edges and _skeleton(text, language) != _skeleton(script, language):
        raise SqlError("The values of the variables would change where a statement or comment ends.", edges[0][0])
    return Substitution(text, tuple(edges), tuple(unset))


def _runs_strings(tokens: list[Token], language: Language) -> bool:
    words, code = dialect_of(language).dynamic_words, (token for token in tokens if token.kind is not TokenKind.COMMENT)
    blocks = (a.word == "DO" and (b.kind is TokenKind.STRING or b.word == "LANGUAGE") for a, b in pairwise(code))
    return any(token.word in words for token in tokens) or any(blocks)


def _in_sql(value: str, around: Token, language: Language, is_dynamic: bool) -> str | None:
    """The value as it must be written inside that token, or None if it cannot be."""
    if around.kind is TokenKind.SYMBOL:
        return value if _skeleton(f"{value}\n;", language) == [";"] else None
    if around.kind is TokenKind.STRING and is_dynamic and re.search(r"""[;'"`\\]""", value):
        return None  # the string is itself run as SQL
    opener = re.match(r"""\$\w*\$|(\w*)(['"`\[])""", around.text)
    prefix, quote = (opener[1], "]" if opener[2] == "[" else opener[2]) if opener else (None, None)
    if quote is None:
        return None if re.search(r"\$\w*(\$|\Z)", value) else value
    if (escapes := dialect_of(language).escapes(quote, prefix or "")) is None:
        return None if quote in value or "\n" in value or value.endswith("\\") else value
    return value.translate(str.maketrans(escapes))


def _reason(around: Token, language: Language) -> str:
    if language is Language.OPENREFINE:
        return "it is no number. Put the placeholder in quotes, and inside an expression in that expression's own."
    if around.kind is TokenKind.SYMBOL and not language.is_sql:
        return "it is no number, word or list. Put the placeholder in quotes to use it as text."
    if around.kind is TokenKind.SYMBOL:
        return "it holds a semicolon, a comment or an open quote. Put the placeholder in quotes to use it as text."
    return "this kind of string has no way to keep its quotes, backslashes or semicolons as text."


def _skeleton(sql: str, language: Language) -> list[str]:
    """The semicolons and comments, which no value may add or take away."""
    return [t.text for t in tokenize(sql, language) if t.word == ";" or t.kind is TokenKind.COMMENT]


def _moved_offset(offset: int, edges: list[tuple[int, int]]) -> int:
    passed = bisect_right([origin for origin, _ in edges], offset)
    if passed == 0:
        return offset
    origin, target = edges[passed - 1]
    return target if passed % 2 else target + offset - origin


# In Python, R and a recipe a value stays a value, and never becomes code.

_OPENER = re.compile(r"""(\w*)(['"`])""")
_ESCAPES = {"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\r": "\\r", "\0": "\\x00"}
_OPEN_ESCAPE = r"(?<!\\)(\\\\)*\\\Z"
_IN_A_LITERAL = set("[](){},:+-.")


def _in_script(value: str, around: Token, offset: int, language: Language) -> str | None:
    """The value as it must stand at `offset`, which lies in that token, or None if it cannot."""
    if not (opener := _OPENER.match(around.text)):
        return value if _is_literal(value, language) else None
    prefix, before = opener[1].lower(), around.text[: offset - around.start]
    if _is_formatted(around):
        fields = re.sub(r"\{\{|\}\}(?!\})", "", before)
        if fields.count("{") > fields.count("}") or before.endswith("{"):  # among the code of a replacement field
            return value if re.fullmatch(r"-?[0-9.]+", value) else None
        value = value.replace("{", "{{").replace("}", "}}")
    if (len(before) - len(before.rstrip("\\"))) % 2:  # the backslash would take the first character for its own
        return value if "r" in prefix and re.fullmatch(r"[\w .-]+", value) else None
    if "r" in prefix:
        return None if re.search(rf"{opener[2]}|[\n\r\0]|\\\Z", value) else value
    return value.translate(str.maketrans(_ESCAPES | ({"`": "\\`"} if opener[2] == "`" else {})))


def _in_recipe(value: str, around: Token, offset: int, script: str) -> str | None:
    """In an expression a value is escaped twice: for the expression's own quotes, and then for JSON."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?|true|false", value):
        return value
    if around.kind is not TokenKind.STRING or re.search(_OPEN_ESCAPE, script[around.start : offset]):
        return None
    key = script[: around.start].rstrip().removesuffix(":").rstrip()
    if key.endswith(tuple(f'"{each}"' for each in EXPRESSION_KEYS)):
        try:
            before = json.loads(f'{script[around.start : offset]}"')
        except ValueError:
            return None
        # The first text that is not closed yet. A value cannot stand in a regular expression or after a backslash.
        starts = re.finditer(rf"""{EXPRESSION_TEXT}|(["']|(?<=[(,])\s*/)""", before)
        quote = next((found[1] for found in starts if found[1]), "")
        if quote not in ("'", '"') or re.search(_OPEN_ESCAPE, before):
            return None
        value = value.translate(str.maketrans({each: _ESCAPES[each] for each in ("\\", "\n", "\r", quote)}))
    return json.dumps(value, ensure_ascii=False)[1:-1]


def _has_own_braces(around: Token, script: str, language: Language) -> bool:
    """Whether `{{ x }}` means something there in the language itself, so that it needs no variable."""
    if not (rules := SCRIPT_LANGUAGES.get(language)):
        return False
    is_filled = rules.format_call is not None and script.startswith(rules.format_call, around.end)
    return is_filled or bool(re.match(rules.own_braces, around.text))


def _is_formatted(token: Token) -> bool:
    return bool(re.match(FORMATTED_STRING, token.text))


def _is_literal(value: str, language: Language) -> bool:
    """Numbers, quoted texts, single words, and lists of them."""
    *tokens, last = (token for token in tokenize(f"{value};", language) if token.kind is not TokenKind.SPACE)
    is_plain = all(
        token.text in _IN_A_LITERAL if token.kind is TokenKind.SYMBOL else token.kind is not TokenKind.COMMENT
        for token in tokens
    )
    list_opening = SCRIPT_LANGUAGES[language].list_function, "("
    is_apart = all(
        left.text in "[({,:+-" or right.text in "])},:" or (left.text, right.text) == list_opening
        for left, right in pairwise(tokens)
    )
    depths = list(accumulate(((token.text in "[({") - (token.text in "])}") for token in tokens), initial=0))
    is_one_line = last.text == ";" and not re.search(r"[\n\r]", value)
    return (
        is_plain and is_apart and is_one_line and min(depths) == depths[-1] == 0 and not any(map(_is_formatted, tokens))
    )
