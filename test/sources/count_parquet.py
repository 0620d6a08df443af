"""Prints, as JSON, pyarrow's NULL and value counts for the scalar columns of the Parquet files
in argv.
"""

import collections
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types


def count_values(column):
    if not any(
        predicate(column.type)
        for predicate in (
            *(types.is_integer, types.is_floating, types.is_decimal, types.is_boolean, types.is_date),
            *(types.is_timestamp, types.is_string, types.is_binary, types.is_fixed_size_binary),
        )
    ):
        return None
    values = (column.cast(pa.int64()) if types.is_timestamp(column.type) else column).drop_null().to_pylist()
    frequencies = collections.Counter("NaN" if value != value else value for value in values)
    return {"nulls": column.null_count, "counts": sorted(frequencies.values(), reverse=True)}


def count_columns(path):
    file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us")
    counts_by_column = {
        name: count_values(file.read([name]).column(0)) for name in file.schema_arrow.names if "." not in name
    }
    return {name: counts for name, counts in counts_by_column.items() if counts}


counts_by_path = {}
for path in sys.argv[1:]:
    try:
        counts_by_path[path] = count_columns(path)
    except (pa.ArrowException, OSError) as error:
        print(f"pyarrow cannot read {path}: {error}", file=sys.stderr)
json.dump(counts_by_path, sys.stdout)
