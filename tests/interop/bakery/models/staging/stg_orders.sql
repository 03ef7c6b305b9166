with orders as (select * from {{ source('till', 'orders') }})

select id as order_id, customer as customer_id, product as code, pieces, coalesce(status, 'paid') as status, day
from orders
