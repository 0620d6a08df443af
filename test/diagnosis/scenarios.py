"""Defines Spark jobs with a known cause of slowness, and the finding that each must produce.

The tables are small, so `simulate_work` stands for the cost of each row. It sleeps instead of
computing, which makes task times independent of the machine's load.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest
from pyspark.sql import SparkSession

ROW_COUNT = 100_000
# SETTINGS runs one task for each partition, and divides AQE's size thresholds by 1,024.
SETTINGS = {
    "spark.sql.shuffle.partitions": "16",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
    "spark.sql.files.minPartitionNum": "8",
    "spark.sql.files.openCostInBytes": "1",
}
LOW_AQE_THRESHOLDS = {
    "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes": "256k",
    "spark.sql.adaptive.advisoryPartitionSizeInBytes": "64k",
}
SMALL_MEMORY = {"spark.memory.fraction": "0.01", "spark.buffer.pageSize": "128k"}


def choose_percent(seed):
    """Returns SQL for a pseudorandom integer from 0 to 99 that depends on `id` and `seed`."""
    return f"pmod(xxhash64(id, {seed}), 100)"


TABLES = {
    "sales": f"""
        SELECT id AS sale_id,
          IF({choose_percent(1)} < 60, 42, pmod(xxhash64(id, 2), 20000)) AS customer_id,
          IF({choose_percent(3)} < 55, NULL,
             concat(' User', pmod(xxhash64(id, 4), 20000), '@Example.com')) AS email,
          IF({choose_percent(5)} < 60,
             element_at(array('Ünknown', ' ÜNKNOWN ', 'ünknown'), int(id % 3) + 1),
             concat('User', pmod(xxhash64(id, 6), 20000), '@example.com')) AS referrer,
          IF({choose_percent(7)} < 50, 'paid', 'open') AS status,
          CASE WHEN {choose_percent(7)} >= 50 THEN 8 WHEN {choose_percent(8)} < 80 THEN 7
            ELSE pmod(xxhash64(id, 9), 20000) END AS store_id,
          IF({choose_percent(10)} < 60, 'NO', concat('C', pmod(xxhash64(id, 11), 60))) AS country,
          IF({choose_percent(12)} < 60, '5', string(pmod(xxhash64(id, 13), 20000))) AS account,
          pmod(xxhash64(id, 14), 20000) AS product_id,
          timestamp_seconds(1767225600 + id) AS sold_at,
          md5(string(id)) AS note
        FROM range(0, {ROW_COUNT}, 1, 8)""",
    "customers": """
        SELECT id, concat('name', id) AS name, IF(id = 42, 'NO', 'SE') AS country FROM range(20000)""",
    "products": "SELECT id, concat('product', id) AS title FROM range(20000)",
    "contacts": """
        SELECT concat('user', id % 20000, '@example.com') AS address, concat('phone', id) AS phone
        FROM range(30000)""",
    "tags": "SELECT id % 50 AS group_id, id AS tag_id FROM range(0, 10000, 1, 4)",
}


def write_tables(spark, directory):
    for name, sql in TABLES.items():
        spark.sql(sql).write.parquet(f"{directory}/{name}")
    # Spark reads each gzip file in one task.
    events = spark.sql(f"SELECT id AS sale_id, md5(string(id)) AS note FROM range({ROW_COUNT})")
    options = {"header": True, "compression": "gzip"}
    events.where("sale_id >= 30000").coalesce(1).write.csv(f"{directory}/events", **options)
    events.where("sale_id < 30000").repartition(8).write.csv(f"{directory}/events", "append", **options)
    sales = spark.read.parquet(f"{directory}/sales")
    sales.write.csv(f"{directory}/sales_csv", header=True)
    sales.select("sale_id", "store_id", "note", "status").write.parquet(
        f"{directory}/by_status", partitionBy="status"
    )


def create_views(spark, directory):
    for name in TABLES:
        schema = spark.sql(TABLES[name]).schema
        spark.read.schema(schema).parquet(f"{directory}/{name}").createOrReplaceTempView(name)
        if name == "sales":
            spark.read.csv(f"{directory}/sales_csv", schema, header=True).createOrReplaceTempView("sales_csv")
    events = spark.read.csv(f"{directory}/events", "sale_id LONG, note STRING", header=True)
    events.createOrReplaceTempView("events")


def format_sleep(milliseconds):
    return f"java_method('java.lang.Thread', 'sleep', bigint({milliseconds}))"


def simulate_work(frame, interval=1000):
    """Writes `frame` to a sink that discards it, and sleeps 35 ms for one in `interval` rows."""
    is_sampled = f"pmod(xxhash64(*), {interval}) = 0"
    frame.selectExpr("*", f"IF({is_sampled}, {format_sleep(35)}, NULL) AS work").write.format("noop").save(
        mode="append"
    )


def run_query(sql, interval=1000):
    return lambda spark, _: simulate_work(spark.sql(sql), interval)


def run_partitioned_write(spark, directory, shuffle=lambda rows: rows.repartition("country")):
    sales = shuffle(spark.table("sales"))
    work = f"IF(sale_id % 1000 = 0, {format_sleep(35)}, NULL) AS work"
    sales.selectExpr("*", work).write.partitionBy("country").parquet(f"{directory}/written")


def run_until_cancelled(spark, _, on_hang=lambda: None):
    """Cancels the skewed join when its heaviest task has been the only one left for 2 s."""
    tracker = spark.sparkContext.statusTracker()

    def has_one_task_left():
        stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
        return any(stage.numTasks == 16 and stage.numCompletedTasks == 15 for stage in stages)

    def cancel_job():
        while not has_one_task_left():
            time.sleep(0.05)
        try:
            time.sleep(2)
            on_hang()
        finally:
            spark.sparkContext.cancelAllJobs()

    work = f"IF(customer_id = 42, {format_sleep(5)}, NULL)"
    with ThreadPoolExecutor() as executor:
        cancellation = executor.submit(cancel_job)
        with pytest.raises(Exception, match="cancel"):
            spark.sql(HOT_JOIN).selectExpr("*", work).write.format("noop").save(mode="append")
        cancellation.result()
    time.sleep(0.5)  # Spark reports the killed task after the job has failed


def run_on_pruned_table(spark, directory):
    spark.sql(f"""CREATE TABLE by_status (sale_id LONG, store_id LONG, note STRING, status STRING)
                  USING parquet PARTITIONED BY (status) LOCATION '{directory}/by_status'""")
    spark.sql("MSCK REPAIR TABLE by_status")
    sql = "SELECT * FROM by_status JOIN customers c ON store_id = c.id WHERE status = 'paid'"
    simulate_work(spark.sql(sql), 600)


def run_on_cached_table(spark, _):
    sales = spark.table("sales").selectExpr("sale_id", "note", "customer_id AS buyer").cache()
    sales.count()
    customers = spark.table("customers")
    simulate_work(sales.join(customers, sales.buyer == customers.id))


def run_out_of_memory(spark, _):
    """Fails the hot key's task, whose hash table exceeds SMALL_MEMORY and cannot spill."""
    sql = """SELECT /*+ SHUFFLE_HASH(sales) */ note, referrer, email, sold_at, name
             FROM sales JOIN customers c ON customer_id = c.id"""
    with pytest.raises(Exception, match="memory"):
        spark.sql(sql).write.format("noop").save(mode="append")


