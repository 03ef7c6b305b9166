"""The notebook's file, and the package beside it that its opening cell imports."""

import json
import shutil
from pathlib import Path

import msgspec

from tablemill.engine.executors.process.child import kernel
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.languages import Language
from tablemill.model.transformation import Transformation
from tablemill.project.atomic import write_text

PACKAGE = "tablemill_notebook"
OPENING_CELL = f"""# inputs["name"] is a table of the workspace, and outputs["name"] = frame sends one back.
from {PACKAGE} import inputs, outputs
import polars as pl

inputs"""
_FORMER_OPENING = """\
inputs = {path.stem: pl.scan_parquet(path, glob=False) for path in Path("in/frames").glob("*.parquet")}
outputs = {}"""
_R_KERNEL = {"name": "ir", "display_name": "R", "language": "R"}
_PYTHON_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_PACKAGE_INIT = '''"""Connects a notebook to its workspace. Tablemill writes this anew at each start."""
from pathlib import Path

from . import kernel

_folder = Path(__file__).resolve().parents[1]
kernel.start(_folder)


def __getattr__(name):
    if name not in ("inputs", "outputs"):
        raise AttributeError(name)
    globals().update(inputs=kernel.Inputs(_folder / "in/frames"), outputs=kernel.Outputs(_folder / "out/frames"))
    return globals()[name]
'''


class Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""
    execution_count: int | None = None

    @property
    def text(self) -> str:
        return "".join(self.source).replace("\r\n", "\n")


class _Kernel(msgspec.Struct):
    language: str = "python"


class _Metadata(msgspec.Struct):
    kernelspec: _Kernel = msgspec.field(default_factory=_Kernel)


class NotebookFile(msgspec.Struct):
    cells: list[Cell]
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


def read_notebook(path: Path) -> NotebookFile:
    try:
        return msgspec.json.decode(path.read_bytes(), type=NotebookFile)
    except FileNotFoundError as error:
        raise NotFound(f"This workspace has no {path.name}. Open it in JupyterLab first.") from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInput(f"{path.name} cannot be read as a notebook: {error}") from error


def create_notebook(path: Path, workspace: Transformation) -> None:
    is_r = workspace.language is Language.R
    codes = [] if workspace.language.is_sql else [code.script for _, _, code in workspace.enabled_codes()]
    sources = [OPENING_CELL] * (not is_r) + [*filter(str.strip, codes), ""]
    blank: dict[str, object] = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    cells, metadata = (
        [blank | {"source": each} for each in sources],
        {"kernelspec": _R_KERNEL if is_r else _PYTHON_KERNEL},
    )
    write_text(path, json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}, indent=1))


def upgrade_notebook(path: Path) -> None:
    """In a notebook of version 0.1, `outputs` was a plain dictionary from which nothing came back."""
    for at, cell in enumerate(read_notebook(path).cells):
        if _FORMER_OPENING in cell.text:
            content = json.loads(path.read_bytes())
            content["cells"][at]["source"] = cell.text.replace(_FORMER_OPENING, OPENING_CELL.splitlines()[1])
            write_text(path, json.dumps(content, indent=1))


def write_package(folder: Path) -> Path:
    """Returns the file that a kernel runs as it starts, so that its cells are watched even without the opening one."""
    package = folder / PACKAGE
    if package.exists():
        shutil.rmtree(package)
    package.mkdir()
    for name in ("kernel.py", "frames.py", "protocol.py"):
        shutil.copyfile(Path(kernel.__file__).with_name(name), package / name)
    write_text(package / "__init__.py", _PACKAGE_INIT)
    write_text(package / "startup.py", f"__import__('sys').path.append({str(folder)!r})\n__import__({PACKAGE!r})\n")
    return package / "startup.py"
