"""The rules for a transformation that names a connection: its language, and its mappings to tables there."""

from collections import Counter
from dataclasses import replace

import msgspec

from tablemill.model.connections import Connection, System
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import ServerInput, ServerOutput, check_mapping, is_pattern
from tablemill.model.storage_json import take_lists, tidied
from tablemill.model.transformation import Transformation
from tablemill.model.variables import placeholders_in

ServerMappings = tuple[tuple[ServerInput, ...], tuple[ServerOutput, ...]]
_ROW_OPTIONS = {"columns", "where_column", "where_operator", "where_values", "limit"}
_LOAD_OPTIONS = {"replace", "incremental", "primary_key", "write_always", "checks", "delete_where"}
_LOAD_OPTIONS |= {"delete_where_column", "delete_where_operator", "delete_where_values"}


def languages_of(system: System) -> list[Language]:
    """Those that run there. The first is its own SQL."""
    return [Language[system.name], *([Language.PYTHON] if system is System.SPARK else [])]


def check_language(language: Language, connection: Connection) -> None:
    if language not in (languages := languages_of(connection.system)):
        runs = " or ".join(each.full_label for each in languages)
        raise InvalidInput(f"{connection.name} runs {runs}, and this script is in {language.full_label}.")


def moved(document: Transformation, connection: Connection | None) -> Transformation:
    """To that connection, or to this computer. SQL stays as it is written, and counts as that of its new place."""
    language = document.language
    if connection is None:
        return replace(document, connection="", language=Language.DUCKDB if language.needs_server else language)
    language = languages_of(connection.system)[0] if language.is_sql else language
    check_language(language, connection)
    return replace(document, connection=connection.id, language=language)


def check_server_mappings(document: Transformation) -> None:
    """Refuses those that could never run, whatever the server holds."""
    mappings: list[ServerInput | ServerOutput] = [*document.server_inputs, *document.server_outputs]
    for mapping in mappings:
        try:
            check_server_mapping(mapping)
        except InvalidInput as error:
            raise InvalidInput(f"The mapping {mapping.source} → {mapping.destination} is wrong. {error}") from error
    inputs = (*document.inputs, *document.server_inputs)
    names = Counter(mapping.destination.lower() for mapping in inputs if not is_pattern(mapping.destination))
    for name in (name for name, times in names.items() if times > 1):
        raise InvalidInput(f'Two inputs are named "{name}". Give each its own name.')
    for name in (
        name for name, times in Counter(m.table.lower() for m in document.server_outputs).items() if times > 1
    ):
        raise InvalidInput(f"Two outputs are written to {name}. Give each its own table.")


def check_server_mapping(mapping: ServerInput | ServerOutput) -> None:
    options = _ROW_OPTIONS if isinstance(mapping, ServerInput) else _LOAD_OPTIONS
    if others := msgspec.to_builtins(mapping).keys() - options - {"source", "destination", "schema"}:
        raise InvalidInput(f"A table on the server takes no {' or '.join(sorted(others))}. Do that in the SQL.")
    if not (mapping.source.strip() and mapping.destination.strip()):
        raise InvalidInput("It needs the table's name on the server, and its name in the code.")
    if is_pattern(mapping.source) or is_pattern(mapping.destination):
        raise InvalidInput("Map tables on the server one by one, without *.")
    if isinstance(mapping, ServerOutput):
        _check_output(mapping)
    if not placeholders_in(mapping):
        check_mapping(mapping)


def _check_output(mapping: ServerOutput) -> None:
    for check in mapping.checks:
        check.validate(on_server=True)
    if mapping.replace and mapping.incremental:
        raise InvalidInput("It can replace the table's rows or add to them, not both.")
    for rule in mapping.delete_where:
        if rule.changed_since or rule.changed_until or any(each.values_from_storage for each in rule.where_filters):
            raise InvalidInput("On the server, rows are deleted by listed values, or by those of a table in the code.")


def split_server_tables(text: str) -> tuple[str, ServerMappings]:
    """Takes the lists `server_tables` out of a `storage` object, and returns the rest with them."""
    return take_lists(text, "server_tables", ServerMappings, tidied)
