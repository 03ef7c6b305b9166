import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablemill.dialects.syntax.statements import split_statements
from tablemill.dialects.syntax.tokens import code_tokens
from tablemill.model.languages import Language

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


def test_comments_and_empty_statements_are_not_statements():
    assert [(s.text, s.start) for s in split_statements("-- a\n;; SELECT 1 /* b */; -- c")] == [("SELECT 1", 8)]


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
