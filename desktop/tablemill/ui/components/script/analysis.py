"""What is known about a script beyond its text: each code's result and problems, and the names it can use."""

import html
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from tablemill.engine.checking.checker import Report
from tablemill.engine.checking.findings import Finding, with_fixes
from tablemill.model.jobs import CodeRun, Problem, Status
from tablemill.model.languages import Language
from tablemill.model.positions import offset_of
from tablemill.model.steps import step_in
from tablemill.model.tables import Column
from tablemill.model.transformation import Code, Transformation
from tablemill.sql.code_titles import code_title
from tablemill.sql.editor.completion import Completions, Known, complete
from tablemill.sql.editor.describing import meaning_at
from tablemill.sql.editor.scope import Relation
from tablemill.sql.editor.script_completion import complete_script
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.editor.sql_editor import CodeSpan
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.theme import colour
from tablemill.ui.kit.widgets import plain_tip

_MOST_COLUMNS_IN_A_TIP = 24
_QUICK_TO_PARSE = 2000  # characters


class ProblemMark(NamedTuple):
    """A problem at a place in a code, with its fixes. One that belongs to no code has the key 0."""

    key: int
    offset: int | None  # None while the code has been edited and not yet checked again
    message: str
    fixes: list[Action]
    is_error: bool = True
    help_with: "Callable[[ProblemMark, bool], object] | None" = None  # has the assistant explain it, or else fix it


class CodeResult(NamedTuple):
    run: CodeRun
    is_current: bool = True


class _PastRun(NamedTuple):
    run: CodeRun
    document: Transformation
    script: str
    signature: bytes | None = None


class ScriptAnalysis(QObject):
    changed = Signal()
    preview_wanted = Signal(int)  # the key of a code

    def __init__(
        self,
        document: ScriptDocument,
        unchecked: Callable[[], Known],
        choose_input: Callable[[str], object],
        define_variable: Callable[[str], object],
        parent: QObject,
    ) -> None:
        """`unchecked` gives the names that a code can use while there is no report of a check."""
        super().__init__(parent)
        self._document, self._unchecked, self._choose_input = document, unchecked, choose_input
        self._define_variable = define_variable
        self.help_with: Callable[[ProblemMark, bool], object] | None = None  # for its marks
        self.report: Report | None = None
        self._ran: dict[int, _PastRun] = {}
        self._parsed: dict[int, str] = {}  # each code's text at its last check or run, by key
        self._failure: tuple[Transformation, Finding] | None = None

    def show_report(self, report: Report) -> None:
        self.report = report
        self._parsed |= _scripts(report.document)
        self._sign_results()
        self.changed.emit()

    def show_runs(self, ran: Transformation, runs: Iterable[CodeRun], problem: Problem | None) -> None:
        """Records the results of a job or a preview. `ran` is the document as it was when it ran."""
        codes, runs = _codes(ran), list(runs)
        self._parsed |= {codes[run.index].key: codes[run.index].script for run in runs if run.status is Status.SUCCESS}
        self._ran |= {codes[run.index].key: _PastRun(run, ran, codes[run.index].script) for run in runs}
        self._failure = None
        if problem and problem.place:
            self._failure = (ran, with_fixes(problem, ran, self.known_before(codes[problem.place.index].key)))
        self._sign_results()
        self.changed.emit()

    def forget_run(self, key: int) -> None:
        self._ran.pop(key, None)
        self.changed.emit()

    def title_of(self, code: Code) -> str:
        """It follows the text at each check or run, so that typing never waits for the parser."""
        parsed = self._parsed.setdefault(code.key, code.script if len(code.script) < _QUICK_TO_PARSE else "")
        return code_title(code if step_in(code.script) else replace(code, script=parsed), self._document.value.language)

    def known_before(self, key: int) -> Known:
        report, value = self.report, self._document.linked
        if (
            report
            and report.document.language is value.language
            and (index := _index(report.document, key)) is not None
        ):
            return report.known_before(index)._replace(variables=value.variables)
        return self._unchecked()._replace(variables=value.variables)

    def columns_of(self, table_name: str) -> list[str]:
        """The column names that the last check found for a table at the end of the script."""
        table = self.report.binding.tables.get(table_name.lower()) if self.report else None
        return [column.name for column in table.columns] if table else []

    def named_tables(self) -> dict[int, list[str]]:
        """The tables of Storage that each code reads by their full name, by its key, as of the last check."""
        if self.report is None:
            return {}
        codes = _codes(self.report.document)
        return {codes[index].key: ids for index, ids in self.report.binding.named.items()}

    def results(self) -> dict[int, CodeResult]:
        """Each code's last result, by its key. One is out of date if running again could give something else."""
        scripts, signatures = _scripts(self._document.linked), self._signatures()
        return {
            key: CodeResult(ran.run, scripts.get(key) == ran.script and ran.signature in (None, signatures.get(key)))
            for key, ran in self._ran.items()
        }

    def marks(self) -> list[ProblemMark]:
        """All problems. The last run's error comes first, until its code is edited or its table is mapped."""
        found = [self._mark(self.report.document, each) for each in self.report.findings] if self.report else []
        if self._failure:
            (ran, finding), mark = self._failure, self._mark(*self._failure)
            is_mended = finding.problem.missing_table and ran != self._document.linked
            if mark.offset is not None and not is_mended:
                return [mark, *(other for other in found if other[:2] != mark[:2])]
        return found

    def _mark(self, document: Transformation, finding: Finding) -> ProblemMark:
        problem, value = finding.problem, self._document.value
        fixes = [Action(fix.label, partial(self._apply, *fix)) for fix in finding.fixes if fix.apply(value) != value]
        if name := problem.missing_variable:
            fixes.append(Action(f"Define {name}…", partial(self._define_variable, name)))
        if problem.missing_table and not problem.sources:
            fixes.append(Action("Choose a table for it…", partial(self._choose_input, problem.missing_table)))
        help_with = None if finding.is_blank else self.help_with
        if problem.place is None:
            return ProblemMark(0, None, problem.message, fixes, finding.is_mistake, help_with)
        code = _codes(document)[problem.place.index]
        is_current = _scripts(self._document.linked).get(code.key) == code.script
        offset = offset_of(code.script, problem.place.line, problem.place.column) if is_current else None
        return ProblemMark(code.key, offset, problem.message, fixes, finding.is_mistake, help_with)

    def _apply(self, label: str, fix: Callable[[Transformation], Transformation]) -> None:
        self._document.edit(label, fix(self._document.value))

    def _signatures(self) -> dict[int, bytes]:
        if self.report is None:
            return {}
        codes, signatures = _codes(self.report.document), self.report.binding.signatures
        return {code.key: signatures.get(index, b"") for index, code in enumerate(codes)}

    def _sign_results(self) -> None:
        signatures = self._signatures()
        for key, ran in self._ran.items():
            if ran.signature is None and self.report and ran.document == self.report.document:
                self._ran[key] = ran._replace(signature=signatures.get(key))


