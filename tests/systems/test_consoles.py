"""Consoles and pipes that are not UTF-8."""

import io
import json
import os
import subprocess
import sys

import pytest

from tablemill.cli.console import Console
from tablemill.model.errors import InvalidInput
from tablemill.model.task import Progress
from tests.support import TABLEMILL, rows

TEXT = "Žluťoučký € 日本 🐔"
ENCODINGS = ["cp1252", "cp437", "ascii"]


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


def console_on(monkeypatch, kind, encoding, typed=b""):
    for name, start in (("stdin", typed), ("stdout", b""), ("stderr", b"")):
        monkeypatch.setattr(sys, name, kind(io.BytesIO(start), encoding, newline="\r\n", write_through=True))
    (console := Console()).set_encodings()
    return console


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_pipe_carries_utf8_and_its_json_reads_the_same_in_any_encoding(monkeypatch, encoding):
    console = console_on(monkeypatch, io.TextIOWrapper, encoding, TEXT.encode("utf-8-sig"))
    console.answer(None, console.piped_in()), console.fail("error", TEXT)
    console.as_json = True
    console.answer(TEXT, "")
    plain, as_json, _ = sys.stdout.buffer.getvalue().split(b"\n")
    assert plain.decode() == json.loads(as_json.decode(encoding))["data"] == TEXT
    assert sys.stderr.buffer.getvalue().decode() == f"Error: {TEXT}\n"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_terminal_shows_codes_for_what_it_lacks(monkeypatch, encoding):
    console = console_on(monkeypatch, Terminal, encoding)
    console.answer(None, TEXT), console.show(Progress("Read", 0.5)), console.show(Progress(""))
    assert "\\u65e5\\u672c" in sys.stdout.buffer.getvalue().decode(encoding)
    assert sys.stderr.buffer.getvalue() == b"\r\rRead 50%\r        \r"


def test_input_in_another_encoding_is_refused(monkeypatch):
    with pytest.raises(InvalidInput, match="not UTF-8"):
        console_on(monkeypatch, io.TextIOWrapper, "cp1252", "Köln".encode("cp1252")).piped_in()


def test_a_command_takes_its_input_and_its_arguments_as_they_are(project):
    arguments = ["typed", "create", "--table-id", "in.c-a.né", "--paste", "-", "--column", "$PATH", "--project", "."]
    as_on_windows = "import os, typer.core, types, tablemill.__main__ as program\n"
    as_on_windows += "typer.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'})\nprogram.main()"
    line, variables = [TABLEMILL[0], "-c", as_on_windows, *arguments], os.environ | {"PYTHONIOENCODING": "cp437"}
    done = subprocess.run(line, input=TEXT.encode(), capture_output=True, env=variables, cwd=project.path, timeout=120)
    assert "in.c-a.né" in done.stdout.decode(), done.stderr
    assert (rows(project, "in.c-a.né"), project.storage.tables()[0].columns[0].name) == ([(TEXT,)], "$PATH")
