"""`tablemill import` and `tablemill export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tablemill.api.operations.migration import ExportToDbt, ExportToKeboola, ImportDbt, ImportProject
from tablemill.cli.console import HERE, DryRunOption, ProjectOption, apply, console, noun
from tablemill.model.languages import Language
from tablemill.model.migration import Report

imports = noun("Bring transformations from Keboola, Bizzflow or dbt into the project.")
exports = noun("Take the project's transformations to Keboola or dbt.")

BackendOption = Annotated[Language | None, Option(help="Where the source does not name its dialect.")]
TargetArgument = Annotated[Path, Argument(help="A new or empty folder.")]


@imports.command("keboola")
def from_keboola(path: Path, backend: BackendOption = None, folder: ProjectOption = HERE) -> None:
    """From a configuration's JSON, or the folder of kbc or kbagent."""
    _answer(apply(folder, ImportProject("keboola", path, backend)))


@imports.command("bizzflow")
def from_bizzflow(path: Path, backend: BackendOption = None, folder: ProjectOption = HERE) -> None:
    """From the folder that holds transformations.json."""
    _answer(apply(folder, ImportProject("bizzflow", path, backend)))


@imports.command("dbt")
def from_dbt(
    path: Path,
    backend: Annotated[Language | None, Option(help="For an adapter whose dialect does not run here.")] = None,
    dry_run: DryRunOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """From a project that dbt has compiled. Importing it again updates what it brought."""
    _answer(apply(folder, ImportDbt(path, backend), dry_run))


@exports.command("keboola")
def to_keboola(target: TargetArgument, folder: ProjectOption = HERE) -> None:
    """As a folder for kbc."""
    _answer(apply(folder, ExportToKeboola(target)))


@exports.command("dbt")
def to_dbt(
    target: TargetArgument,
    dialect: Annotated[
        Language | None, Option("--dialect", "--backend", show_default="that of most transformations")
    ] = None,
    folder: ProjectOption = HERE,
) -> None:
    """As a dbt project for DuckDB, Snowflake or BigQuery."""
    _answer(apply(folder, ExportToDbt(target, dialect)))


def _answer(report: Report) -> None:
    sections = [(title, list(map(str, remarks))) for title, remarks in reversed(report.sections())]
    sections += [("Tables to load, with storage upload-table", report.needed_tables)] * bool(report.needed_tables)
    console.answer(report, "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections))
