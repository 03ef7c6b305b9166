{# Empty means NULL, or text without a character. #}
{% macro condition(model, column, test, value) %}
  {%- set blank = "NULLIF(" ~ column ~ ", '')" if column_type(model, column) == 'text' else column %}
  {%- if test == 'is_empty' %}{{ blank }} IS NULL
  {%- elif test == 'is_not_empty' %}{{ blank }} IS NOT NULL
  {%- elif test == 'is_null' %}{{ column }} IS NULL
  {%- elif test == 'one_of' %}
    {%- for item in items_in(value) or [''] %}
      {{- ' OR ' if not loop.first }}{{ condition(model, column, 'equal' if item else 'is_empty', item) }}
    {%- endfor %}
  {%- elif test == 'contains' %}{{ has_text(as_text(model, column), "'" ~ value ~ "'") }}
  {%- elif test == 'mentions' %}{{ mentions(model, column, value) }}
  {%- elif test == 'lacks' %}NOT COALESCE({{ mentions(model, column, value) }}, FALSE)
  {%- elif test == 'not_equal' %}{{ column }} IS DISTINCT FROM {{ value_for(model, column, value) }}
  {%- else %}{{ column }} {{ get_comparator_value(test) }} {{ value_for(model, column, value) }}{% endif %}
{%- endmacro %}

{# Whether a cell contains a text, in any letter case. #}
{% macro mentions(model, column, text) %}
  {{- has_text('LOWER(' ~ as_text(model, column) ~ ')', "LOWER('" ~ text ~ "')") }}
{%- endmacro %}

{# Whether a cell is among the texts of a form. Numbers are compared as numbers, so 2 finds 2.0. #}
{% macro is_one_of(model, column, texts) %}
  {%- set numbers = texts | select('numeral') | list if column_type(model, column) == 'numeric' else [] %}
  {%- set others, tests = texts | reject('in', numbers) | list, [] %}
  {%- if numbers %}{% do tests.append(column ~ ' IN (' ~ numbers | join(', ') ~ ')') %}{% endif %}
  {%- if others %}{% do tests.append(as_text(model, column) ~ ' IN (' ~ text_list(others) ~ ')') %}{% endif %}
  {{- '(' ~ tests | join(' OR ') ~ ')' if numbers and others else tests[0] }}
{%- endmacro %}
