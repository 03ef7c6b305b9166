"""What runs the codes of a transformation: one runner for each SQL language."""

from tablemill.dialects import dialect_of
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.duckdb_runner import DuckDbRunner
from tablemill.engine.staging.runner import Runner
from tablemill.model.languages import Language


def runner_for(language: Language, staging: Staging, document_id: str = "") -> Runner:
    if (dialect := dialect_of(language)).is_native:
        return DuckDbRunner(staging)
    from tablemill.engine.staging.warehouse_runner import WarehouseRunner  # its rules load only for a warehouse's SQL

    return WarehouseRunner(dialect, staging, document_id)
