"""Operations as OpenRefine's Extract writes them, and a look at the processes of the real program."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tablemill.model.languages import Language
from tests.support import create

TABLE = "in.c-farm.eggs"


def engine(*facets):
    return {"mode": "row-based", "facets": list(facets)}


def facet(column, *values, expression="value"):
    selection = [{"v": {"v": value, "l": value}} for value in values]
    return {"type": "list", "name": column, "columnName": column, "expression": expression, "selection": selection}


def transform(column, expression, on_error="keep-original", facets=()):
    settings = {"columnName": column, "expression": expression, "onError": on_error}
    return {"op": "core/text-transform", "engineConfig": engine(*facets), **settings}


def add(new, base, expression, on_error="set-to-blank"):
    settings = {"baseColumnName": base, "newColumnName": new, "expression": expression, "onError": on_error}
    return {"op": "core/column-addition", "engineConfig": engine(), "columnInsertIndex": 1, **settings}


def remove_rows(*facets):
    return {"op": "core/row-removal", "engineConfig": engine(*facets)}


def recipe(project, *codes, source=TABLE, **settings):
    """Each code is a list of operations, or its text."""
    texts = (code if isinstance(code, str) else json.dumps(code, indent=2) for code in codes)
    script = "\n".join(f"# ===== CODE: c{number} =====\n{text}\n" for number, text in enumerate(texts, 1))
    return create(project, script, {"eggs": source}, language=Language.OPENREFINE, **settings)


def processes_in(folder):
    """Those of OpenRefine, and their keepers."""
    if sys.platform != "linux":
        pytest.skip("Looks at processes through /proc")
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [int(file.parent.name)] * (f"-Drefine.data_dir={folder}" in file.read_text(errors="replace"))
    return found
