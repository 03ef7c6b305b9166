"""Pure text operations of the editor. Qt counts UTF-16 units where Python counts characters."""

import re

from tablemill.dialects.syntax.tokens import tokenize
from tablemill.model.languages import Language

INDENT = "    "
_PAIRS = {"(": ")", "[": "]", "{": "}"}


def to_qt(text: str, offset: int) -> int:
    return offset if text.isascii() else len(text[:offset].encode("utf-16-le", "surrogatepass")) // 2


def from_qt(text: str, position: int) -> int:
    if text.isascii():
        return position
    return len(text.encode("utf-16-le", "surrogatepass")[: 2 * position].decode("utf-16-le", "surrogatepass"))


def difference(old: str, new: str) -> tuple[int, int, str]:
    """The one stretch of `old` to replace, and its replacement, to get `new`."""
    start = _shared_length(old, new)
    tail = _shared_length(old[start:][::-1], new[start:][::-1])
    return start, len(old) - tail, new[start : len(new) - tail]


def _shared_length(a: str, b: str) -> int:
    return next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def next_indent(line_before_cursor: str) -> str:
    indent = line_before_cursor[: len(line_before_cursor) - len(line_before_cursor.lstrip(" \t"))]
    return indent + INDENT if line_before_cursor.rstrip().endswith(("(", ":", "{", "[")) else indent


def toggled_comment(lines: list[str], sign: str = "--") -> list[str]:
    written = [line for line in lines if line.strip()]
    if all(line.lstrip().startswith(sign) for line in written):
        return [re.sub(f"{sign} ?", "", line, count=1) for line in lines]
    margin = min(len(line) - len(line.lstrip()) for line in written)
    return [f"{line[:margin]}{sign} {line[margin:]}" if line.strip() else line for line in lines]


def indented(lines: list[str]) -> list[str]:
    return [INDENT + line if line else line for line in lines]


def unindented(lines: list[str]) -> list[str]:
    return [re.sub(r"^( {1,4}|\t)", "", line) for line in lines]


def bracket_pair(text: str, offset: int, language: Language) -> tuple[int, int] | None:
    """The bracket next to `offset` and its partner. Those in strings and comments do not count."""
    if not any(character in "()[]{}" for character in text[max(0, offset - 1) : offset + 1]):
        return None
    opened: list[int] = []
    for token in tokenize(text, language):
        if token.word in _PAIRS:
            opened.append(token.start)
        elif opened and token.word == _PAIRS[text[opened[-1]]]:
            pair = (opened.pop(), token.start)
            if offset in pair or offset - 1 in pair:
                return pair
    return None
