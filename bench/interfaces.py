"""Times profile, advise and join through the CLI, gRPC and REST, and prints a Markdown table."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import UnskewCommand, create_parser, measure_best_time, print_table, run_command


def measure_interfaces(
    unskew: UnskewCommand, data: Path, out: Path, addresses: dict[str, str]
) -> Iterator[list[str]]:
    def time_command(*args: str | Path, runs: int = 3) -> str:
        return f"{measure_best_time(runs, partial(run_command, *args)):.3f}"

    def time_cli(*args: str | Path, runs: int = 3) -> list[str]:
        targets: list[list[str | Path]] = [["--db", unskew.db], ["--server", addresses["grpc"]]]
        return [time_command(unskew.binary, *args, *target, runs=runs) for target in targets]

    def time_post_request(route: str, *args: str | Path) -> str:
        return time_command(
            "curl", "-sS", "--fail-with-body", "-X", "POST", *args, f"{addresses['url']}/v1/{route}"
        )

    for size, directory in (("10,000", data / "small"), ("20M", data)):
        for path in (directory / "zipf.parquet", directory / "zipf.csv"):
            profile: list[str | Path] = ["profile", path, "--key", "key", "--name", "t"]
            upload_time = time_command(unskew.binary, *profile, "--upload", "--server", addresses["grpc"])
            yield [
                f"profile {path.name}",
                size,
                *time_cli(*profile),
                upload_time,
                time_post_request("tables/t:upload?key=key", "-T", path),
            ]
        left, right = directory / "zipf.parquet", directory / "zipf_dim.parquet"
        request = json.dumps({"left": {"table": str(left)}, "right": {"table": str(right)}, "on": ["key"]})
        advise = time_cli("advise", left, right, "--on", "key")
        yield [
            "advise, from the files",
            size,
            *advise,
            "",
            time_post_request("joins:advise", "--json", request),
        ]
        join = time_cli(
            "join", left, right, "--on", "key", "--out", out / "out.parquet", "--overwrite", runs=1
        )
        yield ["join", size, *join, "", ""]


def main() -> None:
    args = create_parser(__doc__).parse_args()
    unskew = UnskewCommand(args.unskew)
    with tempfile.TemporaryDirectory() as directory, unskew.start_server(args.data, directory) as addresses:
        header = ["work", "rows", "command line", "with --server", "sent over gRPC", "REST, by curl"]
        print_table(
            "Each way in (seconds)", header, measure_interfaces(unskew, args.data, Path(directory), addresses)
        )


if __name__ == "__main__":
    main()
