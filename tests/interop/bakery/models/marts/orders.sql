{{ config(materialized='incremental', unique_key='order_id') }}
select o.order_id, o.customer_id, o.day, {{ amount('o.pieces', 'products.price') }} as amount
from {{ ref('paid_orders') }} as o
join {{ ref('products') }} on products.code = lpad(o.code::varchar, 3, '0')
{% if is_incremental() %}
where o.day >= (select max(day) from {{ this }})
{% endif %}
