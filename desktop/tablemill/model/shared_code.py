"""Shared code: a snippet is a small document of its own, and a linked code holds only `{{its id}}`."""

from collections.abc import Iterable
from dataclasses import replace

from tablemill.model.transformation import Block, Code, Transformation


def snippet_sql(snippet: Transformation) -> str:
    return "\n".join(code.script for _, _, code in snippet.enabled_codes())


def holding(snippet: Transformation, sql: str) -> Transformation:
    return replace(snippet, blocks=(Block(snippet.name, (Code(snippet.name, sql),)),))


def link_to(snippet: Transformation) -> Code:
    return Code(snippet.name, f"{{{{{snippet.id}}}}}", is_shared=True)


def linked_id(code: Code) -> str | None:
    return code.script.strip("{} \n") if code.is_shared else None


def fits(snippet: Transformation, document: Transformation) -> bool:
    """A server gets SQL as it is written, so a transformation that moves there keeps its links."""
    is_sent = bool(document.connection) and document.language.is_sql and snippet.language.is_sql
    return is_sent or snippet.language is document.language


def linked(document: Transformation, snippets: Iterable[Transformation]) -> Transformation:
    """Puts the code of each snippet in place of its link. A link to none that fits the language stays a link."""
    if not any(code.is_shared for _, code in document.codes()):
        return document
    fitting = {snippet.id: snippet for snippet in snippets if fits(snippet, document)}

    def filled(code: Code) -> Code:
        snippet = fitting.get(linked_id(code) or "")
        return replace(code, script=snippet_sql(snippet), is_shared=False) if snippet else code

    return replace(document, blocks=tuple(replace(b, codes=tuple(map(filled, b.codes))) for b in document.blocks))


def users_of(snippet_id: str, documents: Iterable[Transformation]) -> list[Transformation]:
    return [document for document in documents if any(linked_id(code) == snippet_id for _, code in document.codes())]
