"""What could be typed at a place in Python or R: keywords, the script's own names, mapped paths and columns."""

import re
from collections.abc import Iterable, Iterator

from tablemill.dialects.script_languages import SCRIPT_LANGUAGES
from tablemill.dialects.syntax.tokens import TokenKind, tokenize
from tablemill.model.languages import Language
from tablemill.model.mappings import is_pattern
from tablemill.model.transformation import Transformation
from tablemill.sql.editor.completion import Completions, Known, Suggestion, complete_variable, ranked

_WRITTEN = re.compile(r"""(?:out/tables/|\boutputs\[['"])([\w.-]+)['"]""")


def written_tables(scripts: Iterable[str]) -> list[str]:
    """The tables that the scripts write, as far as plain names in their text tell."""
    return list(dict.fromkeys(name for script in scripts for name in _WRITTEN.findall(script)))


def complete_script(script: str, offset: int, known: Known, document: Transformation) -> Completions:
    if variables := complete_variable(script, offset, known):
        return variables
    typed = next((token for token in tokenize(script, known.language) if token.start < offset <= token.end), None)
    if typed and typed.kind is TokenKind.STRING:
        if opened := re.fullmatch(r"""\w*['"]([^'"\n]*)""", script[typed.start : offset]):
            offers = _texts(script[: typed.start], known, document)
            return Completions(offset - len(opened[1]), offset, ranked(offers, opened[1].lower()))
    elif typed and typed.kind is TokenKind.NAME:
        prefix = script[typed.start : offset].lower()
        return Completions(typed.start, typed.end, ranked(_words(typed.text, document), prefix))
    return Completions(offset, offset)


def _texts(before: str, known: Known, document: Transformation) -> Iterator[Suggestion]:
    tables = [table for name, table in known.tables.items() if _is_input(name, document)]
    outputs = [mapping for mapping in document.outputs if not is_pattern(mapping.source)]
    if document.language is Language.OPENREFINE:
        offers = [(column.name, "column") for table in tables for column in table.columns]
    elif before.endswith("inputs["):
        offers = [(table.name, "input") for table in tables]
    elif before.endswith("outputs["):
        offers = [(mapping.source, mapping.destination) for mapping in outputs]
    else:
        offers = [(f"in/tables/{table.name}", "input") for table in tables]
        offers += [(f"out/tables/{mapping.source}", mapping.destination) for mapping in outputs]
        offers += [(f"out/files/{mapping.source}", "file") for mapping in document.output_files]
        offers += [(column.name, column.type_label or "column") for table in tables for column in table.columns]
    return (Suggestion(text, text, detail) for text, detail in offers)


def _is_input(name: str, document: Transformation) -> bool:
    """Storage's tables are known too, but a script can read only what is mapped."""
    return name.count(".") == 0 or any(name == mapping.destination.lower() for mapping in document.inputs)


def _words(typed: str, document: Transformation) -> Iterator[Suggestion]:
    script = SCRIPT_LANGUAGES[document.language]
    words = dict.fromkeys(sorted(script.keywords), "keyword") | script.given_names
    for _, code in document.codes():
        for token in tokenize(code.script, document.language):
            if token.kind is TokenKind.NAME and token.text != typed:
                words.setdefault(token.text, "name")
    return (Suggestion(word, word, detail) for word, detail in words.items())
