"""The card of a transformation that runs on a server, and its dialogs: which tables there it reads and writes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

from msgspec import structs
from PySide6.QtWidgets import QLayout, QSpinBox, QWidget

from tablemill.model.checks import Check
from tablemill.model.connections import ServerTable
from tablemill.model.errors import explain
from tablemill.model.mappings import DeleteRule, ServerInput, ServerOutput
from tablemill.model.names import match_name, table_name_from
from tablemill.model.server_runs import check_server_mappings
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.plan.statements import created_tables
from tablemill.ui.components.column_fields import FilterField, WordsField
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.mappings.checks import CheckDialog
from tablemill.ui.components.mappings.delete_rules import DeleteRuleDialog, RuleChoices, rule_in_words, with_rules
from tablemill.ui.components.mappings.inputs import input_filters
from tablemill.ui.components.mappings.mapping_row import code_noun, mapping_row, staging_name
from tablemill.ui.components.mappings.outputs import output_summary
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.cards import EntryList, ListCard
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import Choice, LineEdit, check_box, offer, open_choice
from tablemill.ui.kit.tab_order import OrderedDialog
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, button, configured, label, panel, row

Load = Literal["own", "replace", "incremental"]
_LOADS: dict[Load, str] = {
    "own": "Create the table, and later replace its rows",
    "replace": "Replace all rows, even of a table that others made",
    "incremental": "Add rows, or update them by key",
}
_RIGHTS = "Only your account's rights limit what this code can do there. Tablemill cannot, and Undo stops at Storage."


def connection_name(session: ProjectSession, id: str) -> str:
    return next((each.name for each in session.connections.listing.documents if each.id == id), id)


class ServerCard(ListCard):
    """It is hidden while the transformation has nothing to do with a server."""

    def __init__(self, session: ProjectSession, document: ScriptDocument) -> None:
        super().__init__("", "")
        self._session, self._document = session, document
        self._shown: object = None
        document.changed.connect(self._show)
        session.connections.changed.connect(self._show)
        self.hide()

    def place_in(self, add: Callable[[QWidget], object]) -> None:
        """It can be shown only once it has a parent."""
        add(self)
        self._show()

    def _show(self) -> None:
        value = self._document.value
        name = connection_name(self._session, value.connection)
        if (state := (name, value.server_inputs, value.server_outputs)) == self._shown:
            return
        self._shown = state
        self.title.setText(f"On {name[:24]}" if name else "On a server")
        entries: list[QWidget] = [
            *map(self._input_row, value.server_inputs),
            *map(self._output_row, value.server_outputs),
        ]
        if name:
            read = button("Read a table…", partial(self._edit, ServerInput("", "")), "link")
            write = button("Write a table…", self._add_output, "link")
            entries.append(panel(row(read, write, STRETCH, spacing=0)))
        hint = _RIGHTS if name else "Choose where it runs in the menu beside its name, or remove these."
        self.show_entries([*entries, panel(row(label(hint, "muted", wrap=True), margins=(7, 2, 7, 0)))])
        self.setVisible(any(state))

    def _input_row(self, mapping: ServerInput) -> QWidget:
        return mapping_row(
            ElidedLabel(mapping.table, "muted"),
            staging_name(mapping.destination),
            "\n".join([mapping.table, *input_filters(mapping)]),
            partial(self._edit, mapping),
            partial(self._remove, mapping),
            is_filtered=bool(input_filters(mapping)),
        )

    def _output_row(self, mapping: ServerOutput) -> QWidget:
        return mapping_row(
            staging_name(mapping.source),
            ElidedLabel(mapping.table, "muted"),
            mapping.table,
            partial(self._edit, mapping),
            partial(self._remove, mapping),
            summary=output_summary(mapping),
        )

    def _add_output(self) -> None:
        """Proposes the last table that the code creates and no output keeps yet."""
        value = self._document.linked
        kept = {mapping.source.lower() for mapping in (*value.outputs, *value.server_outputs)}
        source = next((name for name in reversed(_created(value)) if name.lower() not in kept), "")
        self._edit(ServerOutput(source, source))

    def _remove(self, mapping: ServerInput | ServerOutput) -> None:
        self._document.edit(f"Remove {mapping.table}", _with(self._document.value, mapping, None))

    def _edit(self, mapping: ServerInput | ServerOutput) -> None:
        def apply(new: ServerInput | ServerOutput) -> None:
            check_server_mappings(edited := _with(self._document.value, mapping, new))
            self._document.edit(f"Map {new.table}", edited)

        if isinstance(mapping, ServerInput):
            ServerInputDialog(self, self._session, self._document.linked, mapping, apply).open()
        else:
            ServerOutputDialog(self, self._session, self._document.linked, mapping, apply).open()


def _created(document: Transformation) -> list[str]:
    return created_tables((code.script for _, _, code in document.enabled_codes()), document.language)


def _with(document: Transformation, old: ServerInput | ServerOutput, new: object) -> Transformation:
    """With `new` in place of `old`, or at the end if that is not there."""
    mappings = [*document.server_inputs, *document.server_outputs]
    edited = [new if each == old else each for each in mappings] + [new] * (old not in mappings)
    return replace(
        document,
        server_inputs=tuple(each for each in edited if isinstance(each, ServerInput)),
        server_outputs=tuple(each for each in edited if isinstance(each, ServerOutput)),
    )


class _ServerTableDialog(OrderedDialog):
    """It offers the server's schemas and tables. Their names can also be typed while the server is away."""

    def __init__(
        self,
        parent: QWidget,
        session: ProjectSession,
        document: Transformation,
        title: str,
        place: ServerTable,
        on_accept: Callable[[], object],
    ) -> None:
        self._server = connection_name(session, document.connection)
        super().__init__(parent, f"{title} on {self._server}", "Apply", on_accept)
        self._session, self._document = session, document
        self._schema = open_choice([], place.schema, "The account's own")
        self._table = open_choice([], place.name)
        self._tables: dict[str, ServerTable] | None = None  # of the schema, once they are read
        self._note = label(role="muted", wrap=True)
        self.setMinimumWidth(690)

    def open(self) -> None:
        super().open()
        self._schema.activated.connect(self._read_tables)
        if edit := self._schema.lineEdit():
            edit.editingFinished.connect(self._read_tables)
        self._read_tables()

    def _chosen(self) -> ServerTable | None:
        """The table, if the server has it."""
        tables = self._tables or {}
        return tables.get(match_name(self._table.currentText().strip(), tables) or "")

    def _read_tables(self) -> None:
        connections, id, wanted = (
            self._session.project.connections,
            self._document.connection,
            self._schema.currentText(),
        )

        def read(task: Task) -> tuple[list[str], list[ServerTable]]:
            schemas = (server := connections.open(id, task)).schemas(task)
            schema = match_name(wanted.strip(), schemas) if wanted.strip() else next(iter(schemas), None)
            return schemas, server.tables(schema, task) if schema else []

        self._tables = None
        self._note.setText(f"Asking {self._server} for its tables…")
        self._session.background.run(
            read, self._take_tables, failed=lambda error: self._note.setText(explain(error)), owner=self, name="tables"
        )

    def _take_tables(self, found: tuple[list[str], list[ServerTable]]) -> None:
        self._tables = {table.name: table for table in found[1]}
        offer(self._schema, found[0])
        offer(self._table, self._tables)
        self._follow_table()

    def _follow_table(self) -> None:
        raise NotImplementedError


