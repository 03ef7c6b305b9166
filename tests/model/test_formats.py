from datetime import date, datetime
from decimal import Decimal

import pytest

from tablemill.model.column_formats import format_of, show_text, show_text_by_default
from tablemill.model.errors import InvalidInput
from tablemill.model.formats import DisplayFormat
from tablemill.model.tables import Column

EUROS = DisplayFormat(thousands=True, decimals=2, currency="€")


@pytest.mark.parametrize(
    ("format", "value", "shown", "excel"),
    [
        (DisplayFormat(), Decimal("1234.50"), "1234.50", "General"),
        (EUROS, -1234.565, "-€1,234.57", '"€"#,##0.00'),
        (EUROS, -0.001, "€0.00", '"€"#,##0.00'),
        (EUROS, Decimal("9" * 30 + ".01"), f"€{10**30 - 1:,}.01", '"€"#,##0.00'),
        (EUROS, float("inf"), "inf", '"€"#,##0.00'),
        (DisplayFormat(decimals=0, currency="CHF"), 2.5, "CHF 3", '"CHF "0'),
        (DisplayFormat(decimals=1, percent=True), -0.3095461403508771, "-31.0%", "0.0%"),
        (DisplayFormat(date="d mmm yyyy"), date(2026, 3, 1), "1 Mar 2026", r"d\ mmm\ yyyy"),
        (DisplayFormat(date="dd/mm/yy hh:mm"), datetime(2026, 3, 1, 8, 5), "01/03/26 08:05", r"dd\/mm\/yy\ hh:mm"),
    ],
)
def test_a_format_prints_a_value_and_tells_a_spreadsheet_how(format, value, shown, excel):
    assert (format.show(value), format.excel) == (shown, excel)


@pytest.mark.parametrize(
    ("name", "type", "values", "shown"),
    [
        ("margin", "DOUBLE", [-0.3095461403508771], "-0.310"),
        ("net", "DOUBLE", [12345.678, 0.00001, 7.0], "12,345.68"),
        ("rate", "DOUBLE", [0.00012345], "0.000123"),
        ("cups", "DOUBLE", [1200.0, 3.0], "1,200"),
        ("price", "DECIMAL(9,2)", [Decimal("1200.50")], "1,200.50"),
        ("units", "BIGINT", [12000], "12,000"),
        ("fiscal_year", "BIGINT", [2026, 1066], "2026"),
        ("built", "BIGINT", [1999, 2026], "1999"),
        ("Customer ID", "BIGINT", [100234], "100234"),
        ("lat", "DOUBLE", [50.087451], "50.087451"),
    ],
)
def test_the_default_is_readable_and_leaves_years_and_ids_alone(name, type, values, shown):
    assert format_of(Column(name, type), {}, values).show(values[0]) == shown


def test_a_format_that_no_longer_suits_its_column_is_not_used():
    column = Column("net", "VARCHAR")
    assert show_text(format_of(column, {"net": EUROS}), "007", column.kind) == "007"


def test_a_value_that_the_default_did_not_foresee_keeps_its_decimals():
    column = Column("cups", "DOUBLE")
    default, cells = format_of(column, {}, [1200.0]), ["1200.0", "0.0", "2.5", "0.0004", "1e+300"]
    assert [show_text_by_default(default, cell, column.kind) for cell in cells] == ["1,200", "0", *cells[2:]]
    assert format_of(column, {}, [1.0, 2.5, *[1.0] * 5000]).decimals == 1


def test_an_axis_rounds_amounts_but_not_years():
    assert [EUROS.show_short(n) for n in (108_600, 999_999, -0.25, 0)] == ["€109k", "€1M", "-€0.25", "€0"]
    assert DisplayFormat(decimals=0).show_short(2026.0) == "2026"


@pytest.mark.parametrize(
    "wrong", [{"decimals": -1}, {"currency": '"@'}, {"date": "[Red]yyyy"}, {"percent": True, "currency": "$"}]
)
def test_a_format_that_means_nothing_is_refused(wrong):
    with pytest.raises(InvalidInput):
        DisplayFormat(**wrong)
