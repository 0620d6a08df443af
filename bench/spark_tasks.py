"""Executes a DataFrame in a local Spark session, and collects each task's CPU time and row counts."""

from __future__ import annotations

import heapq
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import DataFrame, SparkSession


@dataclass(frozen=True)
class Task:
    """The CPU seconds of one Spark task, and the numbers of shuffle rows and input rows that it read."""

    cpu_seconds: float
    shuffle_rows: int
    input_rows: int


@dataclass
class TaskLog:
    """The number of Spark jobs in a `record_tasks` block, and the successful tasks of each executed stage."""

    job_count: int = 0
    stages: list[list[Task]] = field(default_factory=list)

    def sum_cpu_seconds(self) -> float:
        return sum(task.cpu_seconds for stage in self.stages for task in stage)

    def sum_input_rows(self) -> int:
        return sum(task.input_rows for stage in self.stages for task in stage)

    def find_heaviest_task_rows(self) -> int:
        """Returns the maximum number of shuffle rows that one task read."""
        return max((task.shuffle_rows for stage in self.stages for task in stage), default=0)

    def compute_mean_task_rows(self) -> float:
        """Returns the mean `shuffle_rows` per task in the stage that has the maximum `shuffle_rows`."""
        stage = max(self.stages, key=lambda tasks: max(task.shuffle_rows for task in tasks))
        return sum(task.shuffle_rows for task in stage) / len(stage)

    def compute_makespan(self, slot_count: int) -> float:
        """Returns the modeled time, in seconds, to run `self.stages` sequentially on `slot_count` slots.

        Each task runs for its CPU time, and starts in index order on the first free slot. The model
        omits the network and scheduling delays.
        """
        total_seconds = 0.0
        for stage in self.stages:
            finish_times = [0.0] * slot_count
            for task in stage:
                heapq.heapreplace(finish_times, finish_times[0] + task.cpu_seconds)
            total_seconds += max(finish_times)
        return total_seconds


@contextmanager
def record_tasks(spark: SparkSession) -> Iterator[TaskLog]:
    """Yields a TaskLog, and on exit fills it with the Spark jobs that started inside the block.

    `spark` must be a classic session. The jobs of Spark Connect sessions in its JVM are included.
    """
    context: Any = spark.sparkContext
    scala = context._jsc.sc()
    first_job = scala.dagScheduler().numTotalJobs()
    log = TaskLog()
    yield log

    scala.listenerBus().waitUntilEmpty()
    jobs = range(first_job, scala.dagScheduler().numTotalJobs())
    log.job_count = len(jobs)
    store = scala.statusStore()
    mapper = context._jvm.org.apache.spark.status.api.v1.JacksonMessageWriter().mapper()
    stage_ids = {
        stage for job in jobs for stage in json.loads(mapper.writeValueAsString(store.job(job)))["stageIds"]
    }
    for stage_id in sorted(stage_ids):
        tasks = json.loads(mapper.writeValueAsString(store.taskList(stage_id, 0, 1_000_000)))
        tasks.sort(key=lambda task: task["index"])
        if stage := [_parse_task(task["taskMetrics"]) for task in tasks if task["status"] == "SUCCESS"]:
            log.stages.append(stage)


def _parse_task(metrics: dict[str, Any]) -> Task:
    return Task(
        cpu_seconds=(metrics["executorCpuTime"] + metrics["executorDeserializeCpuTime"]) / 1e9,
        shuffle_rows=metrics["shuffleReadMetrics"]["recordsRead"],
        input_rows=metrics["inputMetrics"]["recordsRead"],
    )


@dataclass(frozen=True)
class QueryMetrics:
    """The wall time in seconds, output row count, AQE skew-split flag and tasks of one query execution."""

    seconds: float
    rows: int
    split_by_aqe: bool
    tasks: TaskLog


def execute_frame(frame: DataFrame) -> QueryMetrics:
    """Executes the classic DataFrame `frame` without column pruning, discards its rows and returns
    its QueryMetrics.
    """
    with record_tasks(frame.sparkSession) as tasks:
        start = time.perf_counter()
        query = frame._jdf.queryExecution()
        rows = query.toRdd().count()
        seconds = time.perf_counter() - start
    return QueryMetrics(seconds, rows, "skew=true" in query.executedPlan().toString(), tasks)
