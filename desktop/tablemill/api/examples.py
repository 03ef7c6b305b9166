"""An example is a project folder without Storage. Each file or folder in its `data` becomes a linked table.

It is named after that table: by its id, as `in.c-cafe.sales.csv`, or else by its name in the bucket of dropped files.
A variant, such as `cafe-snowflake`, takes its data from the example that its name begins with.
"""

import shutil
from contextlib import suppress
from importlib import resources
from pathlib import Path

from tablemill.api.operations.files import UploadFiles
from tablemill.api.operations.jobs import RunTransformation, TrustScript
from tablemill.api.services import Services
from tablemill.model.errors import NotFound
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.task import Task
from tablemill.project.folder import MANIFEST


def find_example(name: str) -> Path:
    root = Path(str(resources.files("tablemill_examples")))
    names = sorted(manifest.parent.name for manifest in root.glob(f"*/{MANIFEST}"))
    if name not in names:
        raise NotFound(f'There is no example "{name}". The examples are: {", ".join(names)}.')
    return root / name


def install_example(example: Path, project: Services) -> None:
    """Copies the example into the project and loads its tables. Files that the project has stay as they are.

    An example with a report is also run, so that the report has something to show.
    """
    had = {path.name for path in project.path.glob("transformations/*")}  # the scripts of these were made elsewhere
    original = example.with_name(example.name.partition("-")[0])
    sources = {path.relative_to(original): path for path in original.glob("data/*")}
    sources |= {path.relative_to(example): path for path in example.rglob("*") if path.is_file()}
    new_data = {project.path.joinpath(*place.parts[:2]) for place in sources if place.parts[0] == "data"}
    new_data = {path for path in new_data if not path.exists()}
    for place, source in sorted(sources.items()):
        copy = project.path / place
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
    for path in sorted(new_data):
        table_id = path.stem if "." in path.stem else f"in.c-main.{path.stem}"
        UploadFiles((Upload(table_id, path, ImportOptions(linked=True)),)).perform(project, Task())
    for document in project.transformations.listing().documents:
        if not (document.language.is_sql or document.id in had):
            with suppress(OSError):  # with no place to note the trust, the window asks for it
                TrustScript(document.id).perform(project, Task())
        if (example / "reports").exists() and document.id not in had:
            RunTransformation(document.id).perform(project, Task())
