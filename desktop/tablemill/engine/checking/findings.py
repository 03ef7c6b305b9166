"""Problems as the user sees them: each with the edits that would mend it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import NamedTuple

from msgspec import structs

from tablemill.dialects.syntax.tokens import Token
from tablemill.engine.checking.binding import Binding
from tablemill.model import edits
from tablemill.model.jobs import Problem
from tablemill.model.mappings import InputMapping, OutputMapping, covers
from tablemill.model.names import default_output, match_name
from tablemill.model.positions import offset_of
from tablemill.model.transformation import Code, Transformation
from tablemill.sql.code_titles import code_title
from tablemill.sql.editor.completion import Known
from tablemill.sql.editor.describing import correction
from tablemill.sql.plan.statements import created_tables


class Fix(NamedTuple):
    label: str
    apply: Callable[[Transformation], Transformation]


class Finding(NamedTuple):
    problem: Problem
    fixes: Sequence[Fix] = ()
    is_error: bool = True  # else only worth knowing
    is_blank: bool = False  # A step is not filled in yet. That stops a run, but is no mistake.

    @property
    def is_mistake(self) -> bool:
        return self.is_error and not self.is_blank


def with_fixes(problem: Problem, document: Transformation, known: Known) -> Finding:
    """`known` has the tables that exist when the problem's code starts."""
    if problem.place is None or problem.missing_variable:
        return Finding(problem)
    code, name = list(document.codes())[problem.place.index][1], problem.missing_table
    fixes = [
        Fix(f"Add {source} as an input", partial(_add_input, source, name or "")) for source in problem.sources[:3]
    ]
    offset = offset_of(code.script, problem.place.line, problem.place.column)
    message = problem.message.partition("\nCandidate bindings")[0].partition("\nDid you mean")[0].strip()
    found = correction(code.script, offset, known, is_table=name is not None)
    if found and (found[0].name or "").lower() in message.lower() and "syntax error" not in message.lower():
        token, right = found
        fixes.append(Fix(f"Use {right}", partial(_retype, code, token, right)))
        if "did you mean" not in message.lower() and f" {right}." not in message:
            message += f"{'' if message[-1] in '.!?' else '.'} Did you mean {right}?"
    return Finding(structs.replace(problem, message=message), [*fixes, *_reorderings(document, problem, code, offset)])


def about_outputs(document: Transformation, others: Sequence[Transformation], binding: Binding) -> Iterator[Finding]:
    names = [table.name for table in binding.tables.values()]
    made = created_tables((code.script for _, _, code in document.enabled_codes()), document.language)
    unmapped = [name for name in made if not any(covers(m.source, name) for m in document.outputs)]
    for mapping in document.outputs:
        if not (binding.may_make_anything or any(covers(mapping.source, name) for name in [*names, *binding.unsure])):
            meant = get_close_matches(mapping.source, unmapped, n=1) or unmapped[-1:]
            fixes = [Fix(f"Map {name} instead", partial(_remap, mapping, name)) for name in meant]
            fixes.append(Fix("Remove this output", partial(_remap, mapping, None)))
            yield Finding(Problem(f'The output mapping names "{mapping.source}", but no code creates that.'), fixes)
        yield from _about_key(mapping, binding)
        for other in others:
            if other.id != document.id and any(_clash(mapping, theirs) for theirs in other.outputs):
                yield Finding(
                    Problem(f'{mapping.destination} is also written by "{other.name}". One replaces the other.')
                )
    if unmapped and not (document.outputs or document.server_outputs):
        fix = Fix(f"Map {unmapped[-1]} as an output", partial(_add_output, unmapped[-1]))
        yield Finding(Problem("No output is mapped, so a run keeps nothing."), [fix], is_error=False)


def _about_key(mapping: OutputMapping, binding: Binding) -> Iterator[Finding]:
    table = binding.tables.get(mapping.source.lower())
    if table and mapping.source.lower() not in binding.unsure:
        names = [column.name for column in table.columns] + [each.destination for each in mapping.column_types]
        for name in mapping.primary_key:
            if match_name(name, names) is None:
                yield Finding(Problem(f'The key of {mapping.destination} names "{name}", which {table.name} lacks.'))


def _clash(mine: OutputMapping, theirs: OutputMapping) -> bool:
    """Whether two outputs overwrite each other. Incremental loads can share a table, and patterns a bucket."""
    is_same = covers(mine.destination, theirs.destination) and not theirs.destination.endswith("*")
    return is_same and not mine.destination.endswith("*") and not (mine.incremental and theirs.incremental)


def _reorderings(document: Transformation, problem: Problem, user: Code, offset: int) -> Iterator[Fix]:
    """The fixes for reading a table that only a later or disabled code makes."""
    codes = list(document.codes())
    home = next(block for block, code in codes if code is user)
    for index, (block, code) in enumerate(codes):
        for name in created_tables([code.script], document.language):
            if code is user or not user.script[offset:].lstrip('"`').lower().startswith(name.lower()):
                continue
            title = code_title(code, document.language)
            if f'"{title}"' in problem.message and (code.disabled or block.disabled):
                off, key = (title, code.key) if code.disabled else (block.name, block.key)
                yield Fix(f"Enable {off}", partial(edits.change, key=key, disabled=False))
            elif f'"{title}"' in problem.message and problem.place and index > problem.place.index:
                yield Fix(f"Move {title} up", partial(edits.move, key=code.key, before=user.key, block_key=home.key))


def _retype(code: Code, token: Token, right: str, document: Transformation) -> Transformation:
    now = edits.find(document, code.key)
    if not isinstance(now, Code) or now.script != code.script:
        return document
    return edits.change(document, code.key, script=code.script[: token.start] + right + code.script[token.end :])


def _add_input(source: str, name: str, document: Transformation) -> Transformation:
    others = (mapping for mapping in document.inputs if mapping.destination != name)
    return replace(document, inputs=(*others, InputMapping(source, name)))


def _add_output(name: str, document: Transformation) -> Transformation:
    return replace(document, outputs=(*document.outputs, OutputMapping(name, str(default_output(document.name, name)))))


def _remap(mapping: OutputMapping, source: str | None, document: Transformation) -> Transformation:
    new = [structs.replace(mapping, source=source)] if source else []
    return replace(document, outputs=tuple(each for m in document.outputs for each in (new if m == mapping else [m])))
