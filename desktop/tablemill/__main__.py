"""The `tablemill` command: the window, or the command line."""

import gc
import sys
from pathlib import Path

from tablemill.project.up_to_date import is_up_to_date


def main() -> None:
    gc.set_threshold(50_000)  # at the default of 700, the collector keeps searching the modules as they load
    # Each side loads only its own libraries: the window must not wait for typer, nor a script for Qt.
    arguments = sys.argv[1:]
    if not arguments:
        _open_window(None)
    elif len(arguments) == 2 and arguments[0] == "open" and not arguments[1].startswith("-"):
        _open_window(Path(arguments[1]))
    elif _is_needless_update(arguments):
        print("Everything is up to date.")
    else:
        from tablemill.cli.app import run

        run(_open_window)


def _is_needless_update(arguments: list[str]) -> bool:
    """Loading the command line would take several times as long as this answer."""
    match arguments:
        case ["update"]:
            return is_up_to_date(Path())
        case ["update", "--project", folder]:
            return is_up_to_date(Path(folder))
    return False


def _open_window(project: Path | None) -> None:
    from tablemill.ui.application import run

    sys.exit(run(project))


if __name__ == "__main__":
    main()
