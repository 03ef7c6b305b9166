"""Runs cells in a real kernel, through the real server."""

import json
import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tablemill.api import Project
from tablemill.api.operations.storage import TruncateTable
from tablemill.api.operations.workspaces import ConvertNotebook, DropWorkspaceTable, UnloadWorkspace
from tablemill.engine.notebooks.ipynb import OPENING_CELL, read_notebook
from tablemill.model.errors import Cancelled, InvalidInput
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tests.notebooks.support import collect, folder_of, run_sql, save_cells, tables, workspace
from tests.programs import debian_program, python_environment
from tests.support import rows

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="Looks at processes through /proc")]

# It runs in JupyterLab's Python, which has a WebSocket client. Each line of its input is a cell.
CLIENT = """
import json, sys, uuid, websocket
socket = websocket.create_connection(sys.argv[1], header=[sys.argv[2]], http_no_proxy=["127.0.0.1"])
for line in sys.stdin:
    id, said = uuid.uuid4().hex, []
    header = {"msg_id": id, "msg_type": "execute_request", "session": "test", "username": "", "version": "5.3"}
    content = {"code": json.loads(line), "silent": False, "store_history": True, "stop_on_error": False}
    socket.send(json.dumps({"header": header, "parent_header": {}, "metadata": {}, "content": content}))
    while True:
        message = json.loads(socket.recv())
        if message["parent_header"].get("msg_id") == id:
            content = message["content"]
            if content.get("execution_state") == "idle":
                break
            if message["channel"] == "iopub":
                said += [content.get("text"), content.get("evalue"), content.get("data", {}).get("text/plain")]
    print(json.dumps("".join(filter(None, said))), flush=True)
"""


class Browser:
    """Does what JupyterLab's page does."""

    kernel_name = "python3"

    def __init__(self, link, programs):
        self.address, [self.token] = urlsplit(link), parse_qs(urlsplit(link).query)["token"]
        self._programs, self._client = programs, None

    def ask(self, path, body=None, token=None):
        with closing(HTTPConnection(self.address.netloc)) as connection:
            headers = {"Authorization": f"token {self.token if token is None else token}"} if token != "" else {}
            connection.request(
                "GET" if body is None else "POST", path, None if body is None else json.dumps(body), headers
            )
            answer = connection.getresponse()
            return answer.status, answer.read()

    def start(self, cell):
        if not self._client:
            session = {"path": "notebook.ipynb", "type": "notebook", "kernel": {"name": self.kernel_name}}
            self.kernel = json.loads(self.ask("/api/sessions", session)[1])["kernel"]["id"]
            channels = f"ws://{self.address.netloc}/api/kernels/{self.kernel}/channels"
            command = [self._programs / "python", "-c", CLIENT, channels, f"Authorization: token {self.token}"]
            self._client = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(json.dumps(cell), file=self._client.stdin, flush=True)

    def finish(self):
        return json.loads(self._client.stdout.readline())

    def run(self, cell):
        self.start(cell)
        return self.finish()

    def close(self):
        if self._client:
            self._client.kill()
            self._client.communicate()


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Puts a JupyterLab on the PATH. All that Tablemill then starts has a mark in its environment."""

    def install(*requirements):
        programs = python_environment(*requirements)
        monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
        for name in ("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "IPYTHONDIR"):
            monkeypatch.setenv(name, str(tmp_path / name))
        monkeypatch.setenv("TEST_MARK", uuid.uuid4().hex)
        return programs

    return install


@pytest.fixture
def open_lab(install):
    browsers = []

    def open_lab(project, requirements=("jupyterlab", "polars")):
        programs, notebook = install(*requirements), project.workspaces.notebook("w")
        assert notebook.open(project.workspaces.get("w"), Task()).problems == []
        browsers.append(Browser(notebook.server.link, programs))
        return browsers[-1]

    yield open_lab
    for browser in browsers:
        browser.close()


def started_commands():
    """Of the processes that have this test's mark, apart from its own client."""
    commands = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.environ["TEST_MARK"].encode() in (process / "environ").read_bytes():
                commands.append((process / "cmdline").read_text())
        except OSError:  # it has ended, or is another user's
            continue
    return [command for command in commands if CLIENT not in command]


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_from_the_opening_cell_to_storage_and_to_a_transformation(farm, open_lab):
    workspace(farm, outputs={"totals": "out.c-w.totals", "codes": "out.c-w.codes"})
    lab = open_lab(farm)
    assert lab.run(read_notebook(farm.workspaces.notebook("w").file).cells[0].text) == "inputs: eggs"
    cells = [
        "from datetime import date\n%time n = pl.col('n').sum()\n!ls",
        "outputs['totals'] = inputs['eggs'].group_by('hen').agg(n, on=pl.lit(date(2024, 5, 1))).sort('hen')",
        "if __name__ == '__main__':\n    with open('out/tables/codes.csv', 'w') as file:\n"
        "        file.write(f'code,price\\n007,{len(outputs[\"totals\"].collect())}.50\\n')",
    ]
    for cell in cells:
        lab.run(cell)
    assert farm.workspaces.with_notebook_news(["w"]) == ["w"]
    assert collect(farm).tables == ["totals", "codes"]
    published = farm.apply(UnloadWorkspace("w")).result
    types = {table.id.name: [column.type for column in table.columns] for table in published}
    assert types == {"totals": ["VARCHAR", "BIGINT", "DATE"], "codes": ["VARCHAR", "DECIMAL(18,2)"]}
    expected = {"totals": [("a", "7", "2024-05-01"), ("b", "5", "2024-05-01")], "codes": [("007", "2.50")]}
    assert {name: rows(farm, f"out.c-w.{name}") for name in types} == expected

    save_cells(farm, *cells)
    for table in published:
        farm.apply(TruncateTable(str(table.id)))
    farm.run(farm.apply(ConvertNotebook("w", "Totals")).result.document.id)
    assert {name: rows(farm, f"out.c-w.{name}") for name in types} == expected

    run_sql(farm, "CREATE TABLE hens AS SELECT 'c' AS hen")
    collect(farm)
    lab.run("held = inputs['hens']; held.collect()")
    run_sql(farm, "INSERT INTO hens SELECT 'hen ' || range FROM range(5000)")
    farm.apply(DropWorkspaceTable("w", "eggs"))
    collect(farm)
    assert lab.run("print(inputs, len(inputs['hens'].collect()))") == "inputs: hens 5001\n"
    assert "No such file" in lab.run("held.collect()")


