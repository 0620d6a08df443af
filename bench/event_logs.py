"""Times `unskew diagnose` beside DuckDB and through each interface, and prints Markdown tables.

The generated logs repeat the events of the demo's join, with new IDs and times. If UNSKEW_TESTDATA is set,
two public logs are measured too.
"""

import json
import os
import random
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import duckdb
import zstandard

import unskew
from timing import UnskewCommand, create_parser, measure_best_time, print_table, run_command

DEMO_LOG = Path(__file__).parents[1] / "cmd" / "unskew" / "demo_log.zstd"
PUBLIC_LOGS = ["nds_q72_dataproc_2_2", "nds_q88_photon_db_13_3"]
QUANTILES_SQL = """
    SELECT "Stage ID", quantile_cont("Task Metrics"."Executor Run Time", [0.5, 0.95, 1])
    FROM read_json(?, format = 'newline_delimited', maximum_object_size = 67108864, columns = {
      Event: 'VARCHAR', "Stage ID": 'BIGINT', "Task Metrics": 'STRUCT("Executor Run Time" BIGINT)'})
    WHERE Event = 'SparkListenerTaskEnd' GROUP BY ALL"""


def generate_events(stage_count: int, tasks_per_stage: int) -> Iterator[str]:
    """Yields the lines of the demo's log, with its last stage repeated and resized."""
    lines = zstandard.decompress(DEMO_LOG.read_bytes()).decode().splitlines(keepends=True)
    first, last = (
        max(i for i, line in enumerate(lines) if name in line[:50])
        for name in ("StageSubmitted", "StageCompleted")
    )
    task_ends = [line for line in lines[first:last] if "TaskEnd" in line[:50]]
    fields = re.compile(r'"(Stage ID|Task ID|Index|Number of Tasks|Executor CPU Time|Result Size)":\d+')

    def make_template(line: str) -> str:
        return fields.sub(r'"\1":%(\1)d', line.replace("%", "%%"))

    start_template, end_templates = make_template(lines[first + 1]), list(map(make_template, task_ends))
    generator = random.Random(1)
    yield from lines[:first]
    for stage in range(stage_count):
        values = {"Stage ID": 100 + stage, "Number of Tasks": tasks_per_stage}
        yield make_template(lines[first]) % values
        for index in range(tasks_per_stage):
            values |= {"Task ID": 1000 + stage * tasks_per_stage + index, "Index": index}
            values |= {name: generator.randrange(10**8) for name in ("Executor CPU Time", "Result Size")}
            yield start_template % values
            yield end_templates[index % len(end_templates)] % values
        yield make_template(lines[last]) % values
    yield from lines[last + 1 :]


def write_logs(directory: Path) -> dict[str, Path]:
    """Writes the logs that are missing from `directory`, and returns each one's path by its label."""
    directory.mkdir(parents=True, exist_ok=True)
    paths = {}
    for label, name, shape in [
        ("200,000 tasks in 100 stages", "stages.json", (100, 2000)),
        ("the same, as zstd", "stages.json.zst", (100, 2000)),
        ("1M tasks in 500 stages, zstd", "million.json.zst", (500, 2000)),
        ("1M tasks in one stage, zstd", "one_stage.json.zst", (1, 1_000_000)),
    ]:
        paths[label] = path = directory / name
        if not path.exists():
            with zstandard.open(path, "wt") if path.suffix == ".zst" else path.open("w") as file:
                file.writelines(generate_events(*shape))
    for name in PUBLIC_LOGS if "UNSKEW_TESTDATA" in os.environ else []:
        compressed = Path(os.environ["UNSKEW_TESTDATA"], "event-logs", f"{name}.zstd").read_bytes()
        paths[f"{name}, as zstd"] = directory / f"{name}.json.zst"
        paths[f"{name}, as zstd"].write_bytes(compressed)
        paths[name] = directory / f"{name}.json"
        with zstandard.open(paths[f"{name}, as zstd"]) as file:
            paths[name].write_bytes(file.read())
    return paths


def measure_json_bytes(path: Path) -> int:
    with zstandard.open(path) if path.suffix == ".zst" else path.open("rb") as file:
        return sum(map(len, iter(partial(file.read, 1 << 22), b"")))


def compute_quantiles(path: Path) -> None:
    duckdb.connect().execute(QUANTILES_SQL, [str(path)]).fetchall()


def measure_logs(command: UnskewCommand, paths: dict[str, Path]) -> Iterator[list[str]]:
    for label, path in paths.items():
        megabytes = measure_json_bytes(path) / 1e6
        run = command.measure_command("diagnose", path, "--no-profile", runs=3)
        peer_seconds = measure_best_time(3, partial(compute_quantiles, path))
        yield [
            label,
            f"{megabytes:,.0f}",
            f"{run.seconds:.3f}",
            f"{megabytes / run.seconds:,.0f}",
            f"{run.megabytes:.0f}",
            f"{peer_seconds:.3f}",
            f"{peer_seconds / run.seconds:.1f}x",
        ]


def measure_interfaces(command: UnskewCommand, path: Path, addresses: dict[str, str]) -> list[str]:
    diagnose: list[str | Path] = [command.binary, "diagnose", path, "--no-profile"]
    post = ["curl", "-sS", "--fail-with-body", "-X", "POST"]
    route = f"{addresses['url']}/v1/applications"
    with unskew.Client(addresses["grpc"]) as client:
        calls: list[Callable[[], object]] = [
            partial(run_command, *diagnose, "--db", command.db),
            partial(run_command, *diagnose, "--server", addresses["grpc"]),
            partial(run_command, *diagnose, "--server", addresses["grpc"], "--upload"),
            partial(
                run_command,
                *post,
                "--json",
                json.dumps({"log": str(path), "noProfile": True}),
                f"{route}:diagnose",
            ),
            partial(run_command, *post, "-T", path, f"{route}:upload?noProfile=true"),
            partial(client.diagnose, path, no_profile=True, show=False),
        ]
        return [f"{measure_best_time(3, call):.3f}" for call in calls]


def main() -> None:
    args = create_parser(__doc__).parse_args()
    command, paths = UnskewCommand(args.unskew), write_logs(args.data / "event_logs")
    header = ["log", "MB of JSON", "seconds", "MB/s", "peak MB", "DuckDB", "ratio"]
    print_table("Reading event logs", header, measure_logs(command, paths))
    small = args.data / "event_logs" / DEMO_LOG.name
    small.write_bytes(DEMO_LOG.read_bytes())
    logs = {"the demo's, 214 tasks": small} | dict(list(paths.items())[:2])
    with command.start_server(args.data) as addresses:
        print_table(
            "Diagnosing through each interface (seconds)",
            ["log", "command line", "with --server", "--upload", "REST", "REST upload", "Python upload"],
            ([label, *measure_interfaces(command, path, addresses)] for label, path in logs.items()),
        )


if __name__ == "__main__":
    main()
