"""MLflow for Python scripts. Only child processes import it."""
