"""`tablemill job`: runs and their history."""

from typing import Annotated

from typer import Option

from tablemill.api import Project
from tablemill.cli.console import HERE, ConfigIdOption, ProjectOption, aligned, console, foreground_task, noun
from tablemill.cli.variables import VarOption
from tablemill.model.changes import StorageChange
from tablemill.model.errors import InvalidInput
from tablemill.model.jobs import Job, succeeded
from tablemill.model.languages import Language
from tablemill.model.variables import parse_assignments
from tablemill.model.wording import duration

app = noun("Runs of transformations, and undo.")

ChangeIdOption = Annotated[int | None, Option(help="A change from `storage history`, in place of the last.")]


@app.command()
def run(
    config_id: ConfigIdOption,
    var: VarOption = None,
    value_set: Annotated[str, Option("--value-set", "--variable-values-id", help="A named set of values.")] = "",
    wait: Annotated[bool, Option("--wait", help="Accepted for Keboola's scripts; a run always waits.")] = False,
    component_id: Annotated[str | None, Option(help="Keboola's name for the backend, which must match.")] = None,
    folder: ProjectOption = HERE,
) -> None:
    """Run a transformation and wait for it."""
    with Project(folder) as project, foreground_task() as task:
        document = project.transformations.get(config_id)
        if component_id and Language.of_component(component_id) is not document.language:
            raise InvalidInput(f"{document.id} belongs to {document.language.component_id}, not to {component_id}.")
        values = document.values(value_set, parse_assignments(var or ()))
        job = succeeded(project.jobs.run(document, task, values=values))
    console.answer(job, _text(job))


@app.command("list")
def list_all(
    config_id: Annotated[str | None, Option(help="Only this transformation's.")] = None,
    limit: Annotated[int | None, Option(min=1, max=10**9, help="Only so many.")] = None,
    folder: ProjectOption = HERE,
) -> None:
    """List the jobs, newest first."""
    with Project(folder) as project, foreground_task() as task:
        jobs = project.jobs.history(config_id, limit, task)
    rows = [
        (job.id, job.transformation_name, job.status, f"{job.started_at.astimezone():%F %T}", duration(job.seconds))
        for job in jobs
    ]
    console.answer(jobs, aligned(["Job", "Transformation", "Status", "Started", "Took"], rows, "No jobs."))


@app.command()
def detail(job_id: Annotated[int, Option()], folder: ProjectOption = HERE) -> None:
    """Show a job's log."""
    with Project(folder) as project, foreground_task() as task:
        job = project.jobs.get(job_id, task)
    console.answer(job, _text(job))


@app.command()
def undo(
    job_id: Annotated[int | None, Option(help="Take back this job.")] = None,
    change_id: ChangeIdOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Take back the last change to Storage, whether a job, an upload or a deletion made it."""
    with Project(folder) as project, foreground_task() as task:
        history = project.storage.history
        change = history.undo(change_id if job_id is None else history.of_job(job_id, task).id, task)
    console.answer(change, f"Undid {_change_text(change)}")


@app.command()
def redo(change_id: ChangeIdOption = None, folder: ProjectOption = HERE) -> None:
    """Bring back the change that was last undone."""
    with Project(folder) as project, foreground_task() as task:
        change = project.storage.history.redo(change_id, task)
    console.answer(change, f"Redid {_change_text(change)}")


@app.command()
def reset_state(config_id: ConfigIdOption, folder: ProjectOption = HERE) -> None:
    """Make the next run read all rows of its adaptive inputs."""
    with Project(folder) as project, foreground_task() as task:
        project.storage.reset_bookmarks(project.transformations.get(config_id).id, task)
    console.answer({"id": config_id}, f"The next run of {config_id} reads all rows.")


def _change_text(change: StorageChange) -> str:
    return f'"{change.origin.description}"' + (f": {', '.join(change.tables)}" if change.tables else "")


def _text(job: Job) -> str:
    summary = f"Job {job.id}, {job.transformation_name} version {job.version}: {job.status}, {duration(job.seconds)}"
    return "\n".join([*(line.text for line in job.log), summary])
