"""A model's server on loopback that says what a test tells it to, and notes what it was sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tablemill.assistant.settings import ModelServer


def call(name, /, **arguments):
    """A reply that calls a tool, with its arguments in two pieces."""
    text = json.dumps(arguments)
    pieces = [
        {"id": f"id-{name}", "function": {"name": name, "arguments": text[:3]}},
        {"function": {"arguments": text[3:]}},
    ]
    return lambda out: out.stream([{"tool_calls": [{"index": 0, **piece}]} for piece in pieces], "tool_calls")


def raw(status, body, **headers):
    return lambda out: out.respond(status, body, **headers)


class ScriptedServer(ThreadingHTTPServer):
    """Each of `replies` is a text, a dictionary for a form, or a function that gets the `_Handler`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies, self.requests, self.headers = [], [], []
        self.hung_up = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def says(self, *replies, calls_tools=False):
        self.replies += replies
        return ModelServer(self.address, "scripted", calls_tools)

    @property
    def heard(self):
        return json.dumps(self.requests)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def hang(out):
    """A reply that begins, and then waits until the client hangs up."""
    out.stream([{"content": '{"answer": "Let me think'}], None)
    out.rfile.read(1)
    out.server.hung_up.set()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers.append(dict(self.headers))
        self.respond(200, json.dumps({"data": [{"id": "scripted"}]}))

    def do_POST(self):
        self.server.headers.append(dict(self.headers))
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        reply = self.server.replies.pop(0) if self.server.replies else raw(500, "The script has ended.")
        if callable(reply):
            reply(self)
        else:
            text = reply if isinstance(reply, str) else json.dumps(reply)
            self.stream([{"content": text[at : at + 20]} for at in range(0, len(text), 20)], "stop")

    def stream(self, deltas, end):
        choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": end}] * bool(end)
        events = "".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices)
        self.respond(200, events + "data: [DONE]\n\n" * bool(end), **{"content-type": "text/event-stream"})

    def respond(self, status, body, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def elsewhere(monkeypatch):
    """Has the servers on loopback taken for other computers."""
    monkeypatch.setattr(ModelServer, "is_on_this_computer", False)
