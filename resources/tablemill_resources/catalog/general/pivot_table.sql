{% macro pivot_table(dbt_model, rows, columns, values) %}
  {% for key in rows + columns if key.period != 'exact' %}{% do refuse_unless_dates(dbt_model, key.column) %}{% endfor %}
  {% for value in values %}{% do refuse_wrong_figure(dbt_model, value) %}{% endfor %}
  {% set names, cells, keys = [], [], range(1, rows | length + 1) | join(', ') %}
  {% for key in rows %}
    {% do names.append(unused_name(key.column if key.period == 'exact' else key.column ~ ' by ' ~ key.period, names)) %}
    {% do cells.append(key_value(key) ~ (' AS ' ~ names[-1] if names[-1] != key_value(key) else '')) %}
  {% endfor %}
  {% set headings = pivot_headings(dbt_model, columns) if columns else [] %}
  {% if headings | length * values | length > 1000 %}
    {% do exceptions.raise_compiler_error('That would make more than 1,000 columns. Use fewer values or columns.') %}
  {% endif %}
  {% for heading in headings or [{'title': '', 'test': ''}] %}
    {% for value in values %}
      {% set title = value.name or (value.column or 'rows') ~ '_' ~ value.function %}
      {% do names.append(unused_name([heading.title, title if not heading.title or loop.length > 1] | select | join(' · '), names)) %}
      {% do cells.append(figure(value, heading.test) ~ ' AS ' ~ names[-1]) %}
    {% endfor %}
  {% endfor %}
  SELECT {{ cells | join(', ') }} FROM {{ ref(dbt_model) }}
  {{ stop_at_new_headings(headings) }}
  {% if rows %}GROUP BY {{ keys }} ORDER BY {% for key in rows %}{{ ordered(loop.index) }}{{ ', ' if not loop.last }}{% endfor %}{% endif %}
{% endmacro %}

{% macro refuse_wrong_figure(model, value) %}
  {% if not value.column and value.function not in ['count', 'share', 'row_share', 'column_share'] %}
    {% do exceptions.raise_compiler_error('Only a count or a share can do without a column.') %}
  {% elif (value.function == 'ratio') != (value.per != '') %}
    {% do exceptions.raise_compiler_error('A ratio, and only a ratio, needs a column under "Divided by".') %}
  {% endif %}
  {% for column in [value.column, value.per] | select if value.function not in ['min', 'max', 'count', 'count_distinct'] %}
    {% if column_type(model, column) != 'numeric' %}
      {% do exceptions.raise_compiler_error('"' ~ column ~ '" holds no numbers. Put a Text to number step before this one.') %}
    {% endif %}
  {% endfor %}
{% endmacro %}

{# One value for the rows of a group that pass `test`. It is NULL where there are none. #}
{% macro figure(value, test) %}
  {%- set cell = only_when(test, value.column or '1') %}
  {%- set sum = 'SUM(' ~ cell ~ ')' %}
  {%- set row_sum = 'SUM(' ~ (value.column or '1') ~ ')' %}
  {%- set divisors = {
    'ratio': 'SUM(' ~ only_when(test, value.per) ~ ')',
    'share': 'SUM(' ~ row_sum ~ ') OVER ()',
    'row_share': row_sum,
    'column_share': 'SUM(' ~ sum ~ ') OVER ()',
  } %}
  {%- if value.function in divisors %}{{ quotient(sum, 'NULLIF(' ~ divisors[value.function] ~ ', 0)') }}
  {%- elif value.function in ['count', 'count_distinct'] and test -%}
    {{ only_when('COUNT(' ~ only_when(test, '1') ~ ') > 0', aggregate(value.function, cell)) }}
  {%- else %}{{ aggregate(value.function, cell) }}{% endif %}
{%- endmacro %}
