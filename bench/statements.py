"""Times the rewrite of a long statement from stored profiles, and a window with and without its rewrite."""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

from py4j.java_gateway import GatewayClient
from pyspark.sql import SparkSession

import unskew
from spark_tasks import execute_frame

ROW_COUNT = 4_000_000
SLOT_COUNT = 64
# 70% of the orders have customer_id 42.
TABLES = {
    "orders": f"""
        SELECT id AS order_id, IF(id % 10 < 7, 42, pmod(hash(id), 1000000)) AS customer_id,
          pmod(hash(id, 1), 1000000) AS store_id, pmod(hash(id, 2), 100000) AS amount, md5(string(id)) AS note
        FROM range(0, {ROW_COUNT}, 1, {SLOT_COUNT})""",
    "customers": "SELECT id AS customer_id, md5(string(id)) AS name FROM range(1000000)",
    "stores": "SELECT id AS store_id, md5(string(id)) AS city FROM range(1000000)",
}
PROFILED_KEYS = [
    ("orders", "customer_id"),
    ("orders", "store_id"),
    ("customers", "customer_id"),
    ("stores", "store_id"),
]


def build_statement(cte_count: int) -> str:
    """Returns a statement of over 500 lines, with a skewed and an even join in each CTE."""
    measures = "".join(
        f"        case when o.amount > {i} then o.amount * {i} end as m{i},\n"
        for i in range(520 // cte_count - 10)
    )
    body = f"""(
    select
{measures}        o.note, c.name, s.city
    from orders as o
    left join customers as c
        on o.customer_id = c.customer_id
    left join stores as s
        on o.store_id = s.store_id
)"""
    ctes = ",\n".join(f"part{i} as {body}" for i in range(cte_count))
    return f"with {ctes}\n" + "\nunion all ".join(f"select * from part{i}" for i in range(cte_count))


def time_rewrite(client: unskew.Client, spark: SparkSession, cte_count: int) -> None:
    """Prints the best of three rewrites. The time of each call into the JVM counts as Spark's."""
    text, send_command, spark_seconds = build_statement(cte_count), GatewayClient.send_command, 0.0

    def send_timed_command(*args: Any, **kwargs: Any) -> Any:
        nonlocal spark_seconds
        start = time.perf_counter()
        try:
            return send_command(*args, **kwargs)
        finally:
            spark_seconds += time.perf_counter() - start

    runs = []
    for _ in range(3):
        spark_seconds, start = 0.0, time.perf_counter()
        with mock.patch.object(GatewayClient, "send_command", send_timed_command):
            rewrite = client.rewrite(spark, text, broadcast_limit="10MB")
        runs.append((time.perf_counter() - start - spark_seconds, spark_seconds))
    own_seconds, spark_seconds = min(runs)
    counts = f"{len(text.splitlines())} | {2 * cte_count} | {len(rewrite.changes)}"
    print(f"| {counts} | {own_seconds:.2f} | {spark_seconds:.2f} |")


def time_window(client: unskew.Client, spark: SparkSession) -> None:
    print("\n| lag | seconds | CPU seconds | makespan | heaviest rows |\n| --- | --- | --- | --- | --- |")
    orders = spark.table("orders")
    frames = {
        "plain": orders.selectExpr(
            "*", "lag(amount) OVER (PARTITION BY customer_id ORDER BY order_id) AS result"
        ),
        "rewritten": client.window(orders, "customer_id", "lag", value="amount", order_by="order_id"),
    }
    for name, frame in frames.items():
        metrics = execute_frame(frame)
        tasks = metrics.tasks
        print(
            f"| {name} | {metrics.seconds:.1f} | {tasks.sum_cpu_seconds():.1f} "
            f"| {tasks.compute_makespan(SLOT_COUNT):.2f} | {tasks.find_heaviest_task_rows():,} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--unskew", required=True)
    options = parser.parse_args()
    os.environ["UNSKEW_BINARY"] = options.unskew
    settings: dict[str, Any] = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.default.parallelism": str(SLOT_COUNT),
        "spark.sql.autoBroadcastJoinThreshold": "-1",
    }
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    print("\n### Statements and windows\n")
    with tempfile.TemporaryDirectory(dir=options.data) as directory, unskew.Client() as client:
        for name, query in TABLES.items():
            spark.sql(query).write.parquet(f"{directory}/{name}")
            spark.read.parquet(f"{directory}/{name}").createOrReplaceTempView(name)
        for table, key in PROFILED_KEYS:
            client.profile(spark.table(table), table=table, key=key)
        print("| lines | joins | changed | unskew's seconds | Spark's seconds |")
        print("| --- | --- | --- | --- | --- |")
        for cte_count in (5, 10):
            time_rewrite(client, spark, cte_count)
        time_window(client, spark)


if __name__ == "__main__":
    main()
