"""Runs a Python script with a `spark` session, whose `inputs` and `outputs` are tables in the job's scratch schema."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pyspark import cloudpickle
from pyspark.errors import PySparkException

from tablemill.databases.spark.client import Address, connect, message_of
from tablemill.engine.executors.process.child import protocol, runner


class _Tables(Mapping[str, Any]):
    def __init__(self, spark: Any, names: list[str]) -> None:
        self._spark, self._names, self._schema = spark, names, spark.catalog.currentDatabase()

    def __getitem__(self, name: str) -> Any:
        if name.lower() not in self._names:
            raise KeyError(
                f"{name} is not among the {type(self).__name__.lower()}: {', '.join(self) or 'there are none'}"
            )
        return self._spark.table(self._relation(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def _relation(self, name: str) -> str:
        return f"{self._schema}.`{name.replace('`', '``')}`"


class Inputs(_Tables):
    pass


class Outputs(_Tables):
    def __init__(self, spark: Any, control: Path) -> None:
        super().__init__(spark, [])
        self._control = control

    def __setitem__(self, name: str, frame: Any) -> None:
        """The frame is computed at once, so that a failure points to this line. It may read the table it replaces."""
        spark, table, new = self._spark, self._relation(name), self._relation(f"{name}_tablemill_new")
        (frame if hasattr(frame, "sparkSession") else spark.createDataFrame(frame)).write.saveAsTable(new)
        spark.sql(f"DROP TABLE IF EXISTS {table}")
        spark.sql(f"ALTER TABLE {new} RENAME TO {table}")
        self._names += [name.lower()] * (name.lower() not in self._names)
        (self._control / protocol.LAST_OUTPUT).write_text(name.lower(), encoding="utf-8")


def main(control: Path) -> int:
    address, inputs = json.loads(os.environ.pop(protocol.SPARK_VARIABLE))
    spark = connect(Address(*address))
    spark.release_session_on_close = False  # the job needs it after a script's spark.stop()
    script = runner.script_with(spark=spark, inputs=Inputs(spark, inputs), outputs=Outputs(spark, control))
    cloudpickle.register_pickle_by_value(script)  # the workers cannot import its functions
    return runner.main(
        control, script, lambda error: (message_of if isinstance(error, PySparkException) else str)(error)
    )


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
