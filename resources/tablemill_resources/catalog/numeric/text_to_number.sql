{% macro text_to_number(dbt_model, column, decimal_mark, on_error) %}
  {# A later file may give the column as numbers already, which are spelled with a point. #}
  {% set has_comma = decimal_mark == 'comma' and column_type(dbt_model, column) == 'text' %}
  {% set mark, thousands = (',', '.') if has_comma else ('.', ',') %}
  {% set spaces = ' \u00a0\u202f\u2009' %}
  {% set gap = '[' ~ thousands ~ spaces ~ as_literal("'") ~ '’]' %}
  {% set grouped = '[1-9][0-9]{0,2}(' ~ gap ~ '[0-9]{3})+' ~ ('' if has_comma else '|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}') %}
  {% set number = '((' ~ grouped ~ '|[0-9]+)([' ~ mark ~ '][0-9]*)?|[' ~ mark ~ '][0-9]+)([eE][+-]?[0-9]+)?' %}
  {% set currency = '(US|CA|AU|NZ|HK|[ACRS])?[$]|[€£¥₹₩₽₺₪₴฿₫₱₦]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|Kč|zł|Ft|kr' %}
  {% set names = get_column_names(dbt_model) %}
  {% set text, shape, digits = unused_name('_text', names), unused_name('_shape', names), unused_name('_digits', names) %}
  {# The shape has 0 for the number and $ for the currency: "($ 1,200.50)" has the shape "($0)". #}
  {% set shapes = '^([+-]?[$]?0|[$][+-]0|[+-]?0[$%]|[$]?0[$]?-|[(][$]?0[$%]?[)]|[$][(]0[)])$' %}
  {% set signed %}
    CASE WHEN {{ matches(shape, '[-(]') }} THEN '-' ELSE '' END || {{ digits }} || CASE WHEN {{ has_text(shape, "'%'") }} THEN 'e-2' ELSE '' END
  {% endset %}
  {% set value = only_when(matches(shape, shapes), cast_to(signed, 'decimal', true)) %}
  {% set advice = ' is not a number like 1' ~ thousands ~ '234' ~ mark ~ '5. Mend it, or change "Numbers are written" or "A value that does not fit".' %}
  {% set failure = stop("'\"' || " ~ text ~ " || '\" in " ~ column ~ advice ~ "'", 'decimal') %}
  SELECT {{ all_except([text, shape, digits]) }} REPLACE (
    {% if on_error == 'empty' %}{{ value }}
    {% else %}CASE WHEN {{ shape }} != '' AND {{ value }} IS NULL THEN {{ failure }} ELSE {{ value }} END
    {% endif %} AS {{ column }})
  FROM (
    SELECT *,
      {{ replaced(replaced(replaced(text, number, '0'), currency, '$'), '[[:space:]' ~ spaces ~ ']') }} AS {{ shape }},
      {% set bare = replaced(replaced(text, '^[^0-9' ~ mark ~ ']+|[^0-9]+$'), gap) %}
      {{ 'REPLACE(' ~ bare ~ ", ',', '.')" if has_comma else bare }} AS {{ digits }}
    FROM (SELECT *, REPLACE({{ as_text(dbt_model, column) }}, '−', '-') AS {{ text }} FROM {{ ref(dbt_model) }})
  )
{% endmacro %}
