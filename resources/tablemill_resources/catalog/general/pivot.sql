{% macro pivot(dbt_model, group_by_columns, names_from, values, values_from, function, other_name) %}
  {% set names, tests = group_by_columns | list, [] %}
  {% set headings = [] if values else pivot_headings(dbt_model, [{'column': names_from, 'period': 'exact'}]) %}
  {% for heading in headings %}
    {% do names.append(unused_name(heading.title, names)) %}{% do tests.append(heading.test) %}
  {% endfor %}
  {% if values %}
    {% for value in values %}
      {% do names.append(as_name(value)) %}{% do tests.append(is_one_of(dbt_model, names_from, [value])) %}
    {% endfor %}
    {% do names.append(other_name) %}
    {% do tests.append(names_from ~ ' IS NULL OR NOT ' ~ is_one_of(dbt_model, names_from, values)) %}
    {% do refuse_repeats(names) %}
  {% endif %}
  {% set cells = group_by_columns | list %}
  {% for test in tests %}
    {% do cells.append(aggregate(function, only_when(test, values_from)) ~ ' AS ' ~ names[cells | length]) %}
  {% endfor %}
  SELECT {{ cells | join(', ') or aggregate(function, values_from) ~ ' AS ' ~ values_from }} FROM {{ ref(dbt_model) }}
  {{ stop_at_new_headings(headings) }}
  {{ 'GROUP BY ' ~ group_by_columns | join(', ') if group_by_columns }}
{% endmacro %}

{% macro pivot_values_choices(dbt_model, names_from) %}
  SELECT DISTINCT {{ as_text(dbt_model, names_from) }} AS choice FROM {{ ref(dbt_model) }}
  WHERE {{ as_text(dbt_model, names_from) }} != '' ORDER BY 1
{% endmacro %}
