{% macro group_spellings(dbt_model, column, groups) %}
  {% set text, names, members = as_text(dbt_model, column), {}, {} %}
  {% for each in groups %}
    {% if names.setdefault(each.spelling, each.name) != each.name %}
      {% do exceptions.raise_compiler_error('"' ~ each.spelling ~ '" is in two groups.') %}
    {% endif %}
    {% if each.spelling != each.name %}{% do members.setdefault(each.name, []).append(each.spelling) %}{% endif %}
  {% endfor %}
  SELECT *
  {% if members %}
    REPLACE (CASE
    {% for name, spellings in members.items() %}WHEN {{ text }} IN ({{ text_list(spellings) }}) THEN '{{ name }}' {% endfor %}
    ELSE {{ text }} END AS {{ column }})
  {% endif %}
  FROM {{ ref(dbt_model) }}
{% endmacro %}

{# What the review starts from: each spelling with its number of rows. #}
{% macro group_spellings_counts(dbt_model, column) %}
  SELECT {{ as_text(dbt_model, column) }} AS spelling, COUNT(*) AS times FROM {{ ref(dbt_model) }}
  WHERE {{ as_text(dbt_model, column) }} != '' GROUP BY 1
{% endmacro %}

{# The review runs this in DuckDB, on a table of different spellings. It gives each with those that are like it. #}
{% macro group_spellings_pairs(dbt_model, column, least_score) %}
  {% do refuse_wrong_score(least_score) %}
  WITH _names AS MATERIALIZED (SELECT {{ column }} AS name, {{ name_key(column) }} AS key FROM {{ ref(dbt_model) }}),
    _keys AS MATERIALIZED ({{ described_keys('FROM _names', true) }})
  SELECT l.name, r.name, score
  FROM ({{ similar_keys('_keys', '_keys', least_score) }})
  JOIN _names AS l ON l.key = left_key JOIN _names AS r ON r.key = right_key
  WHERE l.name != r.name
{% endmacro %}
