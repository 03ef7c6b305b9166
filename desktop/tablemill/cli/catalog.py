"""`tablemill catalog`: steps, which are codes that are filled in instead of written."""

import json
from typing import Annotated

import msgspec
from typer import Option

from tablemill.api import Project
from tablemill.api.operations.steps import AddStep, GenerateScd, ReviewSpellings, TurnStepIntoSql
from tablemill.cli.console import HERE, ConfigIdOption, ProjectOption, aligned, apply, console, noun, opened
from tablemill.model.errors import InvalidInput, TablemillError
from tablemill.model.languages import Language
from tablemill.model.steps import SCD, Value

app = noun("Steps and code patterns: transformations without SQL.")
StepOption = Annotated[str, Option("--step", help="The step's id.")]
ParameterOption = Annotated[
    list[str] | None,
    Option("--param", help="NAME=VALUE, by id or label. For a list, repeat it or give a JSON array."),
]


class ExampleFailed(TablemillError):
    code = "example_failed"


@app.command("list")
def list_all(folder: ProjectOption = HERE) -> None:
    """List the steps, and the files of your own that are broken."""
    with Project(folder) as project:
        library = project.catalog.library()
    steps = sorted(library.steps.values(), key=lambda step: (step.category, step.id))
    rows = [(s.category, s.id, ", ".join(each.id for each in s.macro_parameters)) for s in steps]
    faults = [f"{file}: {why}" for file, why in library.broken.items()]
    broken = [{"id": file, "error": why} for file, why in library.broken.items()]
    console.answer([*steps, *broken], "\n".join([aligned(["Category", "Id", "Parameters"], rows), *faults]))


@app.command()
def show(step: StepOption, folder: ProjectOption = HERE) -> None:
    """Describe a step and its parameters."""
    with Project(folder) as project:
        found = project.catalog.library().get(step)
    rows = [
        (p.id, p.type, p.name, "|".join(o.id for o in p.options) or ":".join(f.id for f in p.fields), p.default or "")
        for p in found.macro_parameters
    ]
    table = aligned(["Parameter", "Type", "Name", "Values", "Default"], rows, "It has no parameters.")
    console.answer(found, f"{found.name}\n{found.description}\n\n{table}")


@app.command()
def add(
    config_id: ConfigIdOption,
    step: StepOption,
    result: Annotated[str, Option(help="The name of the table that it makes.")],
    inputs: Annotated[
        list[str] | None, Option("--input", help="A table that it reads, by its name in the SQL.")
    ] = None,
    parameters: ParameterOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Add a step to the end of a transformation."""
    with opened(folder) as (project, task):
        request = AddStep(config_id, step, result, tuple(inputs or ()), _values(project, step, parameters))
        code = project.apply(request, task).result
    console.answer({"id": config_id, "code": code.plain_name}, f"Added {code.plain_name} to {config_id}")


@app.command()
def pattern(
    config_id: ConfigIdOption,
    table_id: Annotated[str, Option("--table-id", help="The table whose history to keep.")],
    parameters: ParameterOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Generate, or regenerate, a slowly changing dimension with its mappings."""
    with opened(folder) as (project, task):
        history = project.apply(GenerateScd(config_id, table_id, _values(project, SCD, parameters)), task).result
    console.answer({"id": config_id, "history": history}, f"{config_id} now keeps the history in {history}")


@app.command()
def spellings(
    config_id: ConfigIdOption,
    result: Annotated[str, Option(help="The result of a group_spellings step.")],
    accept: Annotated[list[str] | None, Option(help="The name of a group to merge.")] = None,
    reject: Annotated[list[str] | None, Option(help="The name of a group to keep apart.")] = None,
    accept_new: Annotated[bool, Option("--accept-new", help="Merge all the new spellings.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """List groups of similar spellings, and accept or reject them."""
    groups = apply(folder, ReviewSpellings(config_id, result, tuple(accept or ()), tuple(reject or ()), accept_new))
    rows = [(group.name, each.text, each.rows, each.state) for group in groups for each in group.spellings]
    console.answer(groups, aligned(["Group", "Spelling", "Rows", "State"], rows, "No spellings are alike."))


@app.command("to-sql")
def to_sql(
    config_id: ConfigIdOption, result: Annotated[str, Option(help="The step's result.")], folder: ProjectOption = HERE
) -> None:
    """Turn a step or a pattern into plain SQL."""
    sql = apply(folder, TurnStepIntoSql(config_id, result))
    console.answer({"id": config_id, "sql": sql}, sql)


@app.command()
def test(
    step: Annotated[str | None, Option(help="One step's id.", show_default="all of your own")] = None,
    backend: Language = Language.DUCKDB,
    parameters: ParameterOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Run the examples in the specifications of your own steps."""
    if not backend.is_sql or (parameters and not step):
        raise InvalidInput("Steps are tested in a SQL backend, and --param needs --step.")
    with opened(folder) as (project, task):
        library, values = project.catalog.library(), _values(project, step, parameters) if step else {}
        own = (id for id in library.own if id in library.steps and library.steps[id].exists_in(backend))
        ids = [step] if step else list(own)
        faults = {library.own.get(id, id): project.catalog.test(id, backend, values, task) for id in ids}
    faults |= {} if step else library.broken
    text = "\n".join(f"{file}: {fault or 'ok'}" for file, fault in faults.items())
    if any(faults.values()):
        raise ExampleFailed(text)
    console.answer({"passed": ids}, text or "The project's catalog folder holds no step.")


def _values(project: Project, step: str, assignments: list[str] | None) -> dict[str, Value]:
    parameters = project.catalog.library().get(step).macro_parameters
    lists = {each.id for each in parameters if each.is_list}
    ids = {each.name.lower(): each.id for each in parameters} | {each.id: each.id for each in parameters}
    given: dict[str, list[str]] = {}
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        name = ids.get(name) or ids.get(name.lower(), name)
        if not equals or not name.isidentifier() or (name in given and name not in lists):
            raise InvalidInput(f'"{assignment}" cannot be read. Write NAME=VALUE, and repeat only the name of a list.')
        given.setdefault(name, []).append(text)
    return {name: _list(texts) if name in lists else texts[0] for name, texts in given.items()}


def _list(texts: list[str]) -> Value:
    if len(texts) > 1:
        return [*texts]
    try:
        return msgspec.convert(json.loads(texts[0], parse_int=str, parse_float=str), list[str | dict[str, str]])
    except (ValueError, msgspec.ValidationError, RecursionError):
        return texts[0]
