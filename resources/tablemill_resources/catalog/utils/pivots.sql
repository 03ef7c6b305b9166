{# What Pivot and Pivot table share. A key is a `column`, with a `period` that may be 'exact'. #}

{% macro key_value(key) %}
  {{- key.column if key.period == 'exact' else period_start(key.column, key.period) }}
{%- endmacro %}

{% macro key_text(model, key) %}
  {{- as_text(model, key.column) if key.period == 'exact' else cast_to(key_value(key), 'text') }}
{%- endmacro %}

{# The combinations of the keys' values in the data, in order. Each has a `title`, and a `test` that selects its rows. #}
{% macro pivot_headings(model, keys) %}
  {% set most, texts, headings = 1000, [], [] %}
  {% for key in keys %}{% do texts.append(key_text(model, key)) %}{% endfor %}
  {% set query %}
    SELECT {% for text in texts %}{{ text }} AS t{{ loop.index }}{{ ', ' if not loop.last }}{% endfor %} FROM {{ ref(model) }}
    GROUP BY {{ range(1, keys | length + 1) | join(', ') }}
    ORDER BY {% for key in keys %}{{ ordered('MIN(' ~ key_value(key) ~ ')') }}{{ ', ' if not loop.last }}{% endfor %}
    LIMIT {{ most + 1 }}
  {% endset %}
  {% set found = query_rows(query) %}
  {% if found | length > most %}
    {% do exceptions.raise_compiler_error('That would make more than 1,000 columns. Take their names from a column with fewer values.') %}
  {% endif %}
  {% for values in in_heading_order(found) %}
    {% set titles, tests = [], [] %}
    {% for value in values %}
      {% do titles.append(heading_for(value, keys[loop.index0].period)) %}
      {% do tests.append(texts[loop.index0] ~ (' IS NULL' if value is none else " = '" ~ value ~ "'")) %}
    {% endfor %}
    {% do headings.append({'title': titles | join(' · '), 'test': tests | join(' AND ')}) %}
  {% endfor %}
  {% do return(headings) %}
{% endmacro %}

{# The SQL lists the values that the data had. Where it is run later, as in an export, a new value must not be lost. #}
{% macro stop_at_new_headings(headings) %}
  {% set failure = stop("'The data has a value that this pivot has no column for. Generate its SQL again.'", 'boolean') %}
  {% if headings %}
    WHERE CASE {% for heading in headings %}WHEN {{ heading.test }} THEN TRUE {% endfor %}ELSE {{ failure }} END
  {% endif %}
{% endmacro %}

{% macro only_when(test, value) %}
  {{- 'CASE WHEN ' ~ test ~ ' THEN ' ~ value ~ ' END' if test else value }}
{%- endmacro %}
