version: 2
sources:
  - name: till
    schema: raw
    tables:
      - name: orders
        description: What the till has rung up.
        columns:
          - name: id
            data_tests: [unique]
seeds:
  - name: products
    description: All that the bakery sells.
models:
  - name: stg_orders
    description: Orders, with plain names.
    columns:
      - name: order_id
        description: The till's number.
        data_tests: [unique, not_null]
      - name: status
        data_tests:
          - accepted_values: {arguments: {values: [paid, returned]}}
      - name: customer_id
        data_tests:
          - relationships: {arguments: {to: ref('customers'), field: id}}
  - name: revenue
    columns:
      - name: town
        data_tests:
          - not_null: {config: {severity: warn}}
      - name: name
        data_tests:
          - unique: {config: {where: "total > 0"}}
