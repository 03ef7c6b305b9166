{% macro search_rows(dbt_model, text) %}
  SELECT * FROM {{ ref(dbt_model) }}
  WHERE {% for name in get_column_names(dbt_model) %}{{ mentions(dbt_model, name, text) }}{{ ' OR ' if not loop.last }}{% endfor %}
{% endmacro %}
