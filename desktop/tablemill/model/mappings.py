"""Which Storage tables a transformation reads and writes, and under which staging names.

Options have Keboola's names. A `*` maps many tables at once: the input `in.c-shop.*` → `*` stages a whole bucket,
and the output `out_*` → `out.c-shop.*` publishes every table with that prefix.
"""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from tablemill.model.checks import Check
from tablemill.model.column_types import duckdb_type
from tablemill.model.errors import InvalidInput
from tablemill.model.moments import parse_moment
from tablemill.model.names import BucketId, TableId, check_new_table
from tablemill.model.storage_json import plain_storage
from tablemill.model.strict import Strict
from tablemill.model.tables import RowFilter
from tablemill.model.variables import placeholders_in

ADAPTIVE = "adaptive"  # changed since the last successful run
Operator = Literal["eq", "ne"]
Strategy = Literal["upsert", "keep_last", "insert"]
TypeSupport = Literal["authoritative", "hints", "none"]  # the code's own types; text; text with '' for NULL
LAST_OPERATION = "__last_operation"  # of a row, with `mark_deletes`: I, U or D


class ColumnType(Strict, frozen=True):
    source: str
    destination: str = ""  # its new name
    type: str = ""
    length: str = ""
    nullable: bool = True
    convert_empty_values_to_null: bool = False


class InputMapping(Strict, frozen=True):
    source: str  # Storage table id
    destination: str  # staging name
    columns: tuple[str, ...] = ()
    column_types: tuple[ColumnType, ...] = ()
    as_text: bool = False
    where_column: str = ""
    where_operator: Operator = "eq"
    where_values: tuple[str, ...] = ()
    changed_since: str = ""
    limit: Annotated[int, Meta(ge=0, le=10**18)] = 0
    keep_internal_timestamp_column: bool = True
    empty_as_null: bool = False
    optional: bool = False  # while Storage lacks the table, the job runs without it

    @property
    def filter(self) -> RowFilter | None:
        is_negated = self.where_operator == "ne"
        return RowFilter(self.where_column, self.where_values, is_negated) if self.where_column else None


class OtherTable(Strict, frozen=True):
    table: str
    column: str = ""  # by default, the one that is filtered
    bucket_id: str = ""

    @property
    def full_name(self) -> str:
        return f"{self.bucket_id}.{self.table}" if self.bucket_id else self.table


class DeleteFilter(Strict, frozen=True):
    column: str
    operator: Operator = "eq"
    values_from_set: tuple[str, ...] = ()
    values_from_workspace: OtherTable | None = None
    values_from_storage: OtherTable | None = None


class DeleteRule(Strict, frozen=True):
    """Picks the rows to delete before an incremental load: those that meet all of its conditions."""

    changed_since: str = ""
    changed_until: str = ""
    where_filters: tuple[DeleteFilter, ...] = ()


class OutputMapping(Strict, frozen=True):
    source: str  # staging name
    destination: str  # Storage table id
    incremental: bool = False
    primary_key: tuple[str, ...] = ()
    deduplication_strategy: Strategy = "upsert"
    delete_where_column: str = ""
    delete_where_operator: Operator = "eq"
    delete_where_values: tuple[str, ...] = ()
    delete_where: tuple[DeleteRule, ...] = ()
    write_always: bool = False
    column_types: tuple[ColumnType, ...] = ()
    description: str = ""
    checks: tuple[Check, ...] = ()
    mark_deletes: bool = False  # a key that a run no longer gives keeps its row, marked as deleted
    data_type_support: TypeSupport = "authoritative"
    treat_values_as_null: tuple[str, ...] = ()
    # The shape of a CSV file that a script writes. Giving `columns` says that it has no header.
    columns: tuple[str, ...] = ()
    delimiter: str = ","
    enclosure: str = '"'
    has_header: bool | None = None

    @property
    def delete_rules(self) -> tuple[DeleteRule, ...]:
        """The rules for rows to delete, whether written as `delete_where` or as `delete_where_column`."""
        if not self.delete_where_column:
            return self.delete_where
        only = DeleteFilter(self.delete_where_column, self.delete_where_operator, self.delete_where_values)
        return (DeleteRule(where_filters=(only,)),)

    @property
    def reshapes(self) -> bool:
        """Whether the table in Storage gets other columns, types or values than the code's table has."""
        is_text = self.data_type_support != "authoritative"
        return bool(self.column_types or self.treat_values_as_null or self.mark_deletes or is_text)


class ServerInput(InputMapping, frozen=True):
    """Its source is a table on the server where the transformation runs. `server_runs` says which options apply."""

    schema: str = ""  # by default, the account's own

    @property
    def table(self) -> str:
        return f"{self.schema}.{self.source}" if self.schema else self.source


class ServerOutput(OutputMapping, frozen=True):
    """Its destination is a table on the server where the transformation runs."""

    schema: str = ""
    replace: bool = False  # without this or `incremental`, it writes only to a table that its own runs have made

    @property
    def table(self) -> str:
        return f"{self.schema}.{self.destination}" if self.schema else self.destination


class _Inputs(Strict, frozen=True):
    tables: tuple[InputMapping, ...] = ()


class _Outputs(Strict, frozen=True):
    tables: tuple[OutputMapping, ...] = ()


class _KeboolaStorage(Strict, frozen=True):
    input: _Inputs = _Inputs()
    output: _Outputs = _Outputs()


Mapping = TypeVar("Mapping", InputMapping, OutputMapping)


def is_pattern(name: str) -> bool:
    return name.endswith("*")


