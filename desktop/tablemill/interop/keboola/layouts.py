"""The files of one configuration, as `kbc` and as `kbagent` lay them out."""

import re
import tomllib
from pathlib import Path
from typing import Any

from tablemill.interop.keboola.configs import FLOW, LANGUAGES, ORCHESTRATOR, SCHEDULER, SHARED_CODE, VARIABLES, Config
from tablemill.interop.source import Source, shaped
from tablemill.model.errors import DamagedFile, NotFound
from tablemill.model.markers import parse_script

WITH_ROWS = (VARIABLES, SHARED_CODE)
LINK_PATH = "path"  # in the body of a row of shared code: how a link names it
_NEEDED = (*LANGUAGES, *WITH_ROWS, SCHEDULER, ORCHESTRATOR, FLOW)  # the bodies of others may hold secrets
_CODE_FILES = ("code.sql", "code.py", "code.r", "code.R", "code.txt", "code.jl")
_ITEM_EDGE = re.compile(
    r"^[ \t]*(?:(?:--|#|//)[ \t]*(\{\{:[^}\n]+\}\})|/\*[ \t]*=+[ \t]*STATEMENT[ \t]*=+[ \t]*\*/)[ \t]*$", re.MULTILINE
)
_OWN_KEYS = ("version", "name", "description", "input", "output", "is_disabled", "_keboola", "_configuration_extra")


def read_config(source: Source, folder: Path, component: str, id: str, is_row: bool = False) -> Config:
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
        codes = [[{"name": _name(source, c), "script": _code(source, c)} for c in _folders(source, b)] for b in blocks]
        _set_parameter(
            body, "blocks", [{"name": _name(source, b), "codes": c} for b, c in zip(blocks, codes, strict=True)]
        )
    if is_row and config.component == SHARED_CODE:
        body["code_content"] = _code(source, folder)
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
            {"name": block.name, "codes": [{"name": code.name, "script": _items(code.script)} for code in block.codes]}
            for block in parse_script(source.text(script))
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


def _code(source: Source, folder: Path) -> list[str]:
    return _items(source.text(source.first(folder, *_CODE_FILES) or folder / "code.sql").removesuffix("\n"))


def _items(text: str) -> list[str]:
    """A link is an item of its own, and a STATEMENT marker ends one."""
    first, *rest = _ITEM_EDGE.split(text)
    return [item.strip("\n") for item in (first, *rest) if item and item.strip()] if rest else [text]