def _codes(document: Transformation) -> list[Code]:
    return [code for _, code in document.codes()]


def _scripts(document: Transformation) -> dict[int, str]:
    return {code.key: code.script for _, code in document.codes()}


def _index(document: Transformation, key: int) -> int | None:
    return next((index for index, code in enumerate(_codes(document)) if code.key == key), None)


class ScriptAdvice:
    def __init__(
        self, document: ScriptDocument, analysis: ScriptAnalysis, locate: Callable[[str, int], CodeSpan]
    ) -> None:
        """`locate` finds the code at an offset in the editor's text."""
        self._document, self._analysis, self.locate = document, analysis, locate

    @property
    def language(self) -> Language:
        return self._document.value.language

    def complete(self, text: str, offset: int) -> Completions:
        key, start, end = self.locate(text, offset)
        if not start <= offset <= end:
            return Completions(offset, offset)
        place = (text[start:end], offset - start, self._analysis.known_before(key))
        found = complete(*place) if self.language.is_sql else complete_script(*place, self._document.linked)
        return found._replace(start=start + found.start, end=start + found.end)

    def describe(self, text: str, offset: int) -> str:
        """The tooltip for the name at an offset."""
        key, start, end = self.locate(text, offset)
        meaning = meaning_at(text[start:end], offset - start, self._analysis.known_before(key))
        if isinstance(meaning, Relation):
            return _table_tip(meaning)
        return plain_tip(
            f"{meaning.name}: {meaning.type or 'column'}" if isinstance(meaning, Column) else meaning or ""
        )


def _table_tip(table: Relation) -> str:
    muted, shown = colour("muted").name(), table.columns[:_MOST_COLUMNS_IN_A_TIP]
    cells = [(column.name, column.type_label) for column in shown]
    cells += [("", f"and {len(table.columns) - len(shown)} more")] * (shown != table.columns)
    rows = "".join(
        f"<tr><td>{html.escape(name)}&nbsp;&nbsp;&nbsp;</td><td style='color: {muted}'>{html.escape(kind)}</td></tr>"
        for name, kind in cells
    )
    return f"<b>{html.escape(table.alias_of or table.name)}</b><table>{rows}</table>"
