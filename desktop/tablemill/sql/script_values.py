"""How the value of a variable is written into Python or R. It stays a value, and never becomes code."""

import re
from itertools import accumulate, pairwise

from tablemill.dialects.syntax.tokens import Token, TokenKind, tokenize
from tablemill.model.languages import Language

_OPENER = re.compile(r"""(\w*)(['"`])""")
_ESCAPES = {"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\r": "\\r", "\0": "\\x00"}
_IN_A_LITERAL = set("[](){},:+-.")


def in_script(value: str, around: Token, offset: int, language: Language) -> str | None:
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


def has_own_braces(around: Token, script: str, language: Language) -> bool:
    """Whether `{{ x }}` means something there in the language itself, so that it needs no variable."""
    if language is Language.R:
        return around.kind is TokenKind.SYMBOL
    return language is Language.PYTHON and (_is_formatted(around) or script.startswith(".format", around.end))


def _is_formatted(token: Token) -> bool:
    return bool(re.match(r"""(?i:r?[ft]r?)['"]""", token.text))


def _is_literal(value: str, language: Language) -> bool:
    """Numbers, quoted texts, single words, and lists of them."""
    *tokens, last = (token for token in tokenize(f"{value};", language) if token.kind is not TokenKind.SPACE)
    is_plain = all(
        token.text in _IN_A_LITERAL if token.kind is TokenKind.SYMBOL else token.kind is not TokenKind.COMMENT
        for token in tokens
    )
    is_apart = all(
        (left.text in "[({,:+-" or right.text in "])},:" or (language, left.text, right.text) == (Language.R, "c", "("))
        for left, right in pairwise(tokens)
    )
    depths = list(accumulate(((token.text in "[({") - (token.text in "])}") for token in tokens), initial=0))
    is_one_line = last.text == ";" and not re.search(r"[\n\r]", value)
    return (
        is_plain and is_apart and is_one_line and min(depths) == depths[-1] == 0 and not any(map(_is_formatted, tokens))
    )
