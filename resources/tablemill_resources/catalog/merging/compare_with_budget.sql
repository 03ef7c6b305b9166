{# The two tables are stacked and not joined, so that no row of either is lost or counted twice. #}
{% macro compare_with_budget(dbt_model_left, dbt_model_right, keys, actual, budget, result_name) %}
  {% set names = keys | map(attribute='right') | list %}
  {% set planned = unused_name(budget, names + [actual]) %}
  {% do refuse_repeats(names + [actual, planned, result_name]) %}
  {% set dates = [] %}
  {% for key in keys %}
    {% set type = column_type(dbt_model_left, key.left) %}
    {% if type != column_type(dbt_model_right, key.right) %}
      {% do exceptions.raise_compiler_error('The keys "' ~ key.left ~ '" and "' ~ key.right ~ '" are of different types. Convert one of them first.') %}
    {% endif %}
    {% if type in ['date', 'timestamp'] %}{% do dates.append(key) %}{% endif %}
  {% endfor %}
  SELECT *, {{ actual }} - {{ planned }} AS {{ result_name }}
  FROM (
    SELECT {{ names | join(', ') }}, COALESCE(SUM({{ actual }}), 0) AS {{ actual }}, COALESCE(SUM({{ planned }}), 0) AS {{ planned }}
    FROM (
      SELECT {% for key in keys %}{{ key.left }} AS {{ key.right }}, {% endfor %}{{ actual }}, NULL AS {{ planned }}
      FROM {{ ref(dbt_model_left) }}
      UNION ALL
      SELECT {{ names | join(', ') }}, NULL, {{ budget }} FROM {{ ref(dbt_model_right) }}
      {% for key in dates[:1] %}
      WHERE {{ key.right }} IS NULL OR {{ cast_to(key.right, 'date') }}
        BETWEEN (SELECT MIN({{ period_start(key.left, 'month') }}) FROM {{ ref(dbt_model_left) }})
        AND (SELECT MAX({{ cast_to(key.left, 'date') }}) FROM {{ ref(dbt_model_left) }})
      {% endfor %}
    ) AS both_sides
    GROUP BY {{ names | join(', ') }}
  ) AS sums
  ORDER BY {{ names | join(', ') }}
{% endmacro %}
