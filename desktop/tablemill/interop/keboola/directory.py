"""Reads the folder that `kbc` or `kbagent sync` keeps. Both have the same manifest, which holds the ids."""

import re
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Any

from msgspec import Struct

from tablemill.dialects.syntax.tokens import tokenize
from tablemill.interop.bundle import Bundle
from tablemill.interop.keboola.configs import (
    FLOW,
    LANGUAGES,
    ORCHESTRATOR,
    SCHEDULER,
    SHARED_CODE,
    VARIABLES,
    Config,
    Id,
    folder_in,
    key_of,
)
from tablemill.interop.source import Source, shaped
from tablemill.model.errors import DamagedFile, InvalidInput, NotFound
from tablemill.model.languages import Language
from tablemill.model.markers import parse_script
from tablemill.model.migration import subject

MANIFEST = ".keboola/manifest.json"
_DEFAULT_BUCKET = re.compile(r"\{\{:default-bucket:([^}]+)\}\}")
_PARENT_RELATIONS = ("variablesFor", "schedulerFor", "sharedCodeVariablesFor")


class _Relation(Struct):
    type: str
    componentId: str = SHARED_CODE
    configId: Id = ""
    rowId: Id = ""


class _Row(Struct):
    id: Id
    path: str
    relations: list[_Relation] = []


class _Entry(_Row, kw_only=True):
    componentId: str
    branchId: Id = ""
    rows: list[_Row] = []
    metadata: dict[str, Any] | list[dict[str, Any]] = {}

    @property
    def parent(self) -> _Relation | None:
        return next((relation for relation in self.relations if relation.type in _PARENT_RELATIONS), None)


class _Manifest(Struct):
    branches: list[_Row]
    configurations: list[_Entry] = []


class Directory:
    def __init__(self, source: Source, bundle: Bundle) -> None:
        self._source, self._bundle = source, bundle
        manifest = shaped(source.data(MANIFEST, object), _Manifest)
        is_default = [b for b in manifest.branches if source.optional(Path(b.path, "meta.json")).get("isDefault")]
        branch = next(iter(is_default or [b for b in manifest.branches if b.path == "main"] or manifest.branches))
        for other in manifest.branches:
            if other is not branch:
                bundle.report.leave_out(subject("branch", other.path), "Only the default branch is imported.")
        self._branch = Path(branch.path)
        self._entries = [entry for entry in manifest.configurations if str(entry.branchId) in (str(branch.id), "")]
        self._entries += self._untracked()
        self._by_key = {key_of(entry.componentId, entry.id): entry for entry in self._entries}
        self._by_path = {entry.path: entry for entry in self._entries if not entry.parent}

    def configs(self) -> list[Config]:
        configs: dict[str, Config] = {}
        for entry in self._entries:
            with self._bundle.attempt(subject("configuration", entry.path)):
                configs[key_of(entry.componentId, entry.id)] = self._read(entry)
        for key, config in configs.items():
            self._link(self._by_key[key], config, configs)
        return list(configs.values())

    def _untracked(self) -> list[_Entry]:
        """Transformations that were added by hand and never pushed."""
        known, found = {Path(entry.path) for entry in self._entries}, []
        for component in self._source.children(self._branch / "transformation"):
            for folder in self._source.children(component):
                path = folder.relative_to(self._branch)
                if path not in known and self._source.within(folder).is_dir():
                    found.append(_Entry(folder.name, path.as_posix(), componentId=component.name))
        return found

    def _folder(self, entry: _Entry) -> Path:
        relation = entry.parent
        if relation and (parent := self._by_key.get(key_of(relation.componentId, relation.configId))):
            row = next((row.path for row in parent.rows if str(row.id) == str(relation.rowId)), "")
            if self._source.has(nested := self._branch / parent.path / row / entry.path):
                return nested
        return self._branch / entry.path

    def _read(self, entry: _Entry) -> Config:
        folder = self._folder(entry)
        config = _read_config(self._source, folder, entry.componentId, str(entry.id))
        config.folder = folder_in(entry.metadata)
        if entry.componentId in _WITH_ROWS or entry.componentId in LANGUAGES:
            config.rows = [
                _read_config(self._source, folder / row.path, entry.componentId, str(row.id), is_row=True)
                for row in entry.rows
            ]
        if entry.componentId in LANGUAGES:
            config.body = self._resolved(config.body)
        tasks = config.body.get("tasks")
        for task in tasks if isinstance(tasks, list) else ():
            match task:
                case {"task": {"configPath": str(path)} as target} if path in self._by_path:
                    target |= {"componentId": self._by_path[path].componentId, "configId": self._by_path[path].id}
        return config

    def _resolved(self, value: Any) -> Any:
        """The value with the ids of buckets in place of the paths that `kbc` writes for them."""
        if isinstance(value, dict):
            return {key: self._resolved(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self._resolved, value))
        return _DEFAULT_BUCKET.sub(self._bucket, value) if isinstance(value, str) else value

    def _bucket(self, found: re.Match[str]) -> str:
        if not (entry := self._by_path.get(found[1])):
            raise InvalidInput(f"It reads the bucket of {found[1]}, which the manifest does not list.")
        return f"in.c-{entry.componentId.replace('.', '-')}-{entry.id}"

    def _link(self, entry: _Entry, config: Config, configs: dict[str, Config]) -> None:
        """Puts the manifest's relations into the bodies, where the API has them."""
        if entry.componentId == SHARED_CODE:
            for row, listed in zip(config.rows, entry.rows, strict=True):
                row.body[LINK_PATH] = listed.path
        if (relation := entry.parent) and (parent := configs.get(key_of(relation.componentId, relation.configId))):
            if entry.componentId == SCHEDULER:
                config.body["target"] = {"componentId": parent.component, "configurationId": parent.id}
                return
            parent = next((row for row in parent.rows if row.id == str(relation.rowId)), parent)
            parent.body["variables_id"] = config.id
            for listed in entry.rows:
                if any(each.type == "variablesValuesFor" for each in listed.relations):
                    parent.body["variables_values_id"] = listed.id


