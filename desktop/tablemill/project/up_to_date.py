"""A note that an update found nothing to do. It holds for as long as none of the files that decided it changes.

Reading it needs no library, so that asking again takes less time than loading DuckDB would.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_NOTE = ".tablemill/up-to-date.json"
_DEFINITIONS = ("tablemill.toml", "transformations/*/*", "shared-code/*/*", "catalog/**/*", "reports/*.toml")
_DECISIVE = (
    *_DEFINITIONS,
    "typed-tables/*.toml",
    "storage.duckdb*",
    ".tablemill/history.sqlite",
    ".tablemill/deliveries.json",
)
_COARSEST_FILE_CLOCK = 2 * 10**9  # nanoseconds; a file that changed this lately could change again unnoticed


def is_up_to_date(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        linked, files = json.loads((folder / _NOTE).read_bytes())
        return bool(files == _files(folder, linked))
    return False


def note_up_to_date(folder: Path, linked_files: Iterable[str], looked_at: int) -> None:
    """Writes the note. `looked_at` is when the update began, in nanoseconds. A half-written note is ignored."""
    with suppress(OSError):
        files = _files(folder, linked := list(linked_files))
        if all(max(times) < looked_at - _COARSEST_FILE_CLOCK for _, *times in files.values()):
            (folder / _NOTE).write_text(json.dumps([linked, files]), encoding="utf-8")


def _files(folder: Path, linked: list[str]) -> dict[str, list[int]]:
    folder = folder.resolve()
    paths = [*(path for pattern in _DECISIVE for path in folder.glob(pattern)), *(folder / each for each in linked)]
    return {str(path): [(status := path.stat()).st_size, status.st_mtime_ns, status.st_ctime_ns] for path in paths}
