"""Compares the wall time of the unskew CLI with DuckDB, Polars and Spark, and prints Markdown tables."""

import shutil
import statistics
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
from deltalake import write_deltalake
from pyspark.sql import SparkSession
from pyspark.sql import functions as f

import peers
from timing import (
    TABLES,
    UnskewCommand,
    create_parser,
    get_single_core_prefix,
    measure_best_time,
    print_table,
    run_command,
)

BASE = [f"{name}.{extension}" for extension in ("parquet", "csv") for name in TABLES]
VARIANTS = [
    *(f"{name}.parquet" for name in ("sorted", "late-burst", "composite", "decimal", "date", "long-text")),
    *(f"{name}.parquet" for name in ("mostly-null", "one-row-group", "zstd-v2")),
    *("small-files", "by-spark", "delta", "100-columns.csv", "quoted.csv", "zipf.csv.gz", "zipf.jsonl"),
]


def start_spark(extra_settings: Mapping[str, int] | None = None) -> SparkSession:
    settings: dict[str, bool | float | int | str | None] = {
        "spark.driver.memory": "8g",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        **(extra_settings or {}),
    }
    session = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    return session


def write_variant_tables(data: Path) -> None:
    """Writes copies of `data`/zipf.parquet with pyarrow, delta-rs and Spark, unless they
    exist.
    """
    zipf = data / "zipf.parquet"
    if not (data / "zstd-v2.parquet").exists():
        pq.write_table(
            pq.read_table(zipf), data / "zstd-v2.parquet", compression="zstd", data_page_version="2.0"
        )
    if not (data / "delta").exists():
        write_deltalake(data / "delta", pq.read_table(zipf))
    if not (data / "by-spark").exists():
        spark = start_spark()
        spark.read.parquet(str(zipf)).write.parquet(str(data / "by-spark"))
        spark.stop()


def compare_scans(unskew: UnskewCommand, data: Path, title: str, names: list[str]) -> None:
    ratios = []

    def generate_table_rows() -> Iterator[list[str]]:
        for name in names:
            key = "key,key2" if name.startswith("composite") else "key"
            unskew_result = unskew.measure_profile(data / name, key)
            peer_seconds, largest = peers.measure_peers(data / name, key)
            profile = unskew_result.parse_json()["profiles"][0]
            top = [(int(hot["minRows"]), int(hot["maxRows"])) for hot in profile["hotKeys"][:1]]
            if largest >= 0.005 * int(profile["rows"]) and not (top and top[0][0] <= largest <= top[0][1]):
                raise RuntimeError(
                    f"{name}: the largest key has {largest} rows, and unskew reports the bounds {top}"
                )
            ratios.append(min(peer_seconds.values()) / unskew_result.seconds)
            times = [f"{seconds:.3f}" for seconds in (unskew_result.seconds, *peer_seconds.values())]
            yield [name, *times, f"{ratios[-1]:.1f}x", f"{unskew_result.megabytes:.0f}"]

    print_table(
        title,
        ["table", "unskew", "DuckDB exact", "DuckDB approximate", "Polars", "speed", "MB"],
        generate_table_rows(),
    )
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x; least {min(ratios):.1f}x.")


def benchmark_base_tables(unskew: UnskewCommand, data: Path) -> None:
    compare_scans(unskew, data, "Profile, base tables (seconds)", BASE)


def benchmark_variant_tables(unskew: UnskewCommand, data: Path) -> None:
    write_variant_tables(data)
    compare_scans(unskew, data, "Profile, other shapes (seconds)", VARIANTS)


def benchmark_scaling(unskew: UnskewCommand, data: Path) -> None:
    def measure_row_scaling() -> Iterator[list[str]]:
        for large in sorted((data / "large").glob("*.parquet")):
            small = unskew.measure_profile(data / large.name)
            big = unskew.measure_profile(large, runs=2)
            yield [
                large.name,
                f"{small.seconds:.3f} s, {small.megabytes:.0f} MB",
                f"{big.seconds:.3f} s, {big.megabytes:.0f} MB",
                f"{big.seconds / small.seconds:.1f}x",
                f"{big.megabytes / small.megabytes:.2f}x",
            ]

    def measure_core_scaling() -> Iterator[list[str]]:
        for name in [*BASE, "one-row-group.parquet"]:
            one_core = unskew.measure_profile(data / name, prefix=get_single_core_prefix())
            all_cores = unskew.measure_profile(data / name)
            yield [
                name,
                f"{one_core.seconds:.3f}",
                f"{all_cores.seconds:.3f}",
                f"{one_core.seconds / all_cores.seconds:.2f}x",
            ]

    print_table(
        "Ten times the rows", ["table", "as above", "ten times", "time", "memory"], measure_row_scaling()
    )
    print_table("Cores (seconds)", ["table", "one core", "all cores", "speed"], measure_core_scaling())


