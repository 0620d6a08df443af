"""Asserts that unskew's profiles and joins equal Spark's results for the same Parquet files."""

from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType


def read_table(spark, directory):
    return spark.read.option("mergeSchema", "true").parquet(directory)


def assert_equal(description, actual, expected):
    assert actual == expected, f"{description}: actual {actual}, expected {expected}"


def assert_profiles(table, profiles):
    """Checks `profiles` against Spark's counts on `table`. Every key must repeat, so that all
    are hot.
    """
    aggregates = []
    actual = {}
    for profile in profiles:
        name = profile["keyColumns"][0]
        column, data_type = F.col(name), table.select(name).schema[0].dataType
        counts = {
            "rows": (profile["rows"], F.count("*")),
            "NULL rows": (profile["nullRows"], F.count_if(column.isNull())),
            "rows of hot keys": (sum(int(hot["rows"]) for hot in profile["hotKeys"]), F.count(column)),
        }
        assert_equal(f"{name}, distinct keys", int(profile["distinctKeys"]), len(profile["hotKeys"]))
        assert_equal(f"{name}, type", profile["keyTypes"][0], data_type.simpleString())
        for hot in profile["hotKeys"]:
            is_raw = isinstance(data_type, BinaryType) and hot["rawKey"]
            value = F.unbase64(F.lit(hot["rawKey"][0])) if is_raw else F.lit(hot["key"][0]).cast(data_type)
            counts[f"rows of {hot['key']}"] = (hot["rows"], F.count_if(column == value))
        for description, (count, aggregate) in counts.items():
            actual[f"{name}, {description}"] = int(count)
            aggregates.append(aggregate)
    for (description, count), expected in zip(actual.items(), table.agg(*aggregates).first(), strict=True):
        assert_equal(description, count, expected)


def collect_text(frame):
    """Returns the sorted rows of `frame` as strings, because some dates and intervals have no
    Python type.
    """
    return sorted(frame.select(*(F.col(name).cast("string") for name in frame.columns)).collect(), key=repr)


def assert_same_frame(actual, expected):
    assert_equal("the schema", actual.schema.simpleString(), expected.schema.simpleString())
    expected_rows = collect_text(expected)
    assert expected_rows, "the expected result is empty"
    for actual_row, expected_row in zip(collect_text(actual), expected_rows, strict=True):
        assert_equal("a row", actual_row, expected_row)
