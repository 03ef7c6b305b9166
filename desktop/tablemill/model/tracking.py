"""What Python scripts log to MLflow: runs, and versions of registered models."""

import re

from msgspec import Struct

# A version of a registered model: by its number, its stage, "latest" or an alias.
MODEL_URI = re.compile(r"models:/(?P<name>[^/{}%]+?)(?:@(?P<alias>[\w-]+)|/(?P<version>\w+))(?:/[^{}%]*)?")


class TrackedRun(Struct, frozen=True):
    id: str
    experiment_id: int
    name: str
    parameters: dict[str, str]
    metrics: dict[str, float | None]  # the last value of each; None if it is not a number

    def values(self) -> list[tuple[str, str, str]]:
        """The kind, name and text of each metric and parameter."""
        metrics = [("Metric", name, "NaN" if n is None else f"{n:.15g}") for name, n in self.metrics.items()]
        return [*metrics, *(("Parameter", name, text) for name, text in self.parameters.items())]


class ModelVersion(Struct, frozen=True):
    name: str
    number: int
    created: int  # in milliseconds; MLflow counts from 1 again after a model is deleted


class TrackedJob(Struct, frozen=True, tag=True):
    """An entry that is published and undone with a job. What the job logged counts while Storage has this."""

    id: str


class Logged(Struct, frozen=True):
    """What a job that has run to its end did with MLflow."""

    entry: TrackedJob | None = None  # None if it changed nothing there
    read: dict[str, ModelVersion] = {}  # by the address in its script
    registered: tuple[ModelVersion, ...] = ()


class ModelAccess(Struct, frozen=True):
    """What a script's text tells of the models that it loads and registers."""

    uris: tuple[str, ...] = ()  # each fits `MODEL_URI`
    writes: frozenset[str] = frozenset()  # the names of models
    may_read_any: bool = False  # it searches, or works an address out as it runs
    may_write_any: bool = False
    logs: bool = False  # runs or models, which another script may search for

    @property
    def reads(self) -> set[str]:
        return set(map(_name_in, self.uris))

    @property
    def uris_of_others(self) -> list[str]:
        """Those of the models that it does not change itself."""
        return [uri for uri in self.uris if _name_in(uri) not in self.writes]

    def needs(self, other: "ModelAccess") -> bool:
        return not other.writes.isdisjoint(self.reads - self.writes)

    def may_need(self, other: "ModelAccess") -> bool:
        is_named = bool(self.uris) and (other.may_write_any or not other.writes.isdisjoint(self.reads))
        return is_named or (self.may_read_any and other.logs)


def _name_in(uri: str) -> str:
    return MODEL_URI.sub(r"\g<name>", uri)
