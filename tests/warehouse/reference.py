"""Writes the lists of docs/warehouse-sql.md from the rules: `python -m tests.warehouse.reference`."""

from importlib import import_module
from pathlib import Path

from tablemill.dialects import dialect_of
from tablemill.dialects.snowflake.settings import SETTINGS, WITHOUT_EFFECT
from tablemill.dialects.warehouse.parser import REFUSED_CLAUSES, REFUSED_STATEMENTS
from tablemill.model.languages import Language
from tests.warehouse.harness import WAREHOUSES

PAGE = Path(__file__).parents[2] / "docs" / "warehouse-sql.md"
MARK = "<!-- Generated from here on. -->\n"
_SETTINGS = {
    Language.SNOWFLAKE: {"Session settings": ["TIMEZONE", *SETTINGS], "Settings without effect": WITHOUT_EFFECT}
}


def own_module(language, name):
    return import_module(f"tablemill.dialects.{language}.{name}")


def current_page():
    sections = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for language in WAREHOUSES:
        functions, formats = own_module(language, "functions").FUNCTIONS, own_module(language, "formats")
        supported = {"Types": dialect_of(language).types, **functions.by_topic()}
        supported |= {"Date format elements": formats.ELEMENTS, **_SETTINGS.get(language, {})}
        views = own_module(language, "information_schema").VIEWS
        supported |= {f"INFORMATION_SCHEMA.{name}": view.columns for name, view in views.items()}
        rows = [(topic, _listed(names)) for topic, names in supported.items()]
        sections += [f"## {language.label}\n", _table(("Topic", "Supported"), rows), _refusals(functions.refused)]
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
