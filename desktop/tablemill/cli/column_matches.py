"""The options that say whether a column of a file was renamed."""

from collections.abc import Sequence
from typing import Annotated

from typer import BadParameter, Option

from tablemill.model.folders import ColumnQuestion

MatchOption = Annotated[
    list[str] | None, Option(help="IN_FILE=IN_TABLE: read a renamed column under the table's name; repeatable.")
]
NewColumnOption = Annotated[list[str] | None, Option(help="A column that is new, and not a renamed one; repeatable.")]


def column_matches(matches: list[str] | None, new_columns: list[str] | None) -> dict[str, str]:
    pairs = [[name.strip() for name in text.split("=", 1)] for text in matches or ()]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise BadParameter("Write the column's name in the file, then =, then that in the table.", param_hint="--match")
    return {name: name for name in new_columns or ()} | {pair[0]: pair[1] for pair in pairs}


def match_advice(questions: Sequence[ColumnQuestion]) -> str:
    matches = " ".join(f'--match "{q.name}={q.lacking[0] if q.proposed == q.name else q.proposed}"' for q in questions)
    return f'For a renamed column, add {matches}. For a new one, add --new-column "{questions[0].name}".'
