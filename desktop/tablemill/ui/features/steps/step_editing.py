"""What can be done to the steps of one open transformation."""

from collections.abc import Iterable, Mapping

from PySide6.QtCore import QObject, Signal

from tablemill.catalog.suggestions import with_suggestions
from tablemill.engine.checking.checker import Report
from tablemill.engine.previews.previewer import Spot
from tablemill.model import edits, step_edits
from tablemill.model.mappings import covers, is_pattern
from tablemill.model.names import match_name, unused_name
from tablemill.model.steps import FilledForm, Step, Value, sql_in, step_at, step_in, steps_of, with_step
from tablemill.model.tables import Column
from tablemill.model.transformation import Code, Transformation
from tablemill.sql.editor.scope import Relation
from tablemill.sql.plan.statements import created_tables
from tablemill.ui.components.script.script_page import ScriptPage
from tablemill.ui.features.steps.catalog import LiveStepLibrary


class StepEditor(QObject):
    added = Signal(int)  # the key of the new code
    changed = Signal()  # anything that a form or the canvas shows

    def __init__(self, page: ScriptPage, library: LiveStepLibrary) -> None:
        super().__init__(page)
        self.page, self.library, self.document = page, library, page.document
        self._followed = 0  # the step to preview once its SQL is ready
        self._adopted: Report | None = None
        self._is_edited = not self.document.is_saved  # since the SQL of its steps was last generated
        self.document.changed.connect(self._note_edit)
        page.analysis.changed.connect(self._take_report)
        for source in (self.document.changed, page.analysis.changed, page.session.tables_changed, library.changed):
            source.connect(self.changed)

    @property
    def report(self) -> Report | None:
        """The report of the last check, or None if the document has changed since."""
        report = self.page.analysis.report
        return report if report and report.document == self.document.linked else None

    def tables_before(self, key: int | None) -> list[str]:
        """The tables that exist before a code runs, oldest first. Without a key, those at the end of the script."""
        value = self.document.linked
        codes = [code for at, _, code in value.enabled_codes() if key is None or at < self.document.index_of(key)]
        binding = report.binding if (report := self.page.analysis.report) else None
        at_the_start = next(iter(binding.before.values()), binding.tables) if binding else {}
        staged = [table.name for table in at_the_start.values()]
        mapped = [m.destination for m in value.inputs if not is_pattern(m.destination)]
        return list(dict.fromkeys([*mapped, *staged, *(name for code in codes for name in self.made_by(code))]))

    def unmapped_tables(self) -> list[str]:
        """The ids of the tables in Storage that no input reads."""
        sources = [mapping.source for mapping in self.document.value.inputs]
        return [id for id in self.page.session.tables if not any(covers(source, id) for source in sources)]

    def staged(self, table: str) -> str:
        """The name that a step reads a table by. A table in Storage becomes an input first."""
        if table not in self.unmapped_tables():
            return table
        name = unused_name(table.rpartition(".")[2].replace("-", "_"), self.tables_before(None), "_")
        self.page.inputs.add_table(table, name)
        return name

    def made_by(self, code: Code) -> list[str]:
        step = step_in(code.script)
        return [step.result] if step else created_tables([code.script], self.document.value.language)

    def columns_of(self, key: int, table: str) -> tuple[Column, ...]:
        found = self.page.analysis.known_before(key).tables.get(table.lower())
        return found.columns if found else ()

    def suggested(self, step: Step, before: Step | None = None) -> Step:
        """A new step, or one that read other tables `before`, with the values that are likely for its tables."""
        report, session = self.page.analysis.report, self.page.session
        mapped = ((m.destination, session.table(m.source)) for m in self.document.value.inputs)
        tables = {name.lower(): Relation(name, table.columns) for name, table in mapped if table}
        tables |= report.binding.tables if report else {}
        library = self.library.value
        return with_suggestions(library, step, tables, before) if step.id in library.steps else step

    def is_sound(self, key: int) -> bool:
        """Whether that code and all above it have been checked, and have no problem."""
        if not (self.report and edits.find(self.document.value, key)):
            return False
        places = (finding.problem.place for finding in self.report.findings)
        return not any(place and place.index <= self.document.index_of(key) for place in places)

    def signature_of(self, key: int) -> bytes | None:
        """It changes when the code would give another result. None until the code is known to be sound."""
        report = self.report
        return report.binding.signatures.get(self.document.index_of(key)) if report and self.is_sound(key) else None

    def has_sql(self, key: int) -> bool:
        """Whether the step has SQL that matches its form. A disabled step's SQL is not generated again."""
        scripts = (code.script for _, code, _ in steps_of(self.document.shown) if code.key == key)
        return bool(self.report) and sql_in(next(scripts, "")).startswith("CREATE")

    def follow(self, key: int) -> None:
        """Previews a code as soon as it has been checked and has no problem. A server runs nothing unasked."""
        self._followed = key
        self._preview_followed()

    def add(self, id: str, table: str | None = None, block_key: int | None = None) -> None:
        """Adds a step at the end of a block or of the script. It reads `table`, or else the last table made."""
        value = self.document.value
        following = [code.key for block, code in value.codes() if block_key and self._is_below(block.key, block_key)]
        tables = self.tables_before(next(iter(following), None))
        self.add_chain(table or next(reversed(tables), ""), [(id, {})], block_key)

    def add_chain(self, table: str, forms: Iterable[FilledForm], block_key: int | None = None) -> None:
        """Adds steps that each read the one before, as one edit.

        The output that is named after the transformation moves on to the last of them, unless it has been written.
        """
        value, last = self.document.value, table
        for id, parameters in forms:
            code = self._new_code(value, id, last, parameters)
            value, [last] = step_edits.append(value, code, block_key), self.made_by(code)
        if not self.page.session.table(step_edits.own_output(value.name)):
            value = step_edits.with_own_output_moved(value, table, last)
        self._added(code, value)

    def insert(self, id: str, after_key: int, table: str, parameters: Mapping[str, Value]) -> None:
        """Inserts a step after a code. Later steps and outputs read its result, unless later SQL uses `table`."""
        value, code = self.document.value, self._new_code(self.document.value, id, table, parameters)
        value = step_edits.insert_after(value, code, after_key)
        below = [other for _, other in self.document.linked.codes()][self.document.index_of(after_key) + 1 :]
        if not any(table.lower() in other.script.lower() for other in below if not step_in(other.script)):
            value = step_edits.redirect(value, code.key, table, self.made_by(code)[0])
        self._added(code, value)

    def change(self, key: int, step: Step, typing: bool = True) -> None:
        value, old = self.document.value, step_at(self.document.value, key)
        if old and isinstance(code := edits.find(value, key), Code):
            step = self.suggested(step, old)
            if step.result != old.result and not match_name(old.result, self.tables_before(key)):
                value = step_edits.redirect(value, key, old.result, step.result)
            self.document.edit(f"Edit step {self.page.analysis.title_of(code)}", with_step(value, key, step), typing)
            self.follow(key)

    def turn_into_sql(self, key: int) -> None:
        if isinstance(code := edits.find(self.document.shown, key), Code):
            title = self.page.analysis.title_of(code)
            self.document.edit(
                f"Turn {title} into SQL", edits.change(self.document.value, key, script=sql_in(code.script))
            )

    def _is_below(self, block_key: int, other_key: int) -> bool:
        keys = [block.key for block in self.document.value.blocks]
        return keys.index(block_key) > keys.index(other_key)

    def _new_code(self, value: Transformation, id: str, table: str, parameters: Mapping[str, Value]) -> Code:
        specification = self.library.value.get(id)
        inputs = (table, *[""] * (specification.min_number_of_input_blocks - 1))
        result = step_edits.unused_result(value, id, self.tables_before(None))
        step = Step(id, inputs, result, parameters)
        return step_edits.new_step_code(value, specification.name, self.suggested(step))

    def _added(self, code: Code, value: Transformation) -> None:
        self.document.edit(f"Add step {self.page.analysis.title_of(code)}", value)
        self.added.emit(code.key)
        self.follow(code.key)

    def _note_edit(self) -> None:
        self._is_edited |= not self.document.is_saved

    def _take_report(self) -> None:
        """Shows the SQL that the check generated. It is saved as part of an edit, never for a change in the data."""
        report, document = self.page.analysis.report, self.document
        if report and report is not self._adopted and report.document.language is document.value.language:
            self._adopted = report
            document.show_generated(report.document)
            if self._is_edited and document.shown != document.value:
                description = document.undo_stack.undoText() or "Generate the SQL of steps"
                document.become(document.shown, description, document.is_being_typed_in)
            self._is_edited &= not self.report
            self._preview_followed()

    def _preview_followed(self) -> None:
        if self.is_sound(key := self._followed) and not self.document.value.connection:
            self._followed = 0
            self.page.preview(Spot(self.document.index_of(key)))
