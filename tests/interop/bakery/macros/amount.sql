{% macro amount(count, price) %}({{ count }} * {{ price }})::decimal(10, 2){% endmacro %}
