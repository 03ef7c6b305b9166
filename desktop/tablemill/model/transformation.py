"""A transformation: one immutable document that every view shows and every edit replaces."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping, ServerInput, ServerOutput
from tablemill.model.stored_files import FileInput, FileOutput
from tablemill.model.variables import Values, overridden

DEFAULT_QUERY_TIMEOUT = 7200
MAX_QUERY_TIMEOUT = 7 * 24 * 3600
UNNAMED_STEP = " (unnamed step)"  # follows the stored name of a step until the user names it

# A key tells a view which block or code is which across edits. It is never stored or compared.
new_key = count(1).__next__


@dataclass(frozen=True)
class Code:
    name: str
    script: str = ""
    disabled: bool = False
    is_shared: bool = False  # then the script is only a link
    key: int = field(default_factory=new_key, compare=False, repr=False)

    @property
    def plain_name(self) -> str:
        return self.name.replace(UNNAMED_STEP, "")


@dataclass(frozen=True)
class Block:
    name: str
    codes: tuple[Code, ...] = ()
    disabled: bool = False
    key: int = field(default_factory=new_key, compare=False, repr=False)


@dataclass(frozen=True)
class Transformation:
    id: str
    name: str
    description: str = ""
    folder: str = ""
    language: Language = Language.DUCKDB
    query_timeout: int = DEFAULT_QUERY_TIMEOUT  # seconds for each statement, or each code of Python or R
    inputs: tuple[InputMapping, ...] = ()
    outputs: tuple[OutputMapping, ...] = ()
    blocks: tuple[Block, ...] = ()
    variables: Values = field(default_factory=dict)  # with their defaults
    value_sets: Mapping[str, Values] = field(default_factory=dict)  # each overrides some of the defaults
    packages: tuple[str, ...] = ()  # this and the files are for Python and R
    input_files: tuple[FileInput, ...] = ()
    output_files: tuple[FileOutput, ...] = ()
    bizzflow: bool = False  # its SQL calls the staging `tr`, and a query's `message` column is a check
    skip_selects: bool = False  # as in Keboola, a statement that begins with SELECT does not run
    literal_braces: bool = False  # as in Keboola, `{{ name }}` is text unless there is such a variable
    keep_last_in_manifests: bool = False  # as in Keboola, a repeated key keeps one row in a table without an output
    connection: str = ""  # the id of the one where it runs; without one, it runs on this computer
    server_inputs: tuple[ServerInput, ...] = ()  # tables there, beside those in Storage
    server_outputs: tuple[ServerOutput, ...] = ()

    @property
    def is_local_sql(self) -> bool:
        """Only that runs in a staging, where it can reach nothing else. All other code needs the user's trust."""
        return self.language.is_sql and not self.connection

    @property
    def uses_mlflow(self) -> bool:
        """Whether its script or its packages name it. Shared code counts once it is linked in."""
        if self.language is not Language.PYTHON:
            return False
        texts = [*self.packages, *(code.script for _, _, code in self.enabled_codes())]
        return any("mlflow" in text.lower() for text in texts)

    @property
    def takes_steps(self) -> bool:
        """Of all servers, only Spark gets a translation of their SQL."""
        return self.language is Language.SPARK or (self.is_local_sql and not self.language.needs_server)

    def needs_value(self, name: str) -> bool:
        """Whether `{{ name }}` is a mistake without a variable. Keboola fills in `vault.` names everywhere."""
        return not self.literal_braces or name.startswith("vault.")

    def with_variables(self, variables: Values) -> "Transformation":
        """Replaces the variables. The value sets lose their values for variables that are gone."""
        sets = {title: {n: v for n, v in each.items() if n in variables} for title, each in self.value_sets.items()}
        return replace(self, variables=variables, value_sets=sets)

    def values(self, value_set: str = "", overrides: Values | None = None) -> dict[str, str]:
        """What a run uses: the defaults, then a named set, then single overrides."""
        if value_set and value_set not in self.value_sets:
            raise NotFound.among("value set", value_set, self.value_sets)
        return overridden(overridden(self.variables, self.value_sets.get(value_set, {})), overrides or {})

    def codes(self) -> Iterator[tuple[Block, Code]]:
        """Every code in written order. A code's place in this order is its `index` in a job."""
        return ((block, code) for block in self.blocks for code in block.codes)

    def enabled_codes(self) -> list[tuple[int, Block, Code]]:
        return [
            (index, block, code)
            for index, (block, code) in enumerate(self.codes())
            if not (block.disabled or code.disabled)
        ]


def refuse_server_run(document: Transformation) -> None:
    """For an assistant: what a transformation does on a server is outside the project, and no Undo takes it back."""
    if document.connection:
        raise InvalidInput(f"{document.name} runs on a server, so only the user can change or run it.")


def storage_object(document: Transformation) -> dict[str, object]:
    """All its mappings, in the shape of Keboola's `storage`."""
    sides = {
        "input": {"tables": document.inputs, "files": document.input_files, "server_tables": document.server_inputs},
        "output": {
            "tables": document.outputs,
            "files": document.output_files,
            "server_tables": document.server_outputs,
        },
    }
    return {
        side: {key: each for key, each in lists.items() if each or key == "tables"} for side, lists in sides.items()
    }
