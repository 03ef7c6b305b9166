"""Typed tables on disk: one TOML file each, with a line for each row, so that git shows and merges edits by row."""

import json
from collections.abc import Sequence
from pathlib import Path

from tablemill.model.typed_tables import CellType, TypedTable, check_typed_table
from tablemill.project.documents import TomlKind
from tablemill.project.textfiles import read_definition


class TypedTableKind(TomlKind[TypedTable]):
    def render(self, place: Path, document: TypedTable, stored: TypedTable | None) -> dict[Path, str | None]:
        """Lines of comment are kept, at the top."""
        lines = read_definition(place).split("\n") if stored else []
        return {place: "".join(f"{line}\n" for line in lines if line.lstrip().startswith("#")) + self.as_text(document)}

    def as_text(self, document: TypedTable) -> str:
        settings = {"name": document.name, "description": document.description, "primary_key": document.primary_key}
        lines = [f"{name} = {_toml(value)}" for name, value in settings.items() if value]
        lines.append("columns = [")
        for column in document.columns:
            type = "" if column.type is CellType.AUTOMATIC else f", type = {_toml(column.type)}"
            lines.append(f"  {{ name = {_toml(column.name)}{type} }},")
        return "\n".join([*lines, "]", "rows = [", *(f"  {_toml(row)}," for row in document.rows), "]", ""])


def _toml(texts: Sequence[str]) -> str:
    """TOML writes text as JSON does, except for one character. tomlkit takes seconds for a few thousand rows."""
    return json.dumps(texts, ensure_ascii=False).replace("\x7f", "\\u007f")


TYPED_TABLES = TypedTableKind("typed table", "typed-tables", TypedTable, check_typed_table)