@dataclass(frozen=True)
class Scenario:
    """A Spark job, and the fields of its top finding. `cause` is None for a healthy job."""

    run: Callable[[SparkSession, str], None]
    cause: str | None = None
    operator: str | None = None
    key: list[str] = field(default_factory=list)
    hot_value: list[str] | None = None
    """The most frequent value of `key`, or an empty list for NULL."""
    aqe_code: str | None = None
    settings: dict[str, str] = field(default_factory=dict)


HOT_JOIN = "SELECT sale_id, customer_id, note, name FROM sales LEFT JOIN customers c ON customer_id = c.id"
DEDUPLICATED_CONTACTS = "SELECT address, max(phone) AS phone FROM contacts GROUP BY address"


def expect_join_skew(sql, key, hot_value, aqe_code="aqe-below-threshold", interval=1000, **settings):
    return Scenario(run_query(sql, interval), "KEY_SKEW", "JOIN", key, hot_value, aqe_code, settings)


SCENARIOS = {
    "hot_key": expect_join_skew(HOT_JOIN, ["customer_id"], ["42"]),
    "hot_key_on_right": expect_join_skew(
        "SELECT sale_id, note, name FROM customers c LEFT JOIN sales ON c.id = customer_id",
        ["customer_id"],
        ["42"],
        "aqe-unsplittable-side",
    ),
    "null_expression_key": expect_join_skew(
        f"""SELECT sale_id, note, phone FROM sales
            LEFT JOIN ({DEDUPLICATED_CONTACTS}) ON lower(trim(email)) = address""",
        ["lower(trim(email))"],
        [],
        "aqe-deduplicated-side",
        **LOW_AQE_THRESHOLDS,
    ),
    "derived_key_in_cte": expect_join_skew(
        """WITH cleaned AS (SELECT sale_id, note, lower(trim(referrer)) AS who FROM sales)
           SELECT sale_id, note, phone FROM cleaned LEFT JOIN contacts ON who = address""",
        ["lower(trim(referrer))"],
        ["ünknown"],
    ),
    "filter_selects_hot_key": expect_join_skew(
        "SELECT sale_id, note, name FROM sales JOIN customers c ON store_id = c.id WHERE status = 'paid'",
        ["store_id"],
        ["7"],
        interval=600,
    ),
    "composite_key": expect_join_skew(
        """SELECT sale_id, note, name FROM sales s
        LEFT JOIN customers c ON customer_id = c.id AND s.country = c.country""",
        ["customer_id", "country"],
        ["42", "NO"],
        interval=600,
    ),
    "implicit_cast": expect_join_skew(
        "SELECT sale_id, note, name FROM sales JOIN customers c ON account = c.id",
        ["cast(account as bigint)"],
        ["5"],
    ),
    "null_safe_key": expect_join_skew(
        "SELECT sale_id, note, phone FROM sales LEFT JOIN contacts ON email <=> address", ["email"], []
    ),
    "full_join": expect_join_skew(
        "SELECT sale_id, note, name FROM sales FULL JOIN customers c ON customer_id = c.id",
        ["customer_id"],
        ["42"],
        "aqe-unsplittable-side",
        **LOW_AQE_THRESHOLDS,
    ),
    "second_of_two_joins": expect_join_skew(
        """SELECT sale_id, note, title, name FROM sales
           JOIN products p ON product_id = p.id LEFT JOIN customers c ON customer_id = c.id""",
        ["customer_id"],
        ["42"],
    ),
    "window_after_join": expect_join_skew(
        f"SELECT *, count(*) OVER (PARTITION BY customer_id) FROM ({HOT_JOIN})",
        ["customer_id"],
        ["42"],
        "aqe-partitioning-required",
        **LOW_AQE_THRESHOLDS,
    ),
    "adaptive_disabled": expect_join_skew(
        HOT_JOIN, ["customer_id"], ["42"], "aqe-disabled", **{"spark.sql.adaptive.enabled": "false"}
    ),
    "csv_source": expect_join_skew(
        """SELECT /*+ SHUFFLE_HASH(c) */ sale_id, note, name FROM sales_csv
           JOIN customers c ON customer_id = c.id WHERE product_id >= 900""",
        ["customer_id"],
        ["42"],
    ),
    "union": expect_join_skew(
        """SELECT * FROM (
             SELECT product_id AS buyer, note FROM sales WHERE sale_id < 20000
             UNION ALL SELECT customer_id, note FROM sales) JOIN customers c ON buyer = c.id""",
        ["product_id"],
        ["42"],
    ),
    "pruned_catalog_table": Scenario(run_on_pruned_table, "KEY_SKEW", "JOIN", ["store_id"], ["7"]),
    "cached_table": Scenario(run_on_cached_table, "KEY_SKEW", "JOIN", ["customer_id"], ["42"]),
    "merged_partitions": expect_join_skew(
        HOT_JOIN,
        ["customer_id"],
        ["42"],
        **{
            "spark.sql.adaptive.coalescePartitions.enabled": "true",
            "spark.sql.adaptive.advisoryPartitionSizeInBytes": "512k",
            "spark.sql.adaptive.coalescePartitions.minPartitionSize": "64k",
        },
    ),
    "killed_job": Scenario(run_until_cancelled, "KEY_SKEW", "JOIN", ["customer_id"], ["42"]),
    "out_of_memory": Scenario(
        run_out_of_memory, "KEY_SKEW", "JOIN", ["customer_id"], ["42"], settings=SMALL_MEMORY
    ),
    "collect_list": Scenario(
        lambda spark, _: simulate_work(
            spark.sql(
                """SELECT customer_id, explode(notes) FROM (
                   SELECT customer_id, collect_list(note) AS notes FROM sales GROUP BY customer_id)"""
            )
        ),
        "KEY_SKEW",
        "AGGREGATE",
        ["customer_id"],
        ["42"],
    ),
    "window": Scenario(
        run_query("SELECT sale_id, lag(note) OVER (PARTITION BY customer_id ORDER BY sold_at) FROM sales"),
        "KEY_SKEW",
        "WINDOW",
        ["customer_id"],
        ["42"],
    ),
    "partitioned_write": Scenario(run_partitioned_write, "KEY_SKEW", "WRITE", ["country"], ["NO"]),
    "explosion": Scenario(
        run_query("SELECT a.tag_id, b.tag_id AS other FROM tags a JOIN tags b USING (group_id)", 20000),
        "EXPLOSION",
        "JOIN",
        ["group_id"],
    ),
    "even_spill": Scenario(
        run_query("SELECT sale_id, note, title FROM sales JOIN products p ON product_id = p.id", 1000),
        "SPILL",
        "JOIN",
        ["product_id"],
        settings={"spark.shuffle.spill.numElementsForceSpillThreshold": "500"},
    ),
    "large_gzip_file": Scenario(run_query("SELECT * FROM events"), "INPUT_SKEW", "SCAN"),
    "slow_task": Scenario(
        run_query(
            f"""SELECT sale_id, title, IF(sale_id + p.id = product_id + 777, {format_sleep(3000)}, NULL)
                FROM sales JOIN products p ON product_id = p.id""",
            10**9,
        ),
        "STRAGGLER",
        "JOIN",
        ["product_id"],
    ),
    "split_by_aqe": Scenario(run_query(HOT_JOIN, 2000), settings=LOW_AQE_THRESHOLDS),
    "even_join": Scenario(run_query("SELECT * FROM sales JOIN products p ON product_id = p.id", 2000)),
    "broadcast_hot_key": Scenario(
        run_query(HOT_JOIN, 2000), settings={"spark.sql.autoBroadcastJoinThreshold": "10m"}
    ),
    "sum_on_hot_key": Scenario(run_query("SELECT customer_id, sum(sale_id) FROM sales GROUP BY customer_id")),
    "even_window": Scenario(
        run_query("SELECT rank() OVER (PARTITION BY product_id ORDER BY sold_at), note FROM sales", 2000)
    ),
    "global_sort": Scenario(run_query("SELECT * FROM sales ORDER BY note", 2000)),
}
