{{ config(alias='revenue_by_customer') }}
with orders as (select customer_id, count(*) as placed from {{ ref('stg_orders') }} group by 1),
     paid as (select customer_id, sum(orders.amount) as total from {{ ref('orders') }} group by 1)

select c.name, c.town, placed, total, total >= {{ var('large_order') }} as is_large, '{{ "{{ name }}" }}' as greeting
from {{ ref('customer_history') }} as c
left join orders on orders.customer_id = c.id
left join paid on paid.customer_id = c.id
where c.dbt_valid_to is null -- the customers as they are now
