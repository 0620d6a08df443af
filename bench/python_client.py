"""Compares the Python client's upload throughput (rows/s) to unskew and to a server that discards the
rows, and measures its call latency in milliseconds.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

import unskew
from timing import TABLES, measure_best_time, print_table


@contextmanager
def start_server(api: Path, role: str) -> Iterator[unskew.Client]:
    with tempfile.TemporaryDirectory() as root:
        command: list[str | Path] = [api, "-serve", role, "-root", root]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            assert server.stdout
            with unskew.Client(json.loads(server.stdout.readline())["grpc"]) as client:
                yield client


def measure_stream_throughput(
    client: unskew.Client, discard_client: unskew.Client, data: Path
) -> Iterator[list[str]]:
    for name in TABLES:
        rows = pq.read_table(data / f"{name}.parquet")
        a, b = (
            measure_best_time(5, partial(target.profile, rows, table=name, key="key"))
            for target in (client, discard_client)
        )
        if client.get_profile(name, "key").rows != rows.num_rows:
            raise RuntimeError(f"{name}: not every row was counted")
        yield [name, *(f"{rows.num_rows / 1e6 / seconds:.0f}" for seconds in (a, b)), f"{b / a:.2f}"]


def measure_call_latencies(client: unskew.Client, data: Path) -> Iterator[list[str]]:
    small = pq.read_table(data / "small" / "zipf.parquet")
    client.profile(pq.read_table(data / "onehot_dim.parquet"), table="onehot_dim", key="key")
    calls: dict[str, Callable[[], object]] = {
        "profile, 10,000 rows": partial(client.profile, small, table="small", key="key"),
        "hot_keys": partial(client.hot_keys, "zipf", "key"),
        "advise, stored profiles": partial(client.advise, "onehot", "onehot_dim", "key", "left"),
    }
    for name, call in calls.items():
        yield [name, f"{1000 * measure_best_time(20, call):.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the directory that bench/generate wrote")
    parser.add_argument(
        "--api", type=Path, required=True, help="the binary of bench/api, which has the servers"
    )
    args = parser.parse_args()
    with start_server(args.api, "real") as client, start_server(args.api, "discard") as discard_client:
        header = ["table", "unskew", "a server that discards them", "ratio"]
        print_table(
            "Arrow rows from Python (millions a second)",
            header,
            measure_stream_throughput(client, discard_client, args.data),
        )
        print_table(
            "Calls from Python (milliseconds)", ["call", "time"], measure_call_latencies(client, args.data)
        )


if __name__ == "__main__":
    main()
