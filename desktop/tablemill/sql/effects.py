"""What a statement can depend on and what it can change, judged from its words alone and never too narrowly."""

from functools import lru_cache
from typing import NamedTuple

from tablemill.dialects.syntax.statements import Statement, split_statements
from tablemill.model.languages import Language
from tablemill.sql.tables import name_at, qualified_names, writes

QUERY_WORDS = {"SELECT", "WITH", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "("}
_SCRIPTING = {"IF", "LOOP", "WHILE", "FOR", "REPEAT", "CASE", "END", "EXCEPTION", "EXECUTE", "CALL", "LET", "RETURN"}
# With these a statement reaches tables that it does not name.
_INDIRECT = set(
    """identifier( query_table( information_schema duckdb_tables duckdb_views duckdb_columns sqlite_master pg_catalog
    pragma_table_info references trigger nextval currval setval autoincrement identity setseed(""".split()
)
_BY_CHANCE = set(
    """random( rand( uuid( uuidv4 uuidv7 gen_random_uuid uuid_string generate_uuid sample( tablesample now( age( ago(
    current_timestamp current_time current_datetime localtime localtimestamp sysdate systimestamp getdate
    get_current_time get_current_timestamp current_localtime current_localtimestamp transaction_timestamp""".split()
)
_BY_THE_DATE = {"current_date", "today("}


class Unit(NamedTuple):
    """What runs as one: a statement, or a whole code with scripting blocks. Names are in lower case."""

    text: str
    start: int  # in its code
    mentions: frozenset[str]  # every name; also `name(` for one that is called, and `bucket.name`
    writes: frozenset[str] = frozenset()  # the tables and views that it makes, changes or drops
    defines_view: bool = False
    changes_session: bool = False  # something other than tables: a variable, a function, a setting
    is_script: bool = False
    is_query: bool = False
    is_table_from_query: bool = False  # CREATE TABLE ... AS, whose columns say all about its shape

    @property
    def is_opaque(self) -> bool:
        """It may read and change anything."""
        return self.is_script or not self.mentions.isdisjoint(_INDIRECT)

    @property
    def is_by_chance(self) -> bool:
        """It gives another result each time."""
        return not self.mentions.isdisjoint(_BY_CHANCE)

    @property
    def is_by_the_date(self) -> bool:
        return not self.mentions.isdisjoint(_BY_THE_DATE)


@lru_cache(maxsize=1024)
def units_of(script: str, language: Language) -> tuple[Unit, ...]:
    statements = split_statements(script, language)
    if language is not Language.DUCKDB and any(map(_is_scripting, statements)):
        mentions = frozenset().union(*map(_mentions, statements))
        return (Unit(script, 0, mentions, changes_session=True, is_script=True),)
    return tuple(map(_unit, statements))


def _is_scripting(statement: Statement) -> bool:
    opens_block = statement.word(0) == "BEGIN" and statement.word(1) not in ("", "TRANSACTION", "WORK", "NAME")
    return opens_block or statement.word(0) in _SCRIPTING or statement.word(1) == ":"


def _mentions(statement: Statement) -> frozenset[str]:
    names = {f"{bucket}.{table}".lower() for bucket, table in qualified_names(statement)}
    for at, token in enumerate(statement.tokens):
        if name := (token.name or "").lower():
            follower = statement.word(at + 1)
            is_call = follower == "(" or (name == "sample" and follower not in (",", "FROM"))
            names |= {name, name.rpartition(".")[2], name + "(" * is_call}  # BigQuery quotes dotted names whole
    return frozenset(names)


def _unit(statement: Statement) -> Unit:
    verb, mentions, targets = statement.word(0), _mentions(statement), list(writes(statement))
    written = {target.table.lower() for target in targets}
    if verb == "INSERT":  # Snowflake inserts into several tables at once
        places = (at + 1 for at, token in enumerate(statement.tokens) if token.word == "INTO")
        written |= {path[-1].lower() for at in places if (path := name_at(statement, at))}
    if verb == "DROP" or (verb == "ALTER" and not mentions.isdisjoint({"rename", "swap"})):
        written = set(mentions)
    is_query = verb in QUERY_WORDS and not targets
    is_plain = is_query or (bool(targets) and all(len(target.path) == 1 for target in targets))
    defines_view = verb == "CREATE" and bool(targets) and any(t.word == "VIEW" for t in statement.tokens[:8])
    renames_view = verb == "ALTER" and statement.word(1) == "VIEW"
    after_target = [token.word for token in statement.tokens if targets and token.start > targets[0].offset][:1]
    return Unit(
        statement.text,
        statement.start,
        mentions,
        writes=frozenset(written),
        defines_view=defines_view,
        changes_session=renames_view or not is_plain,
        is_query=is_query,
        is_table_from_query=verb == "CREATE" and is_plain and not defines_view and after_target == ["AS"],
    )
