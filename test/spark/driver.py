"""Runs the Spark session that the Go tests share, and executes their scripts.

It reads one JSON request per line from standard input, and writes one JSON response per line
to standard output.
"""

from __future__ import annotations

import json
import sys
from typing import Any

from pyspark.sql import SparkSession

from spark_tasks import execute_frame


def handle_request(spark: SparkSession, request: dict[str, Any]) -> dict[str, Any]:
    """Executes `request["script"]` on `spark`, with the settings `request["conf"]` applied.

    Returns the rows of the DataFrame that `request["frame"]` names, or its task metrics if
    `request["measure"]` is true.
    """
    settings = request["conf"] or {}
    previous_settings = {name: spark.conf.get(name, None) for name in settings}
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        scope: dict[str, Any] = {"spark": spark}
        exec(request["script"], scope)
        if not request["frame"]:
            return {}
        frame = scope[request["frame"]]
        if request["measure"]:
            run = execute_frame(frame)
            heaviest_rows = run.tasks.find_heaviest_task_rows()
            return {
                "run": {
                    "rows": run.rows,
                    "heaviest_task_rows": heaviest_rows,
                    "split_by_aqe": run.split_by_aqe,
                }
            }
        rows = [[repr(value) for value in row] for row in frame.collect()]
        return {"columns": frame.columns, "rows": sorted(rows)}
    finally:
        for name, value in previous_settings.items():
            if value is None:
                spark.conf.unset(name)
            else:
                spark.conf.set(name, value)


def main() -> None:
    """Serves requests until standard input is closed. sys.argv[1] is the Spark warehouse
    directory.
    """
    spark = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.driver.host", "127.0.0.1")
        # Disable the C2 JIT compiler, whose compilation time exceeds its speedup on short
        # queries.
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        .config("spark.driver.memory", "2g")
        .config("spark.log.level", "OFF")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.shuffle.sort.bypassMergeThreshold", "1")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.session.timeZone", "Europe/Oslo")
        .config("spark.sql.warehouse.dir", sys.argv[1])
        .getOrCreate()
    )
    for line in sys.stdin:
        try:
            reply = handle_request(spark, json.loads(line))
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"[:1500]}
        print(json.dumps(reply), flush=True)
    spark.stop()


if __name__ == "__main__":
    main()