def benchmark_small_tables(unskew: UnskewCommand, data: Path) -> None:
    def generate_table_rows() -> Iterator[list[str]]:
        for name in BASE:
            path = data / "small" / name
            unskew_seconds = unskew.measure_profile(path, runs=20).seconds
            peer_seconds = min(
                run_command("duckdb", "-c", peers.build_exact_sql(path, "key")).seconds for _ in range(20)
            )
            yield [
                name,
                f"{1000 * unskew_seconds:.1f}",
                f"{1000 * peer_seconds:.1f}",
                f"{unskew_seconds / peer_seconds:.2f}x",
            ]

    print_table(
        "10,000 rows (milliseconds)",
        ["table", "unskew", "DuckDB command line", "time"],
        generate_table_rows(),
    )


def benchmark_advice(unskew: UnskewCommand, data: Path) -> None:
    scan = unskew.measure_profile(data / "onehot.parquet").seconds

    def generate_table_rows() -> Iterator[list[str]]:
        for name in ("onehot", "zipf"):
            sides = [f"{name}.parquet", f"{name}_dim.parquet"]
            for side in sides:
                unskew.measure_profile(data / side, runs=1)
            args = ["advise", *sides, "--on", "key", "--type", "left"]
            stored = unskew.measure_command(*args, "--stored-only").seconds
            exact = unskew.measure_command(*args).seconds
            yield [name, *(f"{seconds:.3f}" for seconds in (stored, exact, scan))]

    print_table(
        "Advice (seconds)",
        ["join", "stored profiles", "with exact matching row counts", "profiling onehot"],
        generate_table_rows(),
    )


def compare_times_with_spark(unskew: UnskewCommand, data: Path) -> None:
    """Prints the wall time of `unskew profile` and Spark's GROUP BY on TABLES in `data`, and of a left
    join of zipf to zipf_dim on unskew, Spark and DuckDB.
    """
    sides = [data / "zipf.parquet", data / "zipf_dim.parquet"]
    join: list[str | Path] = [*sides, "--on", "key", "--type", "left", "--strategy", "salt"]
    scratch = Path(tempfile.mkdtemp(prefix="unskew-bench-"))
    unskew_seconds = {name: unskew.measure_profile(data / f"{name}.parquet").seconds for name in TABLES}
    verified = unskew.measure_command(
        "join", *join, "--out", scratch / "ours.parquet", "--overwrite", runs=2
    ).seconds
    plain_sql = f"COPY (FROM '{sides[0]}' LEFT JOIN '{sides[1]}' USING (key)) TO '{scratch}/plain.parquet'"
    plain = measure_best_time(
        2, lambda: duckdb.connect(config={"preserve_insertion_order": False}).sql(plain_sql)
    )
    salted_sql = unskew.measure_command("advise", *join, runs=1).parse_json()["sparkSql"]

    spark = start_spark()

    def measure_group_by(name: str) -> list[str]:
        top = (
            spark.read.parquet(str(data / f"{name}.parquet")).groupBy("key").count().orderBy(f.desc("count"))
        )
        peer_seconds = measure_best_time(2, lambda: top.limit(peers.TOP).collect())
        return [
            name,
            f"{unskew_seconds[name]:.3f}",
            f"{peer_seconds:.2f}",
            f"{peer_seconds / unskew_seconds[name]:.0f}x",
        ]

    print_table(
        "Beside Spark's GROUP BY (seconds)",
        ["table", "unskew", "Spark", "speed"],
        map(measure_group_by, TABLES),
    )
    for side in sides:
        spark.read.parquet(str(side)).createOrReplaceTempView(side.stem)
    salted = measure_best_time(
        2, lambda: spark.sql(salted_sql).write.mode("overwrite").parquet(str(scratch / "spark"))
    )
    spark.stop()
    shutil.rmtree(scratch)
    print_table(
        "A left join of zipf to its dimension, to Parquet (seconds)",
        ["unskew: salted, verified", "Spark: salted", "speed", "DuckDB: plain", "time"],
        [
            [
                f"{verified:.2f}",
                f"{salted:.2f}",
                f"{salted / verified:.1f}x",
                f"{plain:.2f}",
                f"{verified / plain:.1f}x",
            ]
        ],
    )


def main() -> None:
    parts = {
        "base": benchmark_base_tables,
        "variants": benchmark_variant_tables,
        "scale": benchmark_scaling,
        "small": benchmark_small_tables,
        "advice": benchmark_advice,
        "beside_spark": compare_times_with_spark,
    }
    parser = create_parser(__doc__)
    parser.add_argument("part", choices=parts)
    args = parser.parse_args()
    parts[args.part](UnskewCommand(args.unskew), args.data)


if __name__ == "__main__":
    main()
