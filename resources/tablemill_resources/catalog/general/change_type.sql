{% macro change_type(dbt_model, column, type, date_format, on_error) %}
  {% set was, safely = column_type(dbt_model, column), on_error == 'empty' %}
  {% set moments = ['date', 'timestamp'] %}
  {% if 'text' not in [was, type] and (was in moments) != (type in moments) %}
    {% set nouns = {'integer': 'a whole number', 'boolean': 'true or false'} %}
    {% do exceptions.raise_compiler_error('"' ~ column ~ '" cannot become ' ~ nouns.get(type, 'a ' ~ type) ~ ' directly. Change it to text first.') %}
  {% endif %}
  {% set value = "NULLIF(TRIM(" ~ column ~ "), '')" if was == 'text' and type != 'text' else column %}
  {% set format = {'dmy': '%d/%m/%Y', 'mdy': '%m/%d/%Y', 'dotted': '%d.%m.%Y'}.get(date_format) %}
  {% if format and was == 'text' and type in moments %}
    {% set value %}
      {%- if target.type == 'bigquery' %}{{ 'SAFE.' if safely }}PARSE_DATE('{{ format }}', {{ value }})
      {%- elif target.type == 'duckdb' %}{{ 'try_' if safely }}strptime({{ value }}, '{{ format }}')
      {%- else %}{{ 'TRY_' if safely }}TO_DATE({{ value }}, '{{ format | replace('%d', 'DD') | replace('%m', 'MM') | replace('%Y', 'YYYY') }}'){% endif %}
    {%- endset %}
  {% elif was == 'numeric' and type == 'boolean' %}
    {% set value = column ~ ' != 0' %}
  {% elif was == 'boolean' and type in ['decimal', 'float'] %}
    {% set value = cast_to(column, 'integer') %}
  {% elif type == 'integer' and was in ['text', 'numeric'] %}
    {% set value = 'ROUND(' ~ (cast_to(value, 'decimal', safely) if was == 'text' else value) ~ ')' %}
  {% endif %}
  SELECT * REPLACE ({{ cast_to(value, type, safely) }} AS {{ column }}) FROM {{ ref(dbt_model) }}
{% endmacro %}
