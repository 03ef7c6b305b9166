"""A Keboola configuration as its API has it. Each of the three formats is read into this."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import Struct

from tablemill.interop.source import Source, shaped
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.migration import subject

VARIABLES, SHARED_CODE, SCHEDULER = "keboola.variables", "keboola.shared-code", "keboola.scheduler"
ORCHESTRATOR, FLOW = "keboola.orchestrator", "keboola.flow"
FOLDER_KEY = "KBC.configuration.folderName"
LANGUAGES = {language.component_id: language for language in Language.in_keboola()}
_NOUNS = {VARIABLES: "variables", SHARED_CODE: "shared code", SCHEDULER: "schedule", ORCHESTRATOR: "flow", FLOW: "flow"}

Id = str | int


@dataclass
class Config:
    component: str
    id: str
    name: str
    body: dict[str, Any]
    description: str = ""
    folder: str = ""
    is_disabled: bool = False
    rows: list["Config"] = field(default_factory=list)

    @property
    def key(self) -> str:
        return key_of(self.component, self.id)

    @property
    def subject(self) -> str:
        return subject(
            "transformation" if self.component in LANGUAGES else _NOUNS.get(self.component, "configuration"), self.name
        )


def key_of(component: str, id: Id) -> str:
    """Names one configuration. Its id alone would not, being unique only within its component."""
    return f"{component}/{id}"


def folder_in(metadata: Any) -> str:
    entries = {str(each.get("key")): each.get("value") for each in metadata} if isinstance(metadata, list) else metadata
    return str(entries.get(FOLDER_KEY) or "")


class _Wrapped(Struct):
    id: Id = ""
    name: str = ""
    description: str = ""
    isDisabled: bool = False
    componentId: str = ""
    component_id: str = ""
    configuration: dict[str, Any] = {}
    metadata: list[dict[str, Any]] | dict[str, Any] = {}
    rows: list["_Wrapped"] = []


def read_json(path: Path, language: Language | None) -> list[Config]:
    """One configuration or its bare body, or a list of configurations, or of components with theirs."""
    data: Any = Source(path.parent).data(path.name, object)
    if isinstance(data, dict) and "status" in data and "data" in data:  # as `kbagent --json` prints it
        data = data["data"]
    found = []
    for entry in shaped(data if isinstance(data, list) else [data], list[dict[str, Any]]):
        if "configurations" in entry:
            found += [(str(entry.get("id")), each) for each in shaped(entry["configurations"], list[_Wrapped])]
        elif "configuration" in entry or "rows" in entry:
            found.append(("", shaped(entry, _Wrapped)))
        elif "parameters" in entry or "storage" in entry:
            found.append(("", _Wrapped(configuration=entry)))
        else:
            raise InvalidInput(f"{path.name} holds something that is no Keboola configuration.")
    return [
        _config(each, component or each.componentId or each.component_id or _component(each, language), path.stem, at)
        for at, (component, each) in enumerate(found)
    ]


def _config(wrapped: _Wrapped, component: str, name: str, number: int) -> Config:
    id, rows = str(wrapped.id or f"#{number}"), [_config(row, component, "", at) for at, row in enumerate(wrapped.rows)]
    facts = (wrapped.description, folder_in(wrapped.metadata), wrapped.isDisabled)
    return Config(component, id, wrapped.name or name or id, wrapped.configuration, *facts, rows)


def _component(wrapped: _Wrapped, language: Language | None) -> str:
    """Guesses the component from the body. That of a transformation does not show its language."""
    telltales = {"variables": VARIABLES, "componentId": SHARED_CODE, "schedule": SCHEDULER, "phases": ORCHESTRATOR}
    body = wrapped.configuration
    if "blocks" not in shaped(body.get("parameters") or {}, dict[str, Any]):
        if told := next((component for key, component in telltales.items() if key in body), None):
            return told
        if body.get("parameters") or "storage" not in body:
            return "an unnamed component"
    if language is None or not language.component_id:
        raise InvalidInput(
            f"The file does not say which backend it is for. Name one: {', '.join(Language.in_keboola())}."
        ).with_command_hint("The option is --backend.")
    return language.component_id
