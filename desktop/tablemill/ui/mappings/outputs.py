"""The Outputs card: which of the code's tables are kept, and where in Storage."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from tablemill.model.mappings import OutputMapping, check_mappings
from tablemill.model.names import default_output
from tablemill.sql.editor.script_completion import written_tables
from tablemill.sql.tables import created_tables
from tablemill.ui.kit.card import ListCard
from tablemill.ui.mappings.card import entry, staging_name, storage_name
from tablemill.ui.mappings.output_dialog import OutputDialog, output_summary
from tablemill.ui.script.document import Document
from tablemill.ui.session import Session


class OutputsCard(ListCard):
    def __init__(self, session: Session, document: Document) -> None:
        super().__init__("Outputs", "Press + to keep a table that the code creates.", ("Add an output", self.add))
        self._session, self._document = session, document
        self._shown: object = None
        self.columns_of: Callable[[str], list[str]] = lambda _: []  # of a table in the code, for whoever knows them
        document.changed.connect(self._show)
        self._show()

    def add(self) -> None:
        """Proposes the last table that the code creates and no output keeps yet."""
        kept = {mapping.source.lower() for mapping in self._outputs}
        source = next((name for name in reversed(self._created()) if name.lower() not in kept), "")
        self._edit(OutputMapping(source, self._proposal(source)), is_new=True)

    @property
    def _outputs(self) -> tuple[OutputMapping, ...]:
        return self._document.value.outputs

    def _created(self) -> list[str]:
        value = self._document.linked
        scripts = (code.script for _, _, code in value.enabled_codes())
        return created_tables(scripts, value.language) if value.language.is_sql else written_tables(scripts)

    def _proposal(self, source: str) -> str:
        return str(default_output(self._document.value.name, source.removesuffix(".csv")))

    def _set(self, description: str, outputs: tuple[OutputMapping, ...]) -> None:
        self._document.edit(description, replace(self._document.value, outputs=outputs))

    def _show(self) -> None:
        if self._outputs != self._shown:
            self._shown = self._outputs
            self.show_entries(
                [
                    entry(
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
            self._set(f"Map output {new.source}", outputs)

        language, propose = self._document.value.language, self._proposal if is_new else None
        OutputDialog(self, self._session, language, mapping, self._created(), propose, apply, self.columns_of).open()
