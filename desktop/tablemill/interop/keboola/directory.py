"""Reads the folder that `kbc` or `kbagent sync` keeps. Both have the same manifest, which holds the ids."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from tablemill.interop.bundle import Bundle
from tablemill.interop.keboola import layouts
from tablemill.interop.keboola.configs import LANGUAGES, SCHEDULER, SHARED_CODE, Config, Id, folder_in, key_of
from tablemill.interop.source import Source, shaped
from tablemill.model.errors import InvalidInput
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
        config = layouts.read_config(self._source, folder, entry.componentId, str(entry.id))
        config.folder = folder_in(entry.metadata)
        if entry.componentId in layouts.WITH_ROWS or entry.componentId in LANGUAGES:
            config.rows = [
                layouts.read_config(self._source, folder / row.path, entry.componentId, str(row.id), is_row=True)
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
        """With ids in place of the paths that `kbc` writes for buckets and shared code."""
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
                row.body[layouts.LINK_PATH] = listed.path
        if (relation := entry.parent) and (parent := configs.get(key_of(relation.componentId, relation.configId))):
            if entry.componentId == SCHEDULER:
                config.body["target"] = {"componentId": parent.component, "configurationId": parent.id}
                return
            parent = next((row for row in parent.rows if row.id == str(relation.rowId)), parent)
            parent.body["variables_id"] = config.id
            for listed in entry.rows:
                if any(each.type == "variablesValuesFor" for each in listed.relations):
                    parent.body["variables_values_id"] = listed.id
