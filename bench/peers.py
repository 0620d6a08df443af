"""Times the baseline queries for the TOP most frequent keys on DuckDB and Polars."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import duckdb
import polars as pl
from deltalake import DeltaTable

from timing import measure_best_time

TOP = 20


def format_relation(path: Path) -> str:
    if (path / "_delta_log").is_dir():
        # DuckDB's Delta extension must be downloaded, so the query lists the active files instead.
        return f"read_parquet({DeltaTable(path).file_uris()})"
    return f"read_parquet('{path}/**/*.parquet')" if path.is_dir() else f"'{path}'"


def build_exact_sql(path: Path, key: str) -> str:
    return (
        f"SELECT {key}, count(*) AS n FROM {format_relation(path)} GROUP BY {key} ORDER BY n DESC LIMIT {TOP}"
    )


def build_approximate_sql(path: Path, key: str) -> str:
    aggregates = f"approx_top_k(({key}), {TOP}), approx_count_distinct(({key})), count(*)"
    return f"SELECT {aggregates} FROM {format_relation(path)}"


def scan_with_polars(path: Path) -> pl.LazyFrame:
    if (path / "_delta_log").is_dir():
        return pl.scan_delta(str(path))
    if path.is_dir():
        return pl.scan_parquet(f"{path}/**/*.parquet")
    if path.suffix == ".parquet":
        return pl.scan_parquet(path)
    return pl.scan_ndjson(path) if path.suffix == ".jsonl" else pl.scan_csv(path)


def measure_peers(path: Path, key: str) -> tuple[dict[str, float], int]:
    """Returns each baseline's time in seconds on `path`, and the top non-NULL `key`'s row
    count.

    Each query runs once, and twice more if its time is below 1.5 times the minimum.
    """
    largest: list[int] = []

    def run_exact_query() -> None:
        with duckdb.connect() as db:
            largest[:] = [row[-1] for row in db.sql(build_exact_sql(path, key)).fetchall() if None not in row]

    def run_approximate_query() -> None:
        with duckdb.connect() as db:
            db.sql(build_approximate_sql(path, key)).fetchall()

    def create_polars_query(engine: Literal["streaming", "in-memory"]) -> Callable[[], object]:
        return lambda: (
            scan_with_polars(path).group_by(key.split(",")).len().top_k(TOP, by="len").collect(engine=engine)
        )

    queries = {
        "exact": run_exact_query,
        "approximate": run_approximate_query,
        "streaming": create_polars_query("streaming"),
        "in-memory": create_polars_query("in-memory"),
    }
    connect = measure_best_time(3, lambda: duckdb.connect().close())
    seconds = {name: measure_best_time(1, query) for name, query in queries.items()}
    for name, query in queries.items():
        if seconds[name] < 1.5 * min(seconds.values()):
            seconds[name] = min(seconds[name], measure_best_time(2, query))
    return {
        "DuckDB exact": seconds["exact"] - connect,
        "DuckDB approximate": seconds["approximate"] - connect,
        "Polars": min(seconds["streaming"], seconds["in-memory"]),
    }, largest[0]
