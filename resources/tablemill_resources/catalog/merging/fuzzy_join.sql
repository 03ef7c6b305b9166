{% macro fuzzy_join(dbt_model_left, dbt_model_right, column_left, column_right, least_score, numbers_agree, join_type) %}
  {% set names = get_column_names(dbt_model_left) %}
  {% set taken, lowered = names + get_column_names(dbt_model_right), names | map('lower') | list %}
  {{ best_matches(dbt_model_left, dbt_model_right, column_left, column_right, least_score, numbers_agree) }}
  SELECT {% for name in names %}l.cells.{{ name }}, {% endfor %}
    {%- for name in get_column_names(dbt_model_right) %}
      {%- do taken.append(unused_name(name ~ '_' ~ dbt_model_right, taken) if name | lower in lowered else name) -%}
      m.cells.{{ name }} AS {{ taken[-1] }},
    {% endfor %}
    m.score AS {{ unused_name('score', taken) }}, m.ties AS {{ unused_name('ties', taken) }}
  FROM _left AS l {{ get_join_type_value(join_type) }} _best AS m ON l.name = m.name
  ORDER BY l.place
{% endmacro %}

{% macro fuzzy_join_summary(dbt_model_left, dbt_model_right, column_left, column_right, least_score, numbers_agree) %}
  {{ best_matches(dbt_model_left, dbt_model_right, column_left, column_right, least_score, numbers_agree) }}
  SELECT
    count(*) FILTER (score = 100) AS "Matched fully", count(*) FILTER (score < 100) AS "Matched nearly",
    count(*) FILTER (score IS NULL) AS "Left over", count(*) FILTER (ties > 0) AS "With ties"
  FROM _left AS l LEFT JOIN _best AS m ON l.name = m.name
{% endmacro %}

{# A WITH clause. `_left` has each left row's `place`, `name` and `cells`, and `_best` the right row for each name.
   Of equally good rows, the one that is spelled the same wins, then the first by name, then by its other cells. #}
{% macro best_matches(left, right, column_left, column_right, least_score, numbers_agree) %}
  {% do refuse_wrong_score(least_score) %}
  WITH
  {% for side, model, column in [['_left', left, column_left], ['_right', right, column_right]] %}
    {{ side }} AS MATERIALIZED (
      SELECT row_number() OVER () AS place, {{ as_text(model, column) }} AS name,
        struct_pack({{ get_column_names(model) | join(', ') }}) AS cells
      FROM {{ ref(model) }}
    ),
    {{ side }}_names AS MATERIALIZED (SELECT name, {{ name_key('name') }} AS key FROM (SELECT DISTINCT name FROM {{ side }})),
    {{ side }}_keys AS MATERIALIZED ({{ described_keys('FROM ' ~ side ~ '_names', numbers_agree) }}),
  {% endfor %}
  _scores AS (
    FROM ({{ similar_keys('_left_keys', '_right_keys', least_score) }})
    QUALIFY score = max(score) OVER (PARTITION BY left_key)
  ),
  _candidates AS (
    SELECT name, key, min(cells) AS cells, count(*) AS copies FROM _right JOIN _right_names USING (name) GROUP BY ALL
  ),
  _best AS (
    SELECT l.name, r.cells, s.score, (sum(r.copies) OVER (PARTITION BY l.name) - 1)::BIGINT AS ties
    FROM _left_names AS l JOIN _scores AS s ON l.key = s.left_key JOIN _candidates AS r ON r.key = s.right_key
    QUALIFY row_number() OVER (PARTITION BY l.name ORDER BY r.name = l.name DESC, r.key = l.key DESC, r.name) = 1
  )
{% endmacro %}
