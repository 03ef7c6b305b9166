"""`tablemill storage`: buckets and tables, files in and out, history and snapshots, and tagged files."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from tablemill.api.operations import files, storage
from tablemill.api.operations.columns import RenameColumn, RetypeColumn
from tablemill.api.operations.formats import FormatColumn
from tablemill.cli.column_matches import MatchOption, NewColumnOption, column_matches, match_advice
from tablemill.cli.console import (
    HERE,
    DryRunOption,
    ProjectOption,
    TableIdOption,
    aligned,
    apply,
    console,
    noun,
    opened,
    outcome_of,
)
from tablemill.cli.transfers import load_table, write_table
from tablemill.model.changes import Changes
from tablemill.model.column_types import parse_column
from tablemill.model.errors import HistoryAtRisk, InvalidInput
from tablemill.model.folders import ColumnsRenamed, FolderSource
from tablemill.model.formats import DisplayFormat
from tablemill.model.imports import ImportOptions, ReadAs, Upload, parse_range
from tablemill.model.names import BucketId, TableId
from tablemill.model.tables import RowFilter, Snapshot, Table, Usage
from tablemill.model.updates import Choice
from tablemill.model.wording import counted, file_size, signed

app = noun("Buckets and tables.")
app.command()(load_table)
app.command()(write_table)


class WhereOperator(StrEnum):
    EQ = "eq"
    NE = "ne"
    NEQ = "neq"


KeyOption = Annotated[list[str] | None, Option("--primary-key", help="A column of the primary key; repeatable.")]
WhereColumnOption = Annotated[str, Option(help="Only the rows in which this column has a --where-value.")]
WhereValueOption = Annotated[list[str] | None, Option(help="Repeatable.")]
WhereOperatorOption = Annotated[WhereOperator, Option(help="With ne, the rows that have none of the values.")]
BucketIdOption = Annotated[str, Option("--bucket-id", help="Such as in.c-cafe.")]
NewIdOption = Annotated[str, Option("--new-id", help="The whole new id.")]
ForceOption = Annotated[bool, Option("--force", help="Also delete the tables or aliases that go with it.")]
YesOption = Annotated[bool, Option("--yes", help="Accepted for Keboola's scripts; `job undo` takes the change back.")]
SnapshotIdOption = Annotated[int, Option("--snapshot-id", help="From `storage snapshots`.")]
FileIdOption = Annotated[int, Option(help="From `storage files`.")]


@app.command()
def buckets(folder: ProjectOption = HERE) -> None:
    """List the buckets."""
    with opened(folder) as (project, task):
        sizes = Counter(table.id.bucket for table in project.storage.tables(task))
        found = project.storage.buckets(task)
    console.answer(
        [{"id": b.id.id, "stage": b.id.stage, "tables": sizes[b.id], "description": b.description} for b in found],
        aligned(
            ["Bucket", "Tables", "Description"],
            [(b.id, sizes[b.id], b.description) for b in found],
            "Storage is empty.",
        ),
    )


@app.command()
def create_bucket(
    name: Annotated[str, Option()],
    stage: Annotated[str | None, Option(help="in or out. Without it, the name is the whole id.")] = None,
    description: str = "",
    folder: ProjectOption = HERE,
) -> None:
    """Create an empty bucket."""
    bucket_id = f"{stage}.c-{name.removeprefix('c-')}" if stage else name
    apply(folder, storage.CreateBucket(bucket_id, description))
    console.answer({"id": bucket_id}, f"Created {bucket_id}")


@app.command()
def describe_bucket(
    bucket_id: BucketIdOption, description: Annotated[str, Option()], folder: ProjectOption = HERE
) -> None:
    """Say what a bucket is for."""
    apply(folder, storage.DescribeBucket(bucket_id, description))
    console.answer({"id": bucket_id}, f"Described {bucket_id}")


@app.command()
def rename_bucket(bucket_id: BucketIdOption, new_id: NewIdOption, folder: ProjectOption = HERE) -> None:
    """Rename a bucket, in the mappings too."""
    left = apply(folder, storage.RenameBucket(bucket_id, new_id))
    _report_rename(bucket_id, new_id, left)


@app.command()
def delete_bucket(
    bucket_id: BucketIdOption,
    force: ForceOption = False,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Delete a bucket."""
    _report_deletion(bucket_id, apply(folder, storage.DeleteBucket(bucket_id, force), dry_run), dry_run)


