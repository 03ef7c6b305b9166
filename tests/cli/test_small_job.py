"""A small job takes less time than loading the whole program would, so it loads and waits for only what it needs."""

import subprocess
import sys
import time

import pytest

from tablemill.model.jobs import Status
from tablemill.project.history import History
from tests.support import ENDLESS, TABLEMILL, create

LIST_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from tablemill.__main__ import main
main()
"""
# All others, such as Qt, Polars, Jinja and the drivers of databases, are imported where they are first needed.
LIBRARIES = {"tablemill", "duckdb", "msgspec", "filelock", "typer", "annotated_doc", "shellingham", "typing_extensions"}
SLOW_STANDARD_MODULES = ("asyncio", "http", "multiprocessing", "ssl", "unittest", "urllib.request", "xml")
NEEDLESS_PARTS = (
    *("assistant", "catalog", "connectors", "interop", "mcp", "ui", "sql.editor"),
    *("dialects.warehouse", "dialects.snowflake", "dialects.bigquery", "files.reading"),
    *("engine.changes", "engine.checking", "engine.executors.process", "engine.flows", "engine.previews"),
    *("engine.sheets", "engine.steps"),
)
NEEDED_ONLY_BY_UPDATE = ("reports", "files.writing", "model.reports", "model.flows", "api.operations.storage")


def among(modules, packages):
    return sorted(module for module in modules if any(f"{module}.".startswith(f"{each}.") for each in packages))


@pytest.mark.parametrize(
    ("arguments", "needless"), [(["job", "run", "--config-id", "t"], NEEDED_ONLY_BY_UPDATE), (["update"], ())]
)
def test_it_imports_only_what_it_needs(farm, arguments, needless):
    create(farm, "CREATE TABLE result AS FROM eggs", {"eggs": "in.c-farm.eggs"})
    farm.close()
    done = subprocess.run([sys.executable, "-c", LIST_MODULES, *arguments], cwd=farm.path, capture_output=True)
    assert done.returncode == 0, done.stderr
    modules = [module for module in done.stderr.decode().split() if not module.startswith("_")]
    assert {module.partition(".")[0] for module in modules} - sys.stdlib_module_names <= LIBRARIES
    assert among(modules, [*SLOW_STANDARD_MODULES, *(f"tablemill.{p}" for p in (*NEEDLESS_PARTS, *needless))]) == []


def test_the_processes_of_a_script_load_nothing_of_the_engine():
    child = "tablemill.engine.executors.process.child"
    script = f"import sys, {child}.keeper, {child}.runner; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert among(modules, ["duckdb", "msgspec", "polars", "tablemill.model"]) == []


def test_more_codes_do_not_wait_for_the_disk_more_often(project, monkeypatch):
    def transactions(codes):
        document = create(project, "/* ===== CODE: A ===== */\nSELECT 1;\n" * codes, outputs={}, name=f"t{codes}")
        with monkeypatch.context() as patch:
            begun, begin = [], History.transaction
            patch.setattr(History, "transaction", lambda *arguments: begun.append(1) or begin(*arguments))
            assert len(project.jobs.run(document).codes) == codes
        return len(begun)

    assert transactions(1) == transactions(9)


def test_a_killed_job_still_tells_which_code_was_running(project):
    create(project, f"/* ===== CODE: Quick ===== */\nSELECT 1;\n/* ===== CODE: Endless ===== */\n{ENDLESS}", outputs={})
    with subprocess.Popen([*TABLEMILL, "job", "run", "--config-id", "t", "--project", project.path]) as process:
        while process.poll() is None and not any(len(job.codes) == 2 for job in project.jobs.history()):
            time.sleep(0.02)
        process.kill()
    codes = [(code.code, code.status) for code in project.jobs.history()[0].codes]
    assert codes == [("Quick", Status.SUCCESS), ("Endless", Status.INTERRUPTED)]
    assert list((project.private_folder / "running").iterdir()) == []
