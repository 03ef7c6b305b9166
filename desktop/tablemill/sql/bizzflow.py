"""The two things that Bizzflow's SQL means beyond its dialect: the schema `tr`, and checks by a `message` column."""

import re

from tablemill.dialects.syntax.tokens import TokenKind, code_tokens
from tablemill.model.languages import Language

MESSAGE_COLUMN = "message"
MESSAGE = r"(?s)^\s*(ERROR|WARNING)\s*[|:](.*)"


def without_tr(script: str, language: Language) -> str:
    """`tr` is the staging. Spaces take its place, so that every other character keeps its own."""
    tokens, pieces, done = code_tokens(script, language), [], 0
    for at, token in enumerate(tokens[:-1]):
        if token.kind is TokenKind.QUOTED_NAME and token.name == "tr" and tokens[at + 1].word == ".":
            has_project = at > 1 and tokens[at - 1].word == "."
            start, end = max(done, tokens[at - 2 * has_project].start), tokens[at + 1].end
            pieces += [script[done:start], re.sub(r"[^\n]", " ", script[start:end])]
            done = end
    return "".join([*pieces, script[done:]])