# The files of one configuration, as `kbc` and as `kbagent` lay them out

_WITH_ROWS = (VARIABLES, SHARED_CODE)
LINK_PATH = "path"  # in the body of a row of shared code: how a link names it
_NEEDED = (*LANGUAGES, *_WITH_ROWS, SCHEDULER, ORCHESTRATOR, FLOW)  # the bodies of others may hold secrets
_CODE_FILES = ("code.sql", "code.py", "code.r", "code.R", "code.txt", "code.jl")
_ITEM_EDGE = re.compile(
    r"^[ \t]*(?:(?:--|#|//)[ \t]*(\{\{:[^}\n]+\}\})|/\*[ \t]*=+[ \t]*STATEMENT[ \t]*=+[ \t]*\*/)[ \t]*$", re.MULTILINE
)
_OWN_KEYS = ("version", "name", "description", "input", "output", "is_disabled", "_keboola", "_configuration_extra")


def _read_config(source: Source, folder: Path, component: str, id: str, is_row: bool = False) -> Config:
    config = Config(component, id, folder.name, {})
    if source.has(folder / "_config.yml"):
        if component in _NEEDED:
            _read_kbagent(source, folder, config)
    elif source.first(folder, "meta.json", "config.json"):
        _read_kbc(source, folder, config, is_row)
    else:
        raise NotFound(f"{folder} holds no configuration.")
    if description := source.first(folder, "description.md", "_description.md"):
        config.description = source.text(description).removesuffix("\n")
    return config


def _read_kbc(source: Source, folder: Path, config: Config, is_row: bool) -> None:
    meta = source.optional(folder / "meta.json")
    config.name, config.is_disabled = str(meta.get("name") or config.name), bool(meta.get("isDisabled"))
    if config.component not in _NEEDED:
        return
    config.body = body = source.optional(folder / "config.json")
    if blocks := _folders(source, folder / "blocks"):
        codes = [
            [{"name": _name(source, c), "script": _code(source, c, config.component)} for c in _folders(source, b)]
            for b in blocks
        ]
        _set_parameter(
            body, "blocks", [{"name": _name(source, b), "codes": c} for b, c in zip(blocks, codes, strict=True)]
        )
    if is_row and config.component == SHARED_CODE:
        body["code_content"] = _code(source, folder, config.component)
    if phases := _folders(source, folder / "phases"):
        body["phases"] = [source.optional(phase / "phase.json") | {"id": phase.name} for phase in phases]
        tasks = [task for phase in phases for task in _folders(source, phase)]
        body["tasks"] = [source.optional(task / "task.json") | {"phase": task.parent.name} for task in tasks]


def _read_kbagent(source: Source, folder: Path, config: Config) -> None:
    data = source.optional(folder / "_config.yml")
    config.name, config.description = str(data.get("name") or config.name), str(data.get("description") or "")
    config.is_disabled = bool(data.get("is_disabled"))
    body = {key: value for key, value in data.items() if key not in _OWN_KEYS}
    config.body = body = body | shaped(data.get("_configuration_extra") or {}, dict[str, Any])
    if storage := {side: data[side] for side in ("input", "output") if data.get(side)}:
        body["storage"] = storage
    if script := source.first(folder, "transform.sql", "transform.py"):
        blocks = [
            {"name": b.name, "codes": [{"name": c.name, "script": _items(c.script, config.component)} for c in b.codes]}
            for b in parse_script(source.text(script))
        ]
        _set_parameter(body, "blocks", blocks)
    if source.has(folder / "pyproject.toml"):
        try:
            project = shaped(tomllib.loads(source.text(folder / "pyproject.toml")).get("project", {}), dict[str, Any])
        except tomllib.TOMLDecodeError as error:
            raise DamagedFile(f"{folder}/pyproject.toml cannot be read: {error}") from error
        _set_parameter(body, "packages", project.get("dependencies", []))


def _set_parameter(body: dict[str, Any], name: str, value: object) -> None:
    body["parameters"] = shaped(body.get("parameters") or {}, dict[str, Any]) | {name: value}


def _folders(source: Source, parent: Path) -> list[Path]:
    return [child for child in source.children(parent) if source.within(child).is_dir()]


def _name(source: Source, folder: Path) -> str:
    return str(source.optional(folder / "meta.json").get("name") or folder.name)


def _code(source: Source, folder: Path, component: str) -> list[str]:
    return _items(source.text(source.first(folder, *_CODE_FILES) or folder / "code.sql").removesuffix("\n"), component)


def _items(text: str, component: str) -> list[str]:
    """A link is an item of its own, and a STATEMENT marker ends one."""
    first, *rest = _ITEM_EDGE.split(text)
    items = [item.strip("\n") for item in (first, *rest) if item and item.strip()] if rest else [text]
    return [each for item in items for each in _apart(item)] if component == Language.DUCKDB.component_id else items


def _apart(sql: str) -> list[str]:
    """The items that were joined by blank lines. Keboola's DuckDB orders them one by one."""
    ends = [token.end for token in tokenize(sql) if token.word == ";" and sql.startswith("\n\n", token.end)]
    return [sql[start + 2 : end] for start, end in pairwise([-2, *ends, len(sql)])]
