"""What each of DuckDB's functions is on Spark. A function that is not here is refused."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tablemill.model.tables import ColumnKind
from tablemill.sql.to_spark.patterns import java_date_format, java_regex, java_replacement
from tablemill.sql.to_spark.reading import Untranslatable
from tablemill.sql.to_spark.values import MOMENTS, Value, literal, spark_type

NO_ORDER = "A table on Spark has no order of its own, so add an ORDER BY."


class SortKey(NamedTuple):
    value: Value
    is_descending: bool
    nulls_come_first: bool

    def __str__(self) -> str:
        return f"{self.value.bare}{' DESC' * self.is_descending} NULLS {'FIRST' if self.nulls_come_first else 'LAST'}"


class Call(NamedTuple):
    name: str  # in lower case
    arguments: list[Value]
    whole: Value  # with its FILTER and OVER
    distinct: str = ""  # "DISTINCT " or nothing
    order: tuple[SortKey, ...] = ()  # among its arguments
    tail: str = ""  # its IGNORE NULLS, FILTER and OVER, in Spark SQL


_SAME = {
    0: "pi row_number rank dense_rank percent_rank cume_dist now",
    1: """abs exp cbrt sin cos tan atan degrees radians isnan reverse md5 ascii last_day ntile lag lead first_value
          last_value grouping""",
    2: "pow power atan2 mod nullif ifnull repeat contains instr lag lead nth_value",
    3: "replace translate lpad rpad split_part lag lead",
}
_SAME_AGGREGATES = {
    1: "min max count bool_and bool_or stddev stddev_samp stddev_pop variance var_samp var_pop bit_and bit_or bit_xor",
    2: "covar_pop covar_samp regr_slope regr_intercept regr_r2 regr_count",
}
_BELOW = "CASE WHEN {0} {test} THEN raise_error('{name} cannot take this number') ELSE {0.bare} END"
_PARTS = {
    "year years y yr": "year({0.bare})",
    "quarter quarters": "quarter({0.bare})",
    "month months mon": "month({0.bare})",
    "day days d dayofmonth": "day({0.bare})",
    "hour hours h": "hour({0.bare})",
    "minute minutes": "minute({0.bare})",
    "second seconds s": "second({0.bare})",
    "dow dayofweek weekday": "(dayofweek({0.bare}) - 1)",
    "isodow": "(weekday({0.bare}) + 1)",
    "doy dayofyear": "dayofyear({0.bare})",
    "week weeks w weekofyear": "weekofyear({0.bare})",
    "isoyear": "extract(YEAROFWEEK FROM {0.bare})",
    "epoch": "(unix_micros(CAST({0.bare} AS TIMESTAMP)) / 1e6)",
}
# `{0}` is the first argument, and `{0.text}` and the like are properties of `Value`.
_TEMPLATES = [
    *_PARTS.items(),
    ("count count_star", "count(*){tail}"),
    ("avg mean", "avg({distinct}{0.double}){tail}"),
    ("any_value", "any_value({0.bare}, true){tail}"),
    ("count_if countif", "sum(CAST({0.bare} AS INT)){tail}"),
    ("arg_max argmax max_by", "max_by({0.bare}, CASE WHEN {0} IS NOT NULL THEN {1.bare} END){tail}"),
    ("arg_min argmin min_by", "min_by({0.bare}, CASE WHEN {0} IS NOT NULL THEN {1.bare} END){tail}"),
    ("corr", "corr({0.bare}, {1.bare}){tail}"),
    ("error", "raise_error({0.text})"),
    ("ln", f"ln({_BELOW.replace('{test}', '<= 0')})"),
    ("log log10", f"log10({_BELOW.replace('{test}', '<= 0')})"),
    ("log2", f"log2({_BELOW.replace('{test}', '<= 0')})"),
    ("log", "(log10({1.bare}) / log10({0.bare}))"),
    ("sqrt", f"sqrt({_BELOW.replace('{test}', '< 0')})"),
    ("asin", f"asin({_BELOW.replace('{test}', 'NOT BETWEEN -1 AND 1')})"),
    ("acos", f"acos({_BELOW.replace('{test}', 'NOT BETWEEN -1 AND 1')})"),
    ("sign", "CAST(sign({0.bare}) AS TINYINT)"),
    # Java changes the case of these letters by their place in the word, or into two letters.
    ("upper ucase", "upper(replace({0.bare}, 'ß', 'ẞ'))"),
    ("lower lcase", "lower(translate({0.bare}, 'Σİ', 'σi'))"),
    # DuckDB also trims the no-break space and its like.
    ("trim", r"regexp_replace({0.bare}, '^\\p{{Zs}}+|\\p{{Zs}}+\\z', '')"),
    ("ltrim", r"regexp_replace({0.bare}, '^\\p{{Zs}}+', '')"),
    ("rtrim", r"regexp_replace({0.bare}, '\\p{{Zs}}+\\z', '')"),
    ("trim", "trim(BOTH {1} FROM {0})"),
    ("ltrim", "trim(LEADING {1} FROM {0})"),
    ("rtrim", "trim(TRAILING {1} FROM {0})"),
    ("strlen", "octet_length({0.bare})"),
    ("strpos position", "instr({0.bare}, {1.bare})"),
    ("starts_with prefix", "startswith({0.bare}, {1.bare})"),
    ("ends_with suffix", "endswith({0.bare}, {1.bare})"),
    ("sha256", "sha2({0.bare}, 256)"),
    ("today current_date", "current_date()"),
    ("make_date", "make_date({0.as_int}, {1.as_int}, {2.as_int})"),
    ("make_timestamp", "make_timestamp_ntz({0.as_int}, {1.as_int}, {2.as_int}, {3.as_int}, {4.as_int}, {5.bare})"),
    ("to_timestamp", "timestamp_seconds({0.bare})"),
    ("monthname", "date_format({0.bare}, 'MMMM')"),
    ("dayname", "date_format({0.bare}, 'EEEE')"),
    ("list_contains list_has array_contains array_has", "array_contains(array_compact({0.bare}), {1.bare})"),
    ("list_extract list_element array_extract", "try_element_at({0.bare}, nullif({1.as_int}, 0))"),
    ("list_max", "array_max({0.bare})"),
    ("list_min", "array_min({0.bare})"),
    ("list_sort array_sort", "array_sort({0.bare})"),
]
_RULES: dict[tuple[str, int], Callable[[Call], str]] = {}  # by name and number of arguments; -1 takes any


def translated_call(call: Call) -> str:
    rule = _RULES.get((call.name, len(call.arguments))) or _RULES.get((call.name, -1))
    if not rule:
        is_known = any(name == call.name for name, _ in _RULES)
        raise Untranslatable.of(f"{call.name}(){' with these arguments' * is_known}", call.whole.node)
    try:
        sql = rule(call)
    except Untranslatable as refusal:
        refusal.offset = refusal.offset or Untranslatable.of("", call.whole.node).offset
        raise
    if call.distinct not in sql or call.tail not in sql:
        raise Untranslatable.of(f"{call.name}() with {(call.distinct or call.tail).split()[0]}", call.whole.node)
    return sql


def _rule(names: str, *counts: int) -> Callable[[Callable[[Call], str]], Callable[[Call], str]]:
    def register(rule: Callable[[Call], str]) -> Callable[[Call], str]:
        _RULES.update({(name, count): rule for name in names.split() for count in counts})
        return rule

    return register


def _define(names: str, template: str) -> None:
    count = max((int(number) + 1 for number in re.findall(r"\{(\d)", template)), default=0)
    _rule(names, count)(lambda call: template.format(*call.arguments, **call._asdict()))


@_rule("coalesce greatest least", -1)
def _same(call: Call) -> str:
    return f"{call.name}({call.distinct}{', '.join(each.bare for each in call.arguments)}){call.tail}"


for _count, _names in [*_SAME.items(), *_SAME_AGGREGATES.items()]:
    _rule(_names, _count)(_same)
for _names, _template in _TEMPLATES:
    _define(_names, _template)


# Numbers


@_rule("sum", 1)
def _sum(call: Call) -> str:
    (value,) = call.arguments
    return f"sum({call.distinct}{value.as_int if value.kind is ColumnKind.BOOLEAN else value.bare}){call.tail}"


@_rule("round", 1, 2)
def _round(call: Call) -> str:
    value, *places = call.arguments
    return value.rounded(places[0] if places else 0) if value.kind is ColumnKind.FLOAT else _same(call)


@_rule("floor ceil ceiling trunc", 1)
def _whole_number(call: Call) -> str:
    (value,) = call.arguments
    sql = f"CASE WHEN {value} < 0 THEN ceil({value.bare}) ELSE floor({value.bare}) END"
    sql = sql if call.name == "trunc" else _same(call)
    if call.whole.kind is not ColumnKind.FLOAT:
        return sql
    return f"CASE WHEN abs({value.double}) < 1e18 THEN CAST({sql} AS DOUBLE) ELSE {value.double} END"  # not a BIGINT


@_rule("median", 1)
@_rule("quantile_cont", 2)
def _quantile(call: Call) -> str:
    """Between two decimals, DuckDB cuts the result to their scale."""
    value, *share = call.arguments
    if not value.kind.is_number or (share and not share[0].node.is_number):
        raise Untranslatable.of(f"{call.name}() with these arguments")
    sql = f"percentile({call.distinct}{{}}, {share[0] if share else 0.5}){call.tail}"
    if not (found := re.fullmatch(r"DECIMAL\(\d+,(\d+)\)", value.column.type)):
        return sql.replace("{}", value.bare, 1)
    units = sql.replace("{}", f"{value} * {10 ** int(found[1])}", 1)
    return f"CAST(CAST({units} AS BIGINT) * 1e-{found[1]}BD AS {found[0]})"


# Text


@_rule("concat", -1)
def _concat(call: Call) -> str:
    return f"concat_ws('', {', '.join(each.text for each in call.arguments)})"  # which passes over NULL


@_rule("concat_ws", -1)
def _concat_ws(call: Call) -> str:
    return f"concat_ws({', '.join(each.text for each in call.arguments)})"


@_rule("length len char_length character_length array_length", 1)
def _length(call: Call) -> str:
    (value,) = call.arguments
    return f"{'array_size' if value.kind is ColumnKind.NESTED else 'length'}({value.bare})"


@_rule("left right", 2)
def _end_of_text(call: Call) -> str:
    text, count = call.arguments
    if (count.integer or -1) >= 0:
        return _same(call)
    return f"{call.name}({text.bare}, CASE WHEN {count} < 0 THEN length({text.bare}) + {count} ELSE {count} END)"


@_rule("substr substring", 2, 3)
def _substring(call: Call) -> str:
    """In DuckDB, place 0 lies before the text, and a negative length goes backwards."""
    text, start, *length = call.arguments
    if not length or ((start.integer or 0) > 0 and (length[0].integer or 0) > 0):
        return _same(call)
    place = f"CASE WHEN {start} < 0 THEN length({text.bare}) + {start} + 1 ELSE {start} END"
    place = str(start) if (start.integer or 0) > 0 else place
    first = f"greatest({place} + least({length[0]}, 0), 1)"
    return f"substr({text.bare}, {first}, {place} + ({length[0]} + abs({length[0]})) DIV 2 - {first})"


@_rule("string_split str_split split string_to_array", 2)
def _split(call: Call) -> str:
    text, separator = call.arguments
    as_it_is = rf"\Q{separator.constant}\E"
    return f"split({text.bare}, {literal(as_it_is)})"


@_rule("regexp_matches regexp_full_match", 2, 3)
def _matches(call: Call) -> str:
    text, pattern, *options = call.arguments
    regex = java_regex(pattern.constant, options[0].constant if options else "")
    whole = rf"\A(?:{regex})\z"
    return f"regexp_like({text.bare}, {literal(whole if call.name == 'regexp_full_match' else regex)})"


@_rule("regexp_extract regexp_extract_all", 2, 3)
def _extract(call: Call) -> str:
    text, pattern, *group = call.arguments
    return f"{call.name}({text.bare}, {literal(java_regex(pattern.constant))}, {group[0].as_int if group else 0})"


@_rule("regexp_replace", 3, 4)
def _replace(call: Call) -> str:
    """Spark replaces every match. To replace only the first, the pattern also takes what stands before it."""
    text, pattern, replacement, *rest = call.arguments
    options = rest[0].constant if rest else ""
    regex, new = java_regex(pattern.constant, options), java_replacement(replacement.constant)
    if "g" not in options:
        new = java_replacement(replacement.constant, shift=2)
        regex, new = rf"\A((?s:.*?))({regex})", "$1" + "\\" * new[:1].isdigit() + new
    return f"regexp_replace({text.bare}, {literal(regex)}, {literal(new)})"


# Dates


def _unit(value: Value, known: str) -> str:
    if (unit := value.constant.lower().removesuffix("s")) not in known.split():
        raise Untranslatable.of(f"The unit {value.constant}")
    return unit


@_rule("date_part datepart", 2)
def _date_part(call: Call) -> str:
    return date_part(call.arguments[0].constant, call.arguments[1])


def date_part(part: str, value: Value) -> str:
    template = next((each for names, each in _PARTS.items() if part.lower() in names.split()), None)
    if not template or value.kind not in MOMENTS:
        raise Untranslatable.of(f"The {part.lower()} of {value.column.type}", value.node)
    return template.format(value)


@_rule("date_trunc datetrunc", 2)
def _date_trunc(call: Call) -> str:
    unit = _unit(call.arguments[0], "year quarter month week day hour minute second")
    return f"CAST(date_trunc('{unit}', {call.arguments[1].bare}) AS {spark_type(call.whole.column.type)})"


@_rule("date_diff datediff", 3)
def _date_diff(call: Call) -> str:
    """DuckDB counts the boundaries that lie between the two, except for weeks. Spark counts whole units."""
    unit, (start, end) = _unit(call.arguments[0], "year quarter month week day hour minute second"), call.arguments[1:]
    if unit in ("day", "week"):
        days = f"datediff({end.bare}, {start.bare})"
        return days if unit == "day" else f"({days} DIV 7)"
    return f"timestampdiff({unit.upper()}, date_trunc('{unit}', {start.bare}), date_trunc('{unit}', {end.bare}))"


@_rule("date_add", 2)
def _date_add(call: Call) -> str:
    return f"({shifted_date(call.arguments[0], '+', call.arguments[1])})"


def shifted_date(moment: Value, sign: str, amount: Value) -> str:
    """A date stays a date if days are added as a number. With an interval, DuckDB makes it a timestamp."""
    if amount.kind is ColumnKind.INTEGER:
        return f"date_{'add' if sign == '+' else 'sub'}({moment.bare}, {amount.as_int})"
    return f"{moment.moment} {sign} {amount}"


@_rule("strftime", 2)
def _strftime(call: Call) -> str:
    value, format = call.arguments[:: -1 if call.arguments[0].kind is ColumnKind.TEXT else 1]
    return f"date_format({value.bare}, {_format(format, for_reading=False)})"


@_rule("strptime try_strptime", 2)
def _strptime(call: Call) -> str:
    text, format = call.arguments
    read = call.name.replace("strptime", "to_timestamp")
    return f"CAST({read}(trim({text.bare}), {_format(format, for_reading=True)}) AS TIMESTAMP_NTZ)"


def _format(format: Value, for_reading: bool) -> str:
    if "{{" in format.constant:
        raise Untranslatable.of("A date format with a variable in it")
    return literal(java_date_format(format.constant, for_reading))


# Lists, and aggregates that depend on an order


@_rule("list_value", -1)
def _list_value(call: Call) -> str:
    return _same(call._replace(name="array"))


@_rule("array_to_string", 2)
def _joined(call: Call) -> str:
    values, separator = call.arguments
    if not re.fullmatch(r"(VARCHAR|.*INT.*|DATE|DECIMAL.*)\[\]", values.column.type):
        raise Untranslatable.of(f"{values.column.type} as text")
    sql = f"array_join({values.bare}, {separator.bare})"
    return f"CASE WHEN array_size({values.bare}) = 0 OR array_size(array_compact({values.bare})) > 0 THEN {sql} END"


@_rule("string_agg listagg group_concat", 1, 2)
def _string_agg(call: Call) -> str:
    value, *separator = call.arguments
    listed = f"{call.distinct}{value.text}, {separator[0].bare if separator else literal(',')}"
    return f"listagg({listed}) WITHIN GROUP (ORDER BY {', '.join(map(str, _order(call)))}){call.tail}"


@_rule("list array_agg", 1)
def _list(call: Call) -> str:
    """Spark's lists have no order and drop NULL, so each value is collected in a struct behind its sort keys."""
    keys, is_descending = _sort_keys(call)
    collect = f"collect_list({call.distinct}named_struct('k', {keys}, 'v', {call.arguments[0].bare})){call.tail}"
    return f"CASE WHEN array_size({collect}) > 0 THEN sort_array({collect}{', false' * is_descending}).v END"


@_rule("first last", 1)
def _first(call: Call) -> str:
    keys, is_descending = _sort_keys(call)
    return (
        f"{'min' if is_descending == (call.name == 'last') else 'max'}_by({call.arguments[0].bare}, {keys}){call.tail}"
    )


def _order(call: Call) -> tuple[SortKey, ...]:
    if not call.order:
        raise Untranslatable.of(f"{call.name}() without an order", advice=NO_ORDER)
    return call.order


def _sort_keys(call: Call) -> tuple[str, bool]:
    """One struct that sorts as the call's ORDER BY does, and whether it must be sorted downwards."""
    if len({key.is_descending for key in _order(call)}) > 1:
        raise Untranslatable.of(f"{call.name}() with both an ascending and a descending order")
    tests = {True: "IS NULL", False: "IS NOT NULL"}
    keys = (f"{key.value} {tests[key.is_descending == key.nulls_come_first]}, {key.value.bare}" for key in call.order)
    return f"struct({', '.join(keys)})", call.order[0].is_descending
