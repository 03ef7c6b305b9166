{# What DuckDB, Snowflake and BigQuery spell differently. #}

{% macro cast_to(value, type, safely=false) %}
  {%- set names = {'text': 'VARCHAR', 'integer': 'BIGINT', 'decimal': 'DECIMAL(38, 9)', 'float': 'DOUBLE'} %}
  {%- if target.type == 'bigquery' %}
    {%- set names = {'text': 'STRING', 'integer': 'INT64', 'decimal': 'NUMERIC', 'float': 'FLOAT64', 'timestamp': 'DATETIME'} %}
  {%- endif %}
  {{- ('SAFE_' if target.type == 'bigquery' else 'TRY_') if safely }}CAST({{ value }} AS {{ names.get(type, type | upper) }})
{%- endmacro %}

{% macro as_text(model, column) %}
  {{- column if column_type(model, column) == 'text' else cast_to(column, 'text') }}
{%- endmacro %}

{# A form's text as a value of the column's type. #}
{% macro value_for(model, column, text) %}
  {%- set type = column_type(model, column) %}
  {%- if type in ['numeric', 'boolean'] %}{{ checked(text, type) | lower if type == 'boolean' else checked(text, type) }}
  {%- elif type == 'date' %}{{ cast_to("'" ~ checked(text, type) ~ "'", type) }}
  {%- else %}'{{ text }}'{% endif %}
{%- endmacro %}

{% macro matches(text, pattern) %}
  {%- if target.type == 'bigquery' %}REGEXP_CONTAINS({{ text }}, '{{ pattern }}')
  {%- elif target.type == 'snowflake' %}REGEXP_INSTR({{ text }}, '{{ pattern }}') > 0
  {%- else %}regexp_matches({{ text }}, '{{ pattern }}'){% endif %}
{%- endmacro %}

{% macro has_text(text, part) %}
  {%- if target.type == 'bigquery' %}STRPOS({{ text }}, {{ part }}) > 0{% else %}CONTAINS({{ text }}, {{ part }}){% endif %}
{%- endmacro %}

{% macro all_except(columns) %}
  {{- '*' }} {{ 'EXCEPT' if target.type == 'bigquery' else 'EXCLUDE' }} ({{ columns | join(', ') }})
{%- endmacro %}

{# Snowflake would round the quotient of exact numbers. #}
{% macro quotient(dividend, divisor) %}
  {{- dividend if target.type == 'duckdb' else cast_to(dividend, 'float') }} / {{ divisor }}
{%- endmacro %}

{% macro aggregate(function, value) %}
  {%- if function == 'count_distinct' %}COUNT(DISTINCT {{ value }})
  {%- elif function == 'count_rows' %}COUNT(*)
  {%- elif function == 'avg' and target.type != 'duckdb' %}AVG({{ cast_to(value, 'float') }})
  {%- elif function == 'median' and target.type == 'bigquery' %}
    {%- do exceptions.raise_compiler_error('BigQuery SQL has no median for groups. Choose another function, or DuckDB SQL.') %}
  {%- elif function == 'median' %}MEDIAN({{ cast_to(value, 'float') }})
  {%- else %}{{ function | upper }}({{ value }}){% endif %}
{%- endmacro %}

{# Empty cells come last in every backend. #}
{% macro ordered(column, direction='ascending') %}
  {{- column }}{{ ' DESC' if direction == 'descending' }} NULLS LAST
{%- endmacro %}

{% macro over(groups, order, frame='') -%}
  OVER ({{ 'PARTITION BY ' ~ groups | join(', ') ~ ' ' if groups }}ORDER BY {{ order }}{{ ' ' ~ frame if frame }})
{%- endmacro %}

{% macro refuse_repeats(names) %}
  {%- set lowered = names | map('lower') | list %}
  {%- for name in names if lowered.count(name | lower) > 1 %}
    {%- do exceptions.raise_compiler_error('Two columns would be named "' ~ name ~ '".') %}
  {%- endfor %}
{%- endmacro %}

{# Fails the query with a message, which is SQL. It stands for a value of `type`. Snowflake can only fail a cast. #}
{% macro stop(message, type) %}
  {%- if target.type == 'snowflake' %}{{ cast_to(message, type) }}
  {%- elif target.type == 'bigquery' %}ERROR({{ message }})
  {%- else %}error({{ message }}){% endif %}
{%- endmacro %}

{# Replaces every match of a regular expression. #}
{% macro replaced(text, pattern, replacement='') -%}
  REGEXP_REPLACE({{ text }}, '{{ pattern }}', '{{ replacement }}'{{ ", 'g'" if target.type == 'duckdb' }})
{%- endmacro %}

{# The part at a position, from 1. It is NULL if there is none, or if it is empty. #}
{% macro part_of(text, separator, position) -%}
  NULLIF(
  {%- if target.type == 'bigquery' %}SPLIT({{ text }}, '{{ separator }}')[SAFE_ORDINAL({{ position }})]
  {%- else %}SPLIT_PART({{ text }}, '{{ separator }}', {{ position }}){% endif %}, '')
{%- endmacro %}

{% macro text_list(texts) %}
  {%- for text in texts %}'{{ text }}'{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}

{# The start of the period that a date or timestamp is in. Weeks start on Monday. #}
{% macro period_start(column, period) %}
  {%- set type = 'timestamp' if period in ['minute', 'hour'] else 'date' %}
  {%- if target.type == 'bigquery' -%}
    {{ 'DATE' if type == 'date' else 'DATETIME' }}_TRUNC({{ cast_to(column, type) }}, {{ 'ISOWEEK' if period == 'week' else period | upper }})
  {%- else %}{{ cast_to("DATE_TRUNC('" ~ period ~ "', " ~ column ~ ')', type) }}{% endif %}
{%- endmacro %}

{% macro refuse_unless_dates(model, column) %}
  {%- if column_type(model, column) not in ['date', 'timestamp'] %}
    {%- do exceptions.raise_compiler_error('"' ~ column ~ '" holds no dates. Put a Text to date step before this one.') %}
  {%- endif %}
{%- endmacro %}
