"""Provides helpers that measure the wall time and peak RSS of commands, and print Markdown tables."""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TABLES = ["onehot", "zipf", "uuid", "unique"]


@dataclass
class CommandResult:
    """The wall time in seconds, peak RSS in megabytes and standard output of one command."""

    seconds: float
    megabytes: float
    output: str

    def parse_json(self) -> Any:
        return json.loads(self.output)


def run_command(*args: str | Path) -> CommandResult:
    """Runs the command line `args`, and raises RuntimeError if it fails. The result's
    `megabytes` is 0.
    """
    start = time.perf_counter()
    process = subprocess.run(args, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise RuntimeError(f"{args[:3]} failed: {process.stderr}")
    return CommandResult(seconds, 0, process.stdout)


def measure_best_time(runs: int, function: Callable[[], object]) -> float:
    """Calls `function` `runs` times, and returns the minimum wall time in seconds."""
    best = float("inf")
    for _ in range(runs):
        start = time.perf_counter()
        function()
        best = min(best, time.perf_counter() - start)
    return best


class UnskewCommand:
    """Runs the unskew binary with a temporary registry."""

    def __init__(self, binary: Path) -> None:
        self.binary = binary
        self.directory = tempfile.TemporaryDirectory(prefix="unskew-bench-")
        self.db = Path(self.directory.name) / "registry.db"

    def measure_command(self, *args: str | Path, runs: int = 5, prefix: Sequence[str] = ()) -> CommandResult:
        """Runs unskew with `args` `runs` times, and returns the result of the fastest run.

        `prefix` is a wrapper command such as taskset. One additional run measures the peak
        RSS.
        """
        command: list[str | Path] = [*prefix, self.binary, *args, "--db", self.db, "--json"]
        peak = Path(self.directory.name) / "peak"
        # A forked child's peak RSS would include this process's memory, so GNU time measures it.
        run_command("time", "-f", "%M", "-o", peak, *command)
        best = min((run_command(*command) for _ in range(runs)), key=lambda run: run.seconds)
        best.megabytes = int(peak.read_text()) * 1024 / 1e6
        return best

    @contextlib.contextmanager
    def start_server(self, *data_roots: str | Path) -> Iterator[dict[str, str]]:
        """Runs `unskew serve` on loopback with `data_roots`, and yields its "grpc" address and its "url"."""
        command: list[str | Path] = [self.binary, "serve", "--json", "--exit-with-stdin"]
        command += ["--grpc=127.0.0.1:0", "--http=127.0.0.1:0", f"--db={self.directory.name}/served.db"]
        command += [f"--data-root={root}" for root in data_roots]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
            assert server.stdout
            yield json.loads(server.stdout.readline())

    def measure_profile(
        self, path: Path, key: str = "key", runs: int = 5, prefix: Sequence[str] = ()
    ) -> CommandResult:
        return self.measure_command(
            "profile", path, "--key", key, "--name", path.name, runs=runs, prefix=prefix
        )


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Returns an argument parser with `description` and the --data and --unskew options."""

    def resolve_path(path: str) -> Path:
        return Path(path).resolve()

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=resolve_path, required=True, help="the directory that bench/generate wrote"
    )
    parser.add_argument("--unskew", type=resolve_path, required=True, help="the binary")
    return parser


def get_single_core_prefix() -> list[str]:
    return ["taskset", "-c", str(min(os.sched_getaffinity(0)))]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
