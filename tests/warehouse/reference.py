"""Writes the lists of docs/warehouse-sql.md from the rules: `python -m tests.warehouse.reference`."""

from pathlib import Path

from tablemill.dialects.warehouse.dialects import DIALECTS
from tablemill.dialects.warehouse.formats.dates import ELEMENT_NAMES
from tablemill.dialects.warehouse.functions.refused import REFUSED
from tablemill.dialects.warehouse.parser import REFUSED_CLAUSES, REFUSED_STATEMENTS
from tablemill.dialects.warehouse.session import SETTINGS
from tablemill.dialects.warehouse.statements.settings import WITHOUT_EFFECT
from tablemill.dialects.warehouse.vocabulary import functions_by_topic

PAGE = Path(__file__).parents[2] / "docs" / "warehouse-sql.md"
MARK = "<!-- Generated from here on. -->\n"


def current_page():
    sections = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for language, dialect in DIALECTS.items():
        supported = {"Types": dialect.types, **functions_by_topic(language)}
        supported["Date format elements"] = ELEMENT_NAMES[language.label]
        if dialect.is_snowflake:
            supported |= {"Session settings": ["TIMEZONE", *SETTINGS], "Settings without effect": WITHOUT_EFFECT}
        rows = [(topic, _listed(names)) for topic, names in supported.items()]
        sections += [f"## {language.label}\n", _table(("Topic", "Supported"), rows), _refusals(REFUSED[language])]
    sections += ["## Refused in both\n", _refusals(REFUSED_STATEMENTS | dict(REFUSED_CLAUSES.values()))]
    return "\n".join(sections)


def _refusals(advice):
    rows = [(_listed(n for n in advice if advice[n] == each), each) for each in dict.fromkeys(advice.values())]
    return _table(("Refused", "Advice"), rows)


def _listed(names):
    return ", ".join(f"`{name}`" for name in names)


def _table(header, rows):
    return "".join(f"| {left} | {right} |\n" for left, right in [header, ("---", "---"), *rows])


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8")
