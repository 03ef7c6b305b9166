{% macro filter_by_keywords(dbt_model, column, keywords) %}
  SELECT * FROM {{ ref(dbt_model) }} WHERE {{ is_one_of(dbt_model, column, keywords) }}
{% endmacro %}
