import sys
from contextlib import closing
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import pytest

from tablemill.engine.executors.process.local_server import LOOPBACK, LocalServer
from tablemill.model.errors import InvalidInput
from tablemill.model.task import Task

fetch = build_opener(ProxyHandler({})).open


def test_a_server_answers_once_it_has_started_and_no_more_once_it_is_closed(tmp_path):
    (tmp_path / "page").write_text("hello")

    def command(port):
        return [sys.executable, "-m", "http.server", "--bind", LOOPBACK, str(port)]

    with closing(LocalServer("Pages", command, tmp_path, {}, Task())) as server:
        assert server.is_running
        assert fetch(f"{server.address}/page").read() == b"hello"
    assert not server.is_running
    with pytest.raises(URLError):
        fetch(f"{server.address}/page")


def test_a_server_that_fails_to_start_is_quoted(tmp_path):
    with pytest.raises(InvalidInput, match=r"Pages did not start\. no such setting"):
        LocalServer("Pages", lambda _: [sys.executable, "-c", "exit('no such setting')"], tmp_path, {}, Task())
