"""Makes a Python transformation of a notebook's cells, with the mappings for the tables that they read and write."""

import ast
import re
import sys
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tablemill.engine.executors.process import results
from tablemill.engine.executors.process.child import kernel
from tablemill.engine.mappings.inputs import plan_inputs
from tablemill.engine.notebooks.exchange import table_name
from tablemill.engine.notebooks.ipynb import OPENING_CELL, PACKAGE, Cell, read_notebook
from tablemill.engine.notebooks.magics import PlainCell, plain_python
from tablemill.engine.notebooks.notebook import Notebook
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping, covers
from tablemill.model.names import default_output, one_line, unused_name
from tablemill.model.notebooks import Conversion
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.model.variables import PLACEHOLDER
from tablemill.storage.catalog import Catalog
from tablemill.storage.database import Cursor
from tablemill.storage.workspace_tables import WorkspaceTables

_HEADING = re.compile(r" {0,3}(#{1,6})\s+(.*?)[\s#]*")
_GIVEN_TO_CELLS = {"pl": "import polars as pl", "display": "display = print"}
_ONLY_IN_IPYTHON = re.compile(r"get_ipython|In|Out|_{1,3}|_i?\d+")
_LONGEST_NAME = 60


class _Part(NamedTuple):
    number: int  # of the cell, from 1
    block: str
    heading: str
    prose: list[str]
    cell: PlainCell


class _Uses:
    """What the cells mention."""

    def __init__(self, parts: list[_Part]) -> None:
        self.nodes = [node for part in parts for node in ast.walk(part.cell.tree)]
        patterns = {id(piece) for node in self.nodes if isinstance(node, ast.JoinedStr) for piece in node.values}
        self.texts = [  # a piece of an f-string ends in a star
            node.value.replace("\\", "/") + "*" * (id(node) in patterns)
            for node in self.nodes
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]
        names = [node for node in self.nodes if isinstance(node, ast.Name)]
        bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        bound |= {node.asname or node.name for node in self.nodes if isinstance(node, ast.alias)}
        bound |= {node.name for node in self.nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
        bound |= {node.arg for node in self.nodes if isinstance(node, ast.arg)}
        self.read = [node.id for node in names]
        self.unbound = set(self.read) - bound

    def frames(self, variable: str) -> tuple[list[str], bool]:
        """The names that stand in `variable["name"]`, and whether it is used in any other way too."""
        keys = [
            str(node.slice.value)
            for node in self.nodes
            if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant)
            if isinstance(node.value, ast.Name) and node.value.id == variable
        ]
        return keys, self.read.count(variable) > len(keys)

    def files(self, side: str) -> tuple[list[str], bool]:
        """The names that stand in a path such as `in/tables/name`, and whether other paths may be put together."""
        paths = [text for text in self.texts if text == side or re.search(rf"(^|/){side}/tables\b", text)]
        found = [re.search(rf"{side}/tables/([^/*{{%]+?)(\.manifest)?(/.*)?$", path) for path in paths]
        return [each[1] for each in found if each], not all(found)

    def modules(self) -> set[str]:
        names = [alias.name for node in self.nodes if isinstance(node, ast.Import) for alias in node.names]
        names += [node.module for node in self.nodes if isinstance(node, ast.ImportFrom) and node.module]
        return {name.partition(".")[0] for name in names}


def convert(notebook: Notebook, workspace: Transformation, name: str, cursor: Cursor) -> Conversion:
    """`workspace` is resolved. The notebook is read as it was last saved, and none of it runs."""
    content = read_notebook(notebook.file)
    if (language := content.metadata.kernelspec.language).lower() != "python":
        raise InvalidInput(f"This notebook is in {language}. Only one in Python can become a transformation.")
    parts = _parts(content.cells)
    uses = _Uses(parts)
    if special := sorted(filter(_ONLY_IN_IPYTHON.fullmatch, uses.unbound)):
        raise InvalidInput(f"The cells use {', '.join(special)}, which only a notebook has. Use a variable instead.")
    if not (blocks := _blocks(parts, [line for given, line in _GIVEN_TO_CELLS.items() if given in uses.unbound])):
        raise InvalidInput("The notebook has no code of yours yet. Save it in JupyterLab, and try again.")
    notes = _notes(notebook, content.cells, parts, uses)
    packages = dict.fromkeys([*workspace.packages, *(package for part in parts for package in part.cell.packages)])
    known = {*sys.stdlib_module_names, *(path.stem for path in notebook.own_files())}
    known |= {re.split(r"[^\w-]", package)[0].replace("-", "_").lower() for package in packages}
    if missing := sorted(module for module in uses.modules() if module not in known and not find_spec(module)):
        notes.append(f"Tablemill's Python has no {', '.join(missing)}. Name what is needed on the Packages card.")
    tables = list(WorkspaceTables(cursor, workspace.id).tables())
    outputs = _outputs(notebook.file.parent, workspace, name, uses, tables)
    document = Transformation(
        "",
        name,
        language=Language.PYTHON,
        query_timeout=workspace.query_timeout,
        inputs=_inputs(workspace, uses, cursor, notes),
        outputs=outputs,
        blocks=blocks,
        packages=tuple(packages),
        input_files=workspace.input_files,
        output_files=workspace.output_files,
        literal_braces=any(PLACEHOLDER.search(code.script) for block in blocks for code in block.codes),
    )
    return Conversion(document, notes)


