"""The benchmark's 20 tasks on the examples. The wishes and their answers in SQL are model-labelled."""

from typing import NamedTuple

from tablemill.assistant.wishes import Intent


class BenchmarkTask(NamedTuple):
    example: str
    intent: Intent
    wish: str
    answer: str  # a query on the tables' short names, whose rows are the right ones
    given: str = ""  # the query that is to be changed or fixed


_NEW, _QUERY, _CHANGE, _FIX = Intent.TRANSFORMATION, Intent.QUERY, Intent.CHANGE, Intent.FIX
_CUPS = "SELECT drink, sum(cups) AS cups FROM sales GROUP BY drink"
TASKS = [
    BenchmarkTask(*fields)
    for fields in [
        ("cafe", _NEW, "Each drink with its total cups sold.", _CUPS),
        (
            "cafe",
            _NEW,
            "Each store_id with its revenue, which is cups times unit_price.",
            "SELECT store_id, sum(cups * unit_price) FROM sales GROUP BY 1",
        ),
        (
            "cafe",
            _NEW,
            "The names of the stores that opened before 2021.",
            "SELECT store_name FROM stores WHERE opened_on < '2021-01-01'",
        ),
        (
            "cafe",
            _NEW,
            "Each city with the total cups sold there.",
            "SELECT city, sum(cups) FROM sales JOIN stores USING (store_id) GROUP BY 1",
        ),
        (
            "cafe",
            _NEW,
            "Each weekday with the total staff on the roster.",
            "SELECT weekday, sum(staff) FROM roster GROUP BY 1",
        ),
        (
            "cafe",
            _NEW,
            "Each month, as a number, with its total cups sold.",
            "SELECT month(day), sum(cups) FROM sales GROUP BY 1",
        ),
        (
            "cafe",
            _NEW,
            "Each drink with its total cups, counting only days with more than 5 mm of rain at that store.",
            "SELECT drink, sum(cups) FROM sales JOIN weather USING (store_id, day) WHERE rain_mm > 5 GROUP BY 1",
        ),
        (
            "cafe",
            _NEW,
            "Each store_id with the one drink of which it sold the most cups in total.",
            "SELECT store_id, arg_max(drink, n) FROM (SELECT store_id, drink, sum(cups) n FROM sales GROUP BY ALL) "
            "GROUP BY 1",
        ),
        ("cafe", _QUERY, "How many different drinks were sold?", "SELECT count(DISTINCT drink) FROM sales"),
        ("cafe", _QUERY, "What was the highest temperature in the weather table?", "SELECT max(high_c) FROM weather"),
        (
            "cafe",
            _QUERY,
            "How many cups did the store named Harbour Steps sell?",
            "SELECT sum(cups) FROM sales JOIN stores USING (store_id) WHERE store_name = 'Harbour Steps'",
        ),
        (
            "cafe",
            _CHANGE,
            "Count only the store S01.",
            "SELECT drink, sum(cups) FROM sales WHERE store_id = 'S01' GROUP BY 1",
            _CUPS,
        ),
        (
            "cafe",
            _CHANGE,
            "Give the average cups, not the sum.",
            "SELECT drink, avg(cups) FROM sales GROUP BY 1",
            _CUPS,
        ),
        (
            "cafe",
            _CHANGE,
            "Add the column city.",
            "SELECT store_name, opened_on, city FROM stores",
            "SELECT store_name, opened_on FROM stores",
        ),
        ("cafe", _FIX, "Fix", _CUPS, "SELECT drink, sum(cup) AS cups FROM sales GROUP BY drink"),
        ("cafe", _FIX, "Fix", _CUPS, "SELECT drink, sum(cups) AS cups FROM sales"),
        (
            "cafe",
            _FIX,
            "Fix",
            "SELECT store_id, city, staff FROM roster JOIN stores USING (store_id)",
            "SELECT store_id, city, staff FROM roster r JOIN stores s ON r.store_id = s.store_id",
        ),
        (
            "month-end",
            _NEW,
            "Each product line with its total net sales, from the table sales.",
            'SELECT "Product line", sum("Net sales") FROM sales GROUP BY 1',
        ),
        (
            "month-end",
            _NEW,
            "Each region with its number of branches.",
            "SELECT Region, count(*) FROM branches GROUP BY 1",
        ),
        (
            "month-end",
            _QUERY,
            "What is the total budget for Jan 2026?",
            'SELECT sum("Jan 2026") FROM budget',
        ),
    ]
]
