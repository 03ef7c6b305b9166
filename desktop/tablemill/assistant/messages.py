"""The messages of a chat with a model, in the shape of OpenAI's protocol, and the ways in which it fails."""

from typing import Literal

from msgspec import Struct

from tablemill.model.errors import TablemillError


class Function(Struct):
    name: str
    arguments: str  # JSON, if the model got it right


class ToolCall(Struct):
    id: str
    function: Function
    type: Literal["function"]


class Message(Struct, frozen=True, omit_defaults=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""  # of the call that it answers


class ServerFailed(TablemillError):
    code = "model_server"


class ServerRefused(ServerFailed):
    """It was reached, and would not do what was asked."""


class UnusableAnswer(ServerFailed):
    """The model answered, but too long or not as asked. Another try may go better."""
