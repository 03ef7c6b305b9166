"""Other people's databases: reaching them, and moving rows out of and into them."""
