"""What a user has to trust before a script runs: its code, its packages, and the values that go into its code.

Each of these is known by a digest. Documents here have their shared code linked in.
"""

from collections.abc import Iterable
from hashlib import blake2b

import msgspec

from tablemill.model.languages import Language
from tablemill.model.steps import step_in
from tablemill.model.transformation import Transformation
from tablemill.model.variables import PLACEHOLDER, Values


def script_digests(document: Transformation) -> set[str]:
    """One for all its enabled codes in their order, or none if they are blank. It covers what it does on a server."""
    parts = [*_texts(document), *_server_mappings(document)]
    place = f"{document.language} on {document.connection}" if document.connection else document.language.value
    return {_digest("script", place, *parts)} if parts else set()


def code_digests(document: Transformation) -> set[str]:
    """These tell where a code came from when it turns up in another script."""
    return {_digest("code", text) for text in _texts(document)}


def package_digests(document: Transformation) -> set[str]:
    return {_digest("package", document.language.value, name) for name in document.packages}


def value_digests(value_sets: Iterable[Values]) -> set[str]:
    return {_digest("value", name, value) for values in value_sets for name, value in values.items()}


def values_in_code(document: Transformation, values: Values) -> dict[str, str]:
    names = {name for text in (*_texts(document), *_server_mappings(document)) for name in PLACEHOLDER.findall(text)}
    return {name: value for name, value in values.items() if name in names}


def script_to_read(document: Transformation, notes: Iterable[str] = ()) -> str:
    """All that the user is asked to trust, with what is not code in comments above it."""
    comments = (f"{document.language.comment} {note}" for note in (*notes, *_server_mappings(document)))
    return "\n".join([*comments, "\n\n".join(code.script for _, _, code in document.enabled_codes())])


def _texts(document: Transformation) -> list[str]:
    """Line ends and blank lines at either end do not count, since saving and git change them."""
    scripts = [code.script for _, _, code in document.enabled_codes()]
    if document.language is Language.SPARK:  # a run generates a step's SQL anew, and that can read only its inputs
        scripts = [step.script() if (step := step_in(script)) else script for script in scripts]
    return [text for script in scripts if (text := script.replace("\r\n", "\n").strip("\n").rstrip())]


def _server_mappings(document: Transformation) -> list[str]:
    sides = {"reads": document.server_inputs, "writes": document.server_outputs}
    return [
        f"{verb} {msgspec.json.encode(mapping).decode()}" for verb, mappings in sides.items() for mapping in mappings
    ]


def _digest(*parts: str) -> str:
    return blake2b(repr(parts).encode(errors="surrogatepass"), digest_size=16).hexdigest()
