/* ===== BLOCK: Sales ===== */

/* ===== CODE: Look up each branch's region ===== */
-- step: join_by_id (63fed7c0)
-- inputs: ["sales", "branches"]
-- result: "with_region"
--   column_left: "Branch"
--   column_right: "Branch"
--   join_type: "left"
CREATE TABLE with_region AS
SELECT l.Date, l.Invoice, l.Branch, l."Product line", l."Net sales", r.Region
FROM sales AS l
LEFT JOIN branches AS r ON l.Branch = r.Branch;

/* ===== CODE: Add up by month ===== */
-- step: group_by (fe194f75)
-- inputs: ["with_region"]
-- result: "monthly_sales"
--   group_by_columns: ["Date", "Region", "Product line"]
--   period: "month"
--   aggregated_columns: [{"column": "Net sales", "function": "sum"}]
CREATE TABLE monthly_sales AS
SELECT
    CAST(DATE_TRUNC('month', Date) AS DATE) AS month,
    Region,
    "Product line",
    SUM("Net sales") AS "Net sales"
FROM with_region
GROUP BY 1, 2, 3;

/* ===== BLOCK: Budget ===== */

/* ===== CODE: Turn the months into rows ===== */
-- step: unpivot (707856bf)
-- inputs: ["budget"]
-- result: "budget_rows"
--   keep: ["Region", "Product line"]
--   names_to: "Month"
--   values_to: "Budget"
CREATE TABLE budget_rows AS
SELECT Region, "Product line", 'Jan 2026' AS Month, "Jan 2026" AS Budget
FROM budget
UNION ALL
SELECT Region, "Product line", 'Feb 2026' AS Month, "Feb 2026" AS Budget
FROM budget
UNION ALL
SELECT Region, "Product line", 'Mar 2026' AS Month, "Mar 2026" AS Budget
FROM budget
UNION ALL
SELECT Region, "Product line", 'Apr 2026' AS Month, "Apr 2026" AS Budget
FROM budget
UNION ALL
SELECT Region, "Product line", 'May 2026' AS Month, "May 2026" AS Budget
FROM budget
UNION ALL
SELECT Region, "Product line", 'Jun 2026' AS Month, "Jun 2026" AS Budget
FROM budget
UNION ALL
SELECT Region, "Product line", 'Jul 2026' AS Month, "Jul 2026" AS Budget
FROM budget
UNION ALL
SELECT Region, "Product line", 'Aug 2026' AS Month, "Aug 2026" AS Budget
FROM budget
UNION ALL
SELECT Region, "Product line", 'Sep 2026' AS Month, "Sep 2026" AS Budget
FROM budget
UNION ALL
SELECT Region, "Product line", 'Oct 2026' AS Month, "Oct 2026" AS Budget
FROM budget
UNION ALL
SELECT Region, "Product line", 'Nov 2026' AS Month, "Nov 2026" AS Budget
FROM budget
UNION ALL
SELECT Region, "Product line", 'Dec 2026' AS Month, "Dec 2026" AS Budget
FROM budget;

