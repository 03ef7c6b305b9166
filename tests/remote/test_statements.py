"""Splitting a server's SQL, the tables that its words name, and values in its quotes."""

import pytest
import sqlglot

from tablemill.dialects.server.statements import server_statements, table_names
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tablemill.sql.substitution import substitute

SINGLE = [
    (Language.POSTGRESQL, r"SELECT 'a\', E'\';', $x$ $$; $x$, a$1 /* /* ; */ ; */ FROM t"),
    (Language.POSTGRESQL, "BEGIN ISOLATION LEVEL SERIALIZABLE"),
    (Language.POSTGRESQL, "CREATE TABLE event AS SELECT function, 1 AS begin FROM t"),
    (Language.POSTGRESQL, "CREATE RULE r AS ON INSERT TO t DO (SELECT 1; SELECT 2)"),
    (Language.MYSQL, r"""SELECT '\';', "\";", `;``` # ;""" + "\n, 1"),
    (
        Language.MYSQL,
        "CREATE DEFINER = a@b PROCEDURE p() BEGIN WHILE 1 DO DO 1; END WHILE; CASE 1 WHEN 1 THEN DO 1; END CASE; END",
    ),
    (Language.MYSQL, "BEGIN NOT ATOMIC BEGIN SELECT 1; END; SELECT t.end FROM t; END"),
    (Language.SQLITE, "CREATE TRIGGER t AFTER INSERT ON [a;b] BEGIN SELECT CASE WHEN 1 THEN 2 END; DELETE FROM c; END"),
    (Language.MSSQL, "SELECT [a]];b], N';'"),
    (Language.MSSQL, "BEGIN TRY SELECT 1; END TRY BEGIN CATCH SELECT 2; END CATCH"),
    (Language.ORACLE, "SELECT q'[it's;]', q'!;'!' FROM dual"),
    (Language.ORACLE, "DECLARE n NUMBER; BEGIN IF 1 = 1 THEN n := 1; END IF; END"),
    (Language.SNOWFLAKE, "BEGIN BEGIN TRANSACTION; SELECT 1; COMMIT; END"),
    (Language.BIGQUERY, "IF true THEN SELECT IF(a, 1, 2); WHILE false DO SELECT 1; END WHILE; END IF"),
    (Language.REDSHIFT, r"SELECT '\';'"),
]


@pytest.mark.parametrize(("language", "statement"), SINGLE)
def test_a_statement_keeps_its_semicolons(language, statement):
    assert [each.text for each in server_statements(f"{statement};\nSELECT 1;", language)] == [statement, "SELECT 1"]


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        (
            "CREATE OR REPLACE TEMP VIEW a AS SELECT extract(year FROM d) FROM b, s.c JOIN d USING (e)",
            "CREATE_TEMPORARY a, READ b, READ d",
        ),
        ("WITH a (x) AS (DELETE FROM ONLY b RETURNING 1) INSERT INTO c SELECT * FROM a, f(1)", "CHANGE b, CHANGE c"),
        ("INSERT INTO a VALUES (1) ON CONFLICT (k) DO UPDATE SET n = 1, m = 2", "CHANGE a"),
        ("UPDATE OR IGNORE a SET x = 1, y = 2 FROM b WHERE x IS DISTINCT FROM y", "CHANGE a, READ b"),
        ("MERGE INTO a USING b ON true WHEN MATCHED THEN UPDATE SET x = 1", "CHANGE a, READ b"),
        ("DROP MATERIALIZED VIEW IF EXISTS a, s.b, c CASCADE", "DROP a, DROP c"),
        ("ALTER TABLE IF EXISTS a RENAME TO b", "CHANGE a, RENAME_TO b"),
        ("SELECT x INTO a FROM b FOR UPDATE", "CREATE a, READ b"),
        ("TRUNCATE TABLE a, b", "CHANGE a, CHANGE b"),
        ("COPY a (x) FROM '/file'", "CHANGE a"),
        ("INSERT a VALUES (1)", "CHANGE a"),
        ("CREATE UNIQUE INDEX i ON a (x, y)", "CHANGE a"),
    ],
)
def test_the_plain_names_of_tables_are_found(statement, named):
    [parsed] = server_statements(statement, Language.POSTGRESQL)
    assert ", ".join(f"{each.use.name} {each.key}" for each in table_names(parsed)) == named


READERS = {Language.POSTGRESQL: "postgres", Language.MSSQL: "tsql"}


@pytest.mark.parametrize("language", [each for each in Language if each.needs_server])
def test_another_parser_reads_a_value_in_quotes_as_that_value(language):
    value = "a'b\\'; -- \"]` %s\\"
    text = substitute("SELECT '{{ v }}'", {"v": value}, language).text
    [_, literal] = sqlglot.tokenize(text, READERS.get(language, language.value))
    assert literal.text == value


def test_a_value_in_brackets_stays_a_name():
    assert substitute("SELECT [{{ v }}]", {"v": "a], b"}, Language.MSSQL).text == "SELECT [a]], b]"
    with pytest.raises(SqlError, match="cannot stand here"):
        substitute("SELECT [{{ v }}]", {"v": "a], b"}, Language.SQLITE)
