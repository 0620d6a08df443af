"""Writes one table to the directory argv[1] as Parquet, CSV, Arrow, JSON Lines and Delta, and prints
the row count of each non-NULL value of the KEYS columns as JSON.
"""

import collections
import datetime
import decimal
import json
import random
import sys
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq

ROWS = 60_000
KEYS = ["integer", "text", "date", "boolean", "decimal"]


def format_value(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def main(directory):
    generator = random.Random(1)

    def generate_column(convert):
        return [
            None if generator.random() < 0.03 else convert(int(generator.paretovariate(0.8)) % 500)
            for _ in range(ROWS)
        ]

    table = pa.table(
        {
            "part": [row % 3 for row in range(ROWS)],
            "integer": generate_column(lambda n: 9007199254740992 + n),
            "text": generate_column(lambda n: f'é "{n}",\n' if n % 2 else f"0{n}"),
            "date": generate_column(lambda n: datetime.date(1969, 12, 25) + datetime.timedelta(n)),
            "boolean": generate_column(lambda n: n > 1),
            "decimal": pa.array(
                generate_column(lambda n: decimal.Decimal(25 * n - 100).scaleb(-2)), pa.decimal128(12, 2)
            ),
            "padding": [generator.randbytes(100).hex() for _ in range(ROWS)],
        }
    )
    pq.write_table(table, directory / "t.parquet", row_group_size=7_000)
    pq.write_to_dataset(table, directory / "partitioned", partition_cols=["part"])
    pyarrow.csv.write_csv(table, directory / "t.csv")
    pyarrow.feather.write_feather(table, directory / "t.arrow", chunksize=25_000)
    with (directory / "t.jsonl").open("w") as lines:
        lines.writelines(json.dumps(row, default=str) + "\n" for row in table.to_pylist())

    # The Delta table has a partition (part = 7) that is in the checkpoint and is deleted by a
    # later commit. Its data file remains in the directory, and must not be counted.
    extra = table.slice(0, 100).set_column(0, "part", pa.array([7] * 100))
    deltalake.write_deltalake(directory / "delta", pa.concat_tables([table, extra]), partition_by=["part"])
    deltalake.DeltaTable(directory / "delta").create_checkpoint()
    deltalake.DeltaTable(directory / "delta").delete("part = 7")
    (directory / "delta/_delta_log/00000000000000000000.json").unlink()

    expected_counts = {
        key: collections.Counter(format_value(v) for v in table[key].to_pylist() if v is not None)
        for key in KEYS
    }
    json.dump(expected_counts, sys.stdout)


main(Path(sys.argv[1]))
