"""Profiles each day's orders as a part, then joins them using a plan from the last 7 parts.

UNSKEW_SERVER and UNSKEW_TOKEN configure the client. Under the directory LAKE, the DAG reads
the Parquet directories orders/day=YYYY-MM-DD and customers, and writes
enriched/day=YYYY-MM-DD.

    LAKE=/data/lake airflow dags test enrich_orders 2026-03-01
"""

import os
from datetime import datetime, timedelta

from airflow.sdk import dag, task
from pyspark.sql import DataFrame, SparkSession

import unskew


def resolve_path(path: str) -> str:
    return f"{os.environ['LAKE']}/{path}"


def read_table(path: str) -> DataFrame:
    return SparkSession.builder.getOrCreate().read.parquet(resolve_path(path))


def profile_tables(ds: str) -> None:
    # The task is idempotent: a retry or rerun replaces the part named `ds`, so no row is
    # counted twice.
    with unskew.Client() as client:
        client.profile(read_table(f"orders/day={ds}"), table="orders", key="customer_id", part=ds)
        client.profile(read_table("customers"), table="customers", key="customer_id")


def join_orders(ds: str) -> None:
    # If the server is unavailable or a profile is older than max_age, client.join emits a
    # FallbackWarning and still returns the correct rows.
    with unskew.Client() as client:
        joined = client.join(
            read_table(f"orders/day={ds}"),
            read_table("customers"),
            on="customer_id",
            how="left",
            tables=("orders", "customers"),
            last=7,
            max_age=timedelta(days=2),
            stable=True,
        )
    joined.write.parquet(resolve_path(f"enriched/day={ds}"), mode="overwrite")


def enrich_orders() -> None:
    task(profile_tables, retries=2)() >> task(join_orders, trigger_rule="all_done")()


dag(enrich_orders, schedule="@daily", start_date=datetime(2026, 1, 1), catchup=False)()
