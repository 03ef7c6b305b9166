import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax.statements import split_statements
from tablemill.dialects.syntax.tokens import code_tokens
from tablemill.model.languages import Language
from tablemill.sql.tables import created_tables, table_names, writes

VALUES = [
    "';'",
    "'a'';'",
    r"E'\';'",
    r"'\'",
    "$$;$$",
    "$t$ $$; $t$",
    '1 AS ";"""',
    "1 /* ; /* ; */ ; */",
    "4 // 2 -- ;\n",
]


@given(st.lists(st.lists(st.sampled_from(VALUES), min_size=1, max_size=3), max_size=4))
def test_statements_end_where_duckdb_ends_them(statements):
    script = ";".join(f"SELECT {', '.join(values)}" for values in statements)
    assert len(split_statements(script)) == len(duckdb.extract_statements(script)) == len(statements)


def test_comments_and_Messagements_are_not_statements():
    assert [(s.text, s.start) for s in split_statements("-- a\n;; SELECT 1 /* b */; -- c")] == [("SELECT 1", 8)]


@pytest.mark.parametrize(
    ("sql", "targets"),
    [
        ('CREATE OR REPLACE TEMP TABLE "a b" AS FROM x', [("a b",)]),
        ("INSERT OR REPLACE INTO main.t VALUES (1) ON CONFLICT (k) DO UPDATE SET a = 1", [("main", "t")]),
        ("WITH d AS (DELETE FROM a RETURNING *) UPDATE b SET n = 1", [("a",), ("b",)]),
        ("MERGE INTO t USING s ON (1 = 1) WHEN MATCHED THEN DELETE", [("t",)]),
        ("CREATE UNIQUE INDEX i ON t (a)", [("t",)]),
        ("TRUNCATE t", [("t",)]),
        ("SELECT max(update), count(*) AS delete FROM t WHERE s = 'DELETE FROM u'", []),
    ],
)
def test_writes(sql, targets):
    assert [write.path for write in writes(split_statements(sql)[0])] == targets


def test_created_tables_follow_drops_and_renames():
    scripts = ["CREATE TABLE a (n INT); CREATE VIEW b AS FROM a; CREATE TABLE c (n INT)", "DROP TABLE A"]
    renames = "ALTER TABLE c RENAME n TO m; ALTER TABLE c RENAME TO d"
    assert created_tables([*scripts, renames]) == ["b", "d"]


@pytest.mark.parametrize(
    ("language", "script", "texts"),
    [
        (Language.SNOWFLAKE, r"a '\';'; b $$;$$ // ;" + "\n;c /* /* */ ;", [r"a '\';'", "b $$;$$", "c"]),
        (
            Language.BIGQUERY,
            'a ";" `;` # ;\n; b """ ";" """; r"\\";"',
            ['a ";" `;`', 'b """ ";" """', 'r"\\";"'],
        ),
    ],
)
def test_each_warehouse_has_its_own_strings_and_comments(language, script, texts):
    assert [statement.text for statement in split_statements(script, language)] == texts


def test_quoted_names_lose_their_quotes():
    assert [token.name for token in code_tokens(r'`a\`b` "c" `d', Language.BIGQUERY)] == ["a`b", None, "d"]
    assert [token.name for token in code_tokens('"a""b" c$', Language.SNOWFLAKE)] == ['a"b', "c$"]


def test_created_tables_are_named_as_the_warehouse_stores_them():
    script = 'CREATE TRANSIENT TABLE eggs (n INT); BEGIN CREATE TABLE "eggs" (n INT); END; DROP TABLE "Eggs"'
    assert created_tables([script], Language.SNOWFLAKE) == ["EGGS", "eggs"]
    assert created_tables(["IF TRUE THEN CREATE TEMP TABLE `Eggs` (n INT64); END IF"], Language.BIGQUERY) == ["Eggs"]


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ("CREATE TABLE t AS SELECT x AS a, b, c.d FROM c GROUP BY a, b ORDER BY a, b", "c t"),
        ("FROM a, (b JOIN c USING (d, e)), (SELECT f, g FROM h) WHERE i IN (j, k)", "a b c h"),
        ("MERGE INTO a USING b ON f(c, d) WHEN MATCHED THEN UPDATE SET e = 1, g = 2", "a b"),
        ('SELECT (SELECT max(a) FROM b), c FROM "in.c-d".e', "b"),
    ],
)
def test_tables_are_told_from_columns_and_aliases(sql, tables):
    assert sorted(set(table_names(split_statements(sql)[0]))) == tables.split()


def test_names_are_quoted_where_duckdb_lists_them_as_keywords():
    keywords = duckdb.sql("SELECT keyword_name, keyword_category = 'unreserved' FROM duckdb_keywords()").fetchall()
    dialect = dialect_of(Language.DUCKDB)
    assert [(word, dialect.quoted(word) == word) for word, _ in keywords] == keywords
    assert dialect.reserved <= {word.upper() for word, _ in keywords}
