"""Turns a cell into plain Python. What only IPython understands is replaced by name, or refused."""

import ast
import re
import shlex
import warnings
from typing import NamedTuple

from tablemill.model.errors import InvalidInput
from tablemill.model.packages import check_packages

_MAGIC = re.compile(r"(?P<indent>\s*)(?P<target>[\w.,\s]+=\s*)?(?P<name>(?:%%?|!!?)\s*[\w./-]*)(?P<rest>.*)")
_HELP = re.compile(r"(\s*)(\?\??[\w.*]+|[\w.*]+\?\??)\s*")
_ONLY_SHOWING = set(
    "%matplotlib %config %autoreload %aimport %precision %xmode %pdb %who %whos %pinfo %history %lsmagic %timeit "
    "%pwd %ls !pwd !ls !dir !cat !head !tail !wc !echo".split()
)
_CELLS_ONLY_SHOWING = {"%%markdown", "%%html", "%%latex", "%%svg", "%%timeit"}
_HARMLESS_PIP_OPTIONS = {"-q", "-qq", "--quiet", "-U", "--upgrade", "--user"}


class PlainCell(NamedTuple):
    script: str
    tree: ast.Module
    packages: list[str]  # those that it installed
    left_out: list[str]  # the names of the magics that only showed something


def plain_python(text: str) -> PlainCell:
    """A line counts as a magic only if Python stumbles on it, so a `%` in a string or a formula stays.

    A refusal's text follows the name of the cell.
    """
    lines, packages, left_out = text.strip("\n").rstrip().split("\n"), list[str](), list[str]()
    name, *arguments = lines[0].split() or [""]
    if name in _CELLS_ONLY_SHOWING:
        return PlainCell("", ast.parse(""), [], [name])
    if name in ("%%time", "%%capture") and not arguments:
        left_out.append(lines.pop(0).strip())
    elif name.startswith("%%"):
        raise _refusal(name)
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(script := "\n".join(lines))
                compile(tree, "cell", "exec", dont_inherit=True)  # refuses an `await` outside a function
        except (SyntaxError, ValueError) as error:
            at = min(getattr(error, "lineno", None) or 1, len(lines)) - 1
            if (line := _replaced(lines[at], packages, left_out)) is None:
                raise InvalidInput(f"is not plain Python: {error.args[0]}, in {lines[at].strip()}") from error
            lines[at] = line
        else:
            if not (tests := [node for node in ast.walk(tree) if _is_main_test(node)]):
                return PlainCell(script, tree, packages, left_out)
            _make_true(lines, tests[0])


def _replaced(line: str, packages: list[str], left_out: list[str]) -> str | None:
    if asking := _HELP.fullmatch(line):
        return _nothing(asking[1])
    if not (magic := _MAGIC.fullmatch(line)):
        return None
    indent, target, name, rest = magic["indent"], magic["target"] or "", magic["name"], magic["rest"].strip()
    if name == "%time":
        return f"{indent}{target}{rest}"
    is_simple = not target and (name == "%timeit" or not re.search(r"[>|;&`]|\$\(", rest))
    if not target and name in ("%pip", "!pip", "!pip3") and rest.startswith("install "):
        packages += _packages(rest, name)
    elif is_simple and (name in _ONLY_SHOWING or (name, rest) == ("%load_ext", "autoreload")):
        left_out.append(name)
    else:
        raise _refusal(name)
    return _nothing(indent)


def _refusal(magic: str) -> InvalidInput:
    return InvalidInput(f"uses {magic}, which only a notebook can run. Write it in Python, or remove it")


def _nothing(indent: str) -> str:
    return f"{indent}pass" if indent else ""


def _packages(arguments: str, magic: str) -> list[str]:
    try:
        names = [word for word in shlex.split(arguments, comments=True)[1:] if word not in _HARMLESS_PIP_OPTIONS]
        check_packages(names)
    except (ValueError, InvalidInput) as error:
        raise InvalidInput(f"uses {magic} with more than names of packages. Remove the rest") from error
    return [name for name in names if not re.match(r"polars(?![\w-])", name)]  # a transformation has its own


def _is_main_test(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) and ast.unparse(node) in ("__name__ == '__main__'", "'__main__' == __name__")


def _make_true(lines: list[str], test: ast.AST) -> None:
    """A notebook is `__main__`, and a transformation is not."""
    assert isinstance(test, ast.expr) and test.end_lineno
    before, after = lines[test.lineno - 1].encode(), lines[test.end_lineno - 1].encode()
    joined = before[: test.col_offset] + b"True" + after[test.end_col_offset :]
    lines[test.lineno - 1 : test.end_lineno] = [joined.decode()]
