"""Finds the tables and files that a script left, and where each of them goes."""

import csv
import json
import re
import secrets
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tablemill.engine.executors.process.child import protocol
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.file_names import composed
from tablemill.model.mappings import OutputMapping, covers, expanded, parse_storage_json
from tablemill.model.names import match_name
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.stored_files import FileOutput
from tablemill.model.transformation import Transformation

MANIFEST = ".manifest"
_NOWHERE = "out.c-none.none"  # the destination of a table that is only previewed
_LONGEST_ROW = 16_000_000  # bytes


class Made(NamedTuple):
    name: str
    path: Path  # a Parquet file for a frame; else a CSV file, or a folder of its slices
    is_frame: bool


def made_tables(control: Path, data: Path) -> list[Made]:
    """The tables that the script left, in the order in which they were written."""
    listing = control / protocol.OUTPUT_FRAMES
    frames = json.loads(listing.read_bytes()) if listing.exists() else {}
    made = [Made(composed(name), Path(path), True) for name, path in frames.items()]
    made += [Made(composed(path.name), path, False) for path in _listed(data / "out/tables")]
    return sorted(made, key=lambda each: (each.path.stat().st_mtime_ns, each.name))


def made_files(data: Path, mappings: Sequence[FileOutput]) -> dict[Path, list[str]]:
    """The files that the script left, each with the tags of its mappings, or else of its manifest."""
    paths = [path for path in _listed(data / "out/files") if path.is_file()]
    names = [composed(path.name) for path in paths]
    for mapping in mappings:
        if not match_name(composed(mapping.source), names):
            raise NotFound(f'The file mapping names "{mapping.source}", but the script did not write that.')
    files = {}
    for path, name in zip(paths, names, strict=True):
        tags = [tag for each in mappings if match_name(composed(each.source), names) == name for tag in each.tags]
        tags = tags or manifest_of(path).get("tags") or []
        if not isinstance(tags, list):
            raise InvalidInput(f"The tags in {path.name}{MANIFEST} must be a list.")
        files[path] = list(map(str, tags))
    return files


def _listed(folder: Path) -> list[Path]:
    """What a folder of `out` holds, beside the manifests."""
    paths = sorted(folder.glob("[!.]*"))
    for path in paths:
        if path.suffix == MANIFEST and path.with_suffix("") not in paths:
            raise InvalidInput(f"Found the orphaned manifest {path.name}: the script wrote no {path.stem}.")
    return [path for path in paths if path.suffix != MANIFEST]


def manifest_of(path: Path) -> dict[str, Any]:
    manifest = path.with_name(path.name + MANIFEST)
    try:
        return msgspec.json.decode(manifest.read_bytes(), type=dict[str, Any]) if manifest.exists() else {}
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise InvalidInput(f"{manifest.name} cannot be read: {error}") from error


def mappings_of(table: Made, document: Transformation) -> list[OutputMapping]:
    """The mapping wins over the manifest, except where it has only a default. A frame needs a mapping to be kept."""
    manifest = {} if table.is_frame else manifest_of(table.path)
    own = naming(table.name, document.outputs)
    if not own and not table.is_frame:
        destination = manifest.get("destination") or table.name.removesuffix(".csv")
        if "." not in str(destination):
            raise NotFound(f"out/tables/{table.name} has no destination. Map it as an output, or give it a manifest.")
        mapping = _with_manifest(OutputMapping(table.name, str(destination)), manifest)
        keeps_last = document.keep_last_in_manifests and mapping.deduplication_strategy == "upsert"
        return [msgspec.structs.replace(mapping, deduplication_strategy="keep_last") if keeps_last else mapping]
    return [_with_manifest(mapping, manifest) for mapping in own]


