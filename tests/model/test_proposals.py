"""What is proposed from the names and types of columns alone."""

import pytest

from tablemill.model.charts import ChartSpec
from tablemill.model.column_formats import format_of
from tablemill.model.reports import FigurePart, amounts_among, first_part
from tablemill.model.tables import Column

DAY, AMOUNT = Column("Date", "DATE"), Column("Montant", "DECIMAL(18,2)")


@pytest.mark.parametrize("name", ["Compte", "GL account", "cost_centre", "Sachkonto"])
def test_an_account_number_is_not_grouped_or_totalled(name):
    account = Column(name, "BIGINT")
    assert (format_of(account, {}).show(604100), amounts_among([account, AMOUNT])) == ("604100", ("Montant",))


def test_an_amount_that_is_named_after_an_account_stays_one():
    columns = [Column("Paid on account", "BIGINT"), Column("Account", "DECIMAL(18,2)")]
    assert amounts_among(columns) == ("Paid on account", "Account")


def test_a_first_chart_or_figure_adds_up_money_and_not_the_codes_before_it():
    columns = [DAY, Column("Rekening", "BIGINT"), AMOUNT]
    assert ChartSpec.first_for(columns).y[0].column == "Montant"
    assert first_part(FigurePart, "in.c-main.ledger", columns).value.column == "Montant"


@pytest.mark.parametrize(
    ("names", "lower_is_better"),
    [
        (["Costs", "actual_spend", "Cost of sales", "Expenses (EUR)"], True),
        (["Net sales", "revenue", "Gross profit"], False),
        (["Actual", "Amount", "Cost savings", "Sales tax", "Lost sales", "Income and expenses"], None),
    ],
)
def test_a_first_figure_takes_a_side_only_where_its_name_is_plain(names, lower_is_better):
    for name in names:
        part = first_part(FigurePart, "in.c-main.ledger", [Column(name, "DOUBLE"), Column("Budget", "DOUBLE")])
        assert (part.value.column, part.lower_is_better) == (name, lower_is_better)
