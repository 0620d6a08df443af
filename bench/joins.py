"""Compares the task CPU time, modeled makespan and wall time of unskew's plans with Spark's AQE on
skewed joins, and prints Markdown tables.
"""

from __future__ import annotations

import os
import statistics
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

import unskew
from local import start_spark
from spark_tasks import QueryMetrics, execute_frame, record_tasks
from timing import create_parser, print_table

SLOT_COUNT = 64
ADAPTIVE = "spark.sql.adaptive."
# The dimension tables represent tables that are too large to broadcast. NO_BROADCAST disables Spark's
# broadcast joins, and BROADCAST_LIMIT is the broadcast_limit that prevents unskew's.
NO_BROADCAST = {"spark.sql.autoBroadcastJoinThreshold": "-1"}
BROADCAST_LIMIT = "256k"
TUNED_AQE = {
    ADAPTIVE + "skewJoin.skewedPartitionThresholdInBytes": "4m",
    ADAPTIVE + "advisoryPartitionSizeInBytes": "2m",
    ADAPTIVE + "forceOptimizeSkewedJoin": "true",
}

JoinFunction = Callable[..., DataFrame]
"""The type of a function that joins two DataFrames, with the signature of `run_plain_join`."""


@dataclass(frozen=True)
class Scenario:
    """A query that joins the table `fact` to each of `dimensions`, which maps a key column of
    `fact` to a table.
    """

    fact: str
    dimensions: Mapping[str, str]
    how: str = "left"
    has_group_by: bool = False

    def build_query(self, read_table: Callable[[str], DataFrame], join: JoinFunction) -> DataFrame:
        frame = read_table(self.fact)
        for key, name in self.dimensions.items():
            dimension = read_table(name)
            dimension = dimension.toDF(*(key if c == "key" else f"{key}_{c}" for c in dimension.columns))
            frame = join(frame, dimension, key, self.how, then="group-by" if self.has_group_by else None)
        if self.has_group_by:
            return frame.groupBy("key").agg(F.sum("amount"), F.max("id"), F.max("key_region"))
        return frame


SCENARIOS = {
    "onehot": Scenario("onehot", {"key": "onehot_dim"}),
    "zipf": Scenario("zipf", {"key": "zipf_dim"}),
    "NULL-heavy": Scenario("join-null-heavy", {"key": "zipf_dim"}),
    "wide rows": Scenario("join-wide-rows", {"key": "zipf_dim"}),
    "hot on both sides": Scenario("join-hot-left", {"key": "join-hot-right"}, "inner"),
    "then a group-by": Scenario("onehot", {"key": "onehot_dim"}, has_group_by=True),
    "full join": Scenario("onehot", {"key": "onehot_dim"}, "full"),
    "chain of two": Scenario("join-star", {"key": "zipf_dim", "key2": "zipf_dim"}),
}
STAR = Scenario(
    "join-star", {"key": "zipf_dim", "store": "join-stores", "key2": "zipf_dim", "channel": "join-stores"}
)


def run_plain_join(left: DataFrame, right: DataFrame, on: str, how: str, then: str | None) -> DataFrame:
    del then  # only client.join uses `then`, the operator that follows the join
    return left.join(right, on, how)


