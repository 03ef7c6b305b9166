"""Makes a transformation of a configuration, with its variables and shared code. The code stays as written."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct, field

from tablemill.dialects.syntax.tokens import TokenKind, tokenize
from tablemill.interop.bundle import Bundle
from tablemill.interop.keboola.configs import LANGUAGES, SHARED_CODE, VARIABLES, Config, Id, key_of
from tablemill.interop.keboola.directory import LINK_PATH
from tablemill.interop.keboola.duckdb_order import running_order
from tablemill.interop.keboola.mappings import WAREHOUSES, read_mappings
from tablemill.interop.source import shaped
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.languages import Language
from tablemill.model.migration import Report
from tablemill.model.names import one_line, unused_name
from tablemill.model.shared_code import holding, link_to, linked_id, snippet_sql
from tablemill.model.transformation import (
    DEFAULT_QUERY_TIMEOUT,
    MAX_QUERY_TIMEOUT,
    Block,
    Code,
    Transformation,
)
from tablemill.model.variables import PLACEHOLDER, Values
from tablemill.sql.skipped_selects import without_selects

_LINK = re.compile(r"\s*\{\{\s*(:?[^{}\s]+)\s*\}\}\s*;?\s*")
_READ = {"storage", "parameters", "variables_id", "variables_values_id"}
_READ |= {"shared_code_id", "shared_code_row_ids", "shared_code_path"}


class _Code(Struct):
    name: str = "Code"
    script: list[str] | str = []


class _Block(Struct):
    name: str = "Block"
    codes: list[_Code] = []


class _Parameters(Struct):
    blocks: list[_Block] = []
    query_timeout: int = 0
    packages: tuple[str, ...] = ()
    dtypes_infer: bool = False


class _Body(Struct):
    parameters: _Parameters = field(default_factory=_Parameters)
    variables_id: Id = ""
    variables_values_id: Id = ""
    shared_code_id: Id = ""
    shared_code_row_ids: list[Id] = []


class _Item(NamedTuple):
    """An item of a code's script, which in SQL is usually one statement."""

    code: _Code
    content: Code | str  # a link to shared code, or its own text


class Value(Struct):
    name: str
    value: str | int | float | bool = ""

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else json.dumps(self.value)


def snippet_id(library: Config, row: Config) -> str:
    return re.sub(r"[^\w-]", "-", f"{library.id}-{row.id}")


def snippet(library: Config, row: Config, report: Report) -> Transformation:
    language = Language.of_component(str(library.body.get("componentId")))
    items = shaped({"script": row.body.get("code_content")}, _Code).script
    document = Transformation(snippet_id(library, row), one_line(row.name), row.description, language=language)
    return _outside_container(holding(document, _joined(_listed(items), language)), row.subject, report)


