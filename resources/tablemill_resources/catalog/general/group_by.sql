{% macro group_by(dbt_model, group_by_columns, period, aggregated_columns) %}
  {% if not group_by_columns + aggregated_columns %}{% do ask_to_fill_in('Choose what to group by, or a summary.') %}{% endif %}
  {% set dates, names, values = [], [], [] %}
  {% for column in group_by_columns if period != 'exact' and column_type(dbt_model, column) in ['date', 'timestamp'] %}
    {% do dates.append(column) %}
  {% endfor %}
  {% if period != 'exact' and not dates %}
    {% do exceptions.raise_compiler_error('"Dates by" needs a column of dates under "Group by".') %}
  {% endif %}
  {% for column in group_by_columns %}
    {% if column in dates %}
      {% do names.append(unused_name(period if dates | length == 1 else column ~ '_' ~ period, group_by_columns | reject('eq', column))) %}
      {% do values.append(period_start(column, period) ~ ' AS ' ~ names[-1]) %}
    {% else %}
      {% do names.append(column) %}{% do values.append(column) %}
    {% endif %}
  {% endfor %}
  {% set wishes = names + aggregated_columns | rejectattr('name') | map(attribute='column') | list %}
  {% for each in aggregated_columns %}
    {% if each.function in ['sum', 'avg'] and column_type(dbt_model, each.column) != 'numeric' %}
      {% do exceptions.raise_compiler_error('"' ~ each.column ~ '" is not a number, so it has no sum or average.') %}
    {% endif %}
    {% do names.append(each.name or (each.column if wishes.count(each.column) == 1 else each.column ~ '_' ~ each.function)) %}
    {% do values.append(aggregate(each.function, each.column) ~ ' AS ' ~ names[-1]) %}
  {% endfor %}
  {% do refuse_repeats(names) %}
  SELECT {{ values | join(', ') }} FROM {{ ref(dbt_model) }}
  {{ 'GROUP BY ' ~ (range(1, group_by_columns | length + 1) if dates else group_by_columns) | join(', ') if group_by_columns }}
{% endmacro %}
