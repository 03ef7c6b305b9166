{# How alike two names are, in DuckDB SQL. The score is the percentage of the longer name's characters that need no
   edit (Levenshtein), with the words as written or sorted, whichever is better. #}

{# The name in lower case, with single spaces, and without punctuation or the accents of Latin and Greek letters. #}
{% macro name_key(text) %}
  {%- set lowered = 'lower(nfc_normalize(' ~ text ~ '))' %}
  {%- set plain %}
    CASE WHEN {{ matches(text, '[^\\p{Latin}\\p{Greek}\\p{Common}\\p{Inherited}]') }} THEN {{ lowered }}
    ELSE replace(translate(strip_accents({{ lowered }}), 'łøđı', 'lodi'), 'ß', 'ss') END
  {%- endset -%}
  trim({{ replaced(replaced(plain, '[' ~ as_literal("'") ~ '’]'), '[^\\pL\\pM\\pN+#]+', ' ') }})
{%- endmacro %}

{# The different values of `key` in a query, each with what `similar_keys` compares.
   `letters` has a bit for each letter and each repeat of it, and `pairs` one for each two neighbouring letters. #}
{% macro described_keys(query, numbers_agree) %}
  SELECT
    row_number() OVER (ORDER BY key) AS id, key, length(key) AS size,
    array_to_string(list_sort(string_split(key, ' ')), ' ') AS sorted,
    {{ "hash(list_sort(regexp_extract_all(key, '[0-9]+')))" if numbers_agree else '0' }} AS numbers,
    list_bit_or([
      1::UBIGINT << ((unicode(key[i]) + 27 * (i - length(replace(key[:i], key[i], '')))) % 64)::UBIGINT
      FOR i IN range(1, length(key) + 1)
    ]) AS letters,
    list_bit_or([1::UBIGINT << (hash((' ' || key || ' ')[i:i + 1]) % 64) FOR i IN range(1, length(key) + 2)]) AS pairs
  FROM (SELECT DISTINCT key FROM ({{ query }}) WHERE key != '')
{% endmacro %}

{# DuckDB counts edits in bytes, so letters beyond ASCII first get a byte each. There are bytes for 127 different ones. #}
{% macro edits(a, b) %}
  {%- set alphabet = "array_to_string(list_sort(list_distinct(string_split(" ~ a ~ ' || ' ~ b ~ ", ''))), '')" %}
  {%- set bytes = "array_to_string([chr(n::INTEGER) FOR n IN range(1, 128)], '')" -%}
  CASE WHEN strlen({{ a }}) + strlen({{ b }}) = a.size + b.size THEN levenshtein({{ a }}, {{ b }})
  WHEN length({{ alphabet }}) > 127 THEN least(levenshtein({{ a }}, {{ b }}), greatest(a.size, b.size))
  ELSE levenshtein(translate({{ a }}, {{ alphabet }}, {{ bytes }}), translate({{ b }}, {{ alphabet }}, {{ bytes }})) END
{%- endmacro %}

{# Every pair from two tables of `described_keys` that reaches the score: `left_key`, `right_key` and `score`.
   Edits are counted only for pairs that the sizes and the bits allow, which rules out no pair that could reach it:
   one edit changes the size by at most one, and takes away at most one letter and two pairs of letters. #}
{% macro similar_keys(left, right, least_score) %}
  SELECT * FROM (
    SELECT a.key AS left_key, b.key AS right_key,
      100 * (greatest(a.size, b.size) - least({{ edits('a.key', 'b.key') }}, {{ edits('a.sorted', 'b.sorted') }}))
        // greatest(a.size, b.size) AS score
    FROM (
      SELECT a.id AS left_id, b.id AS right_id
      FROM (
        SELECT id, numbers, letters, pairs, other_size,
          (greatest(size, other_size) * (100 - {{ least_score }}) // 100)::INTEGER AS most_edits,
          (most_edits - greatest(other_size - size, 0))::INTEGER AS most_lost,
          (most_edits - greatest(size - other_size, 0))::INTEGER AS most_gained
        FROM (SELECT *, unnest(range((size * {{ least_score }} + 99) // 100, size * 100 // {{ least_score }} + 1)) AS other_size FROM {{ left }})
      ) AS a
      JOIN {{ right }} AS b ON a.other_size = b.size AND a.numbers = b.numbers
      WHERE bit_count(a.letters & ~b.letters) <= a.most_lost AND bit_count(b.letters & ~a.letters) <= a.most_gained
        AND greatest(bit_count(a.pairs & ~b.pairs), bit_count(b.pairs & ~a.pairs)) <= 2 * a.most_edits
    ) AS near
    JOIN {{ left }} AS a ON a.id = near.left_id
    JOIN {{ right }} AS b ON b.id = near.right_id
  ) WHERE score >= {{ least_score }}
{% endmacro %}

{% macro refuse_wrong_score(score) %}
  {%- if score is number and not (score is integer and 50 <= score <= 100) %}
    {%- do exceptions.raise_compiler_error('"Least score" must be a whole number from 50 to 100.') %}
  {%- endif %}
{%- endmacro %}
