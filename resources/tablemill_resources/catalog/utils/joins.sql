{# `keys` are rows with a `left` and a `right` column. The two tables are `l` and `r`. #}

{# Text that meets a number is read as a number, so 2 matches 2.0. Anything else that meets text is compared as text. #}
{% macro join_key(side, model, column, other_model, other_column) %}
  {%- set key, types = side ~ '.' ~ column, [column_type(model, column), column_type(other_model, other_column)] %}
  {%- if types == ['text', 'numeric'] %}{{ number_key('TRIM(' ~ key ~ ')', column_scale(other_model, other_column)) }}
  {%- elif types[1] == 'text' and types[0] not in ['text', 'numeric'] %}{{ cast_to(key, 'text') }}
  {%- else %}{{ key }}{% endif %}
{%- endmacro %}

{# NULL for text that is no number, or that has more decimals than `scale`: rounding it would make a false match. #}
{% macro number_key(text, scale) -%}
  CASE WHEN
  {% if scale is none -%}
    {{ matches(text, '^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$') }} THEN {{ cast_to(text, 'float', true) }}
  {%- else -%}
    {{ matches(text, '^[+-]?[0-9]*([0-9][.]?|[.]' ~ ('[0-9]{1,' ~ scale ~ '}' if scale else '0') ~ '0*)$') }}
    THEN {{ cast_to(text, 'decimal' if target.type == 'bigquery' else 'decimal(38, ' ~ scale ~ ')', true) }}
  {%- endif %} END
{%- endmacro %}

{# The one column for a key that both sides name alike. If only one side is text, so is the column, spelled as there. #}
{% macro merged_key(left, left_column, right, right_column) %}
  {%- set keys = ['l.' ~ left_column, 'r.' ~ right_column] %}
  {%- set are_text = [column_type(left, left_column) == 'text', column_type(right, right_column) == 'text'] %}
  {%- if are_text == [true, false] %}COALESCE({{ keys[0] }}, {{ cast_to(keys[1], 'text') }})
  {%- elif are_text == [false, true] %}COALESCE({{ keys[1] }}, {{ cast_to(keys[0], 'text') }})
  {%- else %}COALESCE({{ keys | join(', ') }}){% endif %}
{%- endmacro %}

{% macro keys_match(left, right, keys) %}
  {%- for key in keys %}
    {{- ' AND ' if not loop.first }}{{ join_key('l', left, key.left, right, key.right) }} = {{ join_key('r', right, key.right, left, key.left) }}
  {%- endfor %}
{%- endmacro %}

{# A key of one name appears once. Any other name that both sides have gets the right table's name after it. #}
{% macro joined(left, right, keys, join_type) %}
  {% set names, shared = get_column_names(left), {} %}
  {% for key in keys if key.left | lower == key.right | lower %}{% do shared.update({key.left: key.right}) %}{% endfor %}
  {% set taken, lowered = names + get_column_names(right), names | map('lower') | list %}
  SELECT
  {% for name in names %}
    {{- ', ' if not loop.first }}
    {%- if name in shared and join_type in ['right', 'full_outer'] -%}
      {{ merged_key(left, name, right, shared[name]) }} AS {{ name }}
    {%- else %}l.{{ name }}{% endif %}
  {%- endfor %}
  {%- for name in get_column_names(right) if name not in shared.values() -%}
    , r.{{ name }}
    {%- if name | lower in lowered %}
      {%- do taken.append(unused_name(name ~ '_' ~ right, taken)) %} AS {{ taken[-1] }}
    {%- endif %}
  {%- endfor %}
  FROM {{ ref(left) }} AS l
  {{ get_join_type_value(join_type) }} {{ ref(right) }} AS r ON {{ keys_match(left, right, keys) }}
{% endmacro %}

{% macro rows_by_key(side, model, other, pairs) %}
  SELECT
  {% for own, theirs in pairs %}{{ join_key(side, model, own, other, theirs) }} AS k{{ loop.index }}, {% endfor %}
  COUNT(*) AS n FROM {{ ref(model) }} AS {{ side }} GROUP BY ALL
{% endmacro %}

{# It counts by key, so it stays quick for a join that would multiply. #}
{% macro join_summary(left, right, keys) %}
  {% set pairs = [] %}
  {% for key in keys %}{% do pairs.append([key.left, key.right]) %}{% endfor %}
  SELECT
    COALESCE(SUM(CASE WHEN b.n > 0 THEN a.n END), 0) AS {{ as_name('Matched') }},
    COALESCE(SUM(CASE WHEN b.n IS NULL THEN a.n END), 0) AS {{ as_name('Left over on the left') }},
    COALESCE(SUM(CASE WHEN a.n IS NULL THEN b.n END), 0) AS {{ as_name('Left over on the right') }},
    COALESCE(SUM(CASE WHEN b.n > 1 THEN a.n END), 0) AS {{ as_name('Multiplied') }}
  FROM ({{ rows_by_key('l', left, right, pairs) }}) AS a
  FULL OUTER JOIN ({{ rows_by_key('r', right, left, pairs | map('reverse') | map('list') | list) }}) AS b
    ON {% for key in keys %}{{ ' AND ' if not loop.first }}a.k{{ loop.index }} = b.k{{ loop.index }}{% endfor %}
{% endmacro %}
