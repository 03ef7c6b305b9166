"""`tablemill typed`: tables whose cells are typed by hand."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from tablemill.api.operation import Operation
from tablemill.api.operations import typed_tables as operations
from tablemill.cli.console import HERE, ProjectOption, TableIdOption, aligned, console, noun, opened
from tablemill.cli.documents import add_document_commands
from tablemill.model.errors import InvalidInput
from tablemill.model.spreadsheet import pasted_cells
from tablemill.model.typed_tables import CellType, TypedColumn, TypedTable, misfits_of, with_cells, with_names
from tablemill.model.wording import counted
from tablemill.project.textfiles import read_text

app = noun("Tables typed by hand. `storage` renames and deletes them, as it does any table.")

_COLUMN_HELP = f"NAME or NAME:TYPE. Types: {', '.join(CellType)}."
PasteOption = Annotated[
    Path | None, Option(help="A file of cells copied from a spreadsheet, with tabs between them; - for standard input.")
]


@app.command("list")
def list_tables(folder: ProjectOption = HERE) -> None:
    """List the typed tables."""
    with opened(folder) as (project, task), project.database.holding(task):  # which finds the problems
        documents, problems = project.typed_tables.listing().documents, project.typed_tables.problems
    rows = [(each.name, len(each.rows), each.id) for each in documents]
    text = "\n".join([aligned(["Table", "Rows", "Id"], rows, "No typed tables."), *problems.values()])
    tables = [{"table_id": name, "rows": count, "id": id} for name, count, id in rows]
    console.answer({"tables": tables, "problems": problems}, text)


@app.command()
def create(
    table_id: TableIdOption,
    column: Annotated[list[str] | None, Option(help=f"{_COLUMN_HELP} Repeatable.")] = None,
    paste: PasteOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Create a typed table. Without --column, the first pasted row has the names."""
    table, cells = TypedTable(name=table_id, columns=tuple(map(_column, column or ()))), _cells(paste)
    if cells and not column:
        table, cells = with_names(table, 0, cells[0]), cells[1:]
    table = with_cells(table, 0, 0, cells)
    _apply(folder, operations.CreateTypedTable(table_id, table.columns, table.rows))


@app.command()
def show(table_id: TableIdOption, folder: ProjectOption = HERE) -> None:
    """Show its cells as they were typed, with the numbers of the rows."""
    with opened(folder) as (project, _):
        table = project.typed_tables.named(table_id)
    rows = [(number, *(cell.replace("\n", "\\n") for cell in row)) for number, row in enumerate(table.rows, 1)]
    _answer(table, aligned(["", *table.names], rows, f"No rows. Its columns are: {', '.join(table.names)}."))


@app.command()
def set_cell(
    table_id: TableIdOption,
    row: Annotated[int, Option(help="From 1.")],
    column: Annotated[str, Option()],
    value: Annotated[str, Option()],
    folder: ProjectOption = HERE,
) -> None:
    """Change one cell."""
    _apply(folder, operations.SetTypedCell(table_id, row, column, value))


@app.command()
def add_rows(
    table_id: TableIdOption,
    value: Annotated[list[str] | None, Option(help="The cells of one row, in order; repeatable.")] = None,
    paste: PasteOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Add rows at the end."""
    if not (rows := [*([value] if value else []), *_cells(paste)]):
        raise InvalidInput("Give the cells with --value or --paste.")
    _apply(folder, operations.AddTypedRows(table_id, tuple(map(tuple, rows))))


@app.command()
def delete_rows(
    table_id: TableIdOption, row: Annotated[list[int], Option(help="From 1; repeatable.")], folder: ProjectOption = HERE
) -> None:
    """Delete rows."""
    _apply(folder, operations.DeleteTypedRows(table_id, tuple(row)))


@app.command()
def add_column(
    table_id: TableIdOption, column: Annotated[str, Option(help=_COLUMN_HELP)], folder: ProjectOption = HERE
) -> None:
    """Add an empty column at the end."""
    _apply(folder, operations.AddTypedColumn(table_id, _column(column)))


@app.command()
def set_type(
    table_id: TableIdOption,
    column: Annotated[str, Option()],
    type: Annotated[CellType, Option()],
    folder: ProjectOption = HERE,
) -> None:
    """Choose a column's type. `storage rename-column` renames it."""
    _apply(folder, operations.SetTypedColumnType(table_id, column, type))


@app.command()
def delete_column(table_id: TableIdOption, column: Annotated[str, Option()], folder: ProjectOption = HERE) -> None:
    """Delete a column."""
    _apply(folder, operations.DeleteTypedColumn(table_id, column))


add_document_commands(app, "typed table", "--id")
# Storage's own commands do these two, and also look after the mappings and the aliases.
app.registered_commands = [
    each for each in app.registered_commands if each.callback and each.callback.__name__ not in ("rename", "delete")
]


def _apply(folder: Path, operation: Operation[TypedTable]) -> None:
    with opened(folder) as (project, task):
        table = project.apply(operation, task).result
        with project.database.holding(task):  # Storage catches up now, for programs that read its file
            problem = project.typed_tables.problems.get(table.id)
    _answer(table, "\n".join(filter(None, [f"{table.name} has {counted(len(table.rows), 'row')}", problem])))


def _answer(table: TypedTable, text: str) -> None:
    notes = [note.text for note in misfits_of(table)]
    columns = [{"name": column.name, "type": column.type} for column in table.columns]
    data = {"id": table.id, "table_id": table.name, "columns": columns, "rows": table.rows, "notes": notes}
    console.answer(data, "\n".join([text, *(f"Note: {note}" for note in notes)]))


def _cells(path: Path | None) -> list[list[str]]:
    return pasted_cells("" if path is None else console.piped_in() if str(path) == "-" else read_text(path))


def _column(text: str) -> TypedColumn:
    name, type = text.rsplit(":", 1) if ":" in text else (text, CellType.AUTOMATIC)
    if type.lower() not in list(CellType):
        raise BadParameter(f"Write {_COLUMN_HELP}", param_hint="--column")
    return TypedColumn(name.strip(), CellType(type.lower()))
