-- Values on which DuckDB and Spark tend to disagree.
SET TimeZone = 'UTC';
CREATE TABLE t (
    id INT, k TEXT, i INT, p DECIMAL(9, 2), f DOUBLE, g FLOAT, b BOOL, s TEXT, n TEXT, w TEXT,
    d DATE, ts TIMESTAMP, tz TIMESTAMPTZ
);
INSERT INTO t VALUES
    (1, 'a', 3, 2.50, 2.5, 0.1, true, 'a.b.abc', '2.7', '2026-03', '2026-01-31', '2026-02-01 00:10:00.12', '2026-03-31 23:30:00-02'),
    (2, 'a', -2, -1.15, 1.005, 2.5, false, e' Straße\u00a0', ' 12 ', '2026/1/5', '2027-01-03', '2026-12-31 23:59:59', '1969-12-31 12:00:00Z'),
    (3, 'b', 0, 10.04, -3.5, 16777216, true, e'a\\ 5%c\n', '1e2', '3/4/2026', '1969-12-31', '1970-01-12 13:00:00', '2026-01-01 00:00:00Z'),
    (4, 'c', 7, 0.07, 12345678.9, -7, NULL, '', 'x', '2026-02-30', '2024-02-29', '2024-02-29 00:00:00', NULL),
    (5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE u AS FROM (VALUES ('Apple', 'a'), ('Zest', 'z')) v(label, k);