@app.command()
def tables(
    bucket_id: Annotated[str | None, Option(help="Only this bucket's.")] = None, folder: ProjectOption = HERE
) -> None:
    """List the tables."""
    with opened(folder) as (project, task):
        found = project.storage.tables_in(BucketId(bucket_id), task) if bucket_id else project.storage.tables(task)
    rows = [(table.id, f"{table.row_count:,}", len(table.columns), table.updated_by.description) for table in found]
    console.answer(
        [_table_data(table) for table in found],
        aligned(["Table", "Rows", "Columns", "Last updated by"], rows, "No tables."),
    )


@app.command()
def table_detail(table_id: TableIdOption, folder: ProjectOption = HERE) -> None:
    """Show a table's columns, size and origin."""
    with opened(folder) as (project, task):
        table = project.storage.table(TableId.parse(table_id), task)
    lines = [
        f"{table.id}: {counted(table.row_count, 'row')}",
        table.description,
        f"Alias of {table.alias}" if table.alias else "",
        f"Loaded from {table.database}" if table.database else "",
        f"Last updated {table.updated_at.astimezone():%Y-%m-%d %H:%M} by {table.updated_by.description}",
        aligned(
            ["Column", "Type", "Key"], [(c.name, c.type, "yes" * (c.name in table.primary_key)) for c in table.columns]
        ),
        aligned(["File", "Rows"], [(f.label, f"{f.rows:,}") for f in table.folder.files]) if table.folder else "",
    ]
    console.answer(_table_data(table), "\n".join(filter(None, lines)))


