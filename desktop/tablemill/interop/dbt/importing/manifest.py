"""What dbt writes to `target/manifest.json`, as far as an import needs it."""

from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct, field

from tablemill.interop.source import Source, shaped
from tablemill.model.errors import DamagedFile, InvalidInput, NotFound
from tablemill.model.languages import Language
from tablemill.model.migration import subject

T = TypeVar("T")

LANGUAGES = (Language.DUCKDB, Language.SNOWFLAKE, Language.BIGQUERY)  # each has its adapter's name
_PROJECT, _MANIFEST = Path("dbt_project.yml"), "manifest.json"


class Config(Struct):
    materialized: str = ""
    unique_key: str | list[str] | None = None
    incremental_strategy: str | None = None
    pre_hook: list[Any] = field(default_factory=list, name="pre-hook")
    post_hook: list[Any] = field(default_factory=list, name="post-hook")
    sql_header: str | None = None
    contract: dict[str, Any] = {}
    # Of a seed:
    column_types: dict[str, str] = {}
    delimiter: str = ","
    quote_columns: bool | None = None
    # Of a snapshot:
    strategy: str | None = None
    updated_at: str | None = None
    check_cols: str | list[str] | None = None
    hard_deletes: str | None = None
    invalidate_hard_deletes: bool | None = None
    dbt_valid_to_current: str | None = None
    snapshot_meta_column_names: dict[str, str | None] | None = None
    # Of a test:
    severity: str = "ERROR"
    where: str | None = None
    fail_calc: str = "count(*)"
    error_if: str = "!= 0"

    @property
    def keys(self) -> list[str]:
        """Each is a column or an expression."""
        return [self.unique_key] if isinstance(self.unique_key, str) else self.unique_key or []


class _Dependencies(Struct):
    nodes: list[str] = []
    macros: list[str] = []


class _Described(Struct):
    description: str = ""


class GenericTest(Struct):
    name: str
    namespace: str | None = None  # the package that it comes from
    kwargs: dict[str, Any] = {}


class Node(Struct):
    """A model, snapshot, seed, source or test."""

    unique_id: str
    resource_type: str
    name: str
    package_name: str = ""
    original_file_path: str = ""
    version: str | int | float | None = None
    description: str = ""
    columns: dict[str, _Described] = {}
    config: Config = field(default_factory=Config)
    depends_on: _Dependencies = field(default_factory=_Dependencies)
    schema: str = ""
    relation_name: str | None = None  # how compiled SQL spells its table
    source_name: str = ""
    language: str = "sql"
    raw_code: str = ""
    compiled_code: str | None = None
    compiled_sql: str | None = None  # as dbt called it before 1.3
    test_metadata: GenericTest | None = None
    attached_node: str | None = None

    @property
    def sql(self) -> str:
        return self.compiled_code or self.compiled_sql or ""

    @property
    def title(self) -> str:
        return self.name if self.version is None else f"{self.name}_v{self.version}"

    @property
    def subject(self) -> str:
        return subject(self.resource_type, f"{self.source_name}.{self.name}" if self.source_name else self.title)

    @property
    def is_built(self) -> bool:
        """Whether dbt makes a table or a view of its query."""
        return self.resource_type in ("model", "snapshot") and self.config.materialized != "ephemeral"


class _Metadata(Struct):
    project_name: str | None = None
    adapter_type: str | None = None
    invocation_id: str | None = None


class _Macro(Struct):
    macro_sql: str = ""


class Manifest(Struct):
    metadata: _Metadata
    nodes: dict[str, Node] = {}
    sources: dict[str, Node] = {}
    macros: dict[str, _Macro] = {}
    exposures: dict[str, Any] = {}
    metrics: dict[str, Any] = {}
    semantic_models: dict[str, Any] = {}
    unit_tests: dict[str, Any] = {}
    functions: dict[str, Any] = {}


class _RunResults(Struct):
    metadata: _Metadata
    args: dict[str, Any] = {}


class CompiledProject(NamedTuple):
    name: str
    manifest: Manifest
    source: Source
    is_full_refresh: bool  # then no incremental model was compiled to add to its table

    @property
    def language(self) -> Language | None:
        """That of its adapter, if it runs here."""
        return next((each for each in LANGUAGES if each.value == self.manifest.metadata.adapter_type), None)

    def file_of(self, node: Node) -> Path:
        is_own = node.package_name == self.name
        package = Path() if is_own else Path("dbt_packages", node.package_name)
        return package / node.original_file_path.replace("\\", "/")


def read_compiled_project(path: Path) -> CompiledProject:
    """`path` is the project's folder, its target folder or the manifest in that."""
    path = path.resolve()
    if not path.exists():
        raise NotFound(f"There is no {path}.")
    here = path if path.is_dir() else path.parent
    source = Source(next((each for each in (here, here.parent) if (each / _PROJECT).exists()), here))
    settings, file = source.optional(_PROJECT), path if path.suffix == ".json" else here / _MANIFEST
    if here == source.root and not file.exists():
        file = here / str(settings.get("target-path") or "target") / _MANIFEST
    if not source.has(file):
        advice = "Run dbt compile in it first" if settings else f"Choose the folder that holds {_PROJECT}"
        raise NotFound(f"{source.root} has no compiled {_MANIFEST}. {advice}.")
    manifest, results = _decoded(source, file, Manifest), file.with_name("run_results.json")
    built = [node for node in manifest.nodes.values() if node.is_built]
    if waiting := [node.title for node in built if not node.sql]:
        count = f"{len(waiting)} of the project's {len(built)} models, such as {waiting[0]}"
        raise InvalidInput(f"dbt has not compiled {count}. Run dbt compile on the whole project, and import again.")
    run = _decoded(source, results, _RunResults) if source.has(results) else None
    is_full = run and run.metadata.invocation_id == manifest.metadata.invocation_id and run.args.get("full_refresh")
    name = manifest.metadata.project_name or str(settings.get("name") or source.root.name)
    return CompiledProject(name, manifest, source, bool(is_full))


def _decoded(source: Source, file: Path, shape: type[T]) -> T:
    try:
        return shaped(msgspec.json.decode(source.text(file)), shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise DamagedFile(f"{file} is not as dbt writes it: {error}") from error
