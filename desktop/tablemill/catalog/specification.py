"""What a step's JSON file says. It is Kuwala's format, with more parameter types, defaults and example values."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from tablemill.model.languages import Language
from tablemill.model.steps import Step, Value
from tablemill.model.tables import Column

CATEGORIES = ("time", "text", "numeric", "geo", "merging", "general")
PATTERN = "pattern"  # the category of code patterns, which also bring mappings
AGGREGATE_SEPARATOR = "KUWALA_AGG"
INPUT_PARAMETERS = ("left_block", "right_block")

Id = Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*\Z")]
Type = Literal[
    "text", "numeric", "date", "timestamp", "boolean", "list[text]",
    "list[numeric]", "column", "list[column]", "new_column", "name", "list[name]", "sql", "rows",
]  # fmt: skip


class Option(Struct, frozen=True):
    id: str
    name: str


class Parameter(Struct, frozen=True):
    id: Id
    name: str
    type: Type
    options: tuple[Option, ...] = ()
    column_types: tuple[str, ...] = ()  # of the columns that its picker offers; none means all
    input: Annotated[int, Meta(ge=0)] = 0  # the index of the input whose columns it names
    fields: tuple["Parameter", ...] = ()  # of each of its rows
    default: Value | None = None  # without one, it must be filled in
    hint: str = ""
    needs: str = ""  # The form shows it only while the parameter with this id is filled in.
    is_guessed: bool = False  # its type comes from its id, so it is not enforced

    def __post_init__(self) -> None:
        if (self.type == "rows") != bool(self.fields) or any(field.is_list for field in self.fields):
            raise ValueError("Rows need fields that are no lists, and no other type has fields")

    @property
    def is_list(self) -> bool:
        return self.type == "rows" or self.type.startswith("list[")

    @property
    def item_type(self) -> str:
        return self.type.removeprefix("list[").removesuffix("]")

    def item(self) -> "Parameter":
        """The parameter for one item of this list."""
        return replace(self, type=self.item_type, default=None)

    def fits(self, column: Column) -> bool:
        return not self.column_types or type_of(column) in self.column_types

    def texts(self, value: Value) -> list[str]:
        """The items of a list. One text stands for one item, but commas divide the names of columns and numbers."""
        if isinstance(value, list):
            return [item for item in value if isinstance(item, str)]
        return (
            [part.strip() for part in value.split(",")] if value and self.item_type != "text" else [value] * bool(value)
        )

    def rows(self, value: Value) -> list[dict[str, str]]:
        """A row may be one text, with `:` between its fields."""
        ids = [field.id for field in self.fields]

        def split(text: str) -> dict[str, str]:
            parts = text.split(AGGREGATE_SEPARATOR) if AGGREGATE_SEPARATOR in text else text.split(":", len(ids) - 1)
            return dict(zip(ids, parts, strict=False))

        items: list[str | dict[str, str]] = value if isinstance(value, list) else [value]
        return [split(item) if isinstance(item, str) else item for item in items if item]


class Example(Struct, frozen=True):
    columns: tuple[str, ...]
    rows: tuple[tuple[str | int | float | bool | None, ...], ...]

    def __post_init__(self) -> None:
        if not self.columns or any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError("An example needs columns, and a cell for each in every row")

    def cells(self) -> list[list[str | None]]:
        return [[None if cell in (None, "NULL") else str(cell) for cell in row] for row in self.rows]


class Specification(Struct, frozen=True):
    id: Id
    category: str
    name: str
    description: str = ""
    icon: str = "cog"  # FontAwesome's id
    backends: tuple[Language, ...] = ()  # those that it exists in; none means all
    required_column_types: tuple[str, ...] = ()
    optional_column_types: tuple[str, ...] = ()
    min_number_of_input_blocks: Annotated[int, Meta(ge=1, le=20)] = 1
    max_number_of_input_blocks: Annotated[int, Meta(ge=1)] = 1
    macro_parameters: tuple[Parameter, ...] = ()
    examples_before: tuple[Example, ...] = ()
    examples_after: tuple[Example, ...] = ()
    example_parameters: dict[str, Value] = {}

    def __post_init__(self) -> None:
        if self.category not in (*CATEGORIES, PATTERN):
            raise ValueError(f"The category must be one of {', '.join(CATEGORIES)}")

    def exists_in(self, language: Language) -> bool:
        return not self.backends or language in self.backends

    def slots(self, step: Step) -> int:
        """How many inputs to offer: one more than are filled, within the limits."""
        filled = max((at + 1 for at, name in enumerate(step.inputs) if name), default=0)
        return max(self.min_number_of_input_blocks, min(self.max_number_of_input_blocks, filled + 1))

    def with_guessed_types(self) -> "Specification":
        """Kuwala has no type for columns, so their ids tell them from other text."""
        types = (*self.required_column_types, *self.optional_column_types)
        kept = (each for each in self.macro_parameters if each.id not in INPUT_PARAMETERS)
        return replace(self, macro_parameters=tuple(_guessed(each, types) for each in kept))


def type_of(column: Column) -> str:
    """The column's type as specifications name it: numeric, text, date, and so on."""
    return "numeric" if column.kind.is_number else column.kind.value


def _guessed(parameter: Parameter, column_types: tuple[str, ...]) -> Parameter:
    if parameter.item_type != "text":
        return parameter
    if parameter.type == "text" and re.fullmatch(r"(result|new|output)_(name|column|column_name)", parameter.id):
        return replace(parameter, type="new_column")
    if not re.search(r"(^|_)columns?(_|\d|$)", parameter.id) or (parameter.options and not parameter.is_list):
        return parameter
    guessed = replace(parameter, column_types=column_types, input=int("right" in parameter.id), is_guessed=True)
    if parameter.options:
        column = replace(guessed, id="column", name="Column", type="column", options=())
        return replace(guessed, type="rows", fields=(column, Parameter("option", "How", "text", parameter.options)))
    return replace(guessed, type="list[column]" if parameter.is_list else "column")
