{% macro split_column(dbt_model, column, separator, result_names) %}
  {% do refuse_repeats(get_column_names(dbt_model) + result_names) %}
  SELECT *{% for name in result_names %}, {{ part_of(as_text(dbt_model, column), separator, loop.index) }} AS {{ name }}{% endfor %}
  FROM {{ ref(dbt_model) }}
{% endmacro %}
