"""Tables shaped like TPC-H's, and six steps over them. `{edit}` in the last stands for a number."""

TABLES = {name: f"in.c-tpch.{name}" for name in ("lineitem", "orders", "customer")}
SUMMARIES = ["by_month", "by_customer", "by_shipping"]
STEPS = {
    "clean": "SELECT *, (price * (1 - discount))::DECIMAL(18, 4) AS net FROM lineitem WHERE quantity > 0",
    "sales": "FROM clean JOIN orders USING (orderkey) JOIN customer USING (custkey)",
    "by_month": "SELECT date_trunc('month', ordered), nation, sum(net) FROM sales GROUP BY ALL",
    "by_customer": "SELECT custkey, sum(net) AS ltv, count(DISTINCT orderkey) AS orders FROM sales GROUP BY ALL",
    "by_shipping": "SELECT shipmode, priority, count(*) FROM sales GROUP BY ALL",
    "wide": "SELECT *, net / (ltv + {edit}) AS share FROM sales JOIN by_customer USING (custkey)",
}


def sources(lines):
    return f"""
CREATE TABLE lineitem AS SELECT range // 4 AS orderkey, range % 4 AS line, 1 + hash(range) % 50 AS quantity,
    (hash(range, 1) % 9000000 / 100)::DECIMAL(15, 2) AS price, (range % 11 / 100)::DECIMAL(15, 2) AS discount,
    ['air', 'rail', 'ship', 'truck'][1 + range % 4] AS shipmode, DATE '1995-01-01' + (range % 2000)::INT AS shipped
FROM range({lines});
CREATE TABLE orders AS SELECT range AS orderkey, (hash(range) % {lines // 40})::BIGINT AS custkey,
    DATE '1994-12-01' + (range % 2000)::INT AS ordered, 'priority ' || range % 5 AS priority FROM range({lines // 4});
CREATE TABLE customer AS SELECT range AS custkey, 'nation ' || range % 25 AS nation FROM range({lines // 40});
"""


def statements(edit=1):
    return [f"CREATE OR REPLACE TABLE {name} AS {query.format(edit=edit)};" for name, query in STEPS.items()]
