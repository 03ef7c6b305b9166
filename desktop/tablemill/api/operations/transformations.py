"""Creating and editing transformations and shared code."""

from dataclasses import replace
from typing import ClassVar

from msgspec import structs

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.model import edits
from tablemill.model.checks import Check
from tablemill.model.documents import Saved
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.kbagent import KbagentEdit, apply_kbagent_edits
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping, ServerInput, ServerOutput, check_mappings
from tablemill.model.markers import parse_script
from tablemill.model.names import default_output, match_name, one_line
from tablemill.model.shared_code import fits, holding, link_to, snippet_sql
from tablemill.model.stored_files import FileInput, FileOutput
from tablemill.model.task import Task
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.model.variables import overridden


class _WithSettings(Operation[Saved[Transformation]], frozen=True, kw_only=True):
    """The parts of a transformation that can be given. None leaves a part as it is."""

    is_users_own: ClassVar[bool] = True
    script: str | None = None  # all its code, with or without markers
    language: Language | None = None
    description: str | None = None
    folder: str | None = None
    query_timeout: int | None = None
    skip_selects: bool | None = None  # a statement that begins with SELECT does not run
    literal_braces: bool | None = None  # {{ name }} is text unless there is such a variable
    keep_last_in_manifests: bool | None = None  # a repeated key keeps one row in a table without an output
    packages: tuple[str, ...] | None = None
    inputs: tuple[InputMapping, ...] | None = None
    outputs: tuple[OutputMapping, ...] | None = None
    input_files: tuple[FileInput, ...] | None = None
    output_files: tuple[FileOutput, ...] | None = None
    connection: str | None = None  # the name of the one where it runs, in that server's SQL; empty for this computer
    server_inputs: tuple[ServerInput, ...] | None = None
    server_outputs: tuple[ServerOutput, ...] | None = None

    @property
    def gives_whole_script(self) -> bool:
        return self.script is not None

    def _with_settings(self, document: Transformation, project: Services) -> Transformation:
        given = {name: value for name in _WithSettings.__struct_fields__ if (value := getattr(self, name)) is not None}
        if "script" in given:
            given["blocks"] = parse_script(given.pop("script"))
        check_mappings(self.inputs or (), self.outputs or ())
        document = replace(document, **given)
        return self._placed(document, project) if document.connection or self.connection is not None else document

    def _placed(self, document: Transformation, project: Services) -> Transformation:
        from tablemill.model.server_runs import check_language, check_server_mappings, moved

        if self.server_inputs or self.server_outputs:
            check_server_mappings(document)
        if self.connection is None and self.language is None:
            return document
        connection = project.connections.find(document.connection) if document.connection else None
        if connection and self.language:
            check_language(self.language, connection)
        return moved(document, connection)


class CreateTransformation(_WithSettings, frozen=True):
    """Creates a transformation under a name that no other has."""

    name: str
    created_tables: tuple[str, ...] = ()  # each is mapped to out.c-<name>.<table>

    def perform(self, project: Services, task: Task) -> Saved[Transformation]:
        document = self._with_settings(Transformation("", one_line(self.name)), project)
        proposed = (OutputMapping(table, str(default_output(self.name, table))) for table in self.created_tables)
        check_mappings((), outputs := (*document.outputs, *proposed))
        return project.transformations.create(replace(document, outputs=outputs), task=task)


class EditTransformation(_WithSettings, frozen=True):
    """Changes a transformation's script, mappings, packages or settings. What is not given stays."""

    id: str
    name: str | None = None
    script_edits: tuple[KbagentEdit, ...] = ()
    change_description: str = "Edited"

    def perform(self, project: Services, task: Task) -> Saved[Transformation]:
        def edit(stored: Transformation) -> Transformation:
            renamed = stored if self.name is None else replace(stored, name=one_line(self.name))
            return apply_kbagent_edits(self._with_settings(renamed, project), self.script_edits)

        return project.transformations.edit(self.id, edit, self.change_description, task)


