"""A statement as nested brackets: as much structure as half-written SQL still has."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tablemill.dialects.syntax.tokens import Token

_DEEPEST = 50  # brackets below this depth are read as plain symbols
_OPEN_END = 2**62


@dataclass
class Group:
    """What stands between a pair of round brackets. To its neighbours it looks like one token."""

    start: int
    end: int = _OPEN_END
    items: list["Token | Group"] = field(default_factory=list)
    word = "("
    name = None

    @property
    def is_query(self) -> bool:
        first = self.items[0] if self.items else None
        return first.is_query if isinstance(first, Group) else word_at(self.items, 0) in ("SELECT", "WITH", "FROM")

    def holds(self, offset: int) -> bool:
        return self.start < offset < self.end


Items = Sequence[Token | Group]


def outline(tokens: Iterable[Token]) -> list[Token | Group]:
    open_groups = [Group(0)]
    for token in tokens:
        if token.word == "(" and len(open_groups) <= _DEEPEST:
            group = Group(token.start)
            open_groups[-1].items.append(group)
            open_groups.append(group)
        elif token.word == ")" and len(open_groups) > 1:
            open_groups.pop().end = token.end
        else:
            open_groups[-1].items.append(token)
    return open_groups[0].items


def word_at(items: Items, at: int) -> str:
    return items[at].word if 0 <= at < len(items) else ""


def text_of(script: str, items: Items) -> str:
    return script[items[0].start : items[-1].end] if items else ""


def split_at(items: Items, words: Iterable[str]) -> Iterator[Items]:
    start = 0
    for at, item in enumerate(items):
        if item.word in words:
            yield items[start:at]
            start = at + 1
    yield items[start:]
