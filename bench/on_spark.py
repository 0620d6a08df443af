"""Prints Markdown tables of the wall time of `client.profile` and of a GROUP BY in one Spark session."""

import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

import unskew
from local import start_spark
from timing import TABLES, create_parser, measure_best_time, print_table

VARIANTS = ["sorted", "late-burst", "composite", "decimal", "date", "long-text", "mostly-null"]


def measure_profile_and_group_by(client: unskew.Client, name: str, frame: DataFrame, runs: int) -> list[str]:
    """Times `client.profile` and a GROUP BY on `frame` alternately, and returns a table row.

    Each runs `runs` times, after one untimed run that warms up the JVM and checks the counts.
    """
    key = [column for column in ("key", "key2") if column in frame.columns]

    def run_group_by() -> dict[object, int]:
        top = frame.groupBy(*key).count().orderBy("count", ascending=False).limit(20)
        return {row[:-1] if key[1:] else row[0]: row[-1] for row in top.collect()}

    def run_profile() -> unskew.Profile:
        return client.profile(frame, table=name, key=key)

    top = run_group_by()
    profile = run_profile()
    if profile.rows != frame.count() or any(top.get(hot.key) != hot.rows for hot in profile.hot_keys[:10]):
        raise RuntimeError(f"{name}: the profile and the GROUP BY disagree")
    times = [(measure_best_time(1, run_group_by), measure_best_time(1, run_profile)) for _ in range(runs)]
    baseline, profiled = (statistics.median(column) for column in zip(*times, strict=True))
    ratios = [b / a for a, b in times]
    return [
        name,
        f"{profiled:.2f}",
        f"{baseline:.2f}",
        f"{profiled / baseline:.2f}x",
        f"{min(ratios):.2f}-{max(ratios):.2f}",
    ]


def generate_input_variants(spark: SparkSession, data: Path) -> Iterator[tuple[str, DataFrame]]:
    for name in VARIANTS:
        yield name, spark.read.parquet(str(data / f"{name}.parquet"))
    zipf = spark.read.parquet(str(data / "zipf.parquet"))
    yield "zipf, as text", zipf.withColumn("key", zipf["key"].cast("string"))
    yield "zipf, from CSV", spark.read.csv(str(data / "zipf.csv"), zipf.schema, header=True)
    yield "zipf, after a shuffle", zipf.repartition("id")
    yield (
        "zipf, after a join on its key",
        zipf.join(spark.read.parquet(str(data / "zipf_dim.parquet")), "key"),
    )


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "--runs", type=int, default=7, help="the number of runs, of which the median is reported"
    )
    args = parser.parse_args()

    os.environ["UNSKEW_BINARY"] = str(args.unskew)
    for name in ("UNSKEW_SERVER", "UNSKEW_DB"):
        os.environ.pop(name, None)
    spark = start_spark()
    header = ["table", "unskew on Spark", "GROUP BY", "time", "single turns"]
    with unskew.Client() as client:
        base = ((name, spark.read.parquet(str(args.data / f"{name}.parquet"))) for name in TABLES)
        print_table(
            "Profiling on Spark (seconds)",
            header,
            (measure_profile_and_group_by(client, *named_frame, args.runs) for named_frame in base),
        )
        others = (
            measure_profile_and_group_by(client, *named_frame, 3)
            for named_frame in generate_input_variants(spark, args.data)
        )
        print_table("Profiling on Spark, other inputs (seconds)", header, others)


if __name__ == "__main__":
    main()
