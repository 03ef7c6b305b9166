name: bakery
profile: bakery
flags:
  send_anonymous_usage_stats: false
vars:
  large_order: 10
seeds:
  bakery:
    products:
      +column_types: {code: varchar, price: "decimal(6,2)"}
models:
  bakery:
    marts:
      +materialized: table
      +schema: marts
