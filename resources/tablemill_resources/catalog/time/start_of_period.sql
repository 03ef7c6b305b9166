{% macro start_of_period(dbt_model, column, period, result_name) %}
  SELECT *, {{ period_start(column, period) }} AS {{ result_name or unused_name(period, get_column_names(dbt_model)) }}
  FROM {{ ref(dbt_model) }}
{% endmacro %}