class ServerInputDialog(_ServerTableDialog):
    def __init__(
        self,
        parent: QWidget,
        session: ProjectSession,
        document: Transformation,
        mapping: ServerInput,
        apply: Callable[[ServerInput], object],
    ) -> None:
        place = ServerTable(mapping.schema, mapping.source)
        super().__init__(parent, session, document, "Read a table", place, lambda: apply(self._edited()))
        self._mapping, self._name = mapping, LineEdit(mapping.destination)
        self._columns, self._filter = WordsField(mapping.columns, "All"), FilterField(mapping.filter)
        self._limit = configured(QSpinBox(), maximum=2**31 - 1, specialValueText="No limit", showGroupSeparator=True)
        self._limit.setValue(min(mapping.limit, self._limit.maximum()))
        fields: dict[str, QWidget | QLayout] = {
            "Schema": self._schema,
            "Table": self._table,
            f"Name in {code_noun(document.language)}": self._name,
            "Columns": self._columns,
            "Only rows where": self._filter,
            "Row limit": self._limit,
        }
        self.add(form(fields), self._note)
        self._table.currentTextChanged.connect(self._follow_table)
        self._table.setFocus()

    def _follow_table(self) -> None:
        typed, table = self._table.currentText().strip(), self._chosen()
        if not (self._mapping.destination or self._name.isModified()):
            self._name.setText(table_name_from(typed).replace("-", "_") if typed else "")
        if self._tables is not None:
            is_missing = typed and not table
            self._note.setText("It has no such table yet." if is_missing else "Its rows stay on the server.")
        if table:
            read = partial(self._read_columns, table)
            self._session.background.run(read, self._offer_columns, failed=lambda _: None, owner=self, name="columns")

    def _read_columns(self, table: ServerTable, task: Task) -> tuple[str, ...]:
        return self._session.project.connections.open(self._document.connection, task).locate(table, task).columns

    def _offer_columns(self, names: tuple[str, ...]) -> None:
        self._columns.offer(names)
        offer(self._filter.column, names)

    def _edited(self) -> ServerInput:
        filter = self._filter.filter
        return structs.replace(
            self._mapping,
            schema=self._schema.currentText().strip(),
            source=self._table.currentText().strip(),
            destination=self._name.text().strip(),
            columns=self._columns.words,
            where_column=filter.column if filter else "",
            where_operator="ne" if filter and filter.negated else "eq",
            where_values=filter.values if filter else (),
            limit=self._limit.value(),
        )


