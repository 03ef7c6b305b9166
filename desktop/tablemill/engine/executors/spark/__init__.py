"""Jobs on a Spark cluster, in Spark SQL or in Python. `remote` does their mappings."""
