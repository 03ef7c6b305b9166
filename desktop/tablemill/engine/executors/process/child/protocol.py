"""How a running script and Tablemill talk. `runner.R` does the same in R.

The runner gets a folder with the script, and with the line on which each code starts. It starts while the inputs
are being laid out, and waits for them. It prints a signal as it enters each code, and after a failure leaves
the place and the message in a file.
"""

SCRIPT = "script"
READY = "ready"  # appears once the inputs are laid out
STARTS = "starts"
FAILURE = "failure"  # the line and the column, and below them the message
INPUT_FRAMES = "inputs.json"  # the Parquet file of each name
OUTPUT_FRAMES = "outputs.json"
LAST_OUTPUT = "last-output"  # of a script on Spark: its name
PACKAGES_VARIABLE = "TABLEMILL_PACKAGES"
SPARK_VARIABLE = "TABLEMILL_SPARK"  # for a script on Spark: the session's address and the inputs' names, as JSON
MLFLOW_VARIABLE = "TABLEMILL_MLFLOW"  # for a script that uses MLflow: its settings, as JSON
TOKEN_VARIABLE = "TABLEMILL_TOKEN"  # for MLflow's page
ENTERING = "\x1etablemill-code "  # and the number of the code, from 0
