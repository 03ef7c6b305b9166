"""Groups of similar spellings: those that a step merges, and those that are proposed for review."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from msgspec import Struct, structs

from tablemill.model.steps import Step

GROUP_SPELLINGS = "group_spellings"  # the step's id
# What each reviewed spelling becomes. One that was kept apart becomes itself.
Decisions = Mapping[str, str]


class Spelling(Struct, frozen=True):
    text: str
    rows: int
    is_merged: bool = False
    is_new: bool = False  # No review has decided on it.

    @property
    def state(self) -> str:
        return "new" if self.is_new else "merged" if self.is_merged else "kept apart"


class SpellingGroup(Struct, frozen=True):
    name: str  # what its merged spellings become
    spellings: tuple[Spelling, ...]

    @property
    def is_new(self) -> bool:
        return any(spelling.is_new for spelling in self.spellings)

    def merged(self, is_merged: bool = True) -> "SpellingGroup":
        spellings = (structs.replace(each, is_merged=is_merged, is_new=False) for each in self.spellings)
        return SpellingGroup(self.name, tuple(spellings))

    def with_new_merged(self) -> "SpellingGroup":
        """Spellings that an earlier review kept apart stay apart."""
        spellings = (Spelling(each.text, each.rows, each.is_merged or each.is_new) for each in self.spellings)
        return SpellingGroup(self.name, tuple(spellings))


def proposed_groups(
    rows: Mapping[str, int], similar: Iterable[tuple[str, str, int]], decisions: Decisions
) -> list[SpellingGroup]:
    """`similar` has each two spellings that are alike, both ways round, with their score. New groups come first.

    A spelling joins the accepted group that it is most like. The others gather around the most frequent among them,
    and only if they are like that one itself: a chain of small differences makes no group.
    """
    alike = defaultdict[str, list[str]](list)
    for one, other, _ in sorted(similar, key=lambda pair: (-pair[2], pair[1])):
        alike[one].append(other)
    names = {name for spelling, name in decisions.items() if spelling != name}
    accepted = {name: name for name in names} | {text: name for text, name in decisions.items() if name in names}

    def preference(text: str) -> tuple[int, bool, bool, str]:
        return -rows.get(text, 0), text != text.strip(), text.isupper() or text.islower(), text

    free, name_of = sorted(rows.keys() - accepted.keys(), key=preference), dict(accepted)
    for text in free:
        if near := next((other for other in alike[text] if other in accepted), None):
            name_of[text] = accepted[near]
    for text in free:
        if text not in name_of and (
            others := [other for other in alike[text] if other in rows and other not in name_of]
        ):
            name_of |= dict.fromkeys([text, *others], text)
    members = defaultdict[str, list[Spelling]](list)
    for text in sorted(name_of, key=preference):
        if text in rows or text in decisions:
            is_new = text not in decisions and text not in accepted
            members[name_of[text]].append(Spelling(text, rows.get(text, 0), text in accepted, is_new))
    groups = (SpellingGroup(name, tuple(spellings)) for name, spellings in members.items())
    return sorted(groups, key=lambda g: (not g.is_new, -sum(each.rows for each in g.spellings), g.name))


def decisions_in(step: Step) -> dict[str, str]:
    """On the command line, a line of the groups may be one text: the spelling, a colon, and what it becomes."""
    lines = groups if isinstance(groups := step.parameters.get("groups", []), list) else [groups]
    pairs = (
        line.partition(":")[::2] if isinstance(line, str) else (line.get("spelling"), line.get("name"))
        for line in lines
    )
    return {spelling: name for spelling, name in pairs if spelling and name}


def with_reviewed(step: Step, groups: Iterable[SpellingGroup]) -> Step:
    """Stores a decision on each spelling of these groups, and keeps the earlier decisions on others."""
    decisions = decisions_in(step)
    for group in groups:
        decisions |= {each.text: group.name if each.is_merged else each.text for each in group.spellings}
    lines: list[str | dict[str, str]] = [{"spelling": text, "name": name} for text, name in sorted(decisions.items())]
    return replace(step, parameters={**step.parameters, "groups": lines})
