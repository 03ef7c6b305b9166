"""An OpenRefine of Tablemill's own, with one project in a scratch folder, and the commands that it answers."""

import json
import secrets
import shutil
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPResponse
from itertools import chain
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from urllib.parse import urlencode, urlsplit

from tablemill.engine.executors.openrefine.installation import java_command
from tablemill.engine.executors.process.local_server import LOOPBACK, LocalServer
from tablemill.model.errors import InvalidInput
from tablemill.model.task import Task

_STOPPED = "OpenRefine stopped. It may have run out of memory."
_JAVA_OPTIONS = ("-XX:MaxRAMPercentage=50", "-XX:+ExitOnOutOfMemoryError", "-XX:-UsePerfData")
_SETTINGS = {
    "refine.interface": LOOPBACK,
    "refine.headless": "true",
    "refine.display.new.version.notice": "false",
    "java.awt.headless": "true",
    # A recipe gives the same result on every computer.
    "file.encoding": "UTF-8",
    "user.timezone": "UTC",
    "user.language": "en",
    "user.country": "US",
}


class OpenRefine:
    def __init__(self, scratch: Path, task: Task) -> None:
        java = java_command()
        scratch.mkdir(exist_ok=True)
        self.folder = folder = Path(mkdtemp(prefix="openrefine-", dir=scratch))
        self._project, self._server, workspace = "", None, folder / "workspace"
        places = {"refine.data_dir": workspace, "user.home": folder, "java.io.tmpdir": folder}
        options = [*_JAVA_OPTIONS, *(f"-D{name}={value}" for name, value in {**_SETTINGS, **places}.items())]

        def command(port: int) -> list[str]:
            return [*java, *options, f"-Drefine.port={port}", "com.google.refine.Refine"]

        try:
            self._server = LocalServer("OpenRefine", command, folder, {}, task)
            with task.watching(self):
                self._token()  # it finishes its start at the first request
            if not workspace.exists():  # it listens a moment before it reads its settings
                raise InvalidInput("OpenRefine started without its scratch folder, so it was given no rows. Try again.")
        except BaseException:
            self.close()
            raise

    @property
    def is_running(self) -> bool:
        return self._server is not None and self._server.is_running

    @property
    def page(self) -> str:
        """The address of its project, for a browser."""
        assert self._server
        return f"{self._server.address}/project?project={self._project}"

    def interrupt(self) -> None:
        """Ends it, since nothing else stops an operation."""
        if self._server:
            self._server.close()

    def query_progress(self) -> float:
        return 0

    def close(self) -> None:
        self.interrupt()
        shutil.rmtree(self.folder, ignore_errors=True)

    def import_project(self, archive: Path) -> None:
        boundary = secrets.token_hex(16)
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="project.tar"\r\n\r\n'
        with archive.open("rb") as file:
            body = chain([head.encode()], iter(partial(file.read, 2**20), b""), [f"\r\n--{boundary}--\r\n".encode()])
            answer, _ = self._send("import-project", self._token(), body, f"multipart/form-data; boundary={boundary}")
        self._project = answer.getheader("Location", "").partition("project=")[2]
        if not self._project:
            raise InvalidInput("OpenRefine did not take the table.")

    def keep_page_offline(self) -> None:
        """With no list of reconciliation services, or with exactly "[]", its page would contact Wikidata's."""
        preference = {"name": "reconciliation.standardServices", "value": json.dumps("[ ]")}
        self._answer("set-preference", self._token(), preference)

    def get(self, command: str, **fields: object) -> Any:
        return self._answer(command, {"project": self._project, **fields})

    def post(self, command: str, **fields: object) -> Any:
        """A field that is not text is sent as JSON."""
        form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}
        return self._answer(command, {"project": self._project, **self._token()}, form)

    def columns(self) -> list[dict[str, Any]]:
        return list(self.get("get-models")["columnModel"]["columns"])

    def history(self) -> list[int]:
        """The ids of the steps that have been done, and not undone."""
        return [entry["id"] for entry in self.get("get-history")["past"]]

    def _token(self) -> dict[str, str]:
        return {"csrf_token": self._answer("get-csrf-token", {})["token"]}

    def _answer(self, command: str, query: Mapping[str, object], form: dict[str, str] | None = None) -> Any:
        body = None if form is None else [urlencode(form).encode()]
        response, text = self._send(command, query, body, "application/x-www-form-urlencoded; charset=UTF-8")
        try:
            answer = json.loads(text)
        except ValueError:
            raise InvalidInput(f"OpenRefine refused it, with status {response.status}.") from None
        if "error" in (answer.get("code"), answer.get("status")):
            cause = str(answer.get("message")).partition("\n")[0][:400]
            raise InvalidInput(f"OpenRefine says: {cause}")
        return answer

    def _send(
        self, command: str, query: Mapping[str, object], body: Iterable[bytes] | None, kind: str
    ) -> tuple[HTTPResponse, bytes]:
        """This client knows no proxy, so the rows cannot leave the computer."""
        assert self._server
        method, path = "GET" if body is None else "POST", f"/command/core/{command}?{urlencode(query)}"
        try:
            with closing(HTTPConnection(urlsplit(self._server.address).netloc)) as connection:
                connection.request(method, path, body, {"Content-Type": kind})
                response = connection.getresponse()
                return response, response.read()
        except (OSError, HTTPException) as error:
            raise InvalidInput(_STOPPED) from error
