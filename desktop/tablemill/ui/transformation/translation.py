"""The DuckDB SQL that a warehouse's SQL comes to."""

from dataclasses import replace

from tablemill.engine.checking.checker import Report
from tablemill.model.markers import format_script
from tablemill.model.transformation import Code
from tablemill.ui.editor.viewer import CodeViewer
from tablemill.ui.kit.widgets import styled
from tablemill.ui.script.assistant import Assistant

_NO_SQL = "-- This code leaves no statement for DuckDB to run."


class TranslationPane(CodeViewer):
    def __init__(self, assistant: Assistant) -> None:
        super().__init__("DuckDB SQL")
        self._assistant = assistant
        styled(self, "log")
        assistant.changed.connect(self._show)

    def showEvent(self, event: object) -> None:
        self._show()

    def _show(self) -> None:
        if self.isVisible() and (report := self._assistant.report):
            self.show_text(_translation(report))


def _translation(report: Report) -> str:
    indexes = {code.key: index for index, (_, code) in enumerate(report.document.codes())}

    def translated(code: Code) -> Code:
        statements = [f"{sql};" for sql in report.binding.duckdb_sql.get(indexes[code.key], ())]
        places = (problem.place for problem in report.binding.problems)
        gaps = [
            f"-- Line {p.line} has a problem, so its statement is left out."
            for p in places
            if p and p.index == indexes[code.key]
        ]
        return replace(code, script="\n".join([*gaps, *statements]) or _NO_SQL)

    return format_script(tuple(replace(b, codes=tuple(map(translated, b.codes))) for b in report.document.blocks))