/* ===== CODE: Read the months as dates ===== */
-- step: text_to_date (4915dead)
-- inputs: ["budget_rows"]
-- result: "monthly_budget"
--   column: "Month"
CREATE TABLE monthly_budget AS
SELECT * EXCLUDE (_text, _word, _numbers, _month, _a, _b, _c, _date) REPLACE (
    CASE
        WHEN _date IS NULL
            AND TRIM(Month) != '' THEN error(
                '"' || Month || '" in Month ' || CASE
                    WHEN _month IS NOT NULL
                        AND regexp_matches(_numbers, '^[0-9]{0,2}$') THEN 'has no year. Fill in "Year, where none is given".'
                    WHEN _word = ''
                        AND regexp_matches(
                            _numbers, '^[0-9]{1,2} [0-9]{1,2} ([0-9]{2}){1,2}$'
                        ) THEN 'could have the day or the month first. Choose under "03/04/2026 is".'
                    ELSE 'is not a date. Mend it, or change "A value that does not fit".'
                END
            )
        ELSE _date
    END AS Month
)
FROM (
    SELECT
        *,
        TRY_CAST(
            CASE
                WHEN _word = ''
                    AND regexp_matches(
                        _numbers, '^[12][0-9]{3} [0-9]{1,2}( [0-9]{1,2})?$'
                    ) THEN _a || '-' || LPAD(_b, 2, '0') || '-' || LPAD(
                        COALESCE(_c, '1'), 2, '0'
                    )
                WHEN _word = ''
                    AND regexp_matches(_numbers, '^[0-9]{1,2} [12][0-9]{3}$') THEN _b || '-' || LPAD(
                        _a, 2, '0'
                    ) || '-' || '01'
                WHEN _word = ''
                    AND regexp_matches(_numbers, '^[12][0-9]{3}[0-9]{4}$') THEN SUBSTR(
                        _a, 1, 4
                    ) || '-' || LPAD(SUBSTR(_a, 5, 2), 2, '0') || '-' || LPAD(
                        SUBSTR(_a, 7, 2), 2, '0'
                    )
                WHEN _month IS NOT NULL
                    AND regexp_matches(_numbers, '^[12][0-9]{3}( [0-9]{1,2})?$') THEN _a || '-' || LPAD(
                        _month, 2, '0'
                    ) || '-' || LPAD(COALESCE(_b, '1'), 2, '0')
                WHEN _month IS NOT NULL
                    AND regexp_matches(_numbers, '^[0-9]{1,2} ([12][0-9]{3}|[0-9]{2})$') THEN LPAD(
                        _b, 4, CASE WHEN _b < '70' THEN '20' ELSE '19' END
                    ) || '-' || LPAD(_month, 2, '0') || '-' || LPAD(_a, 2, '0')
                WHEN _month IS NOT NULL
                    AND regexp_matches(_text, '[-’''][0-9]{2}$')
                    AND regexp_matches(_numbers, '^[0-9]{2}$') THEN LPAD(
                        _a, 4, CASE WHEN _a < '70' THEN '20' ELSE '19' END
                    ) || '-' || LPAD(_month, 2, '0') || '-' || '01'
                WHEN _word = 'q'
                    AND regexp_matches(_numbers, '^[1-4] [12][0-9]{3}$') THEN _b || '-' || LPAD(
                        CAST(3 * TRY_CAST(_a AS BIGINT) - 2 AS VARCHAR), 2, '0'
                    ) || '-' || '01'
                WHEN _word = 'q'
                    AND regexp_matches(_numbers, '^[12][0-9]{3} [1-4]$') THEN _a || '-' || LPAD(
                        CAST(3 * TRY_CAST(_b AS BIGINT) - 2 AS VARCHAR), 2, '0'
                    ) || '-' || '01'
                WHEN _word = ''
                    AND (regexp_matches(_a, '^(1[3-9]|[23][0-9])$') OR _a = _b)
                    AND regexp_matches(_numbers, '^[0-9]{1,2} [0-9]{1,2} [12][0-9]{3}$') THEN LPAD(
                        _c, 4, CASE WHEN _c < '70' THEN '20' ELSE '19' END
                    ) || '-' || LPAD(_b, 2, '0') || '-' || LPAD(_a, 2, '0')
                WHEN _word = ''
                    AND regexp_matches(_b, '^(1[3-9]|[23][0-9])$')
                    AND regexp_matches(_numbers, '^[0-9]{1,2} [0-9]{1,2} [12][0-9]{3}$') THEN LPAD(
                        _c, 4, CASE WHEN _c < '70' THEN '20' ELSE '19' END
                    ) || '-' || LPAD(_a, 2, '0') || '-' || LPAD(_b, 2, '0')
            END AS DATE
        ) AS _date
    FROM (
        SELECT
            *,
            CASE
                WHEN _word IN (
                    'jan',
                    'january',
                    'januar',
                    'jänner',
                    'janvier',
                    'janv',
                    'enero',
                    'ene',
                    'gennaio',
                    'gen',
                    'janeiro',
                    'januari'
                ) THEN '1'
                WHEN _word IN (
                    'feb',
                    'february',
                    'februar',
                    'février',
                    'févr',
                    'fév',
                    'fevrier',
                    'febrero',
                    'febbraio',
                    'fevereiro',
                    'fev',
                    'februari'
                ) THEN '2'
                WHEN _word IN (
                    'mar',
                    'march',
                    'märz',
                    'mär',
                    'mrz',
                    'mars',
                    'marzo',
                    'março',
                    'maart',
                    'mrt'
                ) THEN '3'
                WHEN _word IN ('apr', 'april', 'avril', 'avr', 'abril', 'abr', 'aprile') THEN '4'
                WHEN _word IN ('may', 'mai', 'mayo', 'maggio', 'mag', 'maio', 'mei') THEN '5'
                WHEN _word IN (
                    'jun', 'june', 'juni', 'juin', 'junio', 'giugno', 'giu', 'junho'
                ) THEN '6'
                WHEN _word IN (
                    'jul',
                    'july',
                    'juli',
                    'juillet',
                    'juil',
                    'julio',
                    'luglio',
                    'lug',
                    'julho'
                ) THEN '7'
                WHEN _word IN (
                    'aug', 'august', 'août', 'aout', 'agosto', 'ago', 'augustus'
                ) THEN '8'
                WHEN _word IN (
                    'sep',
                    'sept',
                    'september',
                    'septembre',
                    'septiembre',
                    'settembre',
                    'set',
                    'setembro'
                ) THEN '9'
                WHEN _word IN (
                    'oct',
                    'october',
                    'oktober',
                    'okt',
                    'octobre',
                    'octubre',
                    'ottobre',
                    'ott',
                    'outubro',
                    'out'
                ) THEN '10'
                WHEN _word IN ('nov', 'november', 'novembre', 'noviembre', 'novembro') THEN '11'
                WHEN _word IN (
                    'dec',
                    'december',
                    'dezember',
                    'dez',
                    'décembre',
                    'déc',
                    'decembre',
                    'diciembre',
                    'dic',
                    'dicembre',
                    'dezembro'
                ) THEN '12'
            END AS _month,
            NULLIF(SPLIT_PART(_numbers, ' ', 1), '') AS _a,
            NULLIF(SPLIT_PART(_numbers, ' ', 2), '') AS _b,
            NULLIF(SPLIT_PART(_numbers, ' ', 3), '') AS _c
        FROM (
            SELECT
                *,
                REGEXP_REPLACE(
                    _text,
                    '[0-9]+(st|nd|rd|th|er)?( of | de )?| de |[-/.,’  _'']',
                    '',
                    'g'
                ) AS _word,
                TRIM(REGEXP_REPLACE(_text, '[^0-9]+', ' ', 'g')) AS _numbers
            FROM (
                SELECT
                    *,
                    REGEXP_REPLACE(
                        LOWER(TRIM(Month)),
                        '^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?[., ]+|(,? +(at +)?|t)[0-9]{1,2}:[0-9]{2}[0-9:.]* ?([ap]m|z|utc|[+-][0-9:]+)?$',
                        '',
                        'g'
                    ) AS _text
                FROM budget_rows
            )
        )
    )
);

