"""Rows between DuckDB and a cluster, as Arrow batches. A type that the other side lacks travels as text."""

import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType
from pyspark.sql import types
from pyspark.sql.connect.dataframe import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from tablemill.databases.spark.session import Session, quoted
from tablemill.databases.spool import storage_names
from tablemill.model.errors import InvalidInput
from tablemill.model.imports import Note
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column
from tablemill.model.wording import counted
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor
from tablemill.storage.failures import explained

_BATCH_ROWS = 8192
_UPLOAD_BYTES = 8 << 20  # the driver holds several copies of each upload, and by default has only 1 GB
_KEPT = {"boolean", "tinyint", "smallint", "integer", "bigint", "float", "double", "decimal", "date", "timestamp"}
_KEPT |= {"timestamp with time zone", "blob"}
_WIDENED = {"utinyint": "SMALLINT", "usmallint": "INTEGER", "uinteger": "BIGINT", "ubigint": "DECIMAL(20,0)"}
_WIDENED |= dict.fromkeys(("hugeint", "uhugeint"), "DECIMAL(38,0)")
_WIDENED |= dict.fromkeys(("timestamp_s", "timestamp_ms", "timestamp_ns"), "TIMESTAMP")
_RENAMED = {"string": "VARCHAR", "binary": "BLOB", "int": "INTEGER", "timestamp_ntz": "TIMESTAMP"}
_RENAMED["timestamp"] = "TIMESTAMP WITH TIME ZONE"
_IN_ARROW = (
    *(types.NumericType, types.StringType, types.BinaryType, types.BooleanType, types.DateType),
    *(types.TimestampType, types.TimestampNTZType, types.DayTimeIntervalType),
)


def send(session: Session, cursor: Cursor, query: str, table: str) -> list[str]:
    """Makes a new table of the rows of a DuckDB query, a few megabytes at a time. Returns notes for the user."""
    columns, notes, count = columns_of(cursor, f"({query})"), [], 0
    carried = {column: _carried(duckdb.sqltype(column.type)) for column in columns}
    values = ", ".join(f"{quote_name(c.name)}::{type} AS {quote_name(c.name)}" for c, type in carried.items())
    with session.working(), explained():
        for column, type in carried.items():
            _refuse_misfit(cursor, query, column, type)
            if type.count("VARCHAR") > column.type.count("VARCHAR") and not column.type.startswith("ENUM"):
                notes.append(f'The column "{column.name}" is text on Spark, which has no {column.type}.')
        with closing(cursor.sql(f"SELECT {values} FROM ({query})").to_arrow_reader(_BATCH_ROWS)) as reader:
            schema = from_arrow_schema(reader.schema, prefer_timestamp_ntz=True)
            for number, upload in enumerate(_uploads(reader)):
                session.task.check()
                session.spark.createDataFrame(upload, schema).write.saveAsTable(
                    table, mode="append" if number else None
                )
                count += upload.num_rows
                session.task.step(f"Sending to Spark: {counted(count, 'row')}")
    return notes


