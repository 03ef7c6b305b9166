-- DuckDB queries that must give the same rows on Spark. A line without SELECT or FROM at its start is a list of values
-- of the table t.
2.7::int, (-2.5)::int, f::int, p::int, try_cast(n AS int), try_cast(s AS bigint), b::int, i::boolean
f::decimal(12,2), f::decimal(12,0), p::decimal(9,1), try_cast(n AS decimal(9,2)), try_cast(n AS double), i::hugeint
f::varchar, (f * 1e10)::varchar, (f * 1e20)::varchar, (f / 1e3)::varchar, (f / 1e7)::varchar, (f * 0)::varchar, g::varchar
p::varchar, d::varchar, ts::varchar, tz::varchar, b::varchar, i::varchar, null::varchar, null::int[]
try_cast(w AS date), try_cast(w AS timestamp), ts::date, d::timestamp, tz::timestamp, ts::timestamptz, date '2026-01-31'
i / 2, p / 3, f / 3, i // 2, i % 3, p % 2, p // 2, 2 ^ i, -i, - -i, i * p, i + p - f, 1_000 * 1e-3, (i + 1) / (p + 100)
p::decimal(38,9) * p::decimal(38,9), p::decimal(38,9) + 0.000000001
g = 0.1, g > 0.1, g IN (0.1, 2), g * 3, g + 1, g / 3
round(f), round(f, 2), round(f, -1), round(f, i), round(p), round(p, 1), round(i, -1), floor(f), ceil(p), ceil(i), trunc(f), trunc(p), floor(f * 1e30)
abs(p), sign(f), log(abs(f) + 1), ln(abs(f) + 1), log2(abs(f) + 1), log(2, abs(f) + 1), sqrt(abs(f)), pow(2, i), exp(i), mod(i, 2), pi(), asin(0.5), atan2(f, 2)
greatest(i, 2, null), least(p, i), coalesce(i, 0), ifnull(s, '-'), nullif(i, 3), if(b, 1, 2), CASE i WHEN 3 THEN 'x' END
i = 3 IS NULL, i IS NOT NULL, NOT b, b IS TRUE, b IS NOT FALSE, i BETWEEN 1 AND 3, i NOT IN (3, 7), i IS DISTINCT FROM 3, (i > 1) = b, b AND i > 0 OR p < 0
d > '2026-01-31', ts >= '2026-01-31', d = ts, i = '3', s < 'b'
s || i, s || '-' || p || d, 'a' || i + 1, concat(s, i, null), concat_ws('/', s, null, d), 'it''s \n ${java.home}', e'a\tb', $$x'y$$
upper(s), lower(s), lower('ΟΔΟΣ İ'), trim(s), ltrim(s), rtrim(s), trim(s, 'ax'), trim(LEADING 'a' FROM s), length(s), strlen(s), reverse(s)
left(s, 2), left(s, i), right(s, i), right(s, -1), left(s, 0), substr(s, 2), substr(s, i), substr(s, 2, 3), substr(s, i, 2), substr(s, 0, 2), substr(s, 3, i), substr(s, -20, 18), substring(s FROM 2 FOR 1)
replace(s, 'a', '$'), lpad(s, 8, '*'), rpad(s, 2, '*'), repeat(s, 2), contains(s, 'a'), starts_with(s, 'a'), ends_with(s, 'c'), strpos(s, 'b'), position('b' IN s), translate(s, 'ab', 'x'), md5(s), sha256(s), ascii(s)
split_part(s, '.', 2), split_part(s, '.', -1), split_part(s, '.', 9), string_split(s, '.'), string_split(s, '.')[2], len(string_split(s, 'a'))
s LIKE 'a%', s LIKE '%\%', s NOT LIKE '_.%', s ILIKE 'A%', s LIKE '%!%%' ESCAPE '!', s LIKE s, s SIMILAR TO 'a.*', s ~ 'b', s !~ 'b'
regexp_matches(s, '^a.*c$'), regexp_matches(s, 'A', 'i'), regexp_matches(s, '[[:space:]&[]'), regexp_full_match(s, 'a|a.b'), regexp_extract(s, '[a-z]+'), regexp_extract(s, '(a)(.)', 2), regexp_extract_all(s, '\w')
regexp_replace(s, 'a', '$'), regexp_replace(s, 'a', '1', 'g'), regexp_replace(s, '(?P<x>a)(.)', '\2\11'), regexp_replace(s, 'x*', '-'), regexp_replace(s, '[ab]', '<\0\\>', 'gi'), regexp_replace(s, 'a', '7')
year(d), quarter(d), month(ts), day(ts), hour(ts), minute(tz), second(ts), hour(d), dayofweek(d), isodow(d), dayofyear(d), week(d), isoyear(d), epoch(ts), epoch(d)
extract(dow FROM d), extract(isodow FROM ts), extract(year FROM d), date_part('doy', d), monthname(d), dayname(ts), last_day(d), make_date(2026, 2, 3), make_timestamp(2026, 1, 2, 3, 4, 5.5), to_timestamp(i)
date_trunc('month', d), date_trunc('week', ts), date_trunc('quarter', tz), date_trunc('hour', ts), date_trunc('year', d)::date
date_diff('year', d, ts), date_diff('quarter', d, ts), date_diff('month', d, ts), date_diff('week', d, ts), date_diff('day', d, ts), datediff('hours', d, ts), date_diff('minute', ts, d), date_diff('second', d, ts)
d - date '2026-01-01', d + 1, 1 + d, d - i, d + INTERVAL 1 MONTH, d - INTERVAL '2 days', ts + INTERVAL (i) HOUR, ts + INTERVAL 1 QUARTER, d + INTERVAL 1 WEEK, date_add(d, INTERVAL 1 YEAR), tz + INTERVAL 90 MINUTE, d + i * INTERVAL 1 DAY
strftime(d, '%a %A %b %B %d.%m.%Y %-d %y %j'), strftime(ts, '%Y%m%dT%H:%M:%S.%f %I%p 100%% o''clock'), strftime('%Y', d)
try_strptime(w, '%d/%m/%Y'), try_strptime(w, '%Y-%m-%d'), strptime('20260131', '%Y%m%d'), strptime('3 Mar 2026 4:05', '%d %b %Y %H:%M')
[i, 2], [i, 2][1], [i, 2][5], [i, 2][-1], list_contains([i, 2], 3), [i] || [1], {'a': i, 'b c': s}, ({'a': i}).a, list_sort([i, 2]), list_max([i, 2]), array_to_string([s, 'z'], '+')
count(), count(i), count(DISTINCT k), sum(i), sum(p), sum(b), sum(DISTINCT i), avg(i), avg(p), min(s), max(d), bool_and(b), count_if(b), sum(i) FILTER (WHERE b), avg(p) FILTER (i > 0)
median(i), median(p), median(f), quantile_cont(p, 0.3), quantile_cont(i, 0.25), stddev(f), var_pop(p), corr(i, f), arg_max(s, id), arg_min(i, -id), sum(p) / count(*)
string_agg(s, ', ' ORDER BY id DESC), string_agg(DISTINCT k, '' ORDER BY k), string_agg(i ORDER BY id), list(i ORDER BY id), list(s ORDER BY i DESC, id DESC), list(i ORDER BY id) FILTER (id > 99), first(i ORDER BY d, id), last(i ORDER BY id)
row_number() OVER (ORDER BY i, id), rank() OVER (PARTITION BY k ORDER BY i DESC), lag(i, 1, 0) OVER (ORDER BY id), last_value(i IGNORE NULLS) OVER (ORDER BY id), sum(p) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW), avg(p) OVER (), ntile(2) OVER (ORDER BY id), sum(i) FILTER (b) OVER ()
SELECT ID, I + 1, count(*) OVER w AS "how many", 'x' FROM t WINDOW w AS (PARTITION BY k)
SELECT p * 2 AS twice, twice / 3 AS third, third + 1 AS more FROM t WHERE twice > 0 ORDER BY third + 1 DESC LIMIT 2
SELECT k || 'x' AS key, sum(i) AS i, avg(p) / max(id) AS share FROM t GROUP BY ALL HAVING count(*) > 0 AND share IS NOT NULL ORDER BY ALL
SELECT k, sum(i) AS i FROM t GROUP BY k HAVING i > 0
SELECT -id AS id FROM t QUALIFY row_number() OVER (ORDER BY id) = 1
SELECT k, sum(i) AS total, rank() OVER (ORDER BY total) AS place FROM t GROUP BY ROLLUP (k) QUALIFY place < 3
SELECT * EXCLUDE (s, f) REPLACE (i / 2 AS i) RENAME (k AS key) FROM t
SELECT * EXCLUDE (s) FROM t JOIN u USING (k)
SELECT t.id, u.* REPLACE (upper(label) AS label) FROM t FULL JOIN u ON t.k = u.k
SELECT DISTINCT ON (k) k, id FROM t ORDER BY k, i DESC, id
SELECT id, k FROM t UNION ALL BY NAME SELECT label, k FROM u
SELECT k FROM t EXCEPT SELECT k FROM u UNION (SELECT 'z')
FROM t SEMI JOIN u USING (k) SELECT id
SELECT id FROM t ANTI JOIN u ON t.k = u.k
WITH t AS MATERIALIZED (SELECT id, p / 2 AS half FROM t), v AS (SELECT half::int AS whole FROM t) SELECT whole / 2 AS x FROM v
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT n / 2 AS x FROM r
SELECT id, (SELECT max(length(label)) FROM u WHERE u.k = t.k AND t.p / 2 > 0) AS x FROM t WHERE EXISTS (SELECT 1 FROM u) AND k IN (SELECT k FROM u)
SELECT id, unnest(string_split(s, '.')) AS part FROM t
SELECT id, part FROM t, unnest(string_split(s, '.')) AS parts(part)
SELECT * FROM range(3), generate_series(5, 1, -2) AS g(n), (VALUES (1, 'a')) AS v(x, y)
try_cast(i || 'd' AS double), try_cast(n || ' ' AS float), try_cast('inf' AS double), try_cast(s AS boolean), try_cast('yes' AS boolean), try_cast(w || ' 10:00' AS timestamp), try_cast('' AS int)
CASE WHEN b THEN i ELSE p END, coalesce(p, f), coalesce(d, ts), CASE WHEN b THEN s END, i::bigint * 3000000000, i % -2, -7 // 2, f % 2, NOT i = 3, -i ^ 2, p = 2.5, i IN (3, NULL)
strftime(tz, '%H'), tz::date, hour(tz), date_diff('day', tz, ts), ts > tz, d BETWEEN '2026-01-01' AND '2026-12-31', split_part(s, 'b', 1), lpad(i::text, 3, '0'), repeat(s, i)
count(DISTINCT (k, b)), min(b), sum(i) // 2, sum(i) % 3, round(avg(f), 1), round(sum(p) / 7, 2), sum(i)::text, max(f)::int, string_agg(k, ',' ORDER BY id) FILTER (b), any_value(1), stddev(i) FILTER (id = 1)
SELECT k, count(*) AS n FROM t GROUP BY 1 ORDER BY n DESC, 1 LIMIT 2 OFFSET 1
SELECT k, b, sum(i) AS s, grouping(k) AS g FROM t GROUP BY GROUPING SETS ((k, b), ())
SELECT id, sum(i) OVER (ORDER BY d RANGE BETWEEN INTERVAL 400 DAYS PRECEDING AND CURRENT ROW) AS s FROM t WHERE d IS NOT NULL
SELECT a.id, b.label FROM t a NATURAL LEFT JOIN u b WHERE a.id NOT IN (SELECT i FROM t WHERE i > 0)
SELECT k, total FROM u, LATERAL (SELECT sum(p) / 2 AS total FROM t WHERE t.k = u.k)
SELECT id, CASE WHEN i > 0 THEN 'up' END AS trend FROM t WHERE trend = 'up' GROUP BY id, trend
