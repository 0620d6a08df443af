"""Runs a Spark application that writes an event log."""

import contextlib
from pathlib import Path

from pyspark.sql import SparkSession

BASE_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.log.level": "OFF",
    "spark.ui.enabled": "false",
    "spark.ui.liveUpdate.minFlushPeriod": "0",  # so that the status tracker reports each finished task
    "spark.ui.liveUpdate.period": "0",
    "spark.ui.showConsoleProgress": "false",
    "spark.shuffle.sort.bypassMergeThreshold": "1",
}


@contextlib.contextmanager
def start_application(log_directory: Path, settings):
    """Yields a new local SparkSession with `settings`, whose event log is in `log_directory`."""
    log_directory.mkdir(parents=True, exist_ok=True)
    logging = {"spark.eventLog.enabled": "true", "spark.eventLog.dir": log_directory.as_uri()}
    warehouse = {"spark.sql.warehouse.dir": str(log_directory.parent / "warehouse")}
    builder = SparkSession.builder.master("local[2]").appName(log_directory.name)
    spark = builder.config(map=BASE_SETTINGS | logging | warehouse | settings).getOrCreate()
    try:
        yield spark
    finally:
        spark.stop()
        # PySpark passes the first session's settings to the JVM as system properties.
        for name in settings:
            spark._jvm.System.clearProperty(name)