class Converter:
    def __init__(self, config: Config, others: dict[str, Config], bundle: Bundle) -> None:
        """`bundle` has the shared code already."""
        self._config, self._others, self._report = config, others, bundle.report
        self._snippets = {each.id: snippet_sql(each) for each in bundle.shared_code}
        self._language, self._body = LANGUAGES[config.component], shaped(config.body, _Body)

    @property
    def infers_types(self) -> bool:
        """Whether its SQL sees the types that DuckDB finds in the text of its inputs."""
        return self._language is Language.DUCKDB and self._body.parameters.dtypes_infer

    def transformation(self) -> Transformation:
        config, parameters = self._config, self._body.parameters
        if config.rows:
            raise InvalidInput("It has configuration rows, each of which would be a run of its own.")
        mappings = read_mappings(config.body.get("storage") or {}, self._language, self._note)
        variables, value_sets = self._variables()
        blocks = [(one_line(block.name), list(self._items(block))) for block in parameters.blocks]
        if self._language is Language.DUCKDB:
            blocks = self._in_running_order(blocks, variables)
        scripts = [self._script(item, variables) for _, items in blocks for item in items]
        document = Transformation(
            config.key,
            one_line(config.name),
            config.description,
            one_line(config.folder),
            self._language,
            min(parameters.query_timeout or DEFAULT_QUERY_TIMEOUT, MAX_QUERY_TIMEOUT),
            blocks=tuple(Block(name, tuple(self._codes(items))) for name, items in blocks),
            variables=variables,
            value_sets=value_sets,
            packages=parameters.packages,
            **mappings._asdict(),
        )
        used = [name for text in (*scripts, repr(mappings)) for name in PLACEHOLDER.findall(text)]
        document = replace(
            document,
            skip_selects=self._language in WAREHOUSES and any(without_selects(s, self._language) != s for s in scripts),
            literal_braces=bool(used) and not self._body.variables_id,
            keep_last_in_manifests=not self._language.is_sql and any("manifest" in s.lower() for s in scripts),
        )
        self._note_the_rest(document, used)
        return _outside_container(document, config.subject, self._report)

    def _note(self, text: str) -> None:
        self._report.note(self._config.subject, text)

    def _note_the_rest(self, document: Transformation, used: list[str]) -> None:
        """`used` has the names in double braces."""
        body = self._config.body
        unread = [key for key, value in body.items() if value and key not in _READ]
        unread += [key for key in body.get("parameters") or () if key not in _Parameters.__struct_fields__]
        if unread:
            self._note(f"These settings have no counterpart here: {', '.join(unread)}.")
        if self._config.is_disabled:
            self._note("It is disabled in Keboola. Here it can be run.")
        if self.infers_types:
            self._note("Keboola finds the types of its inputs (dtypes_infer), so load those tables with their types.")
        if document.skip_selects:
            self._note("A statement that begins with SELECT does not run: skip_selects, in its details.")
        if document.keep_last_in_manifests:
            self._note("A repeated key keeps one row in a manifest's table: keep_last_in_manifests, in its details.")
        if texts := [name for name in used if not document.needs_value(name)]:
            self._note(f"It has no variables, so {{{{{texts[0]}}}}} is text: literal_braces, in its details.")
        if unset := [
            name for name in dict.fromkeys(used) if document.needs_value(name) and name not in document.variables
        ]:
            self._note(f"No value came for {', '.join(unset)}. Define each as a variable.")

    def _items(self, block: _Block) -> Iterator[_Item]:
        return (_Item(code, self._linked(text)) for code in block.codes for text in _listed(code.script) or [""])

    def _script(self, item: _Item, values: Values) -> str:
        """What the item runs with the default values."""
        text = item.content if isinstance(item.content, str) else self._snippets.get(linked_id(item.content) or "", "")
        return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), text)

    def _in_running_order(self, blocks: list[tuple[str, list[_Item]]], values: Values) -> list[tuple[str, list[_Item]]]:
        """To Keboola's DuckDB, blocks with one name are one block."""
        by_name: dict[str, list[_Item]] = {}
        for name, items in blocks:
            by_name.setdefault(name, []).extend(items)
        orders = running_order([[self._script(item, values) for item in items] for items in by_name.values()])
        for (name, items), order in zip(list(by_name.items()), orders, strict=True):
            if order and order != sorted(order):
                by_name[name] = [items[at] for at in order]
                self._note(f'The statements of the block "{name}" now stand in the order in which Keboola runs them.')
        return list(by_name.items())

    def _codes(self, items: list[_Item]) -> Iterator[Code]:
        """A link is a code of its own here, so one among other items divides its code. So does a moved statement."""
        names: defaultdict[int, list[str]] = defaultdict(list)
        for _, group in groupby(items, _part_of):
            parts = list(group)
            code, content = parts[0]
            if isinstance(content, Code):
                yield replace(content, name=one_line(code.name)) if len(_listed(code.script)) == 1 else content
            else:
                names[id(code)].append(name := unused_name(one_line(code.name), names[id(code)]))
                yield Code(name, _joined([str(part.content) for part in parts], self._language))

    def _linked(self, item: str) -> Code | str:
        if not (found := _LINK.fullmatch(item)):
            return item
        libraries = [
            other
            for other in self._others.values()
            if other.component == SHARED_CODE and other.body.get("componentId") == self._config.component
        ]
        for library in sorted(libraries, key=lambda library: library.id != str(self._body.shared_code_id)):
            for row in library.rows:
                if found[1] in (row.id, f":{row.body.get(LINK_PATH)}"):
                    return link_to(Transformation(snippet_id(library, row), one_line(row.name)))
        if found[1].startswith(":") or found[1] in map(str, self._body.shared_code_row_ids):
            name = re.sub(r"[^\w-]", "-", found[1].rpartition("/")[2])
            self._note(
                f'Its shared code "{name}" is not in the export. Create it, or put its code in place of the link.'
            )
            return link_to(Transformation(name, name))
        return item

    def _variables(self) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
        if not self._body.variables_id:
            return {}, {}
        if not (config := self._others.get(key_of(VARIABLES, self._body.variables_id))):
            self._note("Its variables are not in the export.")
            return {}, {}
        rows = {
            row.id: {v.name: v.text for v in shaped(row.body.get("values", []), list[Value])} for row in config.rows
        }
        default_id = str(self._body.variables_values_id or (next(iter(rows)) if len(rows) == 1 else ""))
        if default_id and default_id not in rows:
            raise NotFound(f"Its default values, {default_id}, are not among those of its variables.")
        defaults, sets = rows.get(default_id, {}), dict[str, dict[str, str]]()
        names = [each.name for each in shaped(config.body.get("variables", []), list[Value])]
        for row in (row for row in config.rows if row.id != default_id):
            sets[unused_name(one_line(row.name), sets)] = {n: v for n, v in rows[row.id].items() if n in defaults}
        for name in (name for name in names if name not in defaults):
            values = "".join(
                f" In {row.name} it is {rows[row.id][name]!r}." for row in config.rows if name in rows[row.id]
            )
            self._note(f"The variable {name} has no default value, so it must be defined here.{values}")
        return defaults, sets


