"""Lays SQL out tidily. It moves only spaces and line breaks, and capitalises keywords, so the meaning cannot change."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from tablemill.dialects.syntax.tokens import Token, TokenKind, tokenize
from tablemill.model.languages import Language

_WIDTH, _INDENT, _DEEPEST = 88, "    ", 60
_CLOSERS = {"(": ")", "[": "]", "{": "}", "CASE": "END"}
_JOIN_WORDS = {"LEFT", "RIGHT", "FULL", "INNER", "CROSS", "NATURAL", "OUTER", "ASOF", "SEMI", "ANTI", "POSITIONAL"}
_CLAUSE_WORDS = {"SELECT", "WITH", "FROM", "WHERE", "HAVING", "QUALIFY", "LIMIT", "UNION", "INTERSECT", "EXCEPT"}
_CLAUSE_WORDS |= {"GROUP", "ORDER", "JOIN", "VALUES", "SET", "WHEN", "RETURNING"} | _JOIN_WORDS
_CLAUSE_TAILS = {"BY", "DISTINCT", "ALL", "RECURSIVE"}
# These are keywords in every language wherever they stand. Any other word may be a name, whose case can matter.
_CAPITALS = set(
    """ALL AND AS ASC BETWEEN BY CASE CAST CREATE CROSS DESC DISTINCT ELSE END EXCEPT EXISTS FALSE FROM FULL GROUP
    HAVING IN INNER INTERSECT INTO IS JOIN LEFT LIKE LIMIT NOT NULL ON OR ORDER OUTER QUALIFY RIGHT SELECT THEN TRUE
    UNION USING WHEN WHERE WITH""".split()
)
_PAIRS = {("OVER", "("), ("PARTITION", "BY"), ("START", "WITH"), ("CONNECT", "BY")}  # the first is a keyword there
_OPENING_WORDS = set(
    "CREATE OR REPLACE TEMP TEMPORARY INSERT UPDATE DELETE MERGE DROP ALTER SET TABLE VIEW MACRO".split()
)


@dataclass
class _Piece:
    """A token, or a bracket or CASE with all that it encloses."""

    token: Token
    text: str
    gap: str  # the white space that stood before it
    inside: list["_Piece"] = field(default_factory=list)
    closer: "_Piece | None" = None
    word: str = ""  # empty for a keyword that is used as a name

    @property
    def ends_line(self) -> bool:
        return self.token.kind is TokenKind.COMMENT and not self.text.startswith("/*")


def format_sql(script: str, language: Language) -> str:
    """The script laid out tidily, or as it is if a bracket is left open."""
    pieces = _nested(_pieces(script, language))
    if pieces is None:
        return script
    tidy = "\n\n".join(_query(statement, "") for statement in _statements(pieces))
    return tidy if _bare_tokens(tidy, language) == _bare_tokens(script, language) else script


def _bare_tokens(sql: str, language: Language) -> list[str]:
    """What formatting must leave as it is."""
    return [token.word or token.text for token in tokenize(sql, language)]


def _pieces(script: str, language: Language) -> Iterator[_Piece]:
    tokens, end, is_opening, has_query = list(tokenize(script, language)), 0, True, False
    words = ["", *(token.word for token in tokens), ""]
    for token, before, after in zip(tokens, words, words[2:], strict=False):
        opens_query = before == "AS" and not has_query and token.word in ("SELECT", "WITH", "FROM")
        is_beside_name = before in (".", ":", "AS") or after in (".", ":")
        is_name = token.kind is TokenKind.WORD and is_beside_name and not opens_query
        has_query = token.word in ("SELECT", "FROM") or (has_query and token.word != ";")
        word = "" if is_name else token.word
        is_opening = (is_opening and (word in _OPENING_WORDS or token.kind is TokenKind.COMMENT)) or word == ";"
        is_keyword = is_opening or word in _CAPITALS or (word, after) in _PAIRS
        yield _Piece(token, word if word and is_keyword else token.text, script[end : token.start], word=word)
        end, is_opening = token.end, is_opening and word not in ("TABLE", "VIEW", "MACRO", "UPDATE", "SET")


def _nested(pieces: Iterator[_Piece]) -> list[_Piece] | None:
    top: list[_Piece] = []
    opened: list[_Piece] = []
    for piece in pieces:
        if opened and piece.word == _CLOSERS[opened[-1].word]:
            opened.pop().closer = piece
            continue
        (opened[-1].inside if opened else top).append(piece)
        if piece.word in _CLOSERS:
            opened.append(piece)
        if len(opened) > _DEEPEST:
            return None
    return None if opened else top


def _statements(pieces: list[_Piece]) -> Iterator[list[_Piece]]:
    """A comment on the line of a semicolon stays with its statement."""
    statement: list[_Piece] = []
    has_ended = False
    for piece in pieces:
        if has_ended and not (piece.token.kind is TokenKind.COMMENT and "\n" not in piece.gap):
            yield statement
            statement, has_ended = [], False
        statement.append(piece)
        has_ended |= piece.word == ";"
    if statement:
        yield statement


def _query(pieces: list[_Piece], indent: str) -> str:
    """Each clause on a line of its own."""
    cuts = [at for at in range(1, len(pieces)) if _opens_clause(pieces, at)]
    return f"\n{indent}".join(_clause(pieces[a:b], indent) for a, b in pairwise([0, *cuts, len(pieces)]))


def _opens_clause(pieces: list[_Piece], at: int) -> bool:
    word, before = pieces[at].word, pieces[at - 1].word
    after = pieces[at + 1].word if at + 1 < len(pieces) else ""
    if all(piece.token.kind is TokenKind.COMMENT for piece in pieces[:at]):
        return "\n" in pieces[at].gap
    if (word, after) == ("|", ">") or (at > 1 and (pieces[at - 2].word, before) == ("|", ">")):
        return word == "|"  # a pipe operator's line starts with its |>
    if word in _JOIN_WORDS or word == "JOIN":
        return before not in _JOIN_WORDS and (word == "JOIN" or after in _JOIN_WORDS | {"JOIN"})
    if word in ("GROUP", "ORDER"):
        return after == "BY" and ("|", ">") not in pairwise(piece.word for piece in pieces[:at])
    if (word, after) in (("START", "WITH"), ("CONNECT", "BY")):
        return True
    if word == "WITH":
        return before != "START" and after not in ("OFFSET", "TIME", "ORDINALITY", "(")
    return word in _CLAUSE_WORDS and (before, word) not in (("DISTINCT", "FROM"), ("DELETE", "FROM"), ("*", "EXCEPT"))


def _clause(pieces: list[_Piece], indent: str) -> str:
    if line := _one_line(pieces, indent):
        return line
    inner = indent + _INDENT
    head = next((at for at, piece in enumerate(pieces) if at and piece.word not in _CLAUSE_TAILS), len(pieces))
    if pieces[0].word == "WITH":
        return f"\n{indent}".join(_in_a_row(part, indent) for part in _parts(pieces))
    if pieces[0].word in _CLAUSE_WORDS and len(parts := _parts(pieces[head:])) > 1:
        return f"\n{inner}".join([_in_a_row(pieces[:head], indent), *(_conditions(part, inner) for part in parts)])
    return _conditions(pieces, indent)


def _parts(pieces: list[_Piece]) -> list[list[_Piece]]:
    """The items of a list. Each keeps its comma and the comment on its line."""
    parts: list[list[_Piece]] = [[]]
    is_whole = False
    for piece in pieces:
        if is_whole and not (piece.ends_line and "\n" not in piece.gap):
            parts.append([])
            is_whole = False
        parts[-1].append(piece)
        is_whole |= piece.word == ","
    return parts


def _conditions(pieces: list[_Piece], indent: str) -> str:
    """What is too long for a line breaks before each AND and OR."""
    if line := _one_line(pieces, indent):
        return line
    cuts, in_between = [], False
    for at, piece in enumerate(pieces):
        if at and piece.word in ("AND", "OR") and not in_between and pieces[at - 1].word != "CREATE":
            cuts.append(at)
        in_between = piece.word == "BETWEEN" or (in_between and piece.word != "AND")
    spans = pairwise([0, *cuts, len(pieces)])
    return f"\n{indent}{_INDENT}".join(_in_a_row(pieces[a:b], indent + _INDENT * bool(a)) for a, b in spans)


def _one_line(pieces: list[_Piece], indent: str) -> str | None:
    flat = list(_flattened(pieces))
    if any(map(_holds_query, flat)) or any(piece.ends_line for piece in flat[:-1]):
        return None
    line = "".join(_space(a, b) + b.text for a, b in pairwise([None, *flat]) if b)
    return line if len(indent) + len(line) - len(flat[-1].text) * flat[-1].ends_line <= _WIDTH else None


def _flattened(pieces: list[_Piece]) -> Iterator[_Piece]:
    for piece in pieces:
        yield piece
        yield from _flattened([*piece.inside, *filter(None, [piece.closer])])


def _holds_query(piece: _Piece) -> bool:
    first = next((each.word for each in piece.inside if each.token.kind is not TokenKind.COMMENT), "")
    return piece.word == "(" and first in ("SELECT", "WITH", "FROM")


def _in_a_row(pieces: list[_Piece], indent: str) -> str:
    """Puts the pieces one after the other, and breaks up the brackets that do not fit on the line."""
    text, before = "", None
    for piece in pieces:
        is_own_line = before and (before.ends_line or (piece.ends_line and "\n" in piece.gap))
        text += f"\n{indent}" if is_own_line else _space(before, piece)
        used = " " * len(text.rpartition("\n")[2] if "\n" in text else indent + text)
        text += (
            (_one_line([piece], used) or _broken_up(piece, indent))
            if piece.inside
            else _one_line([piece], "") or piece.text
        )
        before = piece.closer or piece
    return text


def _broken_up(piece: _Piece, indent: str) -> str:
    inner, inside = indent + _INDENT, piece.inside
    if _holds_query(piece):
        lines = [_query(inside, inner)]
    elif piece.word == "CASE":
        cuts = [at for at, each in enumerate(inside) if at and each.word in ("WHEN", "ELSE")]
        lines = [_conditions(inside[a:b], inner) for a, b in pairwise([0, *cuts, len(inside)])]
    elif line := _one_line(inside, inner):
        lines = [line]
    else:
        lines = [_conditions(part, inner) for part in _parts(inside)]
    closer = piece.closer.text if piece.closer else ""
    return f"\n{inner}".join([piece.text, *lines]) + f"\n{indent}{closer}"


def _space(before: _Piece | None, piece: _Piece) -> str:
    """Tokens that touch stay so, except after a comma: together they may be one operator, path or literal."""
    if before is None or before.word in ("(", "[") or piece.word in (",", ";", ")", "]"):
        return ""
    if before.token.kind is piece.token.kind is TokenKind.STRING and "\n" in piece.gap:
        return piece.gap  # DuckDB joins strings only across a line break
    return " " if piece.gap or before.word == "," else ""
