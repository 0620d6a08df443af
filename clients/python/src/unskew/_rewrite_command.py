"""Implements `unskew rewrite`, which fixes the skewed joins in a .sql file."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

from unskew._client import Client
from unskew._errors import Error, JoinWarning
from unskew._frames import list_spark_errors

_EXIT_ERROR = 1
_EXIT_CHANGED = 9  # as for the findings of `unskew diagnose`


def _parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="unskew rewrite",
        description="Prints a diff that fixes the skewed joins in a Spark SQL file. It runs no write.",
    )
    add = parser.add_argument
    add("file", type=Path, help="a UTF-8 file of statements, separated by semicolons")
    add(
        "--spark",
        metavar="sc://HOST",
        default=os.environ.get("UNSKEW_SPARK"),
        help="Spark Connect; by default, a local session",
    )
    add(
        "--table",
        metavar="NAME=PATH",
        action="append",
        default=[],
        help="read the Parquet at PATH as the table NAME",
    )
    add("--conf", metavar="NAME=VALUE", action="append", default=[], help="a setting of the Spark session")
    add("--server", metavar="HOST:PORT", help="the unskew server that has the stored profiles")
    add("--db", help="the registry file, if there is no server")
    add("--broadcast-limit", metavar="SIZE", help="the most to broadcast; by default, 200MB")
    add("--stable", action="store_true", help="every read of a table or subquery returns the same rows")
    add("--verify", action="store_true", help="run both forms of each query, and compare their rows")
    add("--fail-on-changes", action="store_true", help=f"exit with {_EXIT_CHANGED} if a join is changed")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--sql", action="store_true", help="print the new text in place of the diff")
    output.add_argument("--in-place", action="store_true", help="also replace the file")
    options = parser.parse_args(arguments)
    for pair in options.table + options.conf:
        if "=" not in pair:
            parser.error(f"{pair!r} has no =")
    return options


def run_command(arguments: Sequence[str]) -> int:
    """Runs the command with `arguments`, and returns its exit code."""
    options = _parse_arguments(arguments)
    try:
        errors: tuple[type[Exception], ...] = (Error, OSError, *list_spark_errors())
    except ImportError:
        print("unskew: rewrite requires PySpark; install unskew[spark,sql]", file=sys.stderr)
        return _EXIT_ERROR
    try:
        return _rewrite_file(options)
    except UnicodeDecodeError as error:
        print(f"unskew: {options.file} is not UTF-8: {error}", file=sys.stderr)
    except errors as error:
        print(f"unskew: {error}", file=sys.stderr)
    return _EXIT_ERROR


def _rewrite_file(options: argparse.Namespace) -> int:
    from pyspark.sql import SparkSession

    path: Path = options.file
    text = path.read_bytes().decode()
    builder = SparkSession.builder.config(map=dict(pair.split("=", 1) for pair in options.conf))
    spark = (builder.remote(options.spark) if options.spark else builder).getOrCreate()
    for name, location in (pair.split("=", 1) for pair in options.table):
        spark.read.parquet(location).createOrReplaceTempView(name)
    with Client(options.server, db=options.db) as client, warnings.catch_warnings():
        warnings.simplefilter("ignore", JoinWarning)  # the notes are printed below
        rewrite = client.rewrite(
            spark,
            text,
            stable=options.stable,
            broadcast_limit=options.broadcast_limit,
            verify=options.verify,
            fallback=False,
        )
    for item in [*rewrite.changes, *rewrite.notes] or ["no join is skewed"]:
        print(f"{path}: {item}", file=sys.stderr)
    sys.stdout.buffer.write((rewrite.sql if options.sql else rewrite.format_diff(str(path))).encode())
    if options.in_place and rewrite.changes:
        target = path.resolve()
        with tempfile.NamedTemporaryFile(dir=target.parent, delete=False) as file:
            file.write(rewrite.sql.encode())
        Path(file.name).chmod(target.stat().st_mode)
        Path(file.name).replace(target)
    return _EXIT_CHANGED if options.fail_on_changes and rewrite.changes else 0
