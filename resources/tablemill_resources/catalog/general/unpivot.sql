{% macro unpivot(dbt_model, keep, columns, names_to, values_to, remove_nulls) %}
  {% if not keep + columns %}
    {% do exceptions.raise_compiler_error('Choose the columns under "Keep as they are". All others become rows.') %}
  {% endif %}
  {% for name in keep if name in columns %}
    {% do exceptions.raise_compiler_error('"' ~ name ~ '" cannot both be kept and become rows.') %}
  {% endfor %}
  {% set columns = columns or get_column_names(dbt_model) | reject('in', keep) | list %}
  {% if not columns %}{% do exceptions.raise_compiler_error('Every column is kept, so none is left to become rows.') %}{% endif %}
  {% set kept, types = get_column_names(dbt_model) | reject('in', columns) | list, [] %}
  {% do refuse_repeats(kept + [names_to, values_to]) %}
  {% for column in columns %}{% do types.append(column_type(dbt_model, column)) %}{% endfor %}
  {% for column in columns | unique %}
    SELECT {% for name in kept %}{{ name }}, {% endfor %}'{{ column }}' AS {{ names_to }},
      {{ column if types | unique | list | length == 1 else as_text(dbt_model, column) }} AS {{ values_to }}
    FROM {{ ref(dbt_model) }} {{ 'WHERE ' ~ column ~ ' IS NOT NULL' if remove_nulls }}
    {{ 'UNION ALL' if not loop.last }}
  {% endfor %}
{% endmacro %}