class SetVariables(Operation[Saved[Transformation]], frozen=True):
    """Defines a transformation's variables with their defaults, or gives them values in a named set."""

    is_users_own: ClassVar[bool] = True
    id: str
    values: dict[str, str]
    value_set: str = ""
    replace_all: bool = False  # removes those that are not named

    def perform(self, project: Services, task: Task) -> Saved[Transformation]:
        def edit(stored: Transformation) -> Transformation:
            old = stored.value_sets.get(self.value_set, {}) if self.value_set else stored.variables
            values = self.values if self.replace_all else {**old, **self.values}
            if not self.value_set:
                return stored.with_variables(values)
            overridden(stored.variables, self.values)  # refuses a variable that it does not have
            return replace(stored, value_sets={**stored.value_sets, self.value_set: values})

        return project.transformations.edit(self.id, edit, f"Set {', '.join(self.values) or 'no variables'}", task)


class SetChecks(Operation[Saved[Transformation]], frozen=True):
    """Replaces the checks that one output of a transformation must pass before it is published."""

    id: str
    table_id: str  # the output's destination
    checks: tuple[Check, ...]

    def perform(self, project: Services, task: Task) -> Saved[Transformation]:
        def edit(stored: Transformation) -> Transformation:
            destinations = [m.destination for m in stored.outputs] + [m.table for m in stored.server_outputs]
            if not (found := match_name(self.table_id, destinations)):
                raise NotFound.among("output", self.table_id, destinations)
            outputs = (structs.replace(m, checks=self.checks) if m.destination == found else m for m in stored.outputs)
            there = (structs.replace(m, checks=self.checks) if m.table == found else m for m in stored.server_outputs)
            for check in self.checks:
                check.validate(on_server=any(mapping.table == found for mapping in stored.server_outputs))
            return replace(stored, outputs=tuple(outputs), server_outputs=tuple(there))

        return project.transformations.edit(self.id, edit, f"Set the checks of {self.table_id}", task)


class CreateSharedCode(Operation[Saved[Transformation]], frozen=True):
    """Creates a snippet that transformations in the same language can link to."""

    is_users_own: ClassVar[bool] = True
    name: str
    script: str
    language: Language = Language.DUCKDB

    @property
    def gives_whole_script(self) -> bool:
        return True

    def perform(self, project: Services, task: Task) -> Saved[Transformation]:
        snippet = Transformation("", one_line(self.name), language=self.language)
        return project.shared_code.create(holding(snippet, self.script), task=task)


class EditSharedCode(Operation[Saved[Transformation]], frozen=True):
    """Replaces the text of shared code, and so changes every transformation that links to it."""

    is_users_own: ClassVar[bool] = True
    id: str
    script: str
    change_description: str = "Edited"

    @property
    def gives_whole_script(self) -> bool:
        return True

    def perform(self, project: Services, task: Task) -> Saved[Transformation]:
        return project.shared_code.edit(self.id, lambda old: holding(old, self.script), self.change_description, task)


class InsertSharedCode(Operation[Saved[Transformation]], frozen=True):
    """Adds a link to shared code at the end of a transformation, or a copy that later edits do not reach."""

    is_users_own: ClassVar[bool] = True
    id: str
    shared_code_id: str
    as_copy: bool = False

    def perform(self, project: Services, task: Task) -> Saved[Transformation]:
        snippet = project.shared_code.get(self.shared_code_id)
        code = Code(snippet.name, snippet_sql(snippet)) if self.as_copy else link_to(snippet)

        def edit(stored: Transformation) -> Transformation:
            if not fits(snippet, stored):
                theirs, ours = snippet.language.label, stored.language.label
                raise InvalidInput(f"{snippet.id} is for {theirs}, but {stored.id} is for {ours}.")
            document = stored if stored.blocks else edits.insert_block(stored, Block("Block 1"))
            return edits.insert_code(document, code, document.blocks[-1].key)

        return project.transformations.edit(self.id, edit, f"Insert {snippet.name}", task)
