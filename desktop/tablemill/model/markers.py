"""Blocks and codes as one text, divided by Keboola's marker comments.

`parse_script(format_script(blocks))` gives the same blocks whatever their names and code hold. Markers are
written as comments of the language, and read in either style.
"""

import re
from dataclasses import replace

from tablemill.model.languages import Language
from tablemill.model.transformation import Block, Code

MARKER = re.compile(
    r"[ \t]*(?:/\*(?=.*\*/[ \t]*$)|#(?=.*=[ \t]*$))\s*=+\s*(DISABLED )?(BLOCK|CODE|SHARED CODE):(.*)(?:\*/|=)[ \t]*",
    re.IGNORECASE,
)
_LINK = re.compile(r"\s*\{\{\s*[\w-]+\s*\}\}\s*")  # with other text below it, a SHARED CODE marker opens a plain code


def format_script(blocks: tuple[Block, ...], language: Language = Language.DUCKDB) -> str:
    sections = []
    for block in blocks:
        sections.append(_marker("BLOCK", block, language))
        for code in block.codes:
            lines = [f"\\{line}" if _looks_like_marker(line) else line for line in code.script.split("\n")]
            sections.append("\n".join([_marker("SHARED CODE" if code.is_shared else "CODE", code, language), *lines]))
    return "\n\n".join(sections) + "\n" if sections else ""


def parse_script(text: str) -> tuple[Block, ...]:
    """Splits a script at its markers. Code under no marker goes into a block or code with a default name."""
    blocks: list[tuple[Block, list[Code]]] = []
    for marker, script in _sections(text):
        disabled, name = (bool(marker[1]), _name(marker[3])) if marker else (False, "")
        opens_code = _opens_code(marker)
        if marker and not opens_code:
            blocks.append((Block(name, disabled=disabled), []))
        if opens_code or script.strip():
            is_link = bool(marker and marker[2].upper() == "SHARED CODE" and _LINK.fullmatch(script))
            if not blocks:
                blocks.append((Block("Block 1"), []))
            blocks[-1][1].append(Code(name, script, disabled, is_link) if opens_code else Code("Code 1", script))
    return tuple(replace(block, codes=tuple(codes)) for block, codes in blocks)


def code_lines(text: str) -> list[int]:
    """The line, counted from 1, on which the SQL of each code in `text` starts."""
    marker_lines = [0, *(number for number, line in enumerate(text.split("\n"), 1) if MARKER.fullmatch(line))]
    sections = zip(marker_lines, _sections(text), strict=True)
    return [line + 1 for line, (marker, script) in sections if _opens_code(marker) or script.strip()]


def _opens_code(marker: re.Match[str] | None) -> bool:
    return marker is not None and marker[2].upper() != "BLOCK"


def _sections(text: str) -> list[tuple[re.Match[str] | None, str]]:
    """Each marker with the text below it, less the blank line that ends a section."""
    sections: list[tuple[re.Match[str] | None, list[str]]] = [(None, [])]
    for line in text.split("\n"):
        if marker := MARKER.fullmatch(line):
            sections.append((marker, []))
        else:
            sections[-1][1].append(line.removeprefix("\\") if _looks_like_marker(line) else line)
    return [(marker, "\n".join(lines).removesuffix("\n")) for marker, lines in sections]


def _looks_like_marker(line: str) -> bool:
    return bool(MARKER.fullmatch(line.lstrip("\\")))


def _marker(kind: str, part: Block | Code, language: Language) -> str:
    # A backslash keeps a name from opening or closing a comment.
    name = re.sub(r"(\\|(?<=\*)/|(?<=/)\*)", r"\\\1", part.name)
    title = f"===== {'DISABLED ' * part.disabled}{kind}: {name} ====="
    return f"/* {title} */" if language.is_sql else f"# {title}"


def _name(marked: str) -> str:
    return re.sub(r"\\([\\/*])", r"\1", marked.rstrip().rstrip("=").strip())
