"""A file is read in its own encoding, or the user is shown the candidates. It is never garbled."""

import pytest

from tablemill.model.errors import InvalidInput
from tablemill.model.imports import UnsureEncoding

PLAIN = "Ada;Leeds\n" * 900
POLISH = "imię;miasto\nŁukasz Wójcik;Łódź\nMałgorzata;Gdańsk\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("имя;город\nОльга;Москва\nИван;Казань\n", "cp1251"),
        ("名前;都市\n山田太郎;東京\nさくら;大阪\n", "cp932"),
        ("名前;住所\n山田太郎;東京都港区\n鈴木はなこ;大阪市\n", "euc-jp"),
        ("ชื่อ;เมือง\nสมชาย;กรุงเทพ\n", "cp874"),
        ("name;city\nJosé;São Paulo\nJürgen;Köln\n", "cp1252"),
        ("name;city\n" + PLAIN * 45 + "René;Orléans\n", "cp1252"),
        ("name;city\n" + PLAIN * 45 + "René;Orléans\n", "utf-8"),
    ],
    ids=lambda value: value[:12],
)
def test_the_encoding_is_found(load, text, encoding):
    assert load(text.encode(encoding)).rows[-1] == tuple(text.splitlines()[-1].split(";"))


@pytest.mark.parametrize(
    ("cells", "encoding"),
    [
        *((f"x;{word}", "cp1252") for word in ["Hélène", "£5", "à la carte", "août", "informações", "§ 12", "Nº 4"]),
        *((f"x;{word}", "cp1250") for word in ["Łódź", "Brăila", "Győr"]),
        ("Jiří Dvořák;Plzeň", "cp1250"),
        ("Jürgen Müller;Köln Süd", "cp850"),
        ("René Müller;Genève", "mac-roman"),
        ("x;İstanbul", "cp1254"),
        ("x;Šiaulių", "cp1257"),
        ("x;Москва", "cp1251"),
        ("x;ﾌﾘｺﾐ", "cp932"),
        ("x;男", "gb18030"),
    ],
)
def test_a_few_accents_are_read_right_or_offered_right(load, cells, encoding):
    content = f"name;city\n{PLAIN}{cells}\n".encode(encoding)
    try:
        table = load(content)
    except UnsureEncoding as question:
        right = next(name for name, samples in question.samples.items() if cells.split(";")[1] in samples)
        table = load(content, encoding=right)
    assert table.rows[-1] == tuple(cells.split(";"))


def test_the_project_remembers_a_choice_for_files_of_that_script(load):
    with pytest.raises(UnsureEncoding, match=r'"imię, Łukasz Wójcik, Łódź" in cp1250.*Choose the encoding'):
        load(POLISH.encode("cp1250"))
    load(POLISH.encode("cp1250"), encoding="cp1250")
    assert load("id;city\n1;Elbląg\n".encode("cp1250"), table="other").rows == [("1", "Elbląg")]
    assert load("id;city\n1;Wrocław\n".encode("cp1250")).rows == [("1", "Wrocław")]
    assert load("id;city\n1;Wrocław\n").rows == [("1", "Wrocław")]
    with pytest.raises(UnsureEncoding):
        load("id;name\n1;男\n".encode("gb18030"), table="third")


def test_a_stray_byte_does_not_garble_a_unicode_file(load):
    with pytest.raises(InvalidInput, match="not UTF-8 text throughout"):
        load("name\nMüller\nJosé\n".encode() + "Café\n".encode("cp1252"))
