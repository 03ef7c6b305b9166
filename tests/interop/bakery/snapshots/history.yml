snapshots:
  - name: customer_history
    relation: ref('customers')
    config: {unique_key: id, strategy: timestamp, updated_at: changed_at}
  - name: product_history
    relation: ref('products')
    config: {unique_key: code, strategy: check, check_cols: all, hard_deletes: invalidate}
