{% macro fill_down(dbt_model, columns, order_by, group_by_columns) %}
  {% if not order_by and target.type != 'duckdb' %}
    {% do exceptions.raise_compiler_error('Fill down needs a column under "In order of" here, since a table in Snowflake or BigQuery has no order of its own.') %}
  {% endif %}
  {% set place = order_by or unused_name('_row', get_column_names(dbt_model)) %}
  {% set window = over(group_by_columns, ordered(place), 'ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW') %}
  SELECT {{ '*' if order_by else all_except([place]) }} REPLACE (
  {%- for column in columns | unique %}
    {%- set value = "NULLIF(" ~ column ~ ", '')" if column_type(dbt_model, column) == 'text' else column -%}
    LAST_VALUE({{ value }}{{ ') IGNORE NULLS' if target.type == 'snowflake' else ' IGNORE NULLS)' }} {{ window }} AS {{ column }}{{ ', ' if not loop.last }}
  {%- endfor %})
  {% if order_by %}
    FROM {{ ref(dbt_model) }}
  {% else %}
    FROM (SELECT *, ROW_NUMBER() OVER () AS {{ place }} FROM {{ ref(dbt_model) }}) ORDER BY {{ place }}
  {% endif %}
{% endmacro %}