def _parts(cells: list[Cell]) -> list[_Part]:
    """A heading with one or two # starts a block. The last heading above a cell names its code."""
    parts, block, heading, prose = [], "Notebook", "", list[str]()
    for number, cell in enumerate(cells, 1):
        if cell.cell_type == "markdown":
            is_fenced = False
            for line in cell.text.splitlines():
                is_fenced ^= line.lstrip().startswith(("```", "~~~"))
                found = None if is_fenced else _HEADING.fullmatch(line)
                if found and (title := _title(found[2])):
                    block, heading = title if len(found[1]) <= 2 else block, title
                elif line.strip():
                    prose.append(f"# {one_line(line)}")
        elif cell.cell_type == "code":
            lines = cell.text.split("\n")
            if any(line.startswith(f"from {PACKAGE} import") for line in lines):
                lines = [line for line in lines if PACKAGE not in line and line not in OPENING_CELL.splitlines()]
            try:
                plain = plain_python("\n".join(lines))
            except InvalidInput as error:
                raise InvalidInput(f"Cell {number} {error}.") from error
            parts.append(_Part(number, block, heading, prose if plain.tree.body else [], plain))
            if plain.tree.body:
                heading, prose = "", []
    return parts


def _title(markdown: str) -> str:
    return one_line(re.sub(r"[*`]|\]\(.*?\)|\[(?=.*\]\()", "", markdown))[:_LONGEST_NAME].strip()


def _blocks(parts: list[_Part], first_lines: list[str]) -> tuple[Block, ...]:
    blocks: list[Block] = []
    for block, group in groupby((part for part in parts if part.cell.tree.body), lambda part: part.block):
        codes: list[Code] = []
        for part in group:
            script = part.cell.script.strip("\n")
            comment = _title(script.partition("\n")[0].lstrip("# ")) if script.startswith("#") else ""
            written = ", ".join(dict.fromkeys(_Uses([part]).frames("outputs")[0]))
            name = part.heading or comment or _title(written) or f"Cell {part.number}"
            script = "\n".join([*part.prose, script])
            if first_lines and "__future__" not in script:
                script, first_lines = "\n".join([*first_lines, "", script]), []
            codes.append(Code(unused_name(name, [code.name for code in codes]), script))
        blocks.append(Block(unused_name(block, [each.name for each in blocks]), tuple(codes)))
    return tuple(blocks)


def _notes(notebook: Notebook, cells: list[Cell], parts: list[_Part], uses: _Uses) -> list[str]:
    notes = []
    if left_out := dict.fromkeys(name for part in parts for name in part.cell.left_out):
        notes.append(f"Left out, since they only show or time something: {', '.join(left_out)}.")
    counts = [cells[part.number - 1].execution_count or 0 for part in parts if part.cell.tree.body]
    if any(counts) and (0 in counts or counts != sorted(counts)):
        notes.append("The cells were not all run from top to bottom. The transformation runs them so, and may differ.")
    mentioned = {text.removeprefix("./").partition("/")[0] for text in uses.texts}
    modules = uses.modules()
    if beside := [path.name for path in notebook.own_files() if path.name in mentioned or path.stem in modules]:
        notes.append(f"A transformation does not have the files beside the notebook: {', '.join(beside)}.")
    return notes


def _inputs(workspace: Transformation, uses: _Uses, cursor: Cursor, notes: list[str]) -> tuple[InputMapping, ...]:
    tables = WorkspaceTables(cursor, workspace.id).tables()
    loaded = {each.name: each.query for each in plan_inputs(workspace, Catalog(cursor))}
    (keys, any_frame), (files, any_file) = uses.frames("inputs"), uses.files("in")
    named = [name for name in tables | loaded if name in files or name in keys or name.removesuffix(".csv") in keys]
    if made_here := ", ".join(name for name in named if name not in loaded):
        raise InvalidInput(
            f"The cells read {made_here}, which was made in the workspace. A transformation reads from Storage: "
            "unload the table, and add it to the workspace's inputs under the same name."
        )
    wanted = list(loaded) if any_frame or any_file else named
    if (any_frame or any_file) and (others := ", ".join(name for name in tables if name not in loaded)):
        notes.append(f"The transformation's inputs lack what was made in the workspace: {others}.")
    for name in wanted:
        if name in tables and _content(cursor, tables[name].rows) != _content(cursor, f"({loaded[name]})"):
            notes.append(f"{name} has changed since it was loaded. The transformation reads it as Storage has it now.")
    return tuple(mapping for mapping in workspace.inputs if any(covers(mapping.destination, name) for name in wanted))


def _content(cursor: Cursor, relation: str) -> object:
    return cursor.execute(f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM {relation}").fetchall()


def _outputs(
    folder: Path, workspace: Transformation, name: str, uses: _Uses, tables: list[str]
) -> tuple[OutputMapping, ...]:
    """Where the cells work a name out, the tables that they have sent to the workspace stand in."""
    (keys, any_frame), (files, any_file) = uses.frames("outputs"), uses.files("out")
    paths = [folder / "out/frames" / kernel.frame_file(key) for key in keys] + [
        folder / "out/tables" / f for f in files
    ]
    for path in sorted(kernel.written_tables(folder)):
        if (any_frame if path.parent.name == "frames" else any_file) and table_name(path, workspace, tables) in tables:
            paths.append(path)
    mappings: dict[str, OutputMapping] = {}
    for path in paths:
        is_frame = path.parent.name == "frames"
        source = kernel.frame_name(path) if is_frame else path.name
        stem = source.removesuffix(".csv")
        own = [replace(mapping, source=source) for mapping in results.naming(source, workspace.outputs)]
        if not own and (is_frame or not results.manifest_of(path).get("destination")):
            taken = [each.destination for each in mappings.values() if each.source != source]
            own = [OutputMapping(source, unused_name(str(default_output(name, stem)), taken, "_"))]
        mappings |= {mapping.destination: mapping for mapping in own}
    return tuple(mappings.values())
