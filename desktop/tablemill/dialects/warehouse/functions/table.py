"""The allow-list of a dialect: a function or an operator is accepted only if it has a rule here."""

import re
from collections.abc import Sequence

from tablemill.dialects.warehouse.functions import aggregates, logic, numbers, text
from tablemill.dialects.warehouse.functions.rules import Role, TableFunction, Topic, rules_of

_SHARED = [module.topic for module in (aggregates, logic, numbers, text)]
_OPERATOR_WORDS = {"AND", "OR", "NOT", "IN", "BETWEEN"}


class FunctionTable:
    def __init__(
        self,
        topics: Sequence[Topic],
        table_functions: dict[str, TableFunction],
        treat_nulls: str,
        refused: dict[str, str],
    ) -> None:
        """`treat_nulls` may have IGNORE NULLS, and `refused` says what to write instead. Commas divide names."""
        self.rules, self.table_functions = rules_of([*_SHARED, *topics]), table_functions
        self.treat_nulls = set(treat_nulls.split(", "))
        self.refused = {name: advice for names, advice in refused.items() for name in names.split(", ")}

    def by_topic(self) -> dict[str, dict[str, str]]:
        """Under each heading of the manual, the names of the functions with their arguments. Operators are left out."""
        topics = {"Table functions": {name: each.usage for name, each in sorted(self.table_functions.items())}}
        for name, rule in sorted(self.rules.items()):
            if re.fullmatch(r"\w[\w.]*", name) and name not in _OPERATOR_WORDS:
                topics.setdefault(rule.topic, {})[name] = rule.usage
        return dict(sorted(topics.items()))

    def is_aggregate(self, name: str) -> bool:
        return name in self.rules and self.rules[name].role in (Role.AGGREGATE, Role.ORDERED)

    def signatures(self) -> dict[str, str]:
        """Each function's name in lower case, shortest first, with its arguments."""
        usages = {name: usage for topic in self.by_topic().values() for name, usage in topic.items()}
        return {name.lower(): usages[name] for name in sorted(usages, key=lambda name: (len(name), name))}
