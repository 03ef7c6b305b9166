"""The Outputs card and its dialog: which of the code's tables are kept, and where in Storage."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from msgspec import structs
from PySide6.QtWidgets import QLayout, QWidget

from tablemill.model.checks import Check
from tablemill.model.languages import Language
from tablemill.model.mappings import (
    LAST_OPERATION,
    DeleteRule,
    OutputMapping,
    Strategy,
    TypeSupport,
    check_destinations,
    check_mappings,
    is_pattern,
)
from tablemill.model.names import default_output, unused_name
from tablemill.model.wording import counted
from tablemill.sql.editor.closing_query import with_closing_query_as
from tablemill.sql.editor.script_completion import written_tables
from tablemill.sql.plan.statements import created_tables
from tablemill.ui.components.column_fields import WordsField
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.mappings.checks import CheckDialog
from tablemill.ui.components.mappings.delete_rules import DeleteRuleDialog, RuleChoices, rule_in_words, with_rules
from tablemill.ui.components.mappings.mapping_row import code_noun, mapping_row, staging_name, storage_name
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.cards import EntryList, ListCard
from tablemill.ui.kit.dialogs import Dialog, form
from tablemill.ui.kit.fields import Choice, LineEdit, check_box, open_choice
from tablemill.ui.kit.tab_order import OrderedDialog
from tablemill.ui.kit.widgets import column, label

_STRATEGIES: dict[Strategy, str] = {
    "upsert": "Fail, unless the rows are identical",
    "keep_last": "Keep the last row",
    "insert": "Fail, even if the table has the key already",
}
_TYPES: dict[TypeSupport, str] = {
    "authoritative": "As the code makes them",
    "hints": "All text",
    "none": "All text, with '' for NULL",
}


class OutputsCard(ListCard):
    def __init__(self, session: ProjectSession, document: ScriptDocument) -> None:
        super().__init__("Outputs", "Press + to keep a table that the code creates.", ("Add an output", self.add))
        self._session, self._document = session, document
        self._shown: object = None
        self.columns_of: Callable[[str], list[str]] = lambda _: []  # of a table in the code, for whoever knows them
        document.changed.connect(self._show)
        self._show()

    def add(self) -> None:
        """Proposes the last table that the code creates and no output keeps yet, or else its closing SELECT."""
        kept = {mapping.source.lower() for mapping in self._outputs}
        source = next((name for name in reversed(self._created()) if name.lower() not in kept), "")
        if not source and with_closing_query_as(
            self._document.value, name := unused_name("result", self._taken(), "_")
        ):
            source = name
        self._edit(OutputMapping(source, self._proposal(source)), is_new=True)

    @property
    def _outputs(self) -> tuple[OutputMapping, ...]:
        return self._document.value.outputs

    def _created(self) -> list[str]:
        value = self._document.linked
        if value.language is Language.OPENREFINE:  # a recipe changes its input in place
            return [mapping.destination for mapping in value.inputs]
        scripts = (code.script for _, _, code in value.enabled_codes())
        return created_tables(scripts, value.language) if value.language.is_sql else written_tables(scripts)

    def _taken(self) -> list[str]:
        return [*self._created(), *(mapping.destination for mapping in self._document.value.inputs)]

    def _proposal(self, source: str) -> str:
        return str(default_output(self._document.value.name, source.removesuffix(".csv")))

    def _set(self, description: str, outputs: tuple[OutputMapping, ...]) -> None:
        self._document.edit(description, replace(self._document.value, outputs=outputs))

    def _show(self) -> None:
        if self._outputs != self._shown:
            self._shown = self._outputs
            self.show_entries(
                [
                    mapping_row(
                        staging_name(mapping.source),
                        storage_name(mapping.destination),
                        mapping.destination,
                        partial(self._edit, mapping),
                        partial(self._remove, mapping),
                        summary=output_summary(mapping),
                    )
                    for mapping in self._outputs
                ]
            )

    def _remove(self, mapping: OutputMapping) -> None:
        self._set(f"Remove output {mapping.source}", tuple(m for m in self._outputs if m != mapping))

    def _edit(self, mapping: OutputMapping, is_new: bool = False) -> None:
        def apply(new: OutputMapping) -> None:
            outputs = (*self._outputs, new) if is_new else tuple(new if m == mapping else m for m in self._outputs)
            check_mappings((), outputs)
            check_destinations([new], [table.id for table in self._session.tables.values()])
            value = replace(self._document.value, outputs=outputs)
            if is_new and not is_pattern(new.source) and new.source.lower() not in map(str.lower, self._taken()):
                value = with_closing_query_as(value, new.source) or value
            self._document.edit(f"Map output {new.source}", value)

        language, propose = self._document.value.language, self._proposal if is_new else None
        OutputDialog(self, self._session, language, mapping, self._created(), propose, apply, self.columns_of).open()


class OutputDialog(OrderedDialog):
    def __init__(
        self,
        parent: QWidget,
        session: ProjectSession,
        language: Language,
        mapping: OutputMapping,
        created: list[str],
        propose: Callable[[str], str] | None,
        apply: Callable[[OutputMapping], object],
        columns_of: Callable[[str], list[str]],
    ) -> None:
        """`propose` names a new output's Storage table. `columns_of` gives the columns of a table in the code."""
        super().__init__(parent, "Output", "Add" if propose else "Apply", lambda: apply(self._edited()))
        self._session, self._mapping, self._propose = session, mapping, propose
        self._created, self._columns_of = created, columns_of
        self._source, self._destination = open_choice(created, mapping.source), LineEdit(mapping.destination)
        self._incremental = Choice(
            {False: "Replace all rows", True: "Add rows, or update them by key"}, mapping.incremental
        )
        self._key = WordsField(mapping.primary_key, "None")
        self._strategy = Choice(_STRATEGIES, mapping.deduplication_strategy)
        self._rules = EntryList("rule", "eraser", mapping.delete_rules, rule_in_words, self._rule_dialog)
        self._rules.setToolTip("Only a run that adds or updates rows deletes any first")
        self._marks = check_box(f"Mark rows that vanish with D in {LAST_OPERATION}", mapping.mark_deletes)
        self._types = Choice(_TYPES, mapping.data_type_support)
        self._nulls = WordsField(mapping.treat_values_as_null, "Texts such as NA, with commas between them")
        self._always = check_box("Write it even when the run fails", mapping.write_always)
        self._checks = EntryList("check", "shield-check", mapping.checks, str, self._check_dialog)
        self._effect = label(role="muted", wrap=True)
        fields: dict[str, QWidget | QLayout] = {
            f"Table in {code_noun(language)}": self._source,
            "Storage table": self._destination,
            "Each run": self._incremental,
            "Primary key": self._key,
            "If a key repeats": self._strategy,
            "First delete": self._rules,
            "Column types": self._types,
            "Store as NULL": self._nulls,
            "Checks": self._checks,
            "": column(self._marks, self._always, spacing=6),
        }
        hint = label("To keep every table with a prefix, write it with a star: out_*", "muted", wrap=True)
        self.add(form(fields), self._effect, hint)
        self.setMinimumWidth(660)
        self._source.currentTextChanged.connect(self._follow_source)
        self._source.currentTextChanged.connect(self._show_effect)
        for signal in (self._destination.textChanged, self._incremental.currentIndexChanged, self._key.textChanged):
            signal.connect(self._show_effect)
        self._show_effect()
        (self._destination if mapping.source else self._source).setFocus()

    def _columns(self) -> list[str]:
        table = self._session.table(self._destination.text().strip())
        stored = [each.name for each in table.columns] if table else []
        return self._columns_of(self._source.currentText().strip()) or stored

    def _rule_dialog(self, rule: DeleteRule | None, apply: Callable[[DeleteRule], None]) -> Dialog:
        return DeleteRuleDialog(self, RuleChoices(self._columns(), self._created, [*self._session.tables]), rule, apply)

    def _check_dialog(self, check: Check | None, apply: Callable[[Check], None]) -> Dialog:
        return CheckDialog(self, self._session, self._columns(), check, apply)

    def _follow_source(self, name: str) -> None:
        if self._propose and not self._destination.isModified():
            self._destination.setText(self._propose(name))
        if is_pattern(name) and not is_pattern(destination := self._destination.text()):
            self._destination.setText(f"{destination.rpartition('.')[0]}.*")

    def _show_effect(self) -> None:
        destination = self._destination.text().strip()
        table = self._session.table(destination)
        stored_key = table.primary_key if table else ()
        self._key.offer(self._columns())
        self._key.setPlaceholderText(", ".join(stored_key) or "None")
        has_key = bool(self._key.words or stored_key)
        self._strategy.setEnabled(has_key)
        self._rules.setEnabled(self._incremental.value)
        self._marks.setEnabled(self._incremental.value and bool(self._key.words))
        if is_pattern(destination):
            effect = "Each table is named by what follows the prefix."
        elif table is None:
            effect = "The first run creates it."
        else:
            verb = "replaces" if not self._incremental.value else "updates and adds to" if has_key else "adds to"
            effect = f"Each run {verb} its {counted(table.row_count, 'row')}."
        self._effect.setText(effect)

    def _edited(self) -> OutputMapping:
        return structs.replace(
            with_rules(self._mapping, self._rules.entries),
            source=self._source.currentText().strip(),
            destination=self._destination.text().strip(),
            incremental=self._incremental.value,
            primary_key=self._key.words,
            deduplication_strategy=self._strategy.value,
            mark_deletes=self._marks.isEnabled() and self._marks.isChecked(),
            data_type_support=self._types.value,
            treat_values_as_null=self._nulls.words,
            write_always=self._always.isChecked(),
            checks=self._checks.entries,
        )


def output_summary(mapping: OutputMapping) -> str:
    load = (
        "Replace all rows" if not mapping.incremental else "Add or update rows" if mapping.primary_key else "Add rows"
    )
    facts = {
        f"key: {', '.join(mapping.primary_key)}": mapping.primary_key,
        "last row of a key": mapping.primary_key and mapping.deduplication_strategy == "keep_last",
        "marks deleted rows": mapping.mark_deletes,
        "as text": mapping.data_type_support != "authoritative",
        "deletes first": mapping.incremental and mapping.delete_rules,
        "even on failure": mapping.write_always,
        counted(len(mapping.checks), "check"): mapping.checks,
    }
    return " · ".join([load, *(text for text, holds in facts.items() if holds)])
