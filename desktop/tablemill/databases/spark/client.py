"""What Tablemill and a Python script both need of Spark's client. It imports nothing else of Tablemill."""

import re
from typing import NamedTuple

from pyspark.logger import PySparkLogger
from pyspark.sql.connect.client import DefaultChannelBuilder
from pyspark.sql.connect.client.retries import DefaultPolicy
from pyspark.sql.connect.session import SparkSession

SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.ansi.enabled": "true",  # division by zero and a failed cast stop the job, as they do here
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",  # or wide decimals would be rounded to six places
    "spark.sql.variable.substitute": "false",  # or ${name} inside a text would be replaced
    "spark.sql.connect.serverStacktrace.enabled": "false",
    "spark.sql.pyspark.jvmStacktrace.enabled": "false",
}
_RETRIES = 5  # which take about six seconds; the client's own default waits ten minutes for a cluster that is down
_AFTER_THE_MESSAGE = re.compile(
    r"\s*SQLSTATE: \w{5}|\n+== (SQL|DataFrame)|\n+JVM stacktrace|\n\s+at [\w$.]+\(|\s*\(line \d+, pos|; line \d+ pos"
    r"|\nSearch path:| on search path| If necessary set \"spark\."
)

for _logger in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    PySparkLogger.getLogger(_logger).disabled = True  # they would print each failure a second time


class Address(NamedTuple):
    url: str
    token: str
    session_id: str  # two clients with the same id share one session


def connect(address: Address) -> SparkSession:
    """It contacts nobody yet. Without a token of its own, it sends none, whatever the environment holds."""
    channel = DefaultChannelBuilder(address.url)
    channel.set("token", address.token or None)
    channel.set("session_id", address.session_id)
    spark = SparkSession.builder.channelBuilder(channel).create()
    spark.client.set_retry_policies([DefaultPolicy(max_retries=_RETRIES, max_backoff=2000, initial_backoff=200)])
    return spark


def message_of(error: BaseException) -> str:
    """Spark's own sentence, without its code, its plan and its Java trace."""
    text = str(error).strip()
    if found := re.search(r'details = "(.*)"', text):
        return found[1].rpartition("last error: ")[2]
    if "Traceback (most recent call last)" in text:  # of a Python function on a worker
        return _AFTER_THE_MESSAGE.split(text)[0].strip().splitlines()[-1].strip()
    text = _AFTER_THE_MESSAGE.split(text.rpartition("most recent failure: ")[2])[0]
    return " ".join(
        re.sub(r"\[[A-Z_.0-9]{6,}\] |\(?(org|java|scala|io|com)\.[\w.$]+(Exception|Error)[):] ?", "", text).split()
    )