class Benchmark:
    """Runs scenarios on the Parquet files in the directory `data`, `runs` times each."""

    def __init__(self, spark: SparkSession, data: os.PathLike[str], runs: int) -> None:
        self.spark = spark
        self.data = data
        self.runs = runs
        self.client = unskew.Client()

    def read_table(self, name: str) -> DataFrame:
        return self.spark.read.parquet(f"{self.data}/{name}.parquet")

    @contextmanager
    def apply_settings(self, settings: Mapping[str, str]) -> Iterator[None]:
        for name, value in settings.items():
            self.spark.conf.set(name, value)
        yield
        for name in settings:
            self.spark.conf.unset(name)

    def create_planned_join(self, **options: Any) -> JoinFunction:
        """Returns a JoinFunction that calls `client.join` with `options`."""
        return lambda *arguments, then: self.client.join(*arguments, then=then, fallback=False, **options)

    def measure_variants(
        self, scenario: Scenario, variants: Mapping[str, tuple[JoinFunction, Mapping[str, str]]]
    ) -> dict[str, QueryMetrics]:
        """Runs `scenario` with each of `variants`, which maps a name to a join function and its Spark
        settings, and returns each variant's run with the least task CPU time.

        The variants' runs are interleaved, and planning time is excluded.
        """
        runs: dict[str, list[QueryMetrics]] = {name: [] for name in variants}
        queries = {}
        for _ in range(self.runs):
            for name, (join, settings) in variants.items():
                with self.apply_settings({**NO_BROADCAST, **settings}):
                    if name not in queries:
                        queries[name] = scenario.build_query(self.read_table, join)
                    # select("*") creates a new DataFrame, so Spark cannot reuse earlier shuffle output.
                    runs[name].append(execute_frame(queries[name].select("*")))
        if len(row_counts := {run.rows for variant_runs in runs.values() for run in variant_runs}) != 1:
            raise RuntimeError(f"the variants of {scenario} return different row counts: {row_counts}")
        return {name: min(runs[name], key=lambda run: run.tasks.sum_cpu_seconds()) for name in variants}

    def compare_plans_with_aqe(self, names: list[str]) -> None:
        variants: dict[str, tuple[JoinFunction, Mapping[str, str]]] = {
            "default AQE": (run_plain_join, {}),
            "tuned AQE": (run_plain_join, TUNED_AQE),
            "`client.join`": (self.create_planned_join(broadcast_limit=BROADCAST_LIMIT), {}),
            "with `stable=True`": (
                self.create_planned_join(broadcast_limit=BROADCAST_LIMIT, stable=True),
                {},
            ),
        }
        results = {name: self.measure_variants(SCENARIOS[name], variants) for name in names}
        measures: dict[str, Callable[[QueryMetrics], float]] = {
            "Task CPU, seconds": lambda run: run.tasks.sum_cpu_seconds(),
            f"Makespan on {SLOT_COUNT} slots, seconds (a model)": lambda run: run.tasks.compute_makespan(
                SLOT_COUNT
            ),
            "Wall time on this machine, seconds": lambda run: run.seconds,
        }
        for title, measure in measures.items():
            rows = {name: [measure(run) for run in runs.values()] for name, runs in results.items()}
            rows["geometric mean"] = [
                statistics.geometric_mean(column) for column in zip(*rows.values(), strict=True)
            ]
            print_table(
                title, ["join", *variants], ([name, *(f"{x:.2f}" for x in row)] for name, row in rows.items())
            )

    def measure_balance(self) -> Iterator[list[str]]:
        """Yields table rows with the measured and predicted maximum shuffle rows per task of the plain,
        salt and split-hot-keys strategies. Each partition runs as one task.
        """
        settings = NO_BROADCAST | {
            ADAPTIVE + "coalescePartitions.enabled": "false",
            ADAPTIVE + "skewJoin.enabled": "false",
        }
        for name in ("onehot", "zipf"):
            left, right = self.read_table(name), self.read_table(f"{name}_dim")
            mean_rows = (left.count() + right.count()) / int(
                str(self.spark.conf.get("spark.sql.shuffle.partitions"))
            )
            for strategy in ("plain", "salt", "split-hot-keys"):
                with self.apply_settings(settings):
                    advice = self.client.advise(left, right, "key", "left", strategy=strategy, show=False)
                    run = execute_frame(unskew.apply(advice.plan, left, right, stable=True))
                rows, predicted_rows = (
                    run.tasks.find_heaviest_task_rows(),
                    advice.message.heaviest_task_rows.after,
                )
                line_count = len(advice.spark_sql.splitlines())
                yield [
                    name,
                    strategy,
                    f"{rows:,}",
                    f"{rows / mean_rows:.2f}x",
                    f"{predicted_rows:,}",
                    str(line_count),
                ]

    def measure_planning(self) -> Iterator[list[str]]:
        """Yields table rows with the Spark job count, task CPU seconds and makespan of STAR's plain query,
        its planning by `client.join` and its planned query, with Spark's default settings.
        """
        for _ in range(self.runs):  # only the last run is reported, when the JVM is warm
            plain = execute_frame(STAR.build_query(self.read_table, run_plain_join)).tasks
            tables = {name: self.read_table(name) for name in (STAR.fact, *STAR.dimensions.values())}
            with record_tasks(self.spark) as planning:
                query = STAR.build_query(tables.__getitem__, self.create_planned_join())
        for name, tasks in {
            "plain job": plain,
            "planning": planning,
            "planned job": execute_frame(query).tasks,
        }.items():
            cpu_seconds = tasks.sum_cpu_seconds()
            yield [
                name,
                str(tasks.job_count),
                f"{cpu_seconds:.1f}",
                f"{cpu_seconds / plain.sum_cpu_seconds():.2f}x",
                f"{tasks.compute_makespan(SLOT_COUNT):.2f}",
            ]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--runs", type=int, default=2, help="the number of runs of each plan")
    parser.add_argument("parts", nargs="*", help="scenario names, balance or planning; by default, all")
    args = parser.parse_args()
    parts = args.parts or [*SCENARIOS, "balance", "planning"]
    os.environ["UNSKEW_BINARY"] = str(args.unskew)
    spark = start_spark({"spark.default.parallelism": SLOT_COUNT})
    benchmark = Benchmark(spark, args.data, args.runs)
    execute_frame(SCENARIOS["zipf"].build_query(benchmark.read_table, run_plain_join))  # warms up the JIT
    if names := [name for name in SCENARIOS if name in parts]:
        benchmark.compare_plans_with_aqe(names)
    if "balance" in parts:
        header = ["table", "plan", "heaviest task's rows", "over the mean", "predicted", "lines of SQL"]
        print_table("Balance", header, benchmark.measure_balance())
    if "planning" in parts:
        header = ["", "Spark jobs", "task CPU, seconds", "over the plain job", "makespan (a model)"]
        print_table("Planning a star join", header, benchmark.measure_planning())
    spark.stop()


if __name__ == "__main__":
    main()
