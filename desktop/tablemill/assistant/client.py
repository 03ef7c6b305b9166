"""Requests to a model's server. Importing this loads the `openai` package, which takes a while."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import httpx2
import msgspec
import openai
from msgspec import Struct, structs

from tablemill.assistant.messages import Function, Message, ServerFailed, ServerRefused, ToolCall, UnusableAnswer
from tablemill.assistant.settings import ModelServer
from tablemill.model.errors import InvalidInput
from tablemill.model.task import Task

T = TypeVar("T")
SILENT_SECONDS = 300  # A model on a laptop may read a long question for minutes before it says a word.
_CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.03
_LONGEST_ANSWER = 200_000  # characters
_TRIAL_TOKENS = 20
_SAMPLE_TOOL = {
    "type": "function",
    "function": {"name": "ping", "description": "Pings.", "parameters": {"type": "object", "properties": {}}},
}


class ModelClient:
    def __init__(self, server: ModelServer, key: str) -> None:
        if not (key.isascii() and key.isprintable()):
            raise InvalidInput("An API key has only plain letters, digits and signs. Paste it again.")
        self._server, self._key = server, key

    def try_out(self, task: Task) -> tuple[list[str], ModelServer]:
        """The server's models, and the server with what was found out. If it has only one model, that is chosen."""
        models = self._models(task)
        if len(models) == 1 and not self._server.model:
            self._server = structs.replace(self._server, model=models[0])
        return models, structs.replace(self._server, calls_tools=bool(self._server.model) and self._calls_tools(task))

    def _models(self, task: Task) -> list[str]:
        async def listed(client: openai.AsyncOpenAI) -> list[str]:
            response = await client.get("/models", cast_to=httpx2.Response)
            return sorted(model.id for model in msgspec.json.decode(response.content, type=_Models).data)

        try:
            return self._run(listed, task)
        except ServerRefused:
            if self._server.model:  # Not every server lists its models.
                return []
            raise

    def _calls_tools(self, task: Task) -> bool:
        question = [Message("user", "Call the tool ping.")]
        try:
            return bool(self.reply(question, task, tools=[_SAMPLE_TOOL]).tool_calls)
        except (ServerRefused, UnusableAnswer):  # Some servers refuse any request with tools.
            with suppress(UnusableAnswer):
                self.reply([Message("user", "Say OK.")], task, max_tokens=_TRIAL_TOKENS)
            return False

    def reply(
        self, messages: list[Message], task: Task, on_text: Callable[[str], object] = lambda _: None, **options: Any
    ) -> Message:
        """`on_text` gets the text so far, each time that it grows. `options` are more fields of the request."""

        async def streamed(client: openai.AsyncOpenAI) -> Message:
            request = {"model": self._server.model, "messages": msgspec.to_builtins(messages), **options}
            answer = _GrowingAnswer()
            async with await client.chat.completions.create(stream=True, **request) as chunks:
                async for chunk in chunks:
                    for choice in msgspec.convert(chunk, _Chunk, from_attributes=True).choices or ():
                        answer.add(choice)
                        if choice.delta and choice.delta.content:
                            on_text(answer.text)
            return answer.whole()

        return self._run(streamed, task)

    def _run(self, work: Callable[[openai.AsyncOpenAI], Awaitable[T]], task: Task) -> T:
        """Cancel closes the connection at once, so the server stops too."""

        async def connected() -> T:
            # No proxy comes from the environment, and no redirect leads to an address that the user did not name.
            http = httpx2.AsyncClient(trust_env=False, follow_redirects=False, event_hooks={"request": [self._sign]})
            timeout = httpx2.Timeout(SILENT_SECONDS, connect=_CONNECT_SECONDS)
            async with openai.AsyncOpenAI(
                base_url=self._server.address, api_key="unused", http_client=http, timeout=timeout, max_retries=0
            ) as client:
                return await work(client)

        async def watched() -> T:
            running = asyncio.ensure_future(connected())
            while not running.done():
                task.check()  # `asyncio.run` then cancels the request
                await asyncio.wait([running], timeout=_WATCH_SECONDS)
            return running.result()

        address = self._server.address
        try:
            return asyncio.run(watched())
        except (openai.APITimeoutError, httpx2.TimeoutException):
            raise ServerFailed(f"{address} did not answer in time. A smaller model may be quicker.") from None
        except (openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = str(error.__cause__ or error).rstrip(".")
            raise ServerFailed(f"The connection to {address} failed: {cause}. Is the server running?") from None
        except openai.APIError as error:
            raise ServerRefused(f"{address} refused the request{self._reason(error)}") from None
        except (ValueError, RecursionError):
            raise ServerFailed(f"{address} does not answer as an OpenAI-compatible server does.") from None

    async def _sign(self, request: httpx2.Request) -> None:
        """Replaces the library's headers, which it fills with keys and names from the environment."""
        headers = {"host": request.url.netloc.decode(), "content-length": str(len(request.content))}
        headers |= {"content-type": "application/json", "user-agent": "Tablemill"}
        request.headers = httpx2.Headers(headers | ({"authorization": f"Bearer {self._key}"} if self._key else {}))

    def _reason(self, error: openai.APIError) -> str:
        status = error.status_code if isinstance(error, openai.APIStatusError) else 0
        said = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body or "")
        said = " ".join((said.replace(self._key, "…") if self._key else said).split())[:300].rstrip(".")
        advice = {401: " Check the API key.", 404: " Check the model, and that the address ends as in /v1."}
        return f"{f' with status {status}' if status else ''}{f': {said}' if said else ''}.{advice.get(status, '')}"


# The library takes any JSON for an answer. These say what is relied on.
class _Model(Struct):
    id: str


class _Models(Struct):
    data: list[_Model]


class _FunctionPiece(Struct):
    name: str | None = None
    arguments: str | None = None


class _CallPiece(Struct):
    index: int | None = None
    id: str | None = None
    function: _FunctionPiece | None = None


class _Delta(Struct):
    content: str | None = None
    tool_calls: list[_CallPiece] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Chunk(Struct):
    choices: list[_Choice] | None


@dataclass
class _GrowingAnswer:
    text: str = ""
    calls: dict[object, ToolCall] = field(default_factory=dict)
    length: int = 0
    end: str | None = None
    has_begun: bool = False

    def add(self, choice: _Choice) -> None:
        delta = choice.delta or _Delta()
        self.has_begun, self.end = True, choice.finish_reason or self.end
        self.text += delta.content or ""
        self.length += len(delta.content or "")
        for piece in delta.tool_calls or ():
            new = ToolCall(piece.id or f"call_{len(self.calls)}", Function("", ""), "function")
            function = self.calls.setdefault(piece.id if piece.index is None else piece.index, new).function
            more = piece.function or _FunctionPiece()
            function.name = more.name or function.name
            function.arguments += more.arguments or ""
            self.length += 1 + len(more.arguments or "")
        if self.length > _LONGEST_ANSWER:
            raise UnusableAnswer("The model would not stop talking, so it was cut off.")

    def whole(self) -> Message:
        if not self.has_begun:
            raise ValueError("no stream")
        if self.end is None:
            raise ServerFailed("The server broke off in the middle of its answer.")
        if self.end == "length":
            raise UnusableAnswer("The model ran out of room before its answer was complete.")
        message = Message("assistant", self.text, tuple(self.calls.values()))
        msgspec.json.encode(message)  # refuses half a character, which could not be stored
        return message
