"""Runs a Python script, whose codes share one namespace."""

import ast
import csv
import linecache
import os
import sys
import time
import traceback
from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path
from types import CodeType, ModuleType
from typing import IO, Any

from tablemill.engine.executors.process.child import environment, protocol
from tablemill.engine.executors.process.child.frames import Inputs, Outputs

FILE_NAME = "<script>"


def main(control: Path, script: ModuleType, explain: Callable[[BaseException], str] = str) -> int:
    """Runs it in the module `script`, which has the names that it is given."""
    source = (control / protocol.SCRIPT).read_text(encoding="utf-8")
    starts = [int(line) for line in (control / protocol.STARTS).read_text(encoding="utf-8").split()]
    environment.prepare()
    sys.argv[:] = [FILE_NAME]
    csv.register_dialect("kbc", lineterminator="\n")
    csv.field_size_limit(2**31 - 1)
    linecache.cache[FILE_NAME] = (len(source), None, source.splitlines(keepends=True), FILE_NAME)

    def wait_for_inputs() -> None:
        while not (control / protocol.READY).exists():
            time.sleep(0.005)
        if "inputs" not in vars(script):
            vars(script)["inputs"] = Inputs(control)

    vars(script).update(__entering__=_announce, __waiting__=wait_for_inputs)
    if os.linesep != "\n":
        vars(script).setdefault("open", open_as_in_keboola)
    try:
        exec(_compiled(source, starts), vars(script))
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return 0
        _report(error, explain(error), source, control)
        return 1
    return 0


def script_with(**names: object) -> ModuleType:
    script = sys.modules["script"] = ModuleType("script")  # not __main__, as in Keboola
    vars(script).update(names)
    return script


def open_as_in_keboola(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> IO[Any]:
    """Writes line ends as they are given. Windows would change those inside a cell, and double those of `csv`."""
    is_text_to_write = "b" not in mode and not mode.startswith("r")
    if is_text_to_write and len(arguments) < 4 and options.get("newline") is None:  # it is the fourth of them
        options["newline"] = ""
    stream: IO[Any] = open(file, mode, *arguments, **options)  # noqa: PTH123, SIM115
    return stream


def _announce(number: int) -> None:
    os.write(2, f"{protocol.ENTERING}{number}\n".encode())


def _compiled(source: str, starts: list[int]) -> CodeType:
    """Compiles the script, with a call to `__entering__` before the first statement of each code.

    A call to `__waiting__` follows the imports with which it begins, so they load while the inputs are being written.
    """
    tree, body, current, has_waited = ast.parse(source, FILE_NAME), list[ast.stmt](), -1, False
    for statement in tree.body:
        number = bisect_right(starts, statement.lineno) - 1
        is_preamble = getattr(statement, "module", "") == "__future__" or (not body and ast.get_docstring(tree))
        if not (has_waited or is_preamble or isinstance(statement, ast.Import | ast.ImportFrom)):
            body += ast.parse("__waiting__()").body
            has_waited = True
        if number != current and not is_preamble:
            body += ast.parse(f"__entering__({number})").body
            current = number
        body.append(statement)
    return compile(ast.Module(body, []), FILE_NAME, "exec", dont_inherit=True)


def _report(error: BaseException, text: str, source: str, control: Path) -> None:
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE_NAME]
    message = f"{type(error).__name__}: {text}".removesuffix(": ")
    line, column = 0, 1
    if isinstance(error, SyntaxError) and error.filename == FILE_NAME:
        line, column, message = error.lineno or 1, error.offset or 1, f"{type(error).__name__}: {error.msg}"
    elif own:
        line = own[-1].lineno or 1
        column = len(source.split("\n")[line - 1].encode()[: own[-1].colno or 0].decode(errors="ignore")) + 1
        traceback.print_exception(error.with_traceback(error.__traceback__ and error.__traceback__.tb_next))
    if isinstance(error, ModuleNotFoundError):
        message += ". Add its package to the transformation's packages."
    (control / protocol.FAILURE).write_text(f"{line} {column}\n{message}", encoding="utf-8", errors="replace")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    sys.exit(main(folder, script_with(outputs=Outputs(folder))))