def _part_of(item: _Item) -> object:
    return id(item.code), item.content.key if isinstance(item.content, Code) else None


def _listed(script: list[str] | str) -> list[str]:
    return [script] if isinstance(script, str) else script


def _joined(items: list[str], language: Language) -> str:
    """Each item of SQL ends a statement, with or without a semicolon."""
    if not language.is_sql:
        return "\n".join(items)
    return "\n\n".join([*(_ended(item, language) for item in items[:-1]), *items[-1:]])


def _ended(sql: str, language: Language) -> str:
    last = [token for token in tokenize(sql, language) if token.kind is not TokenKind.COMMENT][-1:]
    return f"{sql[: last[0].end]};{sql[last[0].end :]}" if last and last[0].word != ";" else sql


# What a Python or R script took for granted in Keboola's container

_DATA_FOLDER = re.compile(r"""^(\w*['"]+)/data(?:/+(?=[^'"/])|(/?)(?=['"]))""")
_IMPORT = re.compile(r"^[ \t]*(?:import|from)[ \t]+(keboola\.component|\w+)", re.MULTILINE)
# Keboola's container has these, so scripts import them without declaring them. Each has its name as a package.
_USUAL_PACKAGES = {
    Language.PYTHON: {name: name for name in ("pandas", "scipy", "matplotlib", "requests", "keboola.component")}
    | {"sklearn": "scikit-learn"}
}


def _outside_container(document: Transformation, subject: str, report: Report) -> Transformation:
    """With relative paths in place of /data, and with the packages that it did not have to declare."""
    if document.language.is_sql:
        return document

    def relative(code: Code) -> Code:
        script = "".join(
            _DATA_FOLDER.sub(_in_place_of_data, token.text) if token.kind is TokenKind.STRING else token.text
            for token in tokenize(code.script, document.language)
        )
        if script != code.script:
            report.note(subject, f'Paths that began with /data/ are now relative, in the code "{code.name}".')
        return replace(code, script=script)

    blocks = tuple(replace(block, codes=tuple(map(relative, block.codes))) for block in document.blocks)
    text = "\n".join(code.script for _, code in document.codes())
    declared = {re.split(r"[^\w.-]", package)[0].lower() for package in document.packages}
    imported = (_USUAL_PACKAGES.get(document.language, {}).get(name, "") for name in _IMPORT.findall(text))
    if added := [name for name in dict.fromkeys(imported) if name and name not in declared]:
        report.note(subject, f"It imports {', '.join(added)} without declaring that. Added to its packages.")
    return replace(document, blocks=blocks, packages=(*document.packages, *added))


def _in_place_of_data(found: re.Match[str]) -> str:
    return found[1] if found[2] is None else f"{found[1]}.{found[2]}"
