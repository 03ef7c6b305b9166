"""Makes one transformation of a dbt project, with a code for each model in the order of their dependencies."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec import structs

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax.tokens import TokenKind, tokenize
from tablemill.interop.bundle import Bundle
from tablemill.interop.dbt.importing import history
from tablemill.interop.dbt.importing.data_tests import as_check, as_script
from tablemill.interop.dbt.importing.full_query import full_query
from tablemill.interop.dbt.importing.manifest import LANGUAGES, CompiledProject, Node
from tablemill.interop.dbt.importing.names import Names
from tablemill.interop.dbt.importing.seeds import Seed, seed_relation
from tablemill.model.errors import DamagedFile, InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.migration import Report, subject
from tablemill.model.names import one_line, unused_name
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.model.variables import PLACEHOLDER

_PLAIN = ("view", "table", "materialized_view", "dynamic_table", "incremental", "snapshot")
_BY_KEY = (None, "merge", "delete+insert")  # the incremental strategies that a unique_key counts for


class Converted(NamedTuple):
    document: Transformation
    seeds: list[Seed]
    report: Report


def converted(project: CompiledProject, language: Language | None, bucket: str) -> Converted:
    """Its seeds go to the bucket `in.c-<bucket>`, and its models to `out.c-<bucket>`."""
    if language is None or language not in LANGUAGES:
        adapter, choices = project.manifest.metadata.adapter_type, ", ".join(LANGUAGES)
        refusal = InvalidInput(f"It is written for {adapter}. Name the dialect to read it in: {choices}.")
        raise refusal.with_command_hint("The option is --backend.")
    return _Converter(project, language, bucket).converted()


class _Converter:
    def __init__(self, project: CompiledProject, language: Language, bucket: str) -> None:
        self._project, self._language, self._bundle = project, language, Bundle()
        self._report, self._nodes = self._bundle.report, project.manifest.nodes | project.manifest.sources
        self._names = Names(self._nodes.values(), language, bucket)
        self._codes: list[tuple[str, Code]] = []  # each after the name of its block
        self._inputs: dict[str, InputMapping] = {}  # by the id of the node, like the outputs
        self._outputs: dict[str, OutputMapping] = {}

    def converted(self) -> Converted:
        for node in self._in_order():
            with self._bundle.attempt(node.subject):
                self._take_model(node)
        for node in self._of_type("test"):
            with self._bundle.attempt(node.subject):
                self._take_test(node)
        seeds = list(self._seeds())
        self._note_the_rest()
        grouped = groupby(self._codes, lambda pair: pair[0])
        document = Transformation(
            "",
            one_line(self._project.name),
            self._description(),
            language=self._language,
            inputs=tuple(self._inputs.values()),
            outputs=tuple(self._outputs.values()),
            blocks=tuple(Block(name, tuple(code for _, code in group)) for name, group in grouped),
            literal_braces=any(PLACEHOLDER.search(code.script) for _, code in self._codes),
        )
        return Converted(document, seeds, self._report)

    def _of_type(self, resource_type: str) -> list[Node]:
        return [node for _, node in sorted(self._nodes.items()) if node.resource_type == resource_type]

    def _in_order(self) -> Iterator[Node]:
        """It stays in one folder as long as it can, since a folder becomes a block."""
        built = {id: node for id, node in self._nodes.items() if node.is_built and id in self._names.staged}
        order = TopologicalSorter(
            {id: (set(self._names.read_by(n.sql)) & built.keys()) - {id} for id, n in built.items()}
        )
        try:
            order.prepare()
        except CycleError as error:
            raise DamagedFile(f"These models read each other in a cycle: {', '.join(error.args[1])}.") from error
        ready, block = list(order.get_ready()), ""
        while ready:
            ready.remove(
                id := min(ready, key=lambda id: (self._block_of(built[id]) != block, self._block_of(built[id]), id))
            )
            block = self._block_of(built[id])
            yield built[id]
            order.done(id)
            ready += order.get_ready()

    def _block_of(self, node: Node) -> str:
        folders = PurePosixPath(node.original_file_path.replace("\\", "/")).parts[:-1]
        own = folders[:2][-1] if folders else "models"
        return own if node.package_name == self._project.name else node.package_name

    def _take_model(self, node: Node) -> None:
        if node.language != "sql":
            raise InvalidInput(f"It is written in {node.language.capitalize()}, and only SQL is imported.")
        id, config, names = node.unique_id, node.config, self._names
        sql = full_query(node, self._project)
        if id in names.read_by(sql):
            raise InvalidInput(
                "It reads its own table. If it need not, run dbt compile --full-refresh and import again."
            )
        self._require(read := names.read_by(sql))
        table, query = names.spelled(names.staged[id]), _closed(names.in_script(sql), self._language)
        is_merged = config.materialized == "incremental" and config.keys and config.incremental_strategy in _BY_KEY
        if is_snapshot := node.resource_type == "snapshot":
            script = history.snapshot(table, names.working_table(node, "now"), query, config, self._language)
        elif is_merged:
            script = history.merged_by_key(table, names.working_table(node, "now"), query, config.keys, self._language)
        else:
            script = f"create table {table} as\n{query};"
        table_id = str(names.table_ids[id])
        self._read(read)
        if is_snapshot or is_merged:
            self._inputs[id] = InputMapping(table_id, names.staged[id], optional=True)
        self._outputs[id] = OutputMapping(names.staged[id], table_id, description=node.description.strip())
        self._add_code(self._block_of(node), names.table_ids[id].name, f"{self._heading(node)}\n{script}")
        for text in self._differences(node, table_id if id in self._inputs else None):
            self._report.note(node.subject, text)

    def _differences(self, node: Node, history_table: str | None) -> Iterator[str]:
        config, source = node.config, self._project.source
        if history_table:
            kept = "It keeps each version of a row"
            kept = (
                kept if node.resource_type == "snapshot" else "It is incremental, and keeps every key that it has had"
            )
            yield f"{kept}, from its first run here. To go on from dbt's rows, load them into {history_table}."
        elif config.materialized == "incremental":
            yield "It is incremental, but not by a key. So each run builds it anew, as dbt's --full-refresh does."
        if config.materialized not in _PLAIN:
            yield f"Its materialization is {config.materialized}. Here it is a table."
        extras = {"pre-hook": config.pre_hook, "post-hook": config.post_hook, "sql_header": config.sql_header}
        for name in (name for name, value in (extras | {"contract": config.contract.get("enforced")}).items() if value):
            yield f"Its {name} does not come over."
        file = self._project.file_of(node)
        is_own_file = node.resource_type == "model" and node.package_name == self._project.name and node.raw_code
        if is_own_file and source.has(file) and source.text(file).split() != node.raw_code.split():
            yield f"{file.as_posix()} has changed since dbt compiled it. Run dbt compile, and import again."

    def _take_test(self, test: Node) -> None:
        names = self._names
        read = names.read_by(test.sql) or [names.same_as.get(id, id) for id in test.depends_on.nodes]
        self._require(read := [id for id in read if id in names.staged])
        for node in (self._nodes[id] for id in read if self._nodes[id].source_name and id not in self._inputs):
            raise InvalidInput(f"No model reads the source {node.source_name}.{node.name}.")
        if found := as_check(test, names, self._outputs, self._language):
            output = self._outputs[found[0]]
            self._outputs[found[0]] = structs.replace(output, checks=(*output.checks, found[1]))
            return
        if not test.sql:
            raise InvalidInput("dbt has not compiled it. Run dbt compile, and import again.")
        only_warns = test.config.severity.upper() != "ERROR"
        self._read(read)
        self._add_code("tests", test.name, as_script(test, names.in_script(test.sql), self._language), only_warns)
        if only_warns:
            self._report.note(test.subject, "It only warns, and a check here stops the job. So its code is disabled.")

    def _require(self, read: list[str]) -> None:
        for node in (self._nodes[id] for id in read if self._nodes[id].is_built and id not in self._outputs):
            raise InvalidInput(f"It reads {node.title}, which did not come over.")

    def _read(self, read: list[str]) -> None:
        for id in (id for id in read if id not in self._outputs):
            self._inputs[id] = InputMapping(str(self._names.table_ids[id]), self._names.staged[id])

    def _add_code(self, block: str, name: str, script: str, disabled: bool = False) -> None:
        name = unused_name(one_line(name), (code.name for _, code in self._codes))
        self._codes.append((one_line(block), Code(name, script, disabled)))

    def _heading(self, node: Node) -> str:
        lines = [self._project.file_of(node).as_posix(), *_described(node).splitlines()]
        return "\n".join(f"-- {line}".rstrip() for line in lines)

    def _seeds(self) -> Iterator[Seed]:
        for node in (node for node in self._of_type("seed") if node.unique_id in self._names.table_ids):
            with self._bundle.attempt(node.subject):
                relation = seed_relation(self._project.source.text(self._project.file_of(node)), node, self._language)
                yield Seed(self._names.table_ids[node.unique_id], _described(node), relation)

    def _description(self) -> str:
        sources = (node for node in self._of_type("source") if node.unique_id in self._inputs)
        lines = [f"{self._inputs[n.unique_id].source}: {text}" for n in sources if (text := _described(n))]
        return "\n".join([f"The models of the dbt project {self._project.name}.", *lines])

    def _note_the_rest(self) -> None:
        manifest, title = self._project.manifest, subject("project", self._project.name)
        for node in self._of_type("model"):
            if not node.is_built:
                self._report.note(node.subject, "It is ephemeral, so it stands inside the models that read it.")
        spelling = (
            ", with its columns in the letter case that they have there"
            * dialect_of(self._language).folds_names_to_upper
        )
        for node in (node for node in self._of_type("source") if node.unique_id in self._inputs):
            table_id = self._inputs[node.unique_id].source
            self._report.note(node.subject, f"{table_id} stands for {node.relation_name}{spelling}.")
        others = {
            "on-run hook": self._of_type("operation"),
            "exposure": manifest.exposures,
            "metric": manifest.metrics,
            "semantic model": manifest.semantic_models,
            "unit test": manifest.unit_tests,
            "function": manifest.functions,
            "query for analysis": self._of_type("analysis"),
        }
        if listed := [f"{noun} ({len(parts)})" for noun, parts in others.items() if parts]:
            self._report.leave_out(title, f"These have no counterpart here: {', '.join(listed)}.")


def _described(node: Node) -> str:
    columns = (f"{name}: {one_line(each.description)}" for name, each in node.columns.items() if each.description)
    return "\n".join(filter(None, [node.description.strip(), *columns]))


def _closed(query: str, language: Language) -> str:
    """The query in such a way that a semicolon or a bracket can follow it."""
    query = query.strip().removesuffix(";")
    return query + "\n" * any(token.kind is TokenKind.COMMENT for token in list(tokenize(query, language))[-1:])
