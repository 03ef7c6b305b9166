"""A Spark cluster, through the thin client of Spark Connect. Only `cluster` can be imported without that client."""

import os
import warnings

os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # or it prints each attempt to connect
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # of which Tablemill uses nothing
warnings.filterwarnings("ignore", r"\[RETRIES_EXCEEDED\]")  # the error that follows says why
