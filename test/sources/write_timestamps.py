"""Writes TIMES as INT64 Parquet, INT96 Parquet and Delta, and prints them in DuckDB's CSV
format.
"""

import json
import sys
from datetime import datetime
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq

TIMES = ["0001-01-01 00:00:00", "1969-12-31 23:59:59.999999", "9999-12-31 23:59:59.999999"]

directory = Path(sys.argv[1])
table = pa.table({"at": pa.array(map(datetime.fromisoformat, TIMES), pa.timestamp("us", "UTC"))})
pq.write_table(table, directory / "int64.parquet")
pq.write_table(table, directory / "int96.parquet", use_deprecated_int96_timestamps=True)

# Only the Delta log marks this column as UTC-adjusted; the data file is rewritten without a time zone.
deltalake.write_deltalake(directory / "delta", table)
(data,) = (directory / "delta").glob("*.parquet")
size = data.stat().st_size
pq.write_table(table.cast(pa.schema({"at": pa.timestamp("us")})), data)
(log,) = (directory / "delta/_delta_log").glob("*.json")
log.write_text(log.read_text().replace(f'"size":{size}', f'"size":{data.stat().st_size}'))

json.dump([f"{time}+00" for time in TIMES], sys.stdout)