def _uploads(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
    """The last one may be empty, so that a table without rows is made too."""
    batches, size = list[pa.RecordBatch](), 0
    for batch in reader:
        if size >= _UPLOAD_BYTES:
            yield pa.Table.from_batches(batches)
            batches, size = [], 0
        batches.append(batch)
        size += batch.nbytes
    yield pa.Table.from_batches(batches, reader.schema)


def _carried(type: DuckDBPyType) -> str:
    """The DuckDB type in which its values go to Spark."""
    parts: dict[str, Any] = dict(type.children) if type.id in ("list", "array", "map", "struct") else {}
    if type.id in ("list", "array"):
        return f"{_carried(parts['child'])}[]"
    if type.id == "map":
        return f"MAP({_carried(parts['key'])}, {_carried(parts['value'])})"
    if type.id == "struct":
        return f"STRUCT({', '.join(f'{quote_name(name)} {_carried(each)}' for name, each in parts.items())})"
    return str(type) if type.id in _KEPT else _WIDENED.get(type.id, "VARCHAR")


def _refuse_misfit(cursor: Cursor, query: str, column: Column, carried: str) -> None:
    name, tests = quote_name(column.name), []
    if re.search("HUGEINT|TIMESTAMP_NS", column.type):
        tests.append(f"TRY_CAST({name} AS {carried})::{column.type} IS DISTINCT FROM {name}")
    if re.fullmatch(r"DATE|TIMESTAMP[\w ]*", column.type):
        tests.append(f"isinf({name})")
    elif re.search("DATE|TIMESTAMP", column.type):
        tests.append(rf"regexp_matches({name}::VARCHAR, '[\[ =]-?infinity[,\]}}]')")
    found = f"SELECT {name}::VARCHAR FROM ({query}) WHERE {' OR '.join(tests)} LIMIT 1"
    for (value,) in cursor.execute(found).fetchall() if tests else ():
        raise InvalidInput(f'The column "{column.name}" has the value {value[:60]}, which Spark cannot hold.')


class ArrowFile:
    """Rows that have left the cluster. DuckDB can scan them as often as it likes."""

    def __init__(self, path: Path, notes: list[Note]) -> None:
        self._path, self.notes = path, notes

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.ipc.open_stream(pa.OSFile(str(self._path))).__arrow_c_stream__()


def receive(session: Session, frame: DataFrame, path: Path, label: str) -> ArrowFile:
    """Writes the rows to `path` batch by batch. Call it while the session is `working`."""
    (names, notes), values, count = storage_names(frame.columns), [], 0
    numbered = frame.toDF(*map(str, range(len(names))))
    for at, (name, field) in enumerate(zip(names, frame.schema.fields, strict=True)):
        value, type = quoted(str(at)), field.dataType
        if not _is_in_arrow(type):
            is_nested = isinstance(type, types.ArrayType | types.MapType | types.StructType | types.VariantType)
            value = f"to_json({value})" if is_nested else f"CAST({value} AS STRING)"
            notes.append(Note(f'The column "{name}" is text, since Storage has no {type.simpleString()}.', name))
        values.append(f"{value} AS {quoted(name)}")
    frame, client = numbered.selectExpr(*values), session.spark.client
    schema = to_arrow_schema(frame.schema, timezone="UTC")
    with pa.ipc.new_stream(str(path), schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as file:
        for part in client.to_table_as_iterator(frame._plan.to_proto(client), {}):  # nothing public streams Arrow
            if isinstance(part, pa.Table):
                file.write_table(part.cast(schema))
                count += part.num_rows
                session.task.step(f"Reading {label}: {counted(count, 'row')}")
    return ArrowFile(path, notes)


def duckdb_type(type: types.DataType) -> str:
    """The type that its values have once they are received."""
    if not _is_in_arrow(type):
        return "VARCHAR"
    if isinstance(type, types.ArrayType):
        return f"{duckdb_type(type.elementType)}[]"
    if isinstance(type, types.MapType):
        return f"MAP({duckdb_type(type.keyType)}, {duckdb_type(type.valueType)})"
    if isinstance(type, types.StructType):
        return f"STRUCT({', '.join(f'{quote_name(each.name)} {duckdb_type(each.dataType)}' for each in type)})"
    name = str(type.simpleString()).split()[0]
    return _RENAMED.get(name, name.upper())


def _is_in_arrow(type: types.DataType) -> bool:
    if isinstance(type, types.ArrayType):
        return _is_in_arrow(type.elementType)
    if isinstance(type, types.MapType):
        return _is_in_arrow(type.keyType) and _is_in_arrow(type.valueType)
    if isinstance(type, types.StructType):
        is_named_apart = len({name.lower() for name in type.names}) == len(type) > 0
        return is_named_apart and all(_is_in_arrow(field.dataType) for field in type)
    return isinstance(type, _IN_ARROW)
