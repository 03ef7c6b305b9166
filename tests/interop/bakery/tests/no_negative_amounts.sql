select * from {{ ref('orders') }} join {{ ref('products') }} on amount < 0
