"""Makes a transformation of a configuration, with its variables and shared code. The code stays as written."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from msgspec import Struct, field

from tablemill.dialects.syntax.tokens import TokenKind, tokenize
from tablemill.interop.keboola.configs import LANGUAGES, SHARED_CODE, VARIABLES, Config, Id, key_of
from tablemill.interop.keboola.directory import LINK_PATH
from tablemill.interop.source import shaped
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.languages import Language
from tablemill.model.mappings import parse_storage_json
from tablemill.model.migration import Report
from tablemill.model.names import one_line, unused_name
from tablemill.model.shared_code import holding, link_to
from tablemill.model.stored_files import split_storage_json
from tablemill.model.transformation import (
    DEFAULT_QUERY_TIMEOUT,
    MAX_QUERY_TIMEOUT,
    Block,
    Code,
    Transformation,
)
from tablemill.model.variables import PLACEHOLDER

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


class _Body(Struct):
    parameters: _Parameters = field(default_factory=_Parameters)
    variables_id: Id = ""
    variables_values_id: Id = ""
    shared_code_id: Id = ""
    shared_code_row_ids: list[Id] = []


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
    def __init__(self, config: Config, others: dict[str, Config], report: Report) -> None:
        self._config, self._others, self._report = config, others, report
        self._language, self._body = LANGUAGES[config.component], shaped(config.body, _Body)

    def transformation(self) -> Transformation:
        config, parameters = self._config, self._body.parameters
        tables, (input_files, output_files) = split_storage_json(json.dumps(config.body.get("storage") or {}))
        inputs, outputs = parse_storage_json(tables)
        if config.rows:
            raise InvalidInput("It has configuration rows, each of which would be a run of its own.")
        if self._language.is_sql and (input_files or output_files):
            raise InvalidInput("It maps files, which only Python and R can do here.")
        variables, value_sets = self._variables()
        document = Transformation(
            config.key,
            one_line(config.name),
            config.description,
            one_line(config.folder),
            self._language,
            min(parameters.query_timeout or DEFAULT_QUERY_TIMEOUT, MAX_QUERY_TIMEOUT),
            inputs,
            outputs,
            tuple(
                Block(one_line(b.name), tuple(c for code in b.codes for c in self._codes(code)))
                for b in parameters.blocks
            ),
            variables,
            value_sets,
            parameters.packages,
            input_files,
            output_files,
        )
        self._note_the_rest(document)
        return _outside_container(document, config.subject, self._report)

    def _note(self, text: str) -> None:
        self._report.note(self._config.subject, text)

    def _note_the_rest(self, document: Transformation) -> None:
        body = self._config.body
        unread = [key for key, value in body.items() if value and key not in _READ]
        unread += [key for key in body.get("parameters") or () if key not in _Parameters.__struct_fields__]
        if unread:
            self._note(f"These settings have no counterpart here: {', '.join(unread)}.")
        if self._config.is_disabled:
            self._note("It is disabled in Keboola. Here it can be run.")
        used = (name for _, c in document.codes() if not c.is_shared for name in PLACEHOLDER.findall(c.script))
        if unset := [name for name in dict.fromkeys(used) if name not in document.variables]:
            self._note(f"No value came for {', '.join(unset)}. Define each as a variable.")

    def _codes(self, code: _Code) -> Iterator[Code]:
        """A link is a code of its own here, so one among other items divides its code."""
        names: list[str] = []
        groups = [list(group) for _, group in groupby(map(self._linked, _listed(code.script)), _part_of)]
        for group in groups or [[""]]:
            if isinstance(link := group[0], Code):
                yield replace(link, name=one_line(code.name)) if len(groups) == 1 else link
            else:
                names.append(unused_name(one_line(code.name), names))
                yield Code(names[-1], _joined(list(map(str, group)), self._language))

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


def _part_of(item: Code | str) -> Any:
    return item.key if isinstance(item, Code) else None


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
