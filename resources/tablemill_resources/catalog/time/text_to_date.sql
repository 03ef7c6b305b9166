{% macro text_to_date(dbt_model, column, order, year, on_error) %}
  {% if column_type(dbt_model, column) in ['date', 'timestamp'] %}
    {# A later file may give the column as dates already. #}
    SELECT * REPLACE ({{ cast_to(column, 'date') }} AS {{ column }}) FROM {{ ref(dbt_model) }}
  {% else %}
    {{ dates_read_from_text(dbt_model, column, order, year, on_error) }}
  {% endif %}
{% endmacro %}

{# Each inner query takes the text one stage further: to its word and its numbers, to their parts, and to a date. #}
{% macro dates_read_from_text(model, column, order, year, on_error) %}
  {% if year is number and not (year is integer and 1000 <= year <= 9999) %}
    {% do exceptions.raise_compiler_error('Write the "Year, where none is given" with four digits.') %}
  {% endif %}
  {% set h = {} %}
  {% for name in ['text', 'word', 'numbers', 'month', 'a', 'b', 'c', 'date'] %}
    {% do h.update({name: unused_name('_' ~ name, get_column_names(model))}) %}
  {% endfor %}
  {% set weekday = '^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?[., ]+' %}
  {% set time = '(,? +(at +)?|t)[0-9]{1,2}:[0-9]{2}[0-9:.]* ?([ap]m|z|utc|[+-][0-9:]+)?$' %}
  {% set written = as_text(model, column) %}
  {% set failure %}
    '"' || {{ written }} || '" in {{ column }} ' || CASE
    WHEN {{ h.month }} IS NOT NULL AND {{ matches(h.numbers, '^[0-9]{0,2}$') }}
    THEN '{{ 'is not a date in ' ~ year if year else 'has no year. Fill in "Year, where none is given"' }}.'
    {% if order == 'unknown' %}
      WHEN {{ h.word }} = '' AND {{ matches(h.numbers, '^[0-9]{1,2} [0-9]{1,2} ([0-9]{2}){1,2}$') }}
      THEN 'could have the day or the month first. Choose under "03/04/2026 is".'
    {% endif %}
    ELSE 'is not a date. Mend it, or change "A value that does not fit".' END
  {% endset %}
  SELECT {{ all_except(h.values()) }} REPLACE (
    {% if on_error == 'empty' %}{{ h.date }}
    {% else %}CASE WHEN {{ h.date }} IS NULL AND TRIM({{ written }}) != '' THEN {{ stop(failure, 'date') }} ELSE {{ h.date }} END
    {% endif %} AS {{ column }})
  FROM (
    SELECT *, {{ cast_to(iso_date(h, order, year), 'date', true) }} AS {{ h.date }}
    FROM (
      SELECT *, {{ month_named(h.word) }} AS {{ h.month }}
        {% for part in [h.a, h.b, h.c] %}, {{ part_of(h.numbers, ' ', loop.index) }} AS {{ part }}{% endfor %}
      FROM (
        SELECT *,
          {{ replaced(h.text, '[0-9]+(st|nd|rd|th|er)?( of | de )?| de |[-/.,’ \u00a0_' ~ as_literal("'") ~ ']') }} AS {{ h.word }},
          TRIM({{ replaced(h.text, '[^0-9]+', ' ') }}) AS {{ h.numbers }}
        FROM (SELECT *, {{ replaced('LOWER(TRIM(' ~ written ~ '))', weekday ~ '|' ~ time) }} AS {{ h.text }} FROM {{ ref(model) }})
      )
    )
  )
{% endmacro %}

{# The text as 2026-03-31, or NULL if it has no known form. `h` names the columns that hold its parts. #}
{% macro iso_date(h, order, year) %}
  {%- set short, long, first = '[0-9]{1,2}', '[12][0-9]{3}', "'1'" %}
  {%- set named, unnamed, is_quarter = h.month ~ ' IS NOT NULL', h.word ~ " = ''", h.word ~ " = 'q'" %}
  {%- set three = short ~ ' ' ~ short ~ ' ' ~ (long if order == 'unknown' else '(' ~ long ~ '|[0-9]{2})') %}
  {#- Each form is a test, the pattern of its numbers, and then its year, month and day. #}
  {%- set forms = [
    [unnamed, long ~ ' ' ~ short ~ '( ' ~ short ~ ')?', h.a, h.b, 'COALESCE(' ~ h.c ~ ", '1')"],
    [unnamed, short ~ ' ' ~ long, h.b, h.a, first],
    [unnamed, long ~ '[0-9]{4}', 'SUBSTR(' ~ h.a ~ ', 1, 4)', 'SUBSTR(' ~ h.a ~ ', 5, 2)', 'SUBSTR(' ~ h.a ~ ', 7, 2)'],
    [named, long ~ '( ' ~ short ~ ')?', h.a, h.month, 'COALESCE(' ~ h.b ~ ", '1')"],
    [named, short ~ ' (' ~ long ~ '|[0-9]{2})', full_year(h.b), h.month, h.a],
    [named ~ ' AND ' ~ matches(h.text, '[-’' ~ as_literal("'") ~ '][0-9]{2}$'), '[0-9]{2}', full_year(h.a), h.month, first],
    [is_quarter, '[1-4] ' ~ long, h.b, first_month(h.a), first],
    [is_quarter, long ~ ' [1-4]', h.a, first_month(h.b), first],
  ] %}
  {%- if year %}
    {%- do forms.append([named, '[0-9]{0,2}', "'" ~ year ~ "'", h.month, 'COALESCE(' ~ h.a ~ ", '1')"]) %}
    {%- do forms.append([is_quarter, '[1-4]', "'" ~ year ~ "'", first_month(h.a), first]) %}
  {%- endif %}
  {#- Until the order is chosen, only numbers that can be read in one way are read. #}
  {%- set is_day = '^(1[3-9]|[23][0-9])$' %}
  {%- if order != 'month_first' %}
    {%- set is_plain = ' AND (' ~ matches(h.a, is_day) ~ ' OR ' ~ h.a ~ ' = ' ~ h.b ~ ')' if order == 'unknown' else '' %}
    {%- do forms.append([unnamed ~ is_plain, three, full_year(h.c), h.b, h.a]) %}
  {%- endif %}
  {%- if order != 'day_first' %}
    {%- do forms.append([unnamed ~ (' AND ' ~ matches(h.b, is_day) if order == 'unknown' else ''), three, full_year(h.c), h.a, h.b]) %}
  {%- endif -%}
  CASE
  {% for test, numbers, y, m, d in forms %}
    WHEN {{ test }} AND {{ matches(h.numbers, '^' ~ numbers ~ '$') }}
    THEN {{ y }} || '-' || LPAD({{ m }}, 2, '0') || '-' || {{ "'01'" if d == first else 'LPAD(' ~ d ~ ", 2, '0')" }}
  {% endfor %}
  END
{%- endmacro %}

{# Two digits stand for a year from 1970 to 2069. #}
{% macro full_year(digits) -%}
  LPAD({{ digits }}, 4, CASE WHEN {{ digits }} < '70' THEN '20' ELSE '19' END)
{%- endmacro %}

{% macro first_month(quarter) %}{{ cast_to('3 * ' ~ cast_to(quarter, 'integer', true) ~ ' - 2', 'text') }}{% endmacro %}

{# The month's number as text. The names are English, German, French, Spanish, Italian, Portuguese and Dutch. #}
{% macro month_named(word) -%}
  CASE
  {% for names in [
    'jan january januar jänner janvier janv enero ene gennaio gen janeiro januari',
    'feb february februar février févr fév fevrier febrero febbraio fevereiro fev februari',
    'mar march märz mär mrz mars marzo março maart mrt',
    'apr april avril avr abril abr aprile',
    'may mai mayo maggio mag maio mei',
    'jun june juni juin junio giugno giu junho',
    'jul july juli juillet juil julio luglio lug julho',
    'aug august août aout agosto ago augustus',
    'sep sept september septembre septiembre settembre set setembro',
    'oct october oktober okt octobre octubre ottobre ott outubro out',
    'nov november novembre noviembre novembro',
    'dec december dezember dez décembre déc decembre diciembre dic dicembre dezembro',
  ] %}
    WHEN {{ word }} IN ({{ text_list(names.split()) }}) THEN '{{ loop.index }}'
  {% endfor %}
  END
{%- endmacro %}
