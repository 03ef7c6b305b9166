"""`tablemill config`: a transformation's variables."""

from typing import Annotated

from typer import Option

from tablemill.api import Project
from tablemill.api.operations.transformations import SetVariables
from tablemill.cli.console import HERE, ConfigIdOption, ProjectOption, VarOption, aligned, apply, console, noun
from tablemill.model.transformation import Transformation
from tablemill.model.variables import parse_assignments

app = noun("Variables.")


@app.command()
def variables_set(
    config_id: ConfigIdOption,
    var: VarOption = None,
    value_set: Annotated[str, Option(help="Set them in this named set, not as the defaults.")] = "",
    replace_all: Annotated[bool, Option("--replace", help="Remove those that are not named.")] = False,
    component_id: Annotated[str | None, Option(help="Accepted for Keboola's scripts.")] = None,
    folder: ProjectOption = HERE,
) -> None:
    """Define variables and their defaults, or the values of a named set."""
    _show(apply(folder, SetVariables(config_id, parse_assignments(var or ()), value_set, replace_all)).document)


@app.command()
def variables_get(config_id: ConfigIdOption, folder: ProjectOption = HERE) -> None:
    """List the variables, with their defaults and their values in each set."""
    with Project(folder) as project:
        _show(project.transformations.get(config_id))


def _show(document: Transformation) -> None:
    sets = document.value_sets
    rows = [
        (name, value, *(each.get(name, "") for each in sets.values())) for name, value in document.variables.items()
    ]
    console.answer(
        {"variables": document.variables, "value_sets": sets},
        aligned(["Variable", "Default", *sets], rows, "No variables."),
    )
