"""Regular expressions and date formats, which Spark spells as Java does."""

import re

from tablemill.sql.to_spark.reading import Untranslatable

_CLASSES = {"ascii": "ASCII", "xdigit": "XDigit"} | {
    name: name.title() for name in "alnum alpha blank cntrl digit graph lower print punct space upper".split()
}
_OUTSIDE_A_CLASS = {"(?P<": "(?<", "$": r"\z", ".": r"[^\n]", "(?i)": "(?iu)", r"\s": r"[ \t\n\f\r]"}
_INSIDE_A_CLASS = {"[": r"\[", "&": r"\&", "[:word:]": r"\w"} | {f"[:{k}:]": rf"\p{{{v}}}" for k, v in _CLASSES.items()}
_PIECE = re.compile(r"\\Q.*?(?:\\E|\Z)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?P<|\(\?[a-zA-Z-]+[):]|.", re.DOTALL)
# Each element of a format, as Spark writes it and as it reads it. A year of two digits is read in another century.
_ELEMENTS = {
    "%Y": ("yyyy", "yyyy"),
    "%y": ("yy", None),
    "%m": ("MM", "M"),
    "%-m": ("M", "M"),
    "%d": ("dd", "d"),
    "%-d": ("d", "d"),
    "%H": ("HH", "H"),
    "%-H": ("H", "H"),
    "%I": ("hh", "h"),
    "%-I": ("h", "h"),
    "%M": ("mm", "m"),
    "%S": ("ss", "s"),
    "%f": ("SSSSSS", "SSSSSS"),
    "%g": ("SSS", "SSS"),
    "%p": ("a", "a"),
    "%j": ("DDD", None),
    "%a": ("EEE", None),
    "%A": ("EEEE", None),
    "%b": ("MMM", "MMM"),
    "%B": ("MMMM", "MMMM"),
}


def java_regex(pattern: str, options: str = "") -> str:
    """`options` are the letters that DuckDB's functions take."""
    if unknown := set(options) - set("gic"):
        raise Untranslatable.of(f"The option {min(unknown)} of a regular expression")
    return "(?iu)" * ("i" in options) + "".join(map(_java_piece, _PIECE.findall(pattern)))


def java_replacement(text: str, shift: int = 0) -> str:
    """`shift` is added to the number of each group."""

    def piece(found: re.Match[str]) -> str:
        if found[1] is None:
            return rf"\{found[0][-1]}"
        return f"${int(found[1]) + shift}" + (rf"\{found[2]}" if found[2] else "")

    return re.sub(r"\\([0-9])([0-9]?)|\\\\|\$", piece, text)


def java_date_format(format: str, for_reading: bool) -> str:
    pieces = re.findall(r"%-?[^%]|(?:[^%]|%%)+", format)

    def written(at: int, piece: str) -> str:
        if not re.match("%[^%]", piece):
            text = piece.replace("%%", "%").replace("'", "''")
            return text if re.fullmatch(r"[-/.,: ]+", text) else f"'{text}'"
        full, lenient = _ELEMENTS.get(piece, (None, None))
        if not full or (for_reading and not lenient):
            raise Untranslatable.of(f"The date format {piece}")
        is_packed = any(other in _ELEMENTS for other in [*pieces[max(at - 1, 0) : at], *pieces[at + 1 : at + 2]])
        return lenient if for_reading and lenient and not is_packed else full

    return "".join(written(at, piece) for at, piece in enumerate(pieces))


def _java_piece(piece: str) -> str:
    if piece.startswith("[") and len(piece) > 1:
        return "[" + re.sub(r"\\.|\[:\w+:\]|[\[&]", lambda found: _INSIDE_A_CLASS.get(found[0], found[0]), piece[1:])
    if piece.startswith("(?") and piece not in _OUTSIDE_A_CLASS:
        raise Untranslatable.of(f"{piece} in a regular expression")
    return _OUTSIDE_A_CLASS.get(piece, piece)
