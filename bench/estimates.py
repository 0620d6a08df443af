"""Prints a Markdown table of the relative error of outputRows.estimate against DuckDB's join row counts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from timing import UnskewCommand, create_parser, print_table, run_command

TABLES = ["onehot", "zipf"]


def get_input_paths(data: Path, name: str) -> list[Path]:
    return [data / f"{name}.parquet", data / f"{name}_dim.parquet"]


def request_advice(unskew: UnskewCommand, *args: str | Path) -> Any:
    return run_command(
        unskew.binary, "advise", *args, "--on", "key", "--db", unskew.db, "--json"
    ).parse_json()


def measure_estimates(unskew: UnskewCommand, data: Path) -> Iterator[list[str]]:
    for name in TABLES:
        left, right = get_input_paths(data, name)
        for path in (left, right):
            unskew.measure_profile(path, runs=1)
        for how in ("inner", "left", "right", "full", "semi", "anti"):
            query = f"SELECT count(*) FROM '{left}' {how} JOIN '{right}' USING (key)"
            actual_rows = duckdb.sql(query).fetchall()[0][0]
            errors = []
            for flags in ([], ["--stored-only"]):
                output = request_advice(unskew, left.name, right.name, "--type", how, *flags)["outputRows"]
                if not int(output["min"]) <= actual_rows <= int(output["max"]):
                    raise RuntimeError(f"{name}, {how}: {actual_rows} rows is outside {output}")
                errors.append(f"{int(output['estimate']) / max(actual_rows, 1) - 1:+.2%}")
            yield [name, how, f"{actual_rows:,}", *errors]


def main() -> None:
    args = create_parser(__doc__).parse_args()
    header = ["table", "join", "rows", "error", "error, from stored profiles alone"]
    print_table("Output estimates", header, measure_estimates(UnskewCommand(args.unskew), args.data))


if __name__ == "__main__":
    main()
