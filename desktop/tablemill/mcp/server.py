"""Serves the tools on standard input and output, and puts each proposal to the user through her client."""

import asyncio
import secrets
from collections.abc import Callable, Collection
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from tablemill.api import Project
from tablemill.assistant.answers import Answer
from tablemill.assistant.proposals import Proposal
from tablemill.assistant.toolbox import INSTRUCTIONS, TOOLS, Toolbox
from tablemill.model.errors import NotFound
from tablemill.model.task import Task

T = TypeVar("T")
Result = types.CallToolResult | types.InputRequiredResult

_ASKS_BY_RESULT = "2026-07-28"  # From this protocol on, a server asks in its result, and the client calls again.
_MOST_WAITING = 100  # proposals; a client need not come back with an answer
# Some clients accept a form without fields by themselves.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Apply this change", "default": False}},
    "required": ["approve"],
}


def serve(folder: Path, allowed: Collection[str], with_values: bool) -> None:
    """Returns when the client leaves. `allowed` are the tools that the user has approved in advance."""
    changing = [name for name, tool in TOOLS.items() if not tool.only_reads]
    for name in allowed:
        if name not in changing:
            raise NotFound(f'No tool called "{name}" changes anything. Those that do are: {", ".join(changing)}.')
    with Project(folder) as project:
        asyncio.run(_Session(Toolbox(project), allowed, with_values).run())


class _Session:
    def __init__(self, toolbox: Toolbox, allowed: Collection[str], with_values: bool) -> None:
        self._toolbox, self._allowed, self._with_values = toolbox, allowed, with_values
        self._waiting: dict[str, Proposal] = {}  # for the user's answer, each under a token that serves once

    async def run(self) -> None:
        server = Server(
            "tablemill",
            version=version("tablemill"),
            instructions=INSTRUCTIONS,
            on_list_tools=_list_tools,
            on_call_tool=self._call_tool,
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    async def _call_tool(self, context: ServerRequestContext, call: types.CallToolRequestParams) -> Result:
        if asked := self._waiting.pop(call.request_state or "", None):
            return await self._follow(asked, (call.input_responses or {}).get("approval"))
        outcome = await _in_thread(partial(self._toolbox.call, call.name, call.arguments or {}))
        if isinstance(outcome, Answer):
            return self._result(outcome)
        if not outcome.is_sound:
            return _refused(f"Nothing was saved. {outcome.feedback.error(self._with_values)}")
        if call.name in self._allowed:
            return await self._apply(outcome)
        if not _can_ask(context):
            advice = f"The user can approve this tool in advance, by starting the server with --allow {call.name}."
            return _refused(f"Nothing was changed, because this client cannot ask the user for approval. {advice}")
        return await self._ask(context, outcome)

    async def _ask(self, context: ServerRequestContext, proposal: Proposal) -> Result:
        text = proposal.text(self._with_values)
        if context.protocol_version < _ASKS_BY_RESULT:
            return await self._follow(proposal, await context.session.elicit_form(text, _FORM, context.request_id))
        token = secrets.token_urlsafe()
        self._waiting = dict([*self._waiting.items(), (token, proposal)][-_MOST_WAITING:])
        question = types.ElicitRequest(params=types.ElicitRequestFormParams(message=text, requested_schema=_FORM))
        return types.InputRequiredResult(input_requests={"approval": question}, request_state=token)

    async def _follow(self, proposal: Proposal, reply: object) -> Result:
        match reply:
            case types.ElicitResult(action="accept", content={"approve": True}):
                return await self._apply(proposal)
        return _refused("The user did not approve this, so nothing was changed.")

    async def _apply(self, proposal: Proposal) -> Result:
        return self._result(await _in_thread(partial(self._toolbox.apply, proposal)))

    def _result(self, answer: Answer) -> Result:
        content = types.TextContent(text=answer.text(self._with_values))
        return types.CallToolResult(content=[content], is_error=bool(answer.error(self._with_values)))


async def _list_tools(_: ServerRequestContext, __: types.PaginatedRequestParams | None) -> types.ListToolsResult:
    tools = [
        types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=tool.schema,
            annotations=types.ToolAnnotations(read_only_hint=tool.only_reads, open_world_hint=not tool.only_reads),
        )
        for tool in TOOLS.values()
    ]
    return types.ListToolsResult(tools=tools)


def _can_ask(context: ServerRequestContext) -> bool:
    """A client that names no mode of elicitation means forms."""
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    return modes is not None and (modes.form is not None or modes.url is None)


def _refused(why: str) -> Result:
    return types.CallToolResult(content=[types.TextContent(text=Answer({"error": why}).text(False))], is_error=True)


async def _in_thread(work: Callable[[Task], T]) -> T:
    """The work stops when the client cancels its request, or leaves."""
    task = Task()
    try:
        return await asyncio.to_thread(work, task)
    finally:
        task.cancel()