def bucket_of(storage_name: str) -> BucketId:
    """The bucket of a table id, or of a pattern such as `in.c-shop.*`."""
    return TableId.parse(storage_name.removesuffix("*") + "x" * is_pattern(storage_name)).bucket


def covers(pattern: str, name: str) -> bool:
    """Whether a mapping's side stands for `name`."""
    if is_pattern(pattern):
        return name.lower().startswith(pattern[:-1].lower()) and len(name) >= len(pattern)
    return name.lower() == pattern.lower()


def expanded(mapping: Mapping, names: Iterable[str]) -> list[Mapping]:
    """A plain mapping for each of `names` that a pattern covers. A plain mapping stands for itself."""
    if not is_pattern(mapping.source):
        return [mapping]
    return [
        replace(mapping, source=name, destination=mapping.destination[:-1] + name[len(mapping.source) - 1 :])
        for name in names
        if covers(mapping.source, name)
    ]


def check_mappings(inputs: tuple[InputMapping, ...], outputs: tuple[OutputMapping, ...]) -> None:
    """Refuses mappings that could never run, whatever Storage holds. One with variables is judged once they are in."""
    for check in (check for mapping in outputs for check in mapping.checks):
        check.validate()
    inputs = tuple(mapping for mapping in inputs if not placeholders_in(mapping))
    outputs = tuple(mapping for mapping in outputs if not placeholders_in(mapping))
    for storage_name in [m.source for m in inputs] + [m.destination for m in outputs]:
        bucket_of(storage_name)
    if not all(name.strip() for name in [m.destination for m in inputs] + [m.source for m in outputs]):
        raise InvalidInput("A mapping needs the name that its table has in the code.")
    if twice := _repeated(m.destination for m in inputs if not is_pattern(m.destination)):
        raise InvalidInput(f'Two inputs are named "{twice}". Give each its own name.')
    if twice := _repeated(m.destination for m in outputs if not is_pattern(m.destination)):
        raise InvalidInput(f"Two outputs are written to {twice}. Give each its own table.")
    mappings: list[InputMapping | OutputMapping] = [*inputs, *outputs]
    for mapping in mappings:
        try:
            check_mapping(mapping)
        except InvalidInput as error:
            raise InvalidInput(f"The mapping {mapping.source} → {mapping.destination} is wrong. {error}") from error


def check_destinations(outputs: Iterable[OutputMapping], existing: Collection[TableId]) -> None:
    """Refuses a name that Storage would refuse only at the end of a run. The mappings have passed `check_mappings`."""
    for mapping in outputs:
        if not placeholders_in(mapping):
            check_new_table(TableId.parse(mapping.destination.replace("*", "x")), existing)


def check_mapping(mapping: InputMapping | OutputMapping) -> None:
    if is_pattern(mapping.source) != is_pattern(mapping.destination):
        raise InvalidInput("To map many tables, end both sides in *.")
    for column in mapping.column_types:
        if column.type:
            duckdb_type(column.type, column.length)
    if twice := _repeated(column.destination or column.source for column in mapping.column_types):
        raise InvalidInput(f'Two columns would be named "{twice}".')
    if isinstance(mapping, InputMapping):
        _check_input(mapping)
    else:
        _check_output(mapping)


def _check_input(mapping: InputMapping) -> None:
    if bool(mapping.where_column) != bool(mapping.where_values):
        raise InvalidInput("A row filter needs both where_column and where_values.")
    if twice := _repeated(mapping.columns):
        raise InvalidInput(f'The column "{twice}" is listed twice.')
    listed, typed = {c.lower() for c in mapping.columns}, {c.source.lower() for c in mapping.column_types}
    if listed and typed and listed != typed:
        raise InvalidInput(f"Only one of columns and column_types names {', '.join(sorted(listed ^ typed))}.")
    if mapping.changed_since == ADAPTIVE and mapping.limit:
        raise InvalidInput("With a limit, a run would pass over changed rows that no later run would read.")
    if mapping.changed_since not in ("", ADAPTIVE):
        parse_moment(mapping.changed_since, datetime.now(UTC))


def _check_output(mapping: OutputMapping) -> None:
    if bool(mapping.delete_where_column) != bool(mapping.delete_where_values):
        raise InvalidInput("Deleting rows needs both delete_where_column and delete_where_values.")
    if mapping.mark_deletes and not (mapping.incremental and mapping.primary_key and not mapping.delete_rules):
        raise InvalidInput("Marking deleted rows needs an incremental load with a primary key, and no rule to delete.")
    if mapping.delete_where_column and mapping.delete_where:
        raise InvalidInput("Use delete_where or delete_where_column, not both.")
    for rule in mapping.delete_where:
        if rule == DeleteRule():
            raise InvalidInput("An entry of delete_where needs changed_since, changed_until or where_filters.")
        for moment in filter(None, [rule.changed_since, rule.changed_until]):
            parse_moment(moment, datetime.now(UTC))
        for each in rule.where_filters:
            if sum(map(bool, [each.values_from_set, each.values_from_workspace, each.values_from_storage])) != 1:
                raise InvalidInput(f'The filter on "{each.column}" needs values, from exactly one place.')


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, times in Counter(map(str.lower, names)).items() if times > 1), None)


def parse_storage_json(text: str) -> tuple[tuple[InputMapping, ...], tuple[OutputMapping, ...]]:
    """Reads the `storage` object of a Keboola configuration."""
    try:
        storage = msgspec.convert(plain_storage(json.loads(text, parse_float=str)), _KeboolaStorage, strict=False)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InvalidInput(f"The mappings cannot be read: {error}") from error
    check_mappings(storage.input.tables, storage.output.tables)
    return storage.input.tables, storage.output.tables
