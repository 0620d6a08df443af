"""Writes the tables of differential_test.go with Spark. Each write_ function writes to
`directory`.
"""

from pathlib import Path
from shutil import copy

ROW_COUNT = 60


def build_cycle_sql(data_type, *literals):
    """Returns a SQL expression that cycles through NULL and `literals`, cast to `data_type`,
    by row id.
    """
    values = ", ".join(f"CAST({literal} AS {data_type})" for literal in ("NULL", *literals))
    return f"element_at(array({values}), CAST(id % {len(literals) + 1} + 1 AS INT))"


# DAYS covers the edge cases of calendar rebasing: 1582-10-10 does not exist in the hybrid
# Julian/Gregorian calendar, and 1500-02-28 precedes a leap day that only that calendar has.
DAYS = ["0001-01-01", "1500-02-28", "1500-03-01", "1582-10-04", "1582-10-10", "1582-10-15", "9999-12-31"]
TEMPORAL = {
    "date": build_cycle_sql("DATE", *(f"'{day}'" for day in DAYS)),
    "timestamp": build_cycle_sql(
        "TIMESTAMP", "'1969-12-31 23:59:59.999'", *(f"'{day} 23:30:00.5'" for day in DAYS)
    ),
    "local": build_cycle_sql("TIMESTAMP_NTZ", "'0001-01-01 00:00:00'", "'2026-03-29 02:30:00.000001'"),
}
SCALARS = TEMPORAL | {
    "tiny": build_cycle_sql("TINYINT", "-128", "127"),
    "small": build_cycle_sql("SMALLINT", "-32768", "32767"),
    "int": build_cycle_sql("INT", "-2147483648", "0", "2147483647"),
    "big": build_cycle_sql("BIGINT", "-9223372036854775808", "9007199254740992", "9007199254740993"),
    "float": build_cycle_sql("FLOAT", "0.1", "'NaN'", "'-0.0'", "0", "'Infinity'"),
    "double": build_cycle_sql("DOUBLE", "0.1", "'NaN'", "'-0.0'", "0", "1e300"),
    "decimal9": build_cycle_sql("DECIMAL(9,2)", "-1234567.89", "0.10"),
    "decimal18": build_cycle_sql("DECIMAL(18,4)", "-12345678901234.5678", "1"),
    "decimal38": build_cycle_sql("DECIMAL(38,10)", "-1234567890123456789012345678.0123456789", "1"),
    "text": build_cycle_sql("STRING", "''", "'a'", "'A'", "'a '", "'東京'"),
    "binary": build_cycle_sql("BINARY", "''", "X'00FF'", "'text'"),
    "flag": build_cycle_sql("BOOLEAN", "true", "false"),
}
# PAYLOADS defines columns whose types are unsupported as keys. A join must preserve their
# values.
PAYLOADS = {
    "months": "make_ym_interval(CAST(id AS INT), 1)",
    "duration": "make_dt_interval(CAST(id AS INT), 1, 2, 3.5)",
    "collated": "concat('Name ', id) COLLATE UTF8_LCASE",
    "variant": """if(id % 5 = 0, NULL, parse_json(concat('{"a": [', id, ', 1.50, "x"], "b": null}')))""",
}
NESTED = {
    "s": f"if(id % 7 = 0, NULL, named_struct('day', {TEMPORAL['date']}, "
    f"'inner', if(id % 5 = 0, NULL, named_struct('k', {SCALARS['text']}, 'list', array(id)))))",
    "list": f"CASE id % 4 WHEN 0 THEN NULL WHEN 1 THEN array() ELSE array({TEMPORAL['timestamp']}, NULL) END",
    "singletons": "array(named_struct('x', id))",
    "grid": "array(array(id, id), array())",
    "lookup": f"map('a', array(named_struct('day', {TEMPORAL['date']})), 'b', NULL)",
    "by_day": f"map(coalesce({TEMPORAL['date']}, DATE '2026-01-01'), id)",
}


def generate_rows(spark, columns):
    expressions = (f"{sql} AS `{name}`" for name, sql in columns.items())
    return spark.range(0, ROW_COUNT, 1, 2).selectExpr("id", *expressions)


def write_scalars(spark, directory):
    generate_rows(spark, SCALARS | PAYLOADS).write.parquet(directory)


def write_nested_table(spark, directory):
    generate_rows(spark, TEMPORAL | NESTED).write.parquet(directory)


def write_both_calendars(spark, directory):
    for mode in ("LEGACY", "CORRECTED"):
        for setting in ("datetimeRebaseModeInWrite", "int96RebaseModeInWrite"):
            spark.conf.set(f"spark.sql.parquet.{setting}", mode)
        generate_rows(spark, TEMPORAL | NESTED).write.mode("append").parquet(directory)


def write_partitioned_table(spark, directory):
    columns = {
        "year": build_cycle_sql("INT", "-1", "2026"),
        "region": build_cycle_sql("STRING", "'a/b=c%'", "'東京 x'", "'007x'"),
        "day": build_cycle_sql("DATE", "'2026-03-01'"),
        "text": SCALARS["text"],
    }
    generate_rows(spark, columns).write.partitionBy("year", "region", "day").parquet(directory)


def write_table_with_subdirectory(spark, directory):
    generate_rows(spark, {"text": SCALARS["text"]}).write.parquet(directory)
    generate_rows(spark, {"text": "'backup'"}).write.parquet(f"{directory}/backup")


def write_evolved_table(spark, directory):
    """Writes two batches to `directory` whose columns and nested fields differ in presence and
    order.
    """
    for columns in (
        {
            "dropped": SCALARS["int"],
            "s": "named_struct('a', id % 2)",
            "items": "array(named_struct('x', id))",
        },
        {
            "items": "array(named_struct('y', 'new', 'x', id))",
            "added": SCALARS["text"],
            "s": "named_struct('b', id % 3, 'a', id % 4)",
            "tags": "map('k', id)",
        },
    ):
        generate_rows(spark, columns).write.mode("append").parquet(directory)


def write_streaming_sink(spark, directory):
    """Streams four batches to a file sink at `directory`, which compacts its metadata log
    once.

    It then adds a data file that is absent from the log.
    """
    source = f"{directory}-source"
    rows = generate_rows(spark, {"text": SCALARS["text"]})
    rows.repartition(4).write.parquet(source)
    batches = spark.readStream.schema(rows.schema).option("maxFilesPerTrigger", 1).parquet(source)
    sink = batches.writeStream.option("checkpointLocation", f"{directory}-checkpoint")
    sink.trigger(availableNow=True).start(directory).awaitTermination()
    assert list(Path(directory).glob("_spark_metadata/*.compact"))
    copy(next(Path(source).glob("*.parquet")), f"{directory}/part-uncommitted.parquet")
