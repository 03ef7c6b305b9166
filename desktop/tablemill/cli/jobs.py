"""`tablemill job`: runs and their history."""

from contextlib import closing
from typing import Annotated

from typer import Option

from tablemill.api.operations.jobs import ResetBookmarks, RunTransformation
from tablemill.cli.comparisons import LimitOption, show_comparisons
from tablemill.cli.console import HERE, ConfigIdOption, ProjectOption, VarOption, aligned, apply, console, noun, opened
from tablemill.model.changes import StorageChange
from tablemill.model.errors import ChangeWasRead
from tablemill.model.jobs import Job, succeeded
from tablemill.model.names import one_line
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
    request = RunTransformation(config_id, parse_assignments(var or ()), value_set, component_id=component_id)
    job = succeeded(apply(folder, request))
    console.answer(job, _text(job))


@app.command("list")
def list_all(
    config_id: Annotated[str | None, Option(help="Only this transformation's.")] = None,
    limit: Annotated[int | None, Option(min=1, max=10**9, help="Only so many.")] = None,
    folder: ProjectOption = HERE,
) -> None:
    """List the jobs, newest first."""
    with opened(folder) as (project, task):
        jobs = project.jobs.history(config_id, limit, task)
    rows = [
        (job.id, job.transformation_name, job.status, f"{job.started_at.astimezone():%F %T}", duration(job.seconds))
        for job in jobs
    ]
    console.answer(jobs, aligned(["Job", "Transformation", "Status", "Started", "Took"], rows, "No jobs."))


@app.command()
def detail(job_id: Annotated[int, Option()], folder: ProjectOption = HERE) -> None:
    """Show a job's log, and the parameters and metrics that it logged to MLflow."""
    with opened(folder) as (project, task):
        job = project.jobs.get(job_id, task)
    console.answer(job, _text(job))


@app.command()
def changes(job_id: Annotated[int, Option()], limit: LimitOption = 20, folder: ProjectOption = HERE) -> None:
    """Show the columns and rows that a job added, removed and changed."""
    with opened(folder) as (project, task), closing(project.changes.of_job(job_id, task)) as report:
        show_comparisons(report, limit, task)


@app.command()
def undo(
    job_id: Annotated[int | None, Option(help="Take back this job.")] = None,
    change_id: ChangeIdOption = None,
    with_later_runs: Annotated[
        bool, Option("--with-later-runs", help="Also the runs that read what it wrote.")
    ] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Take back the last change to Storage, whether a job, an upload or a deletion made it."""
    from tablemill.api.operations.storage import Undo  # which a run does not wait for

    try:
        change = apply(folder, Undo(change_id, job_id, with_later_runs))
    except ChangeWasRead as error:
        raise ChangeWasRead(f"{error} To take those runs back too, add --with-later-runs.") from error
    console.answer(change, f"Undid {_change_text(change)}")


@app.command()
def redo(change_id: ChangeIdOption = None, folder: ProjectOption = HERE) -> None:
    """Bring back the change that was last undone."""
    from tablemill.api.operations.storage import Redo

    change = apply(folder, Redo(change_id))
    console.answer(change, f"Redid {_change_text(change)}")


@app.command()
def reset_state(config_id: ConfigIdOption, folder: ProjectOption = HERE) -> None:
    """Make the next run read all rows of its adaptive inputs."""
    apply(folder, ResetBookmarks(config_id))
    console.answer({"id": config_id}, f"The next run of {config_id} reads all rows.")


def _change_text(change: StorageChange) -> str:
    return f'"{change.origin.description}"' + (f": {', '.join(change.tables)}" if change.tables else "")


def _text(job: Job) -> str:
    summary = f"Job {job.id}, {job.transformation_name} version {job.version}: {job.status}, {duration(job.seconds)}"
    rows = [(run.name, kind, name, one_line(text)) for run in job.tracked_runs for kind, name, text in run.values()]
    tracked = [aligned(["MLflow run", "Kind", "Name", "Value"], rows)] if rows else []
    return "\n".join([*(line.text for line in job.log), *tracked, summary])
