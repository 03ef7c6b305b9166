"""Edits to a script, as Keboola's `kbagent` writes them. Blocks and codes are named by position: `b0`, `b0.c1`."""

from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec import Struct

from tablemill.model import edits
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.languages import Language
from tablemill.model.names import one_line
from tablemill.model.transformation import Block, Code, Transformation


class NewCode(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    script: str | list[str] = ""

    def code(self, language: Language) -> Code:
        return Code(one_line(self.name), _text(self.script, language))


class NewBlock(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    codes: list[NewCode] = []


class KbagentEdit(Struct, frozen=True, forbid_unknown_fields=True):
    """One edit to the blocks and codes of a script. Each `op` needs only some of the fields."""

    op: Literal[
        "add_block",
        "remove_block",
        "rename_block",
        "add_code",
        "remove_code",
        "rename_code",
        "set_code",
        "add_script",
        "str_replace",
    ]
    block_id: str | None = None
    code_id: str | None = None
    block: NewBlock | None = None
    code: NewCode | None = None
    block_name: str | None = None
    code_name: str | None = None
    script: str | list[str] | None = None
    position: Literal["start", "end"] = "end"
    search_for: str | None = None
    replace_with: str | None = None


def parse_kbagent_edits(texts: Iterable[str]) -> tuple[KbagentEdit, ...]:
    """Each text is the JSON of one edit or of a list of them."""
    try:
        decoded = [msgspec.json.decode(text, type=KbagentEdit | list[KbagentEdit]) for text in texts]
    except msgspec.DecodeError as error:
        raise InvalidInput(f"The operation cannot be read: {error}") from error
    return tuple(edit for each in decoded for edit in (each if isinstance(each, list) else [each]))


def apply_kbagent_edits(document: Transformation, kbagent_edits: Iterable[KbagentEdit]) -> Transformation:
    """The ids of blocks and codes keep the meaning that they had before the first edit."""
    keys = {f"b{b}": block.key for b, block in enumerate(document.blocks)}
    keys |= {f"b{b}.c{c}": code.key for b, block in enumerate(document.blocks) for c, code in enumerate(block.codes)}
    for edit in kbagent_edits:
        document = _apply(document, edit, keys)
    return document


def _apply(document: Transformation, edit: KbagentEdit, keys: dict[str, int]) -> Transformation:
    block, code = _targets(document, edit, keys)
    at_start, language = edit.position == "start", document.language
    match edit:
        case KbagentEdit("add_block", block=NewBlock(name, codes)):
            new = Block(one_line(name), tuple(each.code(language) for each in codes))
            return edits.insert_block(document, new, _first(document.blocks) if at_start else None)
        case KbagentEdit("remove_block") if block:
            return edits.remove(document, block.key)
        case KbagentEdit("rename_block", block_name=str(name)) if block:
            return edits.change(document, block.key, name=one_line(name))
        case KbagentEdit("add_code", code=NewCode() as added) if block:
            before = _first(block.codes) if at_start else None
            return edits.insert_code(document, added.code(language), block.key, before)
        case KbagentEdit("remove_code") if code:
            return edits.remove(document, code.key)
        case KbagentEdit("rename_code", code_name=str(name)) if code:
            return edits.change(document, code.key, name=one_line(name))
        case KbagentEdit("set_code", script=str() | list() as script) if code:
            return edits.change(document, code.key, script=_text(script, language), is_shared=False)
        case KbagentEdit("add_script", script=str() | list() as script) if code and not code.is_shared:
            parts = [_text(script, language), code.script] if at_start else [code.script, _text(script, language)]
            return edits.change(document, code.key, script=_text(parts, language))
        case KbagentEdit("str_replace", search_for=str(old), replace_with=str(new_text)) if old:
            scope = [code] if code else block.codes if block else [each for _, each in document.codes()]
            if not (found := [each for each in scope if old in each.script and not each.is_shared]):
                raise NotFound(f'No code holds "{old}".')
            for each in found:
                document = edits.change(document, each.key, script=each.script.replace(old, new_text))
            return document
    raise InvalidInput(f"The operation {edit.op} lacks a field that it needs, or names a link to shared code.")


def _targets(document: Transformation, edit: KbagentEdit, keys: dict[str, int]) -> tuple[Block | None, Code | None]:
    def part(id: str | None) -> Block | Code | None:
        found = edits.find(document, keys.get(id or "", 0))
        if id and found is None:
            raise NotFound(f"There is no block or code {id}.")
        return found

    code_id = edit.code_id
    block, code = (
        part(edit.block_id),
        part(code_id if not code_id or "." in code_id else f"{edit.block_id}.{code_id}"),
    )
    if (
        isinstance(block, Code)
        or isinstance(code, Block)
        or (block and code and code.key not in [c.key for c in block.codes])
    ):
        raise InvalidInput(f"{edit.block_id} is not the block of {code_id}.")
    return block, code


def _first(parts: tuple[Block, ...] | tuple[Code, ...]) -> int | None:
    return parts[0].key if parts else None


def _text(script: str | list[str], language: Language) -> str:
    """Joins a script that was given as a list. In SQL each item is a statement, with or without its semicolon."""
    if isinstance(script, str):
        return script
    if not language.is_sql:
        return "\n".join(script)
    items = [item.rstrip() for item in script if item.strip()]
    return "\n".join([*(_ended(item, language) for item in items[:-1]), *items[-1:]])


def _ended(statement: str, language: Language) -> str:
    last_line = statement.rpartition("\n")[2]
    if any(marker in last_line for marker in language.comment_markers):  # a comment would swallow the semicolon
        return f"{statement}\n;"
    return statement if statement.endswith(";") else f"{statement};"
