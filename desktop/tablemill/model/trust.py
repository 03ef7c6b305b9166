"""What a user has to trust before a script runs: its code, its packages, and the values that go into its code.

Each of these is known by a digest. Documents here have their shared code linked in.
"""

from collections.abc import Iterable
from hashlib import blake2b

from tablemill.model.transformation import Transformation
from tablemill.model.variables import PLACEHOLDER, Values


def script_digests(document: Transformation) -> set[str]:
    """One for all its enabled codes in their order, or none if they are blank."""
    return {_digest("script", document.language.value, *texts)} if (texts := _texts(document)) else set()


def code_digests(document: Transformation) -> set[str]:
    """These tell where a code came from when it turns up in another script."""
    return {_digest("code", text) for text in _texts(document)}


def package_digests(document: Transformation) -> set[str]:
    return {_digest("package", document.language.value, name) for name in document.packages}


def value_digests(value_sets: Iterable[Values]) -> set[str]:
    return {_digest("value", name, value) for values in value_sets for name, value in values.items()}


def values_in_code(document: Transformation, values: Values) -> dict[str, str]:
    names = {name for text in _texts(document) for name in PLACEHOLDER.findall(text)}
    return {name: value for name, value in values.items() if name in names}


def _texts(document: Transformation) -> list[str]:
    """Line ends and blank lines at either end do not count, since saving and git change them."""
    texts = (code.script.replace("\r\n", "\n").strip("\n").rstrip() for _, _, code in document.enabled_codes())
    return [text for text in texts if text]


def _digest(*parts: str) -> str:
    return blake2b(repr(parts).encode(errors="surrogatepass"), digest_size=16).hexdigest()
