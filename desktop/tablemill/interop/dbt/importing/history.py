"""The SQL of the tables that build on their earlier rows: incremental models with a key, and snapshots.

Such a table is an optional input of the transformation as well as an output.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tablemill.interop.dbt.importing.manifest import Config
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language

_META = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


class _Words(NamedTuple):
    now: str
    hash: str = "md5({})"
    text: str = "varchar"
    union: str = "union all by name"
    difference: str = "except"
    without: str = "exclude"


_WORDS = {
    Language.DUCKDB: _Words("now()::timestamp"),
    Language.SNOWFLAKE: _Words("to_timestamp_ntz(convert_timezone('UTC', current_timestamp()))"),
    Language.BIGQUERY: _Words(
        "current_timestamp()", "to_hex(md5({}))", "string", "full union all by name", "except distinct", "except"
    ),
}


def merged_by_key(table: str, new: str, query: str, keys: Sequence[str], language: Language) -> str:
    return f"""create table {new} as
{query};

-- A row stays when the query no longer gives its key. The first run has no earlier rows.
create table if not exists {table} as select * from {new} limit 0;

create or replace table {table} as
select * from {new}
{_WORDS[language].union}
select * from {table}
where not {_has_key(new, keys)};"""


def snapshot(table: str, new: str, query: str, config: Config, language: Language) -> str:
    """Has the columns of dbt's own snapshots, so that their rows can be loaded to go on from."""
    _refuse_unknown(config)
    words, keys, renamed = _WORDS[language], config.keys, config.snapshot_meta_column_names or {}
    id, updated, valid_from, valid_to = meta = [renamed.get(name) or name for name in _META]
    at, current = config.updated_at or words.now, f"{table} where {valid_to} is null"
    hashed = " || '|' || ".join(f"coalesce(cast({value} as {words.text}), '')" for value in (*keys, at))
    if config.strategy == "timestamp":
        has_changed = f"{valid_from} < other.dbt_at"
    else:
        listed = (
            config.check_cols if isinstance(config.check_cols, list) else [f"* {words.without} ({', '.join(meta)})"]
        )
        values = f"select {_aliased(keys)}, {', '.join(listed)} from"
        same_key = " and ".join(f"changed.{key} is not distinct from other.{key}" for key in _key_names(keys))
        changed = f"{values} {new}\n        {words.difference}\n        {values} {current}"
        has_changed = f"exists (\n    select 1 from (\n        {changed}\n    ) as changed where {same_key})"
    closing = (
        f"update {table} set {valid_to} = {words.now}\nwhere {valid_to} is null and not {_has_key(new, keys)};\n\n"
    )
    closes_deleted = config.hard_deletes == "invalidate" or bool(config.invalidate_hard_deletes)
    return f"""create table {new} as
select *,
    {words.hash.format(hashed)} as {id},
    {at} as {updated},
    {at} as {valid_from},
    nullif({at}, {at}) as {valid_to}
from (
{query}
) as snapshot_source;

-- The first run has no earlier rows. Both tables get all the columns that either has.
create table if not exists {table} as select * from {new} limit 0;
create or replace table {table} as select * from {table} {words.union} (select * from {new} limit 0);
create or replace table {new} as (select * from {table} limit 0) {words.union} select * from {new};

-- A version ends when its row changes. A key without a current version gets one.
update {table} set {valid_to} = other.dbt_at
from (select {_aliased(keys)}, {valid_from} as dbt_at from {new}) as other
where {valid_to} is null and {_same_key(keys)} and {has_changed};

{closing * closes_deleted}insert into {table}
select * from {new}
where not {_has_key(current, keys)};"""


def _refuse_unknown(config: Config) -> None:
    options = {
        f"the strategy {config.strategy}": config.strategy not in ("timestamp", "check"),
        "hard_deletes: new_record": config.hard_deletes == "new_record",
        "dbt_valid_to_current": config.dbt_valid_to_current,
        "no unique_key": not config.keys,
    }
    for option in (option for option, is_used in options.items() if is_used):
        raise InvalidInput(f"It has {option}, and such a snapshot cannot be carried over.")


def _key_names(keys: Sequence[str]) -> list[str]:
    return [f"dbt_key_{number}" for number, _ in enumerate(keys, 1)]


def _aliased(keys: Sequence[str]) -> str:
    return ", ".join(map("{} as {}".format, keys, _key_names(keys)))


def _same_key(keys: Sequence[str]) -> str:
    """A key may be an expression, which no table's name can stand before. So the other side has names of its own."""
    return " and ".join(map("other.{} is not distinct from ({})".format, _key_names(keys), keys))


def _has_key(rows: str, keys: Sequence[str]) -> str:
    return f"exists (select 1 from (select {_aliased(keys)} from {rows}) as other where {_same_key(keys)})"
