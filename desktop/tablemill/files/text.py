"""A text file, gzipped or not and in any encoding, as a plain UTF-8 file."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import IO, AnyStr, NamedTuple

import chardet

from tablemill.files.cells import Unreadable
from tablemill.model.errors import InvalidInput
from tablemill.model.imports import ENCODINGS, Note
from tablemill.model.task import Task

END_MARK = "\x1a"  # with which DOS programs close a file
_BLOCK = 1 << 18
_TELLING_LINES = 400
_TRUSTED = 0.1  # chardet's confidence, from which it garbled none of several hundred small files
_CANDIDATES = [*ENCODINGS, "ascii", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32"]
_LATIN = {"cp1252", "cp1250", "iso8859-2", "mac-roman", "cp850", "cp852", "cp1257", "cp1254"}
_GUESS_NOTE = "The file was read as {}. If accents look wrong, choose its encoding."


class Encodings(NamedTuple):
    """What is known about a file's encoding before it is opened."""

    chosen: str | None = None
    of_table: str | None = None  # that of the table's earlier files
    of_project: Sequence[str] = ()  # those that the user chose for other files
    is_reload: bool = False  # then only Unicode overrules the table's


class Unsure(Unreadable):
    """`samples` has the first accented cells in each encoding that fits, the likeliest first."""

    def __init__(self, samples: dict[str, list[str]]) -> None:
        readings = "; ".join(f'"{", ".join(cells[:3])}" in {name}' for name, cells in islice(samples.items(), 6))
        super().__init__(f"does not show which encoding it has: {readings}. Choose the encoding that reads right.")
        self.samples = samples


def as_utf8(path: Path, known: Encodings, folder: Path, task: Task) -> tuple[Path, str]:
    """The file itself or a copy in `folder`, and the encoding that it had."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PK\x03\x04":
        raise Unreadable("is a ZIP archive or a workbook. Unpack it, or end its name in .xlsx.")
    if signature.startswith(b"\x1f\x8b"):  # not by its name: a browser may unpack a download and keep the .gz
        try:
            with gzip.open(path) as packed, (folder / "unpacked").open("wb") as unpacked:
                _copy(packed.read, unpacked, task)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise Unreadable(f"cannot be unpacked: {error}.") from error
        path = folder / "unpacked"
    encoding = _codec(known.chosen or _detect(_evidence(path), known))
    if encoding != "utf-8":
        with (
            decoding(encoding),
            path.open(encoding=encoding, newline="") as original,
            (folder / "recoded").open("w", encoding="utf-8", newline="") as recoded,
        ):
            _copy(original.read, recoded, task)
        path = folder / "recoded"
    return path, encoding


@contextmanager
def decoding(encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        name = ENCODINGS.get(encoding, encoding)
        raise Unreadable(f"is not {name} text throughout ({error}). Choose its encoding.") from error


def _detect(evidence: bytes, known: Encodings) -> str:
    guess = chardet.detect(evidence, include_encodings=_CANDIDATES, compat_names=False, no_match_encoding=None)
    found = "utf-8" if guess["encoding"] == "ascii" else guess["encoding"]
    if found and found.startswith("utf"):
        return found
    if known.of_table and known.is_reload:
        return known.of_table
    if found is None:
        raise Unreadable("is not a text file. If it is one, choose its encoding.")
    if guess["confidence"] >= _TRUSTED:
        return found

    def fitting(encodings: Iterable[str | None]) -> dict[str, str]:
        """What the user chose for Polish says nothing about a file that looks Japanese."""
        return _readings(evidence, (name for name in encodings if name and (name in _LATIN) == (found in _LATIN)))

    if own := fitting([known.of_table]):
        return next(iter(own))
    remembered = fitting(known.of_project)
    if _decoded(evidence, found) == _decoded(evidence, "cp1252"):
        return next((name for name, text in remembered.items() if text == _decoded(evidence, found)), "cp1252")
    if len(remembered) == 1:
        return next(iter(remembered))
    readings = _readings(evidence, [found, "cp1252", *known.of_project, *ENCODINGS])
    raise Unsure({name: _accented_cells(text) for name, text in readings.items() if not name.startswith("utf")})


def _evidence(path: Path) -> bytes:
    """The first line, and the first that are not ASCII, however late they come. Other lines would only drown them."""
    with path.open("rb") as file:
        start = file.read(4096) + file.readline(_BLOCK)
        if start.count(0) * 10 > len(start):  # so UTF-16 is known, while a NUL left in a cell is no sign of anything
            return start
        blocks = chain([start], iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b""))
        later = (line for block in blocks if not block.isascii() for line in block.splitlines(keepends=True))
        telling = list(islice(filterfalse(bytes.isascii, later), _TELLING_LINES))
    first, *others = start.splitlines(keepends=True) or [b""]
    lines = [line for line in [first, *(each for each in others if b"charset=" in each)] if line.isascii()] + telling
    stray = {line for line in lines if _decoded(line, "utf-8") is None}
    if 2 * len(stray) <= len(set(telling)):  # such bytes in UTF-8 must not garble the rest
        lines = [line for line in lines if line not in stray]
    return b"".join(lines).replace(b"\0", b"").replace(END_MARK.encode(), b"")


def _decoded(data: bytes, encoding: str) -> str | None:
    with suppress(UnicodeDecodeError):
        return data.decode(encoding)
    return None


def _readings(evidence: bytes, encodings: Iterable[str]) -> dict[str, str]:
    """The text in each encoding that fits. Of those that give the same text, the first stands for all."""
    names: dict[str, str] = {}
    for name in encodings:
        if (text := _decoded(evidence, name)) and not re.search("[\x80-\x9f]", text):  # no text has those controls
            names.setdefault(text, name)
    return {name: text for text, name in names.items()}


def _accented_cells(text: str) -> list[str]:
    cells = (cell.strip()[:40] for cell in re.split(r'[,;|\t\r\n"<>]| {2}', text) if not cell.isascii())
    return list(dict.fromkeys(cells))[:8]


def encoding_notes(chosen: str | None, used: str) -> list[Note]:
    """Unicode proves itself, but any other encoding is a guess."""
    return [] if chosen or used.startswith("utf") else [Note(_GUESS_NOTE.format(ENCODINGS.get(used, used)))]


def encoding_in_notes(notes: Iterable[Note]) -> str | None:
    """The encoding that an import guessed, for a table that has no other record of it."""
    names = {_GUESS_NOTE.format(name): code for code, label in ENCODINGS.items() for name in (code, label)}
    return next((names[note.text] for note in notes if note.text in names), None)


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise InvalidInput(f'There is no encoding "{name}". Try one of {", ".join(ENCODINGS)}.') from error
    return codecs.lookup(name).name.removesuffix("-sig")


def _copy(read: Callable[[int], AnyStr], target: IO[AnyStr], task: Task) -> None:
    while block := read(_BLOCK):
        task.check()
        target.write(block)
