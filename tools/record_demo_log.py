"""Runs a skewed join on local Spark, and writes its event log to cmd/unskew/demo_log.zstd.

The tables have the key distribution of `unskew demo`. Run it as
`tools/with-env python tools/record_demo_log.py`.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import zstandard
from pyspark.sql import SparkSession

OUTPUT = Path(__file__).parents[1] / "cmd" / "unskew" / "demo_log.zstd"
ORDERS = """
    SELECT id + 1 AS order_id,
      CASE WHEN id % 100 < 90 THEN 'CUST000001'
           WHEN id % 100 >= 92 THEN format_string('CUST%06d', 2 + pmod(hash(id), 9999)) END AS customer_id,
      cast(5 + pmod(hash(id, 1), 49500) / 100 AS decimal(5, 2)) AS amount
    FROM range(0, 2000000, 1, 8)"""
CUSTOMERS = """
    SELECT format_string('CUST%06d', id) AS customer_id, concat('Customer ', id) AS name
    FROM range(1, 10001)"""
REPORT = """
    SELECT order_id, name, sha2(repeat(concat_ws(':', order_id, amount, name), 24), 512) AS signature
    FROM orders LEFT JOIN customers USING (customer_id)"""
# HOST_FIELDS lists the fields of a log that describe the machine and the user that wrote it.
HOST_FIELDS = {
    *("JVM Information", "Hadoop Properties", "System Properties", "Metrics Properties", "Classpath Entries"),
    *("User", "Details", "details", "RDD Info", "Stage Infos"),
}


def remove_host_fields(value: Any) -> Any:
    """Returns the JSON `value` without HOST_FIELDS, and with only the SQL settings."""
    if isinstance(value, list):
        return [remove_host_fields(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: remove_host_fields(item)
        for name, item in value.items()
        if name not in HOST_FIELDS and (name.startswith("spark.sql.") or not name.startswith("spark."))
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        settings: dict[str, Any] = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": directory,
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            "spark.sql.warehouse.dir": f"{directory}/warehouse",
            "spark.sql.autoBroadcastJoinThreshold": "-1",
            "spark.sql.adaptive.coalescePartitions.enabled": "false",
        }
        spark = (
            SparkSession.builder.master("local[2]").appName("daily_report").config(map=settings).getOrCreate()
        )
        spark.sql(ORDERS).write.saveAsTable("orders")
        spark.sql(CUSTOMERS).write.saveAsTable("customers")
        spark.sql(REPORT).write.format("noop").save(mode="append")
        log = Path(directory, spark.sparkContext.applicationId)
        spark.stop()
        events = map(json.loads, log.read_text().replace(directory, "/data").splitlines())
        text = "".join(
            json.dumps(remove_host_fields(event), separators=(",", ":")) + "\n" for event in events
        )
    OUTPUT.write_bytes(zstandard.compress(text.encode(), 19))


if __name__ == "__main__":
    main()
