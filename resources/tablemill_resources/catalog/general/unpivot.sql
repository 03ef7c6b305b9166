{% macro unpivot(dbt_model, keep, columns, leave_out, names_to, values_to, remove_nulls) %}
  {% if not keep + columns + leave_out %}
    {% do ask_to_fill_in('Choose the columns under "Keep as they are". All others become rows.') %}
  {% endif %}
  {% for name in keep if name in columns %}
    {% do exceptions.raise_compiler_error('"' ~ name ~ '" cannot both be kept and become rows.') %}
  {% endfor %}
  {% for name in leave_out if name in keep + columns %}
    {% do exceptions.raise_compiler_error('"' ~ name ~ '" cannot both be left out and be in the result.') %}
  {% endfor %}
  {% set columns = columns or get_column_names(dbt_model) | reject('in', keep + leave_out) | list %}
  {% if not columns %}{% do exceptions.raise_compiler_error('Every column is kept, so none is left to become rows.') %}{% endif %}
  {% set kept, types = get_column_names(dbt_model) | reject('in', columns + leave_out) | list, [] %}
  {% do refuse_repeats(kept + [names_to, values_to]) %}
  {% set blank = blank_among_numbers(dbt_model, columns) if keep + leave_out else [] %}
  {% for column in columns if column not in blank %}{% do types.append(column_type(dbt_model, column)) %}{% endfor %}
  {% for column in columns | unique %}
    {% set value = column if types | unique | list | length == 1 else as_text(dbt_model, column) %}
    {% if column in blank %}
      {% set failure = stop("'" ~ column ~ " was empty when this SQL was generated. Generate it again.'", 'integer') %}
      {% set value = cast_to(only_when(column ~ " != ''", failure), 'integer') %}
    {% endif %}
    SELECT {% for name in kept %}{{ name }}, {% endfor %}'{{ column }}' AS {{ names_to }},
      {{ value }} AS {{ values_to }}
    FROM {{ ref(dbt_model) }} {{ 'WHERE ' ~ (value if column in blank else column) ~ ' IS NOT NULL' if remove_nulls }}
    {{ 'UNION ALL' if not loop.last }}
  {% endfor %}
{% endmacro %}

{# A month that nobody has filled in yet is imported as text. It must not turn the other months' numbers into text. #}
{% macro blank_among_numbers(model, columns) %}
  {% set types, texts, blank = [], [], [] %}
  {% for column in columns %}
    {% do types.append(column_type(model, column)) %}
    {% if types[-1] == 'text' %}{% do texts.append(column) %}{% endif %}
  {% endfor %}
  {% if types | unique | sort == ['numeric', 'text'] %}
    {% set query %}
      SELECT {% for column in texts %}COUNT(NULLIF({{ column }}, '')) AS n{{ loop.index }}{{ ', ' if not loop.last }}{% endfor %}
      FROM {{ ref(model) }}
    {% endset %}
    {% for count in query_rows(query)[0] %}{% if count == '0' %}{% do blank.append(texts[loop.index0]) %}{% endif %}{% endfor %}
  {% endif %}
  {% do return(blank if blank == texts else []) %}
{% endmacro %}
