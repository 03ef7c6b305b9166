"""What the rest of Tablemill may ask of a dialect of SQL."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator

from tablemill.dialects.syntax.tree import Node
from tablemill.model.languages import Language
from tablemill.model.names import TableId

# Parts of token patterns. As in DuckDB, these invisible characters are spaces and all others beyond ASCII are letters.
SPACE = r"\s\u200b-\u200f\u2060\ufeff"
LETTER = rf"(?:[A-Za-z_]|[^\x00-\x7f{SPACE}])"


class Dialect(ABC):
    """The defaults are those of standard SQL, with names that ignore letter case."""

    language: Language
    token_pattern: str  # a verbose regular expression, with a group named after each `TokenKind` but SYMBOL
    reserved: frozenset[str]  # in upper case: the words that are names only in quotes
    is_native = False  # the local DuckDB runs it as it is written

    name_quote = '"'
    plain_name = r"[A-Za-z_][A-Za-z0-9_]*"  # the stored names that need no quotes
    folds_names_to_upper = False  # unless they are quoted
    has_nested_paths = False  # a table's name stands for its row, and a dotted name may go on into structs and arrays

    has_lateral_aliases = False  # the rest of a select list, joins, WHERE and GROUP BY see its aliases, after columns
    has_lateral_subqueries = False  # a subquery in FROM sees the tables to its left without the word LATERAL
    has_implicit_recursion = False  # a CTE can read itself without the word RECURSIVE
    using_columns_come_first = True  # in the * of a join; otherwise they keep their places in the left table
    function_bodies_are_strings = False  # in CREATE FUNCTION
    dynamic_words = frozenset(
        {"IMMEDIATE", "FUNCTION", "PROCEDURE"}
    )  # a code with one of these may run a string as SQL
    capitalizes_functions = True  # by custom, which the editor follows

    # The functions whose result the data does not decide, named as in `tree.Call.name`. Those that are written without
    # parentheses, such as CURRENT_DATE, are calls too, so no `tree.Name` is volatile. A `tree.Source` with a sample is.
    chance_functions: frozenset[str]
    clock_functions: frozenset[str]
    date_functions: frozenset[str]  # these read only today's date, in the session's zone or in one that they are given
    history_functions = frozenset[str]()  # these look at the statements that their code has run so far

    @property
    def comment_markers(self) -> tuple[str, ...]:
        return self.language.comment_markers

    def stored_name(self, name: str, is_quoted: bool) -> str:
        """The name that something gets when SQL calls it `name`."""
        return name.upper() if self.folds_names_to_upper and not is_quoted else name

    def column_key(self, name: str) -> str:
        """Two columns, aliases or variables are the same when the keys of their stored names are."""
        return name.lower()

    def table_key(self, name: str) -> str:
        """Two tables are the same when the keys of their stored names are."""
        return name.lower()

    def quoted(self, name: str, always: bool = False) -> str:
        """A stored name as SQL must spell it: in quotes if it needs them, or `always`."""
        if not always and re.fullmatch(self.plain_name, name) and name.upper() not in self.reserved:
            return name
        return f"{self.name_quote}{self.escaped_name(name)}{self.name_quote}"

    def escaped_name(self, name: str) -> str:
        return name.replace(self.name_quote, self.name_quote * 2)

    def escapes(self, quote: str, prefix: str = "") -> dict[str, str] | None:
        """How characters are written between such quotes, after the letters `prefix`. None if none can be escaped."""
        return {quote: quote * 2}

    def text_literal(self, text: str) -> str:
        return "'" + text.translate(str.maketrans(self.escapes("'") or {})) + "'"

    def full_name(self, table_id: TableId) -> tuple[str, ...]:
        """The schema and the name by which SQL reads a table of Storage."""
        return self.schema_of(table_id.bucket.id), table_id.name

    def schema_of(self, bucket: str) -> str:
        return bucket

    @abstractmethod
    def parse(self, script: str) -> Iterator[tuple[int, int, Node]]:
        """Each top-level statement with its start, and its end before the semicolon. A whole block is one statement.

        Statements are read on demand, and the first that does not parse raises `SqlError`.
        """

    @abstractmethod
    def is_aggregate(self, function: str) -> bool:
        """It is named as in `tree.Call.name`."""

    def word_arguments(self, function: str) -> Collection[int]:
        """The places of its arguments that look like columns but are words, such as `day` in DATEADD(day, 1, d)."""
        return ()

    @abstractmethod
    def type_names(self) -> Collection[str]:
        """The names of types that the editor offers, in upper case."""

    @abstractmethod
    def functions(self) -> dict[str, str]:
        """Each function's name in lower case, shortest first, with its arguments, such as `(text[, integer])`."""


def backslash_escapes(quote: str) -> dict[str, str]:
    return {"\\": "\\\\", "\n": "\\n", "\r": "\\r", quote: f"\\{quote}"}
