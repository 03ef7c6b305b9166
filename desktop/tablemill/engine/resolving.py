"""Makes a transformation ready to run by giving its variables their values, and traces places back to its text."""

import re
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

import msgspec
from msgspec import structs

from tablemill.dialects.syntax.statements import split_statements
from tablemill.model import edits
from tablemill.model.errors import InvalidInput, SqlError
from tablemill.model.jobs import Place, Problem
from tablemill.model.positions import line_and_column, offset_of
from tablemill.model.shared_code import linked_id
from tablemill.model.steps import steps_of
from tablemill.model.transformation import Transformation
from tablemill.model.variables import Values, filled, placeholders_in
from tablemill.sql.bizzflow import without_tr
from tablemill.sql.code_titles import code_title
from tablemill.sql.skipped_selects import without_selects
from tablemill.sql.substitution import Substitution, substitute

_MAPPINGS = ("inputs", "outputs", "input_files", "output_files", "server_inputs", "server_outputs")
_CONFLICT = re.compile(r"^<{7}( |$)", re.MULTILINE)


class Resolved(NamedTuple):
    written: Transformation
    document: Transformation  # what runs
    problems: list[Problem]  # if there are any, it cannot
    substitutions: dict[int, Substitution]  # by the index of the code
    values: Values  # of its variables

    def digest(self) -> str:
        """A hash of the code and the mappings. Names and descriptions do not count."""
        ran = self.document
        parts = (ran.language, ran.inputs, ran.outputs, [code.script for _, _, code in ran.enabled_codes()])
        extras = (ran.packages, ran.input_files, ran.output_files, ran.bizzflow)
        server = [(ran.connection, ran.server_inputs, ran.server_outputs)] if ran.connection else []
        return blake2b(msgspec.json.encode((parts, extras, *server)), digest_size=16).hexdigest()

    def traced(self, problem: Problem) -> Problem:
        """The problem at its place in the text as written."""
        if not (place := problem.place) or not (substitution := self.substitutions.get(place.index)):
            return problem
        offset = substitution.as_written(offset_of(substitution.text, place.line, place.column))
        return structs.replace(problem, place=place_in(self.written, place.index, offset))

    def problem_up_to(self, index: int) -> Problem | None:
        """The first problem that would stop a run up to that code."""
        return next((each for each in self.problems if not each.place or each.place.index <= index), None)

    def ready(self) -> Transformation:
        """The document, unless its mappings have a problem. For work that runs no code."""
        if problem := self.problem_up_to(-1):
            raise InvalidInput(problem.message)
        return self.document

    def span_as_run(self, index: int, span: tuple[int, int] | None) -> tuple[int, int] | None:
        substitution = self.substitutions.get(index)
        return (substitution.as_run(span[0]), substitution.as_run(span[1])) if span and substitution else span

    def for_preview(self, index: int, span: tuple[int, int] | None) -> Transformation:
        """The document with a SELECT that a run skips, if the cursor is in it or its code has nothing else to show."""
        document = self.document
        if not (_skips_selects(document) and index in self.substitutions):
            return document
        (_, code), text = list(document.codes())[index], self.substitutions[index].text
        script = without_selects(text, document.language, span)
        return edits.change(document, code.key, script=script if split_statements(script, document.language) else text)


def resolve(document: Transformation, values: Values | None = None) -> Resolved:
    """`document` has its shared code linked in already. Without `values`, its defaults apply."""
    values, problems, substitutions = document.variables if values is None else values, _conflicts(document), {}
    problems += [*_without_server(document), *_steps_on_server(document)]
    mappings = {field: getattr(document, field) for field in _MAPPINGS}
    mentioned = [name for each in mappings.values() for mapping in each for name in placeholders_in(mapping)]
    has_braces = any("{{" in code.script for _, code in document.codes())
    if not (mentioned or has_braces or document.bizzflow or document.skip_selects):
        return Resolved(document, document, problems, {}, values)
    for index, _, code in document.enabled_codes():
        if snippet_id := linked_id(code):
            message = f'There is no shared code "{snippet_id}" in {document.language.full_label}.'
            problems.append(Problem(message, place_in(document, index, 0)))
            continue
        script = without_tr(code.script, document.language) if document.bizzflow else code.script
        try:
            substitution = substitute(script, values, document.language)
        except SqlError as error:
            problems.append(Problem(str(error), place_in(document, index, error.offset or 0)))
        else:
            substitutions[index] = substitution
            unset = (each for each in substitution.unset if document.needs_value(each.name))
            problems += [_unset(name, place_in(document, index, offset)) for name, offset in unset]
    mappings = {field: tuple(filled(mapping, values) for mapping in each) for field, each in mappings.items()}
    problems += [
        _unset(name, None) for name in filter(document.needs_value, dict.fromkeys(mentioned)) if name not in values
    ]
    texts = {code.key: substitutions[at].text for at, (_, code) in enumerate(document.codes()) if at in substitutions}
    if _skips_selects(document):
        texts = {key: without_selects(text, document.language) for key, text in texts.items()}
    blocks = tuple(
        replace(block, codes=tuple(replace(code, script=texts.get(code.key, code.script)) for code in block.codes))
        for block in document.blocks
    )
    return Resolved(document, replace(document, **mappings, blocks=blocks), problems, substitutions, values)


def place_in(document: Transformation, index: int, offset: int) -> Place:
    block, code = list(document.codes())[index]
    return Place(index, block.name, code_title(code, document.language), *line_and_column(code.script, offset))


def _skips_selects(document: Transformation) -> bool:
    return document.skip_selects and document.language.is_sql


def _conflicts(document: Transformation) -> list[Problem]:
    """Finds the markers of a merge conflict, also in disabled codes, since a conflict can span several codes."""
    for index, (_, code) in enumerate(document.codes()):
        if "<<<<<<<" in code.script and (found := _CONFLICT.search(code.script)):
            message = (
                "A git merge left a conflict here. Keep one side, and delete the <<<<<<<, ======= and >>>>>>> lines."
            )
            return [Problem(message, place_in(document, index, found.start()))]
    return []


def _without_server(document: Transformation) -> list[Problem]:
    if document.connection or not (document.language.needs_server or document.server_inputs or document.server_outputs):
        return []
    cause = (
        f"It is in {document.language.full_label}" if document.language.needs_server else "It maps a server's tables"
    )
    return [Problem(f"{cause}, so it cannot run on this computer. Choose the connection where it runs.")]


def _steps_on_server(document: Transformation) -> list[Problem]:
    if not (document.connection and document.language.is_sql) or document.takes_steps:
        return []
    message = (
        "A step does not run on a server. Choose Turn into SQL on the step, and adapt that SQL to the server. Or move "
        "the step to a transformation on this computer, before or after this one."
    )
    return [Problem(message, place_in(document, index, 0)) for index, _, _ in steps_of(document)]


def _unset(name: str, place: Place | None) -> Problem:
    return Problem(f'The variable "{name}" has no value.', place, missing_variable=name)