/* ===== BLOCK: Comparison ===== */

/* ===== CODE: Set the sales beside the budget ===== */
-- step: compare_with_budget (8e48e128)
-- inputs: ["monthly_sales", "monthly_budget"]
-- result: "with_variance"
--   keys: [{"left": "Region", "right": "Region"}, {"left": "Product line", "right": "Product line"}, {"left": "month", "right": "Month"}]
--   actual: "Net sales"
--   budget: "Budget"
CREATE TABLE with_variance AS
SELECT *, "Net sales" - Budget AS Variance
FROM (
    SELECT
        Region,
        "Product line",
        Month,
        COALESCE(SUM("Net sales"), 0) AS "Net sales",
        COALESCE(SUM(Budget), 0) AS Budget
    FROM (
        SELECT
            Region AS Region,
            "Product line" AS "Product line",
            month AS Month,
            "Net sales",
            NULL AS Budget
        FROM monthly_sales
        UNION ALL
        SELECT Region, "Product line", Month, NULL, Budget
        FROM monthly_budget
        WHERE Month IS NULL
            OR CAST(Month AS DATE) BETWEEN (
                SELECT MIN(CAST(DATE_TRUNC('month', month) AS DATE))
                FROM monthly_sales
            ) AND (
                SELECT MAX(CAST(month AS DATE))
                FROM monthly_sales
            )
    ) AS both_sides
    GROUP BY Region, "Product line", Month
) AS sums
ORDER BY Region, "Product line", Month;
