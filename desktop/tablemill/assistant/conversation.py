"""A conversation with a model about one project, from a wish to its approved changes.

The work on a wish is a generator. It yields where the user must say yes or no, so no thread waits for her, and only
`Conversation.answer` can send it a yes.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import jiter
import msgspec
from msgspec import structs

from tablemill.api import Project
from tablemill.assistant.answers import Answer
from tablemill.assistant.forms import FORMS, Form, NewCode, Plan, Reply, ToolForm
from tablemill.assistant.messages import Message, ServerFailed, ToolCall, UnusableAnswer
from tablemill.assistant.proposals import Proposal, spelled_out
from tablemill.assistant.settings import ModelServer, allowances_of, what_goes_where
from tablemill.assistant.toolbox import INSTRUCTIONS, TOOLS, Toolbox
from tablemill.assistant.transcript import Entry, EntryKind, EntryState, ShownRows, Transcript
from tablemill.assistant.wishes import Intent, Surroundings, Wish
from tablemill.model.changes import Changes
from tablemill.model.errors import Cancelled, InvalidInput, TablemillError, explain
from tablemill.model.task import Task
from tablemill.model.transformation import refuse_server_run
from tablemill.model.wording import counted
from tablemill.project.disk import remove

T = TypeVar("T")
F = TypeVar("F", bound=Form)
Steps = Generator[None, bool, T]

RETRIES = 2  # after the checker has found errors
_MOST_ROUNDS = 25  # of tool calls for one wish
_REMEMBERED_FOR_FORMS = 4  # messages
_FORM_TOKENS = 300  # and as many more as its code needs
_TOOL_RULES = f"You are the assistant in Tablemill, an app for analysts. Write plain text, briefly. {INSTRUCTIONS}"
_FORM_RULES = "You write SQL for an analyst, in DuckDB's dialect by default. Use only these tables and columns:"
_PLAN_FIRST = "First list the steps that you will take, numbered, and change nothing yet."


class Conversation:
    """Its methods block, and are called one at a time. A failure becomes an entry."""

    def __init__(
        self,
        project: Project,
        on_entry: Callable[[Entry], object] = lambda _: None,
        on_text: Callable[[str], object] = lambda _: None,
    ) -> None:
        """`on_entry` gets each new or changed entry, and `on_text` what the model has written of the next one."""
        self._project, self._on_entry, self._on_text = project, on_entry, on_text
        self._path = project.private_folder / "conversation.json"
        self._transcript = Transcript.read(self._path)
        self._tools, self._allowances = Toolbox(project), allowances_of(project)
        self._applied: dict[int, Changes] = {}  # by the number of its entry
        self._summed_up: dict[int, list[int]] = {}  # the entries that each summary stands for
        self._waiting: Steps[None] | None = None
        self._task = Task()
        self._retries = 0

    @property
    def entries(self) -> list[Entry]:
        return self._transcript.entries

    @property
    def is_waiting(self) -> bool:
        return self._waiting is not None

    def ask(self, wish: Wish, server: ModelServer, task: Task) -> None:
        """Works until the wish is met, or an entry waits for `answer`."""
        self.drop_question()
        self._go_on(self._meet(wish, server), None, task)

    def answer(self, number: int, is_yes: bool, task: Task) -> None:
        if self._waiting and self.entries[number].state is EntryState.WAITING:
            self._go_on(self._waiting, is_yes, task)

    def drop_question(self) -> None:
        """Ends the wish that waits for an answer, if there is one."""
        if steps := self._waiting:
            self._waiting = None
            with self._noting_failure():
                steps.close()

    def can_undo(self, number: int) -> bool:
        return any(each in self._applied for each in self._summed_up.get(number, [number]))

    def undo(self, number: int, task: Task) -> None:
        """Takes back the change of an entry, or all those of a summary."""
        self.drop_question()
        with self._noting_failure():
            for each in reversed(self._summed_up.get(number, [number])):
                if applied := self._applied.get(each):
                    if error := self._tools.undo(applied, task).error(with_values=True):
                        raise InvalidInput(error)
                    del self._applied[each]
                    self._change(each, state=EntryState.UNDONE)
                    self._remember(f"I have undone this: {self.entries[each].text}", "I see.")
            for summary in self._summed_up:
                if not self.can_undo(summary):
                    self._change(summary, state=EntryState.UNDONE)

    def clear(self) -> None:
        self.drop_question()
        remove(self._path)
        self._transcript, self._tools, self._applied, self._summed_up = Transcript(), Toolbox(self._project), {}, {}

    def _go_on(self, steps: Steps[None], is_yes: bool | None, task: Task) -> None:
        self._task, self._waiting = task, None
        with self._noting_failure(), suppress(StopIteration):
            next(steps) if is_yes is None else steps.send(is_yes)
            self._waiting = steps

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            self._add(Entry(EntryKind.NOTE, "Stopped."))
        except (TablemillError, OSError) as error:
            self._add(Entry(EntryKind.FAILURE, explain(error)))
        finally:
            memory = self._transcript.memory
            if memory and memory[-1].role != "assistant" and not self._waiting:  # some models insist on taking turns
                memory.append(Message("assistant", "(Stopped.)"))
            self._transcript.write(self._path)

    def _meet(self, wish: Wish, server: ModelServer) -> Steps[None]:
        problems = (wish.subject.problem,) if wish.subject and wish.subject.problem else ()
        first, self._retries = self._add(Entry(EntryKind.REQUEST, wish.text, problems=problems)), 0
        if not (yield from self._may_send_to(server)):
            return
        self._server = server
        self._with_values = self._allowances.read().lets_values_go_to(server)
        self._prepare_memory()
        about = Surroundings(self._project, wish, self._with_values, self._task)
        if FORMS.get(wish.intent) is NewCode:
            _check_may_rewrite(about)
        has_no_tool = FORMS.get(wish.intent) is NewCode and wish.subject and wish.subject.kind != "transformation"
        try:
            yield from self._with_tools(about) if server.calls_tools and not has_no_tool else self._with_forms(about)
        finally:
            if len(changes := [number for number in self._applied if number > first]) > 1:
                self._summed_up[len(self.entries)] = changes
                self._add(Entry(EntryKind.SUMMARY, f"This request made {counted(len(changes), 'change')}."))

    def _may_send_to(self, server: ModelServer) -> Steps[bool]:
        allowed = self._allowances.read()
        if allowed.lets_names_go_to(server):
            return True
        notes = (what_goes_where(server, allowed.lets_values_go_to(server)),)
        if is_yes := (yield from self._put(Entry(EntryKind.DISCLOSURE, f"Send this to {server.host}?", notes=notes))):
            with self._allowances.changing() as allowed:
                allowed.names_to = server.address
        return is_yes

    def _prepare_memory(self) -> None:
        transcript, server = self._transcript, self._server
        if transcript.listener != (listener := f"{server.address} {server.calls_tools} {self._with_values}"):
            if transcript.memory:
                self._add(Entry(EntryKind.NOTE, "The settings have changed, so the model knows nothing of the above."))
            transcript.memory, transcript.listener = [], listener
        transcript.forget_oldest()

    def _remember(self, said: str, answered: str) -> None:
        self._transcript.memory += [Message("user", said), Message("assistant", answered)]

    # A model that calls tools

    def _with_tools(self, about: Surroundings) -> Steps[None]:
        wish, memory = about.wish, self._transcript.memory
        may_change = wish.intent not in (Intent.EXPLAIN, Intent.QUERY)
        is_planning = wish.plan_first and may_change
        parts = (wish.text, about.subject_address(), about.subject_text(), wish.intent, _PLAN_FIRST * is_planning)
        memory.append(Message("user", "\n\n".join(filter(None, parts))))
        for _ in range(_MOST_ROUNDS):
            offered = [tool for tool in TOOLS.values() if tool.only_reads or (may_change and not is_planning)]
            functions = [{"name": t.name, "description": t.description, "parameters": t.schema} for t in offered]
            tools = [{"type": "function", "function": function} for function in functions]
            reply = self._reply([Message("system", _TOOL_RULES), *memory], self._on_text, tools=tools)
            if not (reply.content.strip() or reply.tool_calls or memory[-1].role == "tool"):
                raise ServerFailed("The model answered with nothing.")
            memory.append(reply)
            if is_planning and not reply.tool_calls:
                is_planning = False
                if not (yield from self._put(Entry(EntryKind.PLAN, reply.content))):
                    return
                memory.append(Message("user", "Go ahead with that plan."))
                continue
            if reply.content.strip():
                self._add(Entry(EntryKind.ANSWER, reply.content))
            if not reply.tool_calls:
                return
            results = ["The user stopped before this was done."] * len(reply.tool_calls)
            try:
                for at, call in enumerate(reply.tool_calls):
                    results[at] = yield from self._use_tool(call, [tool.name for tool in offered], about)
            finally:  # a server refuses a history in which a call has no answer
                answered = zip(reply.tool_calls, results, strict=True)
                memory += [Message("tool", result, tool_call_id=call.id) for call, result in answered]
        raise ServerFailed(f"The model had not finished after {_MOST_ROUNDS} rounds of tools, so it was stopped.")

    def _use_tool(self, call: ToolCall, offered: list[str], about: Surroundings) -> Steps[str]:
        name = call.function.name
        try:
            arguments = msgspec.json.decode(call.function.arguments or "{}", type=dict[str, Any])
        except msgspec.DecodeError as why:
            return f"The arguments are no JSON object: {why}"
        if name not in offered:
            return f"That tool is not available now. These are: {', '.join(offered)}."
        result = self._tools.call(name, arguments, self._task)
        if isinstance(result, Answer):
            self._add(_rows_entry(result, str(arguments.get("sql"))) or _use_entry(name, arguments, result))
            return result.text(self._with_values)
        if (error := self._error_in(result, about)) and name in ("create_transformation", "edit_transformation"):
            if self._may_retry(error):
                return f"Nothing was saved. Correct this and try again: {error}"
            if not result.is_sound:
                raise ServerFailed(f"The model's code still has errors, so it was not saved.\n{error}")
        answer = yield from self._offer(result)
        return answer.text(self._with_values) if answer else "The user rejected this. Nothing was changed."

    # A model that fills in forms

    def _with_forms(self, about: Surroundings) -> Steps[None]:
        wish = about.wish
        if wish.intent not in FORMS:
            text = wish.intent.value or wish.text
            answer = self._filled(Reply, self._prompt(Reply, about, text)).answer
            self._remember(text, answer)
            self._add(Entry(EntryKind.ANSWER, answer))
            return
        text = Intent.FIX.value if wish.intent is Intent.FIX else wish.text
        if wish.plan_first:
            plan = self._filled(Plan, self._prompt(Plan, about, text)).numbered
            if not (yield from self._put(Entry(EntryKind.PLAN, plan))):
                return
            text += f"\nThe plan:\n{plan}"
        if not (found := self._checked_form(FORMS[wish.intent], about, text)):
            return
        form, result = found
        self._remember(text, form.json)
        if isinstance(result, Answer):
            self._add(_rows_entry(result, form.code) or Entry(EntryKind.FAILURE, result.error(True), code=form.code))
        elif (saved := (yield from self._offer(result))) and saved.applied and result.tables:
            run = self._tools.call("run_job", {"config_id": saved.facts["config_id"]}, self._task)
            if isinstance(run, Proposal) and result.documents[0].kind == "transformation":
                yield from self._offer(run)

    def _checked_form(
        self, shape: type[ToolForm], about: Surroundings, text: str
    ) -> tuple[ToolForm, Answer | Proposal] | None:
        """Sends the checker's errors back for a few tries. If none is faultless, the last that adds no error counts."""
        messages, passable = self._prompt(shape, about, text), None
        while True:
            try:
                form = self._filled(shape, messages, len(about.script))
            except UnusableAnswer as failure:
                if self._may_retry(str(failure)):
                    continue
                raise
            result = form.submit(self._tools, about, self._task)
            if not (error := self._error_in(result, about)):
                return form, result
            if isinstance(result, Proposal) and result.is_sound:
                passable = form, result
            if not self._may_retry(error):
                break
            correction = f"That fails: {error[:600]}\nCorrect it."
            messages += [Message("assistant", form.json), Message("user", correction)]
        if not passable:
            text = f"The model did not get it right in {RETRIES + 1} tries, so nothing was changed."
            self._add(Entry(EntryKind.FAILURE, text, problems=(error,), code=form.code))
        return passable

    def _prompt(self, shape: type[Form], about: Surroundings, text: str) -> list[Message]:
        """What stays the same comes first, so that a server need not read it again."""
        messages = [Message("system", f"{_FORM_RULES}\n{about.tables_text()}\n{shape.INSTRUCTION}")]
        if about.stored and (example := shape.example(next(iter(about.stored)))):
            messages += [Message("user", example[0]), Message("assistant", example[1].json)]
        if not (about.document or self._server.calls_tools):
            messages += self._transcript.memory[-_REMEMBERED_FOR_FORMS:]
        return [*messages, Message("user", f"{about.subject_text()}\n\n{text}".strip())]

    def _filled(self, shape: type[F], messages: list[Message], code_length: int = 0) -> F:
        options: dict[str, Any] = {"response_format": shape.response_format()}
        if not self._server.calls_tools:  # Some large models refuse these. Without chance, a retry would say the same.
            options |= {"temperature": 0.6 if self._retries else 0, "seed": self._retries}
            options["max_tokens"] = _FORM_TOKENS + code_length
        reply = self._reply(messages, lambda text: self._on_text(_texts_so_far(text)), **options)
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except msgspec.DecodeError as error:
            raise UnusableAnswer(f"The model's answer is not the JSON that it was asked for. {error}.") from error

    # Both kinds of model

    def _reply(self, messages: list[Message], on_text: Callable[[str], object], **options: Any) -> Message:
        from tablemill.assistant.client import ModelClient

        if self._with_values and not self._allowances.read().lets_values_go_to(self._server):
            raise InvalidInput("The server may no longer get cell values, so this request has ended. Ask again.")
        self._task.step(f"Waiting for the model at {self._server.host}")
        return ModelClient(self._server, self._server.key()).reply(messages, self._task, on_text, **options)

    def _error_in(self, result: Answer | Proposal, about: Surroundings) -> str:
        """What is worth another try, in words that this server may get. An older problem counts only for a fix."""
        if isinstance(result, Answer):
            return result.error(self._with_values)
        is_excused = result.problems and result.is_sound and about.wish.intent is not Intent.FIX
        return "" if is_excused else result.feedback.error(self._with_values)

    def _may_retry(self, error: str) -> bool:
        if self._retries == RETRIES:
            return False
        self._retries += 1
        self._add(Entry(EntryKind.RETRY, f"Sent back for another try: {error[:300]}"))
        return True

    def _offer(self, proposal: Proposal) -> Steps[Answer | None]:
        """Applies the proposal if the user approves it. Returns None if she does not."""
        entry, number = _change_entry(proposal), len(self.entries)
        if proposal.tool in self._allowances.read().tools:
            self._add(structs.replace(entry, state=EntryState.APPROVED_IN_ADVANCE))
        elif not (yield from self._put(entry)):
            return None
        try:
            answer = self._tools.apply(proposal, self._task)
            if not answer.applied:  # a job that is cancelled still answers
                self._task.check()
        except Cancelled:
            self._change(number, state=EntryState.STOPPED)
            raise
        self._retries = 0  # the next change has tries of its own
        if answer.applied:
            self._applied[number] = answer.applied
        if error := answer.error(with_values=True):
            self._change(number, state=EntryState.FAILED, problems=(error,))
        else:
            self._change(number, page=next(((c.kind, c.id) for c in proposal.documents if c.after), None))
        return answer

    def _put(self, question: Entry) -> Steps[bool]:
        number, state = self._add(structs.replace(question, state=EntryState.WAITING)), EntryState.UNANSWERED
        try:
            is_yes = yield
            state = EntryState.APPROVED if is_yes else EntryState.REJECTED
            return is_yes
        finally:
            self._change(number, state=state)

    def _add(self, entry: Entry) -> int:
        self.entries.append(entry := structs.replace(entry, number=len(self.entries)))
        self._on_entry(entry)
        return entry.number

    def _change(self, number: int, **fields: Any) -> None:
        self.entries[number] = structs.replace(self.entries[number], **fields)
        self._on_entry(self.entries[number])


