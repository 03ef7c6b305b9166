"""The plan of a whole transformation: its statements in order, with what each reads through views and functions."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax import commands
from tablemill.model.languages import Language
from tablemill.model.tables import Table
from tablemill.model.transformation import Transformation
from tablemill.sql.plan.statements import ANY, INFORMATION_SCHEMA, StatementPlan, Verb, Volatility, plan_code, plan_server_code


class Plan(NamedTuple):
    language: Language
    statements: tuple[tuple[int, StatementPlan], ...]  # each after the index of its code

    @classmethod
    def of(cls, document: Transformation) -> "Plan":
        """`document` has its shared code and the values of its variables in it. Python and R have no statements."""
        codes = document.enabled_codes() if document.language.is_sql else []
        if document.connection:
            return cls(document.language, tuple((at, plan_server_code(c.script, document.language)) for at, _, c in codes))
        planned = ((index, each) for index, _, code in codes for each in plan_code(code.script, document.language))
        return cls(document.language, tuple(_with_indirect_reads(planned)))

    def followed_by(self, statements: Iterable[StatementPlan], at: int | None = None) -> "Plan":
        """With other statements in place of those from `at` on, such as a query to preview."""
        planned = (*self.statements[:at], *((-1, each) for each in statements))
        return self._replace(statements=tuple(_with_indirect_reads(planned)))

    @property
    def volatility(self) -> Volatility:
        return max((each.volatility for _, each in self.statements), default=Volatility.NEVER)

    @property
    def is_opaque(self) -> bool:
        return any(each.is_opaque for _, each in self.statements)

    @property
    def may_create_any_table(self) -> bool:
        return any(ANY in each.written for _, each in self.statements)

    @property
    def has_arbitrary_order(self) -> bool:
        """Whether it groups rows and never sorts them, so that two runs may give the same rows in another order."""
        planned = [each for _, each in self.statements]
        return any(each.is_grouped for each in planned) and not any(each.is_ordered for each in planned)

    def refers_to(self, column: str) -> bool:
        return any(column in each.columns for _, each in self.statements)

    def full_names(self) -> set[str]:
        """All by which it may read a table of Storage. A run can read no other, so these are its dependencies.

        A script that looks at INFORMATION_SCHEMA may see all of each bucket that it names, which is `bucket.*` here.
        """
        names = {name for _, each in self.statements for name in each.reads if "." in name}
        spelled = {name for _, each in self.statements for name in each.spelled_tables} if self.is_opaque else set()
        sees_buckets = bool(spelled) and self.refers_to(INFORMATION_SCHEMA)
        return names | {name for name in spelled if sees_buckets or not name.endswith(".*")}

    def may_read(self, table_id: str, full_names: Set[str]) -> bool:
        name = self.full_name(table_id)
        return name in full_names or f"{name.rpartition('.')[0]}.*" in full_names

    def full_name(self, table_id: str) -> str:
        """How the plan spells a table of Storage."""
        bucket, _, name = table_id.rpartition(".")
        return f"{dialect_of(self.language).schema_of(bucket)}.{name}".lower()

    def storage_tables(self, tables: Iterable[Table]) -> list[Table]:
        """Those that it may read by their full name."""
        names = self.full_names()
        return [table for table in tables if self.may_read(str(table.id), names)] if names else []


def _with_indirect_reads(statements: Iterable[tuple[int, StatementPlan]]) -> Iterator[tuple[int, StatementPlan]]:
    """A view reads its tables each time that it is read. What a name has once stood for, it may still stand for."""
    behind: dict[str, frozenset[str]] = {}  # the tables that the view of each name reads
    by_functions = frozenset[str]()
    for index, statement in statements:
        reads = statement.reads | by_functions
        while (wider := reads.union(*(behind.get(name, ()) for name in reads))) != reads:
            reads = wider
        yield index, statement if reads == statement.reads else replace(statement, reads=reads)
        by_functions |= statement.reads if statement.affects_later else frozenset()
        if statement.kind is commands.CreateView or any(w.verb in (Verb.RENAME, Verb.ALTER) for w in statement.writes):
            shared = statement.reads.union(*(behind.get(name, ()) for name in statement.written))
            behind |= dict.fromkeys(statement.written, shared)