def test_a_file_is_read_only_when_its_writing_has_ended_well(farm, open_lab):
    workspace(farm)
    lab, out = open_lab(farm), folder_of(farm) / "out/tables"
    lab.run("file = open('out/tables/open.csv', 'w'); file.write('n\\n1\\n'); file.flush()")
    lab.run("with open('out/tables/failed.csv', 'w') as f:\n    f.write('n\\n1\\n')\n    1 / 0")
    lab.run(OPENING_CELL)
    assert "conversion" in lab.run("outputs['bad'] = inputs['eggs'].cast({'hen': pl.Int64})")
    lab.start("open('out/tables/slow.csv', 'w').write('n\\n1\\n')\nimport time; time.sleep(300)")
    wait_for((out / "slow.csv").exists)
    news = collect(farm)
    assert (news.tables, [problem.split()[0] for problem in news.problems]) == ([], ["out/tables/failed.csv"])
    lab.ask(f"/api/kernels/{lab.kernel}/interrupt", {})
    lab.finish()
    lab.run("file.close()")
    news = collect(farm)
    assert (news.tables, [problem.split()[0] for problem in news.problems]) == (["open"], ["out/tables/slow.csv"])


def test_only_this_computer_gets_in_and_only_with_the_token(farm, open_lab, tmp_path):
    careless = {
        "ServerApp": {"ip": "127.0.0.2", "token": "", "allow_origin": "*", "base_url": "/other"},
        "IdentityProvider": {"token": ""},
    }
    (tmp_path / "JUPYTER_CONFIG_DIR").mkdir()
    for name in ("jupyter_server_config.json", "jupyter_lab_config.json"):
        (tmp_path / "JUPYTER_CONFIG_DIR" / name).write_text(json.dumps(careless))
    workspace(farm)
    lab = open_lab(farm)
    assert [lab.ask("/api/contents", token=token)[0] for token in ("", "wrong", None)] == [403, 403, 200]
    assert lab.ask("/api/kernels", {}, token="")[0] == 403
    sockets = [line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()]
    listening = [each[1] for each in sockets if each[1].endswith(f":{lab.address.port:04X}") and each[3] == "0A"]
    assert listening == [f"{socket.inet_aton('127.0.0.1')[::-1].hex().upper()}:{lab.address.port:04X}"]
    launcher = farm.workspaces.notebook("w").server.launcher
    assert lab.token in launcher.read_text() and not launcher.parent.stat().st_mode & 0o077
    assert lab.run("1 + 1") == "2"
    assert len(started_commands()) >= 3 and lab.token not in "".join(started_commands())
    page = lab.ask("/lab")[1].decode()
    assert '"news": {"disabled": true}' in page and '"can_install": false' in page
    assert json.loads(lab.ask("/lab/api/update")[1]) == {"notification": None}