class ServerOutputDialog(_ServerTableDialog):
    def __init__(
        self,
        parent: QWidget,
        session: ProjectSession,
        document: Transformation,
        mapping: ServerOutput,
        apply: Callable[[ServerOutput], object],
    ) -> None:
        place = ServerTable(mapping.schema, mapping.destination)
        super().__init__(parent, session, document, "Write a table", place, lambda: apply(self._edited()))
        self._mapping, self._source = mapping, open_choice(_created(document), mapping.source)
        self._load = Choice[Load](
            _LOADS, "incremental" if mapping.incremental else "replace" if mapping.replace else "own"
        )
        self._key = WordsField(mapping.primary_key, "None")
        self._rules = EntryList("rule", "eraser", mapping.delete_rules, rule_in_words, self._rule_dialog)
        self._checks = EntryList("check", "shield-check", mapping.checks, str, self._check_dialog)
        self._always = check_box("Write it even when the run fails", mapping.write_always)
        fields: dict[str, QWidget | QLayout] = {
            f"Table in {code_noun(document.language)}": self._source,
            "Schema": self._schema,
            "Table": self._table,
            "Each run": self._load,
            "Primary key": self._key,
            "First delete": self._rules,
            "Checks": self._checks,
            "": self._always,
        }
        self.add(form(fields), self._note, label("Undo cannot take back what a run writes there.", "muted"))
        self._table.currentTextChanged.connect(self._follow_table)
        self._load.currentIndexChanged.connect(self._follow_table)
        self._follow_table()
        self._table.setFocus()

    def _follow_table(self) -> None:
        self._rules.setEnabled(self._load.value == "incremental")
        effects = {
            "own": "That table exists. A run stops, unless this transformation made it.",
            "replace": "That table exists. Each run replaces its rows, and it keeps its keys and grants.",
            "incremental": "That table exists. Each run adds to it, and it keeps its keys and grants.",
        }
        if self._tables is not None:
            self._note.setText(effects[self._load.value] if self._chosen() else "The first run creates it.")

    def _other_tables(self) -> list[str]:
        inputs = (*self._document.inputs, *self._document.server_inputs)
        return [*(mapping.destination for mapping in inputs), *_created(self._document)]

    def _rule_dialog(self, rule: DeleteRule | None, apply: Callable[[DeleteRule], None]) -> Dialog:
        return DeleteRuleDialog(self, RuleChoices([], self._other_tables(), []), rule, apply)

    def _check_dialog(self, check: Check | None, apply: Callable[[Check], None]) -> Dialog:
        return CheckDialog(self, self._session, [], check, apply, tables_on_server=self._other_tables())

    def _edited(self) -> ServerOutput:
        is_incremental = self._load.value == "incremental"
        return structs.replace(
            with_rules(self._mapping, self._rules.entries if is_incremental else ()),
            source=self._source.currentText().strip(),
            schema=self._schema.currentText().strip(),
            destination=self._table.currentText().strip(),
            replace=self._load.value == "replace",
            incremental=is_incremental,
            primary_key=self._key.words,
            write_always=self._always.isChecked(),
            checks=self._checks.entries,
        )
