"""Turns one transformation into models and tests. A query keeps its text: what it reads is put above it as CTEs."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from itertools import pairwise

from msgspec.structs import replace

from tablemill.dialects import dialect_of
from tablemill.dialects.abort import ABORT_VARIABLE
from tablemill.dialects.syntax import commands
from tablemill.dialects.syntax.statements import Statement, split_statements
from tablemill.dialects.syntax.tokens import TokenKind, code_tokens, tokenize
from tablemill.engine.resolving import place_in, resolve
from tablemill.interop.dbt.exporting import mappings
from tablemill.interop.dbt.exporting.declared_tables import QUERY_WORDS, DeclaredTable
from tablemill.interop.dbt.exporting.functions import Functions
from tablemill.interop.dbt.exporting.models import Model, Plan, Refused, Test, Variable
from tablemill.interop.dbt.exporting.translation import translated
from tablemill.model.checks import Check
from tablemill.model.column_types import duckdb_type
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping, expanded, is_pattern
from tablemill.model.names import CHANGE_TIME, TableId, match_name
from tablemill.model.tables import Table
from tablemill.model.transformation import Transformation
from tablemill.model.variables import PLACEHOLDER, filled
from tablemill.sql.bizzflow import MESSAGE_COLUMN, without_tr
from tablemill.sql.editor.keywords import has_alias
from tablemill.sql.editor.outline import Group, Items, outline, split_at, text_of, word_at
from tablemill.sql.plan.statements import Verb, plan_code

_NOT_IN_MODELS = {"identifier(", "query_table(", "information_schema.", "_session."}
_SCRIPTING_WORDS = ("BEGIN", "DECLARE", "EXECUTE", "IF", "CASE", "FOR", "WHILE", "LOOP", "REPEAT")
_TRANSACTION_WORDS = (["BEGIN"], ["BEGIN", "TRANSACTION"], ["COMMIT"], ["COMMIT", "TRANSACTION"])


class Planner:
    def __init__(self, document: Transformation, target: Language, tables: Mapping[str, Table | None]) -> None:
        """`tables` has every id that Storage holds or will hold."""
        self._document, self._language, self._target, self._tables = document, document.language, target, tables
        self._plan, self._functions = Plan(document), Functions(document.language)
        self._scope: dict[str, str] = {}  # the query, in the script's dialect, that each name stands for
        self._made: dict[str, Model] = {}
        self._declared: dict[str, DeclaredTable] = {}  # those of them that have a list of columns
        self._empty: set[Model] = set()  # declared, and nothing is inserted yet
        self._session: dict[str, str] = {}
        self._names = [column.name for table in tables.values() if table for column in table.columns]
        self._place = ""

    def plan(self) -> Plan:
        document = self._document
        if not document.language.is_sql:
            raise Refused(f"It is written in {document.language.label}, and only SQL becomes models.")
        for problem in resolve(document).problems:
            raise Refused(str(problem))
        self._take_inputs()
        for index, _, code in document.enabled_codes():
            script = self._marked(without_tr(code.script, self._language) if document.bizzflow else code.script)
            for statement in split_statements(script, self._language):
                place = place_in(document, index, 0)
                self._place = (
                    f'Block "{place.block}", code "{place.code}", line {script.count(chr(10), 0, statement.start) + 1}'
                )
                try:
                    self._take(statement, script)
                except Refused as error:
                    raise Refused(f"{self._place}: {error}") from error
        self._take_keys()
        self._note_decimals()
        outputs = (filled(mapping, document.variables) for mapping in document.outputs)
        models = [self._output(each) for mapping in outputs for each in expanded(mapping, self._made)]
        self._scope = {m.output.source: f"SELECT * FROM {self._plan.marker(m)}" for m in models if m.output}
        for model in models:
            self._take_checks(model)
        return self._plan

    def _take_inputs(self) -> None:
        values = self._document.variables
        for written in self._document.inputs:
            if PLACEHOLDER.search(written.source):
                self._plan.notes.append(f"The source {written.source} is fixed at the variable's default.")
            mapping = replace(filled(written, values), where_values=written.where_values)
            if not (found := expanded(mapping, self._tables)) and is_pattern(mapping.source):
                raise Refused(f"Storage has no table of {mapping.source}, so the sources cannot be named.")
            for each in found:
                each = replace(each, source=match_name(each.source, self._tables) or each.source)
                if each.optional and each.source not in self._tables:
                    self._plan.notes.append(f"Storage has no {each.source}, so the models do without that input.")
                    continue
                query = mappings.input_query(each, self._tables.get(each.source), self._plan)
                is_plain = query == f"SELECT * FROM {self._plan.marker(each.source)}"
                self._scope[each.destination] = query if is_plain else self._from_duckdb(query, self._language)

    def _marked(self, script: str) -> str:
        tokens = list(tokenize(script, self._language))
        starts = [token.start for token in tokens]

        def marker(found: re.Match[str]) -> str:
            kind = tokens[bisect_right(starts, found.start()) - 1].kind
            kinds = {TokenKind.STRING: "text", TokenKind.QUOTED_NAME: "name", TokenKind.SYMBOL: "bare"}
            is_variable = kind in kinds and found[1] in self._document.variables
            return self._plan.marker(Variable(found[1]), kinds[kind]) if is_variable else found[0]

        return PLACEHOLDER.sub(marker, script)

    def _take(self, statement: Statement, script: str) -> None:
        items = outline(statement.tokens)
        [planned] = plan_code(statement.text, self._language)
        words, write = [item.word for item in items], next(iter(planned.writes), None)
        if words[0] == "CALL" or (words[0] == "CREATE" and "PROCEDURE" in words[:5]):
            raise Refused("A procedure cannot be part of a model. Write its statements out.")
        if words[0] in _SCRIPTING_WORDS and words not in _TRANSACTION_WORDS:
            raise Refused(f"{words[0]} is scripting, which cannot be part of a model.")
        if planned.kind is commands.CreateFunction:
            self._functions.define(statement, script)
        elif write and planned.kind in (commands.CreateTable, commands.CreateView):
            self._create(write.table, items, script)
            self._names += [token.name for token in statement.tokens if token.name]
        elif write and words[0] == "INSERT" and words[1] not in ("OR", "OVERWRITE", "ALL", "FIRST"):
            self._insert(write.table, _after_name(items[1 + (words[1] == "INTO") :]), script)
        elif words[:3] == ["ALTER", "SESSION", "SET"]:
            self._configure(items[3:], script)
        elif write and write.verb is Verb.DROP:
            self._forget(write.table)
        elif words[0] == "SET" and ABORT_VARIABLE in words[1:3] and "=" in words[:-1]:
            value = script[items[words.index("=")].end : items[-1].end].strip()
            self._add_test(
                "abort", f"SELECT * FROM (SELECT {value} AS message) AS t WHERE COALESCE(message, 'null') <> ''"
            )
        elif words[0] in QUERY_WORDS and not write:
            self._take_bare_query(statement)
        elif planned.kind is commands.Invalid:
            raise Refused(f"The statement cannot be read as {self._language.label} SQL.")
        elif words not in _TRANSACTION_WORDS:
            what = f"{words[0]} of {write.table}" if write else " ".join(filter(None, words[:2]))
            raise Refused(f"{what} cannot be part of a model. Only CREATE and INSERT INTO can.")

    def _create(self, name: str, items: Items, script: str) -> None:
        words = [item.word for item in items]
        at = next(at for at, word in enumerate(words) if word in ("TABLE", "VIEW")) + 1
        if words[at : at + 3] == ["IF", "NOT", "EXISTS"]:
            if match_name(name, self._scope):
                return
            at += 3
        if self._plan.used_in(name):
            raise Refused("The name of its table has a variable in it.")
        rest, table = _after_name(items[at:]), DeclaredTable(name, self._language)
        if rest and isinstance(rest[0], Group):
            table.declare(rest[0], script)
            self._names += [column.name for column in table.columns]
            rest = rest[1:]
        elif len(rest) == 2 and rest[0].word == "LIKE":
            table, rest = self._declaration_of(rest[1].name or ""), ()
        head, *tail = split_at(rest, ["AS"])
        if any(item.word == "COLLATE" for item in head) or not (tail or table.columns):
            raise Refused(f"The table {name} has {text_of(script, head)}, which a model cannot have.")
        query = script[rest[len(head)].end : rest[-1].end].strip() if tail else ""
        if table.columns:
            query = table.filled_from(query, self._target, table.columns) if query else table.without_rows()
        model = self._add_model(name, self._query(query), table)
        model.is_view = "VIEW" in words[:at]
        if not tail:
            self._empty.add(model)
        if table.unsized:
            self._plan.notes.append(f"A model cannot declare the size of {', '.join(table.unsized)} in {name}.")

    def _insert(self, name: str, items: Items, script: str) -> None:
        """The table's model grows by the rows, unless something has read it as it was."""
        table = self._declaration_of(name)
        name = match_name(name, self._made) or name
        parts = [self._query(query) for query in table.inserted(items, script, self._target)]
        before, session = self._made[name], tuple(self._session.items())
        others = (part.sql for part in self._parts() if part is not before)
        is_read = any(before in self._plan.used_in(sql) for sql in (*parts, *others))
        if is_read or (before.session != session and before not in self._empty):
            self._add_model(name, _united(f"SELECT * FROM {self._plan.marker(before)}", *parts), table)
        else:
            before.sql = _united(*parts) if before in self._empty else _united(before.sql, *parts)
            before.session = session
            self._empty.discard(before)
            self._plan.models.remove(before)
            self._plan.models.append(before)

    def _declaration_of(self, name: str) -> DeclaredTable:
        if not (table := self._declared.get(match_name(name, self._declared) or "")):
            raise Refused(f"The columns of {name} are not declared. Give its CREATE TABLE a list of columns and types.")
        return table

    def _add_model(self, name: str, sql: str, table: DeclaredTable) -> Model:
        required = tuple(column.name for column in table.columns if column.is_required)
        model = Model(name, sql, self._place, is_created=True, required=required, session=(*self._session.items(),))
        self._forget(name)
        self._plan.models.append(model)
        self._made[name], self._scope[name] = model, f"SELECT * FROM {self._plan.marker(model)}"
        if table.columns and all(column.type for column in table.columns):
            self._declared[name] = table
        return model

    def _parts(self) -> list[Model | Test]:
        return [*self._plan.models, *self._plan.tests]

    def _configure(self, items: Items, script: str) -> None:
        """Snowflake builds each later model under the settings. Another target can only be in UTC."""
        for setting in split_at(items, [","]):
            name, value = setting[0].word, text_of(script, setting[2:])
            if self._target is self._language and len(setting) == 3 and not self._plan.used_in(value):
                self._session[name] = value
            elif (name, value.upper()) != ("TIMEZONE", "'UTC'"):
                raise Refused(f"A model in {self._target.label} cannot be built with {name} = {value}.")

    def _take_bare_query(self, statement: Statement) -> None:
        named = [token for token in statement.tokens if (token.name or "").lower() == MESSAGE_COLUMN]
        if not (self._document.bizzflow and named):
            self._plan.notes.append(f"{self._place}: a query that makes no table is left out.")
            return
        for level in ("ERROR", "WARNING"):
            query = f"SELECT * FROM (\n{statement.text}\n) AS t WHERE {named[0].text} LIKE '{level}%'"
            self._add_test(level.lower(), query, level == "WARNING")

    def _add_test(self, name: str, sql: str, is_warning: bool = False) -> None:
        self._plan.tests.append(Test(name, self._query(sql), is_warning))

    def _forget(self, name: str) -> None:
        if known := match_name(name, self._scope):
            if any(m.is_view and self._made.get(known) in self._plan.used_in(m.sql) for m in self._made.values()):
                raise Refused(f"{known} changes or is dropped after a view was made of it.")
            del self._scope[known]
            self._declared.pop(known, None)
            self._made.pop(known, None)

    def _query(self, sql: str, language: Language | None = None) -> str:
        language = language or self._language
        sql = self._with_storage_marked(self._functions.inlined(sql), language)
        tokens = code_tokens(sql, language)
        mentioned = {(b.name or "").lower() for a, b in pairwise([tokens[0], *tokens]) if a.word != "AS"}
        prefixes = {f"{(a.name or '').lower()}{b.word}" for a, b in pairwise(tokens) if b.word in (".", "(")}
        own_schema = {"main."} if dialect_of(language).is_native else set()
        for word in sorted(mentioned & {CHANGE_TIME} | prefixes & (_NOT_IN_MODELS | own_schema)):
            raise Refused(f"It uses {word.rstrip('(')}, which a model does not have.")
        quoted = dialect_of(language).quoted
        read = [f"{quoted(name)} AS ({rows})" for name, rows in self._scope.items() if name.lower() in mentioned]
        if read:
            body = f"SELECT * FROM (\n{sql}\n) AS result" if tokens[0].word == "WITH" else sql
            sql = "WITH " + ",\n     ".join(read) + f"\n\n{body}"
        return translated(sql, language, self._target, self._names)

    def _with_storage_marked(self, sql: str, language: Language) -> str:
        """Puts a marker in place of each table of Storage that the query names in full."""
        dialect = dialect_of(language)
        full_names = {".".join(dialect.full_name(TableId.parse(id))).lower(): id for id in self._tables}
        tokens, pieces, done = code_tokens(sql, language), [], 0
        for at, token in enumerate(tokens):
            is_dotted = at > 1 and tokens[at - 1].word == "."
            name = f"{tokens[at - 2].name}.{token.name}" if is_dotted else token.name or ""
            if id := full_names.get(name.lower()):
                first = at - 2 * is_dotted
                first -= 2 * (first > 1 and tokens[first - 1].word == ".")
                alias = "" if has_alias(tokens, at) else f" AS {dialect.quoted(id.rpartition('.')[2])}"
                pieces += [sql[done : tokens[first].start], self._plan.marker(id) + alias]
                done = token.end
        return "".join([*pieces, sql[done:]])

    def _output(self, mapping: OutputMapping) -> Model:
        """The table's own model, unless the load changes its rows or something else reads them as they were."""
        if (name := match_name(mapping.source, self._scope)) is None:
            raise Refused(f'The output mapping names "{mapping.source}", but no code creates that.')
        made = self._made.get(name)
        is_read = any(made in self._plan.used_in(part.sql) for part in self._parts())
        is_alone = sum(each.source.lower() == name.lower() for each in self._document.outputs) < 2
        mappings.check_output(mapping)
        if made and is_alone and not (mapping.primary_key or mapping.column_types or (mapping.incremental and is_read)):
            made.output, made.is_view = mapping, False
            return made
        if not made:
            table = dialect_of(self._language).quoted(name)
            made = Model(name, self._query(f"SELECT * FROM {table}"), f"The input {name}")
            self._plan.models.append(made)
        query = mappings.output_query(mapping, self._plan.marker(made), self._target)
        if mappings.keeps_one_row(mapping):
            made.is_view = False
            if not dialect_of(self._target).is_native:
                self._plan.notes.append(f"Of the rows with one key in {mapping.destination}, any one stays.")
        model = Model(
            mapping.destination.rpartition(".")[2], self._from_duckdb(query, self._target), "The output", mapping
        )
        self._plan.models.append(model)
        return model

    def _note_decimals(self) -> None:
        """A CAST in BigQuery cannot give a NUMERIC a size."""
        mapped: list[InputMapping | OutputMapping] = [*self._document.inputs, *self._document.outputs]
        typed = (column for mapping in mapped for column in mapping.column_types if column.type)
        sized = [c.source for c in typed if re.fullmatch(r"DECIMAL\((?!38,9).*", duckdb_type(c.type, c.length))]
        if sized and self._target is Language.BIGQUERY:
            self._plan.notes.append(
                f"In BigQuery, NUMERIC has nine decimals, whatever is mapped for {', '.join(sized)}."
            )

    def _take_keys(self) -> None:
        for name, table in self._declared.items():
            for check in (Check("unique", key) for key in table.keys):
                sql = mappings.offenders(check, self._plan.marker(self._made[name]), self._plan)
                self._plan.tests.append(Test(f"{name} {check}", self._from_duckdb(sql, self._target)))

    def _take_checks(self, model: Model) -> None:
        rows, mapping = self._plan.marker(model), model.output
        assert mapping
        self._scope["this"] = f"SELECT * FROM {rows}"
        # dbt's own test of a key takes one column.
        whole_key = [Check("unique", mapping.primary_key)] if len(mapping.primary_key) > 1 else []
        for check in (*whole_key, *mapping.checks):
            try:
                if check.type == "sql":
                    sql = self._query(check.sql.rstrip("; \n"), Language.DUCKDB)
                else:
                    sql = self._from_duckdb(mappings.offenders(check, rows, self._plan), self._target)
            except Refused as error:
                raise Refused(f'The check "{check}": {error}') from error
            self._plan.tests.append(Test(f"{model.name} {check}", sql))
        if mapping.write_always:
            self._plan.notes.append(f"dbt has no write_always, as on {mapping.destination}.")

    def _from_duckdb(self, sql: str, dialect: Language) -> str:
        return translated(sql, Language.DUCKDB, dialect, self._names)


def _after_name(items: Items) -> Items:
    """What follows the name that they begin with, which may have dots."""
    at = 1
    while word_at(items, at) == ".":
        at += 2
    return items[at:]


def _united(*queries: str) -> str:
    bracketed = (f"(\n{sql}\n)" if sql.startswith("WITH") else sql for sql in queries)
    return "\nUNION ALL\n".join(bracketed) if len(queries) > 1 else queries[0]