def test_closing_ends_the_kernels_and_loses_no_table(farm, open_lab):
    workspace(farm)
    with Project(farm.path) as project:
        lab = open_lab(project)
        lab.run(f"{OPENING_CELL}\noutputs['kept'] = {{'n': [1]}}\nopen('out/tables/too.csv', 'w').write('n\\n2\\n')")
        lab.start(
            "import os; os.system('sleep 300 &')\nopen('out/tables/half.csv', 'w').write('n\\n')\nwhile True: pass"
        )
        wait_for((folder_of(farm) / "out/tables/half.csv").exists)
    assert started_commands() == []
    news = collect(farm)
    assert (news.tables, [problem.split()[0] for problem in news.problems]) == (
        ["kept", "too"],
        ["out/tables/half.csv"],
    )
    assert open_lab(farm).run(OPENING_CELL) == "inputs: eggs, kept, too"


def test_it_ends_when_tablemill_is_killed(farm, install):
    programs = install("jupyterlab", "polars")
    workspace(farm)
    script = f"""
from tablemill.api import Project
from tablemill.model.task import Task
project = Project({str(farm.path)!r})
(notebook := project.workspaces.notebook("w")).open(project.workspaces.get("w"), Task())
print(notebook.server.link, flush=True)
input()"""
    settings = {**os.environ, "XDG_CONFIG_HOME": str(farm.path.parent / "user"), "TMPDIR": str(farm.path.parent)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], env=settings, **pipes) as tablemill:
        with closing(Browser(tablemill.stdout.readline().strip(), programs)) as lab:
            lab.run(f"{OPENING_CELL}\noutputs['kept'] = {{'n': [1]}}")
        tablemill.kill()
    wait_for(lambda: not started_commands())
    assert collect(farm).tables == ["kept"]


def test_cancel_and_a_failed_start_leave_no_process(farm, install, monkeypatch, tmp_path):
    install("jupyterlab", "polars")
    document, notebook = workspace(farm), farm.workspaces.notebook("w")
    task = Task(lambda progress: task.cancel() if progress.text == "Starting JupyterLab" else None)
    with pytest.raises(Cancelled):
        notebook.open(document, task)
    assert started_commands() == []
    (tmp_path / "tornado.py").write_text("raise ImportError('a damaged installation')")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))
    with pytest.raises(InvalidInput, match=r"(?s)JupyterLab did not start\..*a damaged installation"):
        notebook.open(document, Task())
    assert started_commands() == []


def test_a_kernel_without_polars_says_what_to_install(farm, open_lab):
    workspace(farm)
    assert '%pip install "polars>=2.2"' in open_lab(farm, ["jupyterlab"]).run(OPENING_CELL)


def test_a_notebook_in_r_sends_its_files_when_the_cell_has_ended(farm, open_lab):
    if not Path("/usr/share/jupyter/kernels/ir").exists():
        debian_program("IRkernel", "r-cran-irkernel")
    workspace(farm, language=Language.R)
    lab = open_lab(farm)
    lab.kernel_name = "ir"
    lab.start(
        "write.csv(aggregate(n ~ hen, read.csv('in/tables/eggs'), sum), 'out/tables/totals.csv', row.names = FALSE)\n"
        "while (!file.exists('go')) Sys.sleep(0.05)"
    )
    wait_for((folder_of(farm) / "out/tables/totals.csv").exists)
    assert collect(farm).tables == []
    (folder_of(farm) / "go").touch()
    lab.finish()
    wait_for(lambda: collect(farm).tables)
    assert tables(farm)["totals"] == [("a", "7"), ("b", "5")]
    farm.workspaces.close()
    assert started_commands() == []
