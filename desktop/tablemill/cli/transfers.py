"""`tablemill storage load-table` and `write-table`: tables from a database, and to one."""

from typing import Annotated

from typer import BadParameter, Option

from tablemill.api.operations.transfers import LoadTable, WriteTable
from tablemill.cli.console import HERE, DryRunOption, ProjectOption, TableIdOption, apply, console, outcome_of
from tablemill.model.transfers import Destination, Source, TableExists, WriteMode

ConnectionOption = Annotated[str, Option(help="The connection's name.")]
SchemaOption = Annotated[str, Option(help="Where the table is in the database.", show_default="the account's own")]
KeyOption = Annotated[list[str] | None, Option("--primary-key", help="A column of the key; repeatable.")]
ReplaceOption = Annotated[bool, Option("--replace", help="Replace the rows of a table that exists.")]
IncrementalOption = Annotated[
    bool, Option("--incremental", help="Add to a table that exists, and update the rows with the same key.")
]
AppendOption = Annotated[bool, Option("--append", help="Add to a table that exists, and update nothing.")]


def load_table(
    table_id: TableIdOption,
    connection: ConnectionOption,
    source: Annotated[str, Option(help="A table or view in the database.")] = "",
    schema: SchemaOption = "",
    query: Annotated[str, Option(help="A SELECT in the database's own SQL, in place of --source.")] = "",
    link: Annotated[bool, Option("--link", help="Let `update` ask the database for changes.")] = False,
    watermark: Annotated[str, Option(help="A column that only rises. Reloads read from its last value on.")] = "",
    primary_key: KeyOption = None,
    dry_run: DryRunOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Create or replace a table with a database's table or query."""
    if bool(source) == bool(query) or (query and schema):
        raise BadParameter("Give --source with any --schema, or --query.")
    load = LoadTable(table_id, connection, Source(source, schema, query), link, watermark, tuple(primary_key or ()))
    outcome = outcome_of(folder, load, dry_run)
    table = outcome.result
    notes = [note.text for note in table.notes]
    data = {"id": str(table.id), "rows": table.row_count, "columns": table.columns, "primary_key": table.primary_key}
    text = f"{table.id} {'would have' if dry_run else 'has'} {outcome.changes.rows_of([table]).with_total_first}"
    console.answer(data | {"database": table.database, "notes": notes}, "\nNote: ".join([text, *notes]))


def write_table(
    table_id: TableIdOption,
    connection: ConnectionOption,
    destination: Annotated[str, Option(help="The table's name in the database, as text.")],
    schema: SchemaOption = "",
    replace: ReplaceOption = False,
    incremental: IncrementalOption = False,
    append: AppendOption = False,
    primary_key: KeyOption = None,
    dry_run: DryRunOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Write a table to a database, whole or not at all."""
    to = Destination(destination, schema, write_mode(replace, incremental, append), tuple(primary_key or ()))
    try:
        written = apply(folder, WriteTable(table_id, connection, to), dry_run)
    except TableExists as error:
        raise TableExists(f"{error} Add --replace, --incremental or --append.") from error
    text = f"{'Would write' if dry_run else 'Wrote'} {written.summary(to, connection)}"
    console.answer(written, "\nNote: ".join([text, *written.notes]))


def write_mode(replace: bool, incremental: bool, append: bool) -> WriteMode:
    flags = {WriteMode.REPLACE: replace, WriteMode.UPSERT: incremental, WriteMode.APPEND: append}
    if len(chosen := [mode for mode, is_given in flags.items() if is_given]) > 1:
        raise BadParameter("Give only one of --replace, --incremental and --append.")
    return chosen[0] if chosen else WriteMode.CREATE
