"""The `tablemill` command: the window, or the command line."""

import atexit
import gc
import signal
import sys
from pathlib import Path


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # until there is work to cancel, Ctrl+C just ends the process
    gc.set_threshold(50_000)  # at the default of 700, the collector keeps searching the modules as they load
    atexit.register(gc.freeze)  # or it searches them all again at the end, for a tenth of a small job's time
    # Each side loads only its own libraries: the window must not wait for typer, nor a script for Qt.
    arguments = sys.argv[1:]
    if not arguments:
        _open_window(None)
    elif len(arguments) == 2 and arguments[0] == "open" and not arguments[1].startswith("-"):
        _open_window(Path(arguments[1]))
    else:
        from tablemill.duckdb_instances import start_ahead

        gc.set_threshold(200_000)  # a small job then ends before the first search; the window needs shorter pauses
        start_ahead(2)  # for Storage and for parsing, while the command line loads
        from tablemill.cli.app import run

        run(_open_window, _serve_mcp)


def _open_window(project: Path | None) -> None:
    from tablemill.ui.application import run

    sys.exit(run(project))


def _serve_mcp(project: Path, allowed: list[str], with_values: bool) -> None:
    from tablemill.mcp.server import serve

    serve(project, allowed, with_values)


if __name__ == "__main__":
    main()