@app.command()
def create_table(
    bucket_id: BucketIdOption,
    name: Annotated[str, Option()],
    column: Annotated[list[str], Option(help="NAME or NAME:TYPE, such as price:NUMERIC(12,2); repeatable.")],
    primary_key: KeyOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Create an empty table."""
    columns = tuple(map(parse_column, column))
    table = apply(folder, storage.CreateTable(_table_id(bucket_id, name), columns, tuple(primary_key or ())))
    console.answer(_table_data(table), f"Created {table.id}")


@app.command()
def create_alias(
    table_id: TableIdOption,
    alias_id: Annotated[str, Option(help="The id of the new alias.")],
    where_column: WhereColumnOption = "",
    where_value: WhereValueOption = None,
    where_operator: WhereOperatorOption = WhereOperator.EQ,
    folder: ProjectOption = HERE,
) -> None:
    """Show a table, or some of its rows, under another name."""
    if bool(where_column) != bool(where_value):
        raise InvalidInput("A filter needs both --where-column and --where-value.")
    filter = (
        RowFilter(where_column, tuple(where_value), where_operator is not WhereOperator.EQ) if where_value else None
    )
    alias = apply(folder, storage.CreateAlias(alias_id, table_id, filter))
    console.answer(_table_data(alias), f"Created {alias.id}")


@app.command()
def describe_table(
    table_id: TableIdOption, description: Annotated[str, Option()], folder: ProjectOption = HERE
) -> None:
    """Say what a table holds."""
    apply(folder, storage.DescribeTable(table_id, description))
    console.answer({"id": table_id}, f"Described {table_id}")


@app.command()
def format_column(
    table_id: TableIdOption,
    column: Annotated[str, Option()],
    thousands: Annotated[bool, Option("--thousands", help="Separate the thousands.")] = False,
    decimals: Annotated[int | None, Option(help="How many to round to.")] = None,
    percent: Annotated[bool, Option("--percent", help="Show 0.25 as 25%.")] = False,
    currency: Annotated[str, Option(help="A sign or code, such as € or CHF.")] = "",
    date: Annotated[str, Option(help='A pattern, such as "d mmm yyyy".')] = "",
    as_stored: Annotated[bool, Option("--as-stored", help="Show every digit, and no separator.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Say how a column is shown, or with no option remove its format. Its values stay as they are."""
    format = DisplayFormat(thousands, decimals, percent, currency, date)
    is_plain = format == DisplayFormat()
    if as_stored and not is_plain:
        raise InvalidInput("--as-stored goes with no other option.")
    kept = None if is_plain and not as_stored else format
    apply(folder, FormatColumn(table_id, column, kept))
    text = f"{column} is shown like {kept.example}" if kept else f"{column} has no format of its own"
    console.answer({"id": table_id, "column": column, "format": kept}, text)


@app.command()
def set_primary_key(table_id: TableIdOption, primary_key: KeyOption = None, folder: ProjectOption = HERE) -> None:
    """Set a table's primary key, or with no columns remove it."""
    table = apply(folder, storage.SetPrimaryKey(table_id, tuple(primary_key or ())))
    console.answer(_table_data(table), f"The primary key of {table.id} is {', '.join(table.primary_key) or 'removed'}")


@app.command()
def rename_table(table_id: TableIdOption, new_id: NewIdOption, folder: ProjectOption = HERE) -> None:
    """Rename a table or move it to another bucket, in the mappings too."""
    left = apply(folder, storage.RenameTable(table_id, new_id))
    _report_rename(table_id, new_id, left)


@app.command()
def rename_column(
    table_id: TableIdOption,
    column: Annotated[str, Option()],
    new_name: Annotated[str, Option()],
    dry_run: DryRunOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Rename a column. That holds when its files are read again."""
    users = apply(folder, RenameColumn(table_id, column, new_name), dry_run)
    warning = f"\nThese still use the old name: {users}" if any(users) else ""
    text = f"{'Would rename' if dry_run else 'Renamed'} {column} to {new_name}{warning}"
    console.answer({"name": new_name, "old_name_used_by": users._asdict()}, text)


@app.command()
def retype_column(
    table_id: TableIdOption,
    column: Annotated[str, Option()],
    type: Annotated[ReadAs, Option()],
    dry_run: DryRunOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Give a column another type, if every value fits it. That holds when its files are read again."""
    table = apply(folder, RetypeColumn(table_id, column, type), dry_run)
    text = f"{column} {'would be' if dry_run else 'is now'} {table.column(column).type_label}"
    console.answer(_table_data(table), text)


@app.command()
def truncate_table(
    table_id: TableIdOption, dry_run: DryRunOption = False, yes: YesOption = False, folder: ProjectOption = HERE
) -> None:
    """Delete all rows of a table. Its columns and key stay."""
    table = apply(folder, storage.TruncateTable(table_id), dry_run)
    text = f"{'Would delete' if dry_run else 'Deleted'} {counted(table.row_count, 'row')} of {table.id}"
    console.answer({"id": str(table.id), "rows": table.row_count}, text)


@app.command()
def delete_table(
    table_id: TableIdOption,
    force: ForceOption = False,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Delete a table."""
    _report_deletion(table_id, apply(folder, storage.DeleteTable(table_id, force), dry_run), dry_run)


@app.command()
def upload_table(
    table_id: TableIdOption,
    file: Annotated[list[Path], Option(help="CSV, text, Excel, JSON or Parquet, or a folder. Several are stacked.")],
    incremental: Annotated[bool, Option("--incremental", help="Add the rows, or update them by key.")] = False,
    primary_key: KeyOption = None,
    keep_last: Annotated[bool, Option("--keep-last", help="Of different rows with one key, keep the last.")] = False,
    text: Annotated[bool, Option("--text", help="Keep every column as text, with '' for empty cells.")] = False,
    type: Annotated[list[str] | None, Option(help=f"COLUMN=TYPE, repeatable. Types: {', '.join(ReadAs)}.")] = None,
    empty: Annotated[list[str] | None, Option(help="A word to read as an empty cell, such as n/a.")] = None,
    encoding: Annotated[str | None, Option(help="Such as utf-8 or cp1250.")] = None,
    delimiter: Annotated[str | None, Option(help="One character, tab, or fixed for fixed widths.")] = None,
    sheet: Annotated[str | None, Option(help="A workbook's sheet, * to stack all, or a JSON list.")] = None,
    header_row: Annotated[int | None, Option(min=0, max=10**9, help="The row with the names; 0 for none.")] = None,
    header_rows: Annotated[int, Option(min=1, max=20, help="How many rows the chosen header has.")] = 1,
    cells: Annotated[str, Option("--range", help="Where the table is, with its header: B3:F20 or B3:F.")] = "",
    skip_row: Annotated[list[int] | None, Option(min=1, max=10**9, help="A row to leave out; repeatable.")] = None,
    keep_row: Annotated[list[int] | None, Option(min=1, max=10**9, help="A row that is data; repeatable.")] = None,
    footer_rows: Annotated[int | None, Option(min=0, help="Last rows to leave out; 0 keeps even totals.")] = None,
    fill_short_rows: Annotated[bool, Option("--fill-short-rows", help="Read missing last cells as empty.")] = False,
    link: Annotated[bool, Option("--link", help="Let `update` reload the file or folder when it has changed.")] = False,
    pattern: Annotated[str, Option(help="Only a folder's files with such a name, as sales*.xlsx.")] = "",
    subfolders: Annotated[bool, Option("--subfolders", help="Also the files in a folder's subfolders.")] = False,
    source_column: Annotated[str, Option(help="Add a column of this name for each row's file and sheet.")] = "",
    match: MatchOption = None,
    new_column: NewColumnOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Create, replace or add to a table from files. What is not given is found from the file."""
    first_row, last_row, first_column, last_column = parse_range(cells or ":")
    above = range(1, first_row) if first_row and header_row == 0 else ()
    options = ImportOptions(
        encoding=encoding,
        delimiter=delimiter,
        sheet=sheet,
        header_row=first_row if header_row is None else header_row,
        header_rows=header_rows,
        last_row=last_row,
        first_column=first_column,
        last_column=last_column,
        skip_rows=(*above, *(skip_row or ())),
        keep_rows=tuple(keep_row or ()),
        footer_rows=footer_rows,
        fill_short_rows=fill_short_rows,
        as_text=text,
        empty_words=tuple(empty or ()),
        types=dict(map(_column_choice, type or ())),
        primary_key=tuple(primary_key or ()),
        keep_last=keep_last,
        incremental=incremental,
        linked=link,
        matches=column_matches(match, new_column),
        source_column=source_column.strip(),
        pattern=pattern,
        subfolders=subfolders,
    )
    with _advising():
        outcome = outcome_of(folder, files.UploadFiles(tuple(Upload(table_id, path, options) for path in file)))
    _report_upload(outcome.result[0], outcome.changes)


@app.command()
def reload_table(
    table_id: TableIdOption,
    choice: Annotated[
        Choice | None, Option(help="For an added file with other rows; rebuild ignores a watermark.")
    ] = None,
    match: MatchOption = None,
    new_column: NewColumnOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Read a table's file, folder or database again, with the same settings. Its rows replace those from before."""
    try:
        with _advising():
            outcome = outcome_of(folder, files.ReloadTable(table_id, choice, False, column_matches(match, new_column)))
        _report_upload(outcome.result, outcome.changes)
    except HistoryAtRisk as risk:
        advice = "Add --choice rebuild to replace them, or --choice new-rows-only to keep them from now on."
        raise HistoryAtRisk(f"{risk} {advice}") from risk


@app.command()
def link_file(
    table_id: TableIdOption,
    off: Annotated[bool, Option("--off", help="Unlink it.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Let `update` reload a table when the file or database that it came from has changed."""
    table = apply(folder, files.LinkFile(table_id, not off))
    console.answer(_table_data(table), f"{table.id} is {'no longer' if off else 'now'} linked to its source.")


@app.command()
def download_table(
    table_id: TableIdOption,
    output: Annotated[Path, Option(help="The file to write: .csv, .xlsx, .parquet or .jsonl.")],
    exact: Annotated[bool, Option("--exact", help="Write CSV values as stored, even those like formulas.")] = False,
    columns: Annotated[list[str] | None, Option(help="Only this column; repeatable.")] = None,
    where_column: WhereColumnOption = "",
    where_value: WhereValueOption = None,
    where_operator: WhereOperatorOption = WhereOperator.EQ,
    changed_since: Annotated[str, Option(help='Only rows changed since then, such as "-3 days".')] = "",
    limit: Annotated[int, Option(min=0, max=10**18, help="At most so many rows.", show_default=False)] = 0,
    folder: ProjectOption = HERE,
) -> None:
    """Write a table to a file."""
    export = files.ExportTable(
        table_id,
        output,
        exact,
        columns=tuple(columns or ()),
        where_column=where_column,
        where_operator="eq" if where_operator is WhereOperator.EQ else "ne",
        where_values=tuple(where_value or ()),
        changed_since=changed_since,
        limit=limit,
    )
    rows = apply(folder, export)
    console.answer({"path": str(output), "rows": rows}, f"Wrote {counted(rows, 'row')} to {output}")


@app.command()
def history(folder: ProjectOption = HERE) -> None:
    """List the changes to Storage, newest first, and show its size."""
    with opened(folder) as (project, task):
        changes, size = project.storage.history.changes(task), project.storage.size()
    rows = [
        (
            c.id,
            f"{c.made_at.astimezone():%F %T}",
            signed(c.origin.description, c.origin.by_assistant),
            c.standing,
            c.rows_in_words,
            ", ".join(c.tables),
        )
        for c in changes
    ]
    listing = aligned(["Change", "Made", "By", "State", "Rows", "Tables"], rows, "No changes.")
    console.answer({"size": size, "changes": changes}, f"{listing}\nStorage takes {file_size(size)}.")


@app.command()
def reclaim_space(
    forget_history: Annotated[bool, Option("--forget-history", help="Also give up undoing earlier changes.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Shrink the Storage file."""
    with opened(folder) as (project, task):
        saved, size = project.apply(storage.ReclaimSpace(forget_history), task).result, project.storage.size()
    console.answer({"saved": saved, "size": size}, f"Freed {file_size(saved)}. Storage takes {file_size(size)}.")


@app.command()
def snapshot_create(
    table_id: TableIdOption,
    name: Annotated[str, Option("--name", "--description", help="What to call it.")] = "Snapshot",
    folder: ProjectOption = HERE,
) -> None:
    """Keep a table as it is now."""
    snapshot = apply(folder, storage.CreateSnapshot(table_id, name))
    console.answer(_snapshot_data(snapshot), f"Created snapshot {snapshot.id} of {snapshot.table.id}")


@app.command()
def snapshots(
    table_id: Annotated[str | None, Option(help="Only this table's.")] = None, folder: ProjectOption = HERE
) -> None:
    """List the snapshots, newest first."""
    with opened(folder) as (project, task):
        found = project.storage.snapshots(TableId.parse(table_id) if table_id else None, task)
    rows = [(s.id, s.name, s.table.id, f"{s.table.row_count:,}", f"{s.made_at.astimezone():%F %T}") for s in found]
    listing = aligned(["Snapshot", "Name", "Table", "Rows", "Made"], rows, "No snapshots.")
    console.answer(list(map(_snapshot_data, found)), listing)


@app.command()
def table_from_snapshot(
    snapshot_id: SnapshotIdOption,
    bucket_id: Annotated[str, Option()],
    name: Annotated[str, Option()],
    replace: Annotated[bool, Option("--replace", help="Replace the table if it exists.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Make a table from a snapshot."""
    table = apply(folder, storage.RestoreSnapshot(snapshot_id, _table_id(bucket_id, name), replace))
    console.answer(_table_data(table), f"Restored {table.id}")


@app.command()
def snapshot_delete(snapshot_id: SnapshotIdOption, folder: ProjectOption = HERE) -> None:
    """Delete a snapshot."""
    apply(folder, storage.DeleteSnapshot(snapshot_id))
    console.answer({"id": snapshot_id}, f"Deleted snapshot {snapshot_id}")


@app.command("files")
def list_files(
    tag: Annotated[str | None, Option(help="Only those with this tag.")] = None, folder: ProjectOption = HERE
) -> None:
    """List the tagged files, newest first."""
    with opened(folder) as (project, task):
        found = [file for file in project.scripts.files(task) if tag is None or tag in file.tags]
    rows = [(file.id, file.name, ", ".join(file.tags), f"{file.size_bytes:,}") for file in found]
    console.answer(found, aligned(["Id", "Name", "Tags", "Bytes"], rows, "No files."))


@app.command()
def file_upload(
    file: Annotated[Path, Option()], tag: Annotated[list[str] | None, Option()] = None, folder: ProjectOption = HERE
) -> None:
    """Keep a file as it is, for scripts to read by its tags."""
    [stored] = apply(folder, files.StoreFiles((file,), tuple(tag or ())))
    console.answer(stored, f"Stored {stored.name} as file {stored.id}")


@app.command()
def file_download(file_id: FileIdOption, output: Annotated[Path, Option()], folder: ProjectOption = HERE) -> None:
    """Write a tagged file out."""
    stored = apply(folder, files.ExportStoredFile(file_id, output))
    console.answer(stored, f"Wrote {output}")


@app.command()
def file_delete(file_id: FileIdOption, folder: ProjectOption = HERE) -> None:
    """Delete a tagged file permanently."""
    apply(folder, files.DeleteStoredFile(file_id))
    console.answer({"id": file_id}, f"Deleted file {file_id}")


def _table_data(table: Table) -> dict[str, object]:
    return {
        "id": str(table.id),
        "rows": table.row_count,
        "columns": table.columns,
        "updated_at": table.updated_at,
        "updated_by": table.updated_by,
        "description": table.description,
        "primary_key": table.primary_key,
        "formats": table.formats,
        "alias_of": table.alias and {"id": str(table.alias.source), "filter": table.alias.filter},
        "file": table.file,
        "folder": table.folder and _folder_data(table.folder),
        "database": table.database,
        "typed": table.typed is not None,
        "notes": [note.text for note in table.notes],
    }


def _folder_data(folder: FolderSource) -> dict[str, object]:
    stacked = [
        {"name": file.name, "sheet": file.sheet, "rows": file.rows, "notes": [note.text for note in file.notes]}
        for file in folder.files
    ]
    return {"path": folder.path, "options": folder.options, "files": stacked}


@contextmanager
def _advising() -> Iterator[None]:
    try:
        yield
    except ColumnsRenamed as renamed:
        raise InvalidInput(f"{renamed} {match_advice(renamed.questions)}") from renamed


def _snapshot_data(snapshot: Snapshot) -> dict[str, object]:
    table = snapshot.table
    return {"id": snapshot.id, "name": snapshot.name, "made_at": snapshot.made_at, "table": _table_data(table)}


def _table_id(bucket_id: str, name: str) -> str:
    return str(TableId(BucketId(bucket_id), name))


def _column_choice(text: str) -> tuple[str, ReadAs]:
    name, _, choice = text.rpartition("=")
    if not name or choice.lower() not in list(ReadAs):
        raise BadParameter(f"Write COLUMN=TYPE, with one of {', '.join(ReadAs)}.", param_hint="--type")
    return name, ReadAs(choice.lower())


def _report_upload(table: Table, changes: Changes) -> None:
    stacked = f" from {table.folder.size_label}" if table.folder and not table.files else ""
    lines = [
        f"{table.id} has {changes.rows_of([table]).with_total_first}{stacked}",
        *(f"Note: {note.text}" for note in table.notes),
    ]
    if any(note.column for note in table.notes) and not table.database:
        lines.append("To choose a column's type, add --type COLUMN=TYPE.")
    console.answer(_table_data(table), "\n".join(lines))


def _report_rename(old_id: str, new_id: str, left: list[str]) -> None:
    warning = f"\nThese still use the old name: {', '.join(left)}" if left else ""
    console.answer({"id": new_id, "old_name_used_by": left}, f"Renamed {old_id} to {new_id}{warning}")


def _report_deletion(id: str, usage: Usage, dry_run: bool) -> None:
    ids = [id, *map(str, usage.aliases)]
    warning = f"\nUsed by: {', '.join(usage.users)}" if usage.users else ""
    data = {"id": id, "aliases": ids[1:], "used_by": [*usage.transformations, *usage.reports]}
    console.answer(data, f"{'Would delete' if dry_run else 'Deleted'} {', '.join(ids)}{warning}")