def _check_may_rewrite(about: Surroundings) -> None:
    if not about.document:
        raise InvalidInput("Open a transformation, and put the cursor in the code that is to change.")
    if about.code and about.code.is_shared:
        raise InvalidInput(f"{about.code.name} is a link to shared code. Open that, and ask there.")
    refuse_server_run(about.document)


def _texts_so_far(unfinished_json: str) -> str:
    with suppress(ValueError):
        fields = jiter.from_json(unfinished_json.encode(), partial_mode="trailing-strings")
        values = fields.values() if isinstance(fields, dict) else ()
        texts = (each for value in values for each in (value if isinstance(value, list) else [value]))
        return "\n".join(text for text in texts if isinstance(text, str))
    return ""


def _use_entry(tool: str, arguments: dict[str, Any], answer: Answer) -> Entry:
    named = [str(arguments[key]) for key in ("table_id", "config_id", "job_id") if key in arguments]
    text = " ".join([tool.replace("_", " ").capitalize(), *named])
    return Entry(EntryKind.NOTE, ": ".join(filter(None, [text, answer.error(with_values=True)]))[:300])


def _rows_entry(answer: Answer, sql: str) -> Entry | None:
    if "rows" not in answer.values:
        return None
    rows, header = answer.values["rows"], tuple(column.name for column in answer.values["columns"])
    title = answer.values["note"] or counted(len(rows), "row")
    return Entry(EntryKind.ROWS, "Query", code=sql, tables=(ShownRows(title, [header, *map(tuple, rows)]),))


def _change_entry(proposal: Proposal) -> Entry:
    tables = [
        ShownRows("\n".join(filter(None, [d.table_id, d.rows_text, d.columns_text])), list(map(tuple, table.cells)))
        for table in proposal.tables
        for d in [table.difference]
    ]
    failures = [f"A run would fail. {proposal.failure}"] * bool(proposal.failure)
    return Entry(
        EntryKind.CHANGE,
        spelled_out(proposal.summary),
        notes=tuple(map(spelled_out, proposal.notes)),
        problems=tuple(proposal.problems or failures),
        code=spelled_out(proposal.code),
        difference=spelled_out(proposal.difference),
        tables=tuple(tables),
    )