def relation_of(table: Made, mapping: OutputMapping | None, na_is_text_in: Collection[str] | None = None) -> str:
    """CSV gives text, with an empty text for an empty cell.

    With `na_is_text_in`, which names columns in small letters, NA without quotes is NULL in all the others.
    """
    if table.is_frame:
        return f"read_parquet({_literal(table.path, table)}, hive_partitioning = false)"
    manifest = manifest_of(table.path)
    shape = _with_manifest(mapping or OutputMapping(table.name, _NOWHERE), manifest)
    try:
        files = sorted(table.path.glob("[!.]*")) if table.path.is_dir() else [table.path]
        files = [file for file in files if file.stat().st_size]
        declared = [str(column["name"]) for column in manifest.get("schema") or ()]
        names, has_header = _header(table, files, shape, declared)
    except (csv.Error, ValueError, TypeError, KeyError) as error:
        raise InvalidInput(f"out/tables/{table.name} cannot be read as CSV in UTF-8: {error}") from error
    if not all(map(str.strip, names)):
        raise InvalidInput(f"A column of out/tables/{table.name} has no name. Write it without row names or an index.")
    if len(set(map(str.lower, names))) < len(names):
        raise InvalidInput(f"Two columns of out/tables/{table.name} have the same name.")
    quoted = ", ".join(map(quote_text, names))
    if not files:
        return f"(SELECT * FROM (VALUES ({quoted})) t({quoted}) LIMIT 0)"
    longest = min(_LONGEST_ROW, max(2_000_000, *(file.stat().st_size for file in files)))
    paths = ", ".join(_literal(file, table) for file in files)
    nulls, values = f"force_not_null = [{quoted}]", "*"
    if na_is_text_in is not None:
        nulls = "nullstr = 'NA', allow_quoted_nulls = false"
        cells = ((quote_name(name), "'NA'" if name.lower() in na_is_text_in else "NULL") for name in names)
        values = ", ".join(f"coalesce({name}, {bare_na}) AS {name}" for name, bare_na in cells)
    return f"""(SELECT {values} FROM read_csv([{paths}], auto_detect = false, header = {has_header},
        columns = {{{", ".join(f"{quote_text(name)}: 'VARCHAR'" for name in names)}}}, {nulls},
        delim = {quote_text(shape.delimiter)}, quote = {quote_text(shape.enclosure)}, hive_partitioning = false,
        escape = {quote_text(shape.enclosure)}, max_line_size = {longest}))"""


def has_quoted_header(table: Made) -> bool:
    if not table.path.is_file():
        return False
    with table.path.open("rb") as file:
        return file.read(1) == b'"'


def naming(name: str, mappings: Sequence[OutputMapping]) -> list[OutputMapping]:
    """The mappings that name this table, with or without `.csv`. Patterns are spelled out."""
    stem = name.removesuffix(".csv")
    names = [name, f"{name}.csv"]
    fitting = (m for m in mappings if covers(composed(m.source), stem) or match_name(composed(m.source), names))
    return [msgspec.structs.replace(each, source=name) for m in fitting for each in expanded(m, [stem])]


def _with_manifest(mapping: OutputMapping, manifest: dict[str, Any]) -> OutputMapping:
    if not manifest:
        return mapping
    ignored = {"id", "name", "manifest_type", "is_sliced", "stage"} | (
        {"primary_key"} if "schema" in manifest else set()
    )
    options = {key: value for key, value in manifest.items() if key not in ignored}
    names = {"source": mapping.source, "destination": mapping.destination}
    try:
        _, [theirs] = parse_storage_json(json.dumps({"output": {"tables": [options | names]}}))
    except InvalidInput as error:
        raise InvalidInput(f"{mapping.source}{MANIFEST} is wrong. {error}") from error
    key = {"primary_key": theirs.primary_key or manifest.get("primary_key") or ()}
    return msgspec.convert(msgspec.to_builtins(theirs) | key | msgspec.to_builtins(mapping), OutputMapping)


def _header(table: Made, files: list[Path], shape: OutputMapping, declared: list[str]) -> tuple[Sequence[str], bool]:
    """The names of the columns, and whether the first row holds them."""
    if shape.columns:
        return shape.columns, bool(shape.has_header)
    if table.path.is_dir() or not files:
        if not declared:
            raise ValueError("it has no header, and no manifest names its columns.")
        return declared, bool(shape.has_header)
    with files[0].open(encoding="utf-8-sig", newline="") as file:
        first = next(csv.reader(file, delimiter=shape.delimiter, quotechar=shape.enclosure or None)) or [""]
    has_header = (not declared or sorted(first) == sorted(declared)) if shape.has_header is None else shape.has_header
    if not (has_header or declared):
        raise ValueError("it has no header, and no manifest names its columns.")
    return first if has_header and (not declared or sorted(first) == sorted(declared)) else declared, has_header


def _literal(path: Path, table: Made) -> str:
    """DuckDB takes a path for a pattern, and for itself only if nothing matches.

    The name of the run's own folder is random, so a pattern above it finds no other file. A name that the script chose
    could, so such a file is read under a plain name.
    """
    if re.search(r"[*?[\\]", table.path.name + path.name):
        path = Path(shutil.copyfile(path, table.path.parent.with_name(secrets.token_hex(8))))
    return quote_text(str(path))
