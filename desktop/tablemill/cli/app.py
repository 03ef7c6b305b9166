"""Puts the nouns together, and turns failures into messages and exit statuses."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from tablemill.api import Project
from tablemill.cli.console import HERE, ProjectOption, WaitNotice, console
from tablemill.model.errors import InvalidInput, TablemillError, explain
from tablemill.model.task import wait_listeners

# Where each noun is: its module, and there a command or a group of commands.
_NOUNS = {
    "lineage": "lineage.lineage",
    "update": "update.update",
    "storage": "storage.app",
    "connection": "connections.app",
    "typed": "typed_tables.app",
    "transformation": "transformations.app",
    "config": "variables.app",
    "import": "migration.imports",
    "export": "migration.exports",
    "shared-code": "shared_code.app",
    "catalog": "catalog.app",
    "job": "jobs.app",
    "flow": "flows.app",
    "report": "reports.app",
}


def run(open_window: Callable[[Path | None], None], serve_mcp: Callable[[Path, list[str], bool], None]) -> None:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_options)
    app.command()(init)

    @app.command("open")
    def open_project(folder: Path) -> None:
        """Open a project in the window."""
        open_window(folder)

    @app.command()
    def mcp(
        allow: Annotated[list[str] | None, typer.Option(help="Apply this tool's changes without asking.")] = None,
        values: Annotated[bool, typer.Option(help="Let the client see the values in cells.")] = True,
        folder: ProjectOption = HERE,
    ) -> None:
        """Serve the project to an assistant, by MCP on standard input and output."""
        serve_mcp(folder, allow or [], values)

    asked = next((argument for argument in sys.argv[1:] if argument != "--json"), "")
    for name in [asked] if asked in _NOUNS else _NOUNS:  # a command does not wait for the other nouns to load
        module, _, attribute = _NOUNS[name].partition(".")
        if isinstance(found := getattr(import_module(f"tablemill.cli.{module}"), attribute), typer.Typer):
            app.add_typer(found, name=name)
        else:
            app.command(name)(found)
    console.set_encodings()
    wait_listeners.append(WaitNotice())
    try:
        app(prog_name="tablemill", windows_expand_args=False)  # or `*.csv` and `$x` would change, even in quotes
    except TablemillError as error:
        console.fail(error.code, f"{error} {error.command_hint}" if error.command_hint else str(error))
        sys.exit(1)
    except OSError as error:
        console.fail("file_error", explain(error))
        sys.exit(1)
    except UnicodeEncodeError as error:  # bytes of another encoding in an argument or a file's name
        console.fail(InvalidInput.code, f"{error.object[:200]!a} is not UTF-8 text.")
        sys.exit(1)


def _options(as_json: Annotated[bool, typer.Option("--json", help="Print the answer as JSON.")] = False) -> None:
    """SQL transformations on a local DuckDB Storage. With no command, the window opens."""
    console.as_json = as_json


def init(
    folder: Path, example: Annotated[str | None, typer.Option(help="Start from an example, such as cafe.")] = None
) -> None:
    """Make a folder a project."""
    with Project.create(folder, example) as project:
        console.answer({"path": str(project.path)}, f"Created the project {project.path}")
