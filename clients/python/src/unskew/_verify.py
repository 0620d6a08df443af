"""Compares a plan's output with the plain join's, in the caller's Spark session."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import AtomicType

from unskew import _frames, _steps
from unskew._constants import CHECKSUM_AGGREGATES, CHECKSUM_NESTED, CHECKSUM_SCALAR
from unskew._errors import VerificationError
from unskew._join import Join
from unskew.v1.plans_pb2 import Plan

# verify_sample selects keys from the first _SAMPLED_ROWS_FOR_KEYS rows of each input, and keeps
# at most _SAMPLED_ROWS_PER_KEY rows per key. Both limits are empirical: larger values
# increase coverage and the run time of the plain join.
_SAMPLED_ROWS_FOR_KEYS = 500
_SAMPLED_ROWS_PER_KEY = 50


def verify_all_rows(join: Join, plan: Plan, left: DataFrame, right: DataFrame, stable: bool) -> DataFrame:
    """Returns the output of `plan` on `left` and `right`, or raises VerificationError on a mismatch.

    The output is compared with the plain `join`. Unless `stable` is true or `join` has a condition, a
    mismatch is retried once on checkpointed inputs.
    """
    try:
        return verify_same_output(
            _steps.run_plan(plan, left, right, join.condition, stable), join.run_plain(left, right)
        )
    except VerificationError:
        if stable or join.condition is not None:
            raise
    # A nondeterministic input may have returned different rows to the two joins, so retry on checkpoints.
    return verify_all_rows(join, plan, left.localCheckpoint(), right.localCheckpoint(), stable=True)


def verify_sample(join: Join, plan: Plan, left: DataFrame, right: DataFrame) -> None:
    """Raises VerificationError if `plan` and the plain `join` differ on a sample of the inputs.

    The sample has at most _SAMPLED_ROWS_PER_KEY rows for each hot key, for NULL, and for each key in the
    first _SAMPLED_ROWS_FOR_KEYS rows of `left` and `right`.
    """
    spark = left.sparkSession
    sides = (left, right)
    names = [f"unskew_sampled_{i}" for i in range(len(plan.on))]
    keys = [
        [
            column.cast(pair.compare_as)
            for column, pair in zip(join.get_key_columns(frame, side), plan.on, strict=True)
        ]
        for side, frame in enumerate(sides)
    ]
    key_tables = [spark.sql(plan.hot_keys_sql)] if plan.hot_keys_sql else []
    key_tables += [
        frame.select(*key).limit(_SAMPLED_ROWS_FOR_KEYS) for frame, key in zip(sides, keys, strict=True)
    ]

    with ExitStack() as stack:
        hashes = [table.toDF(*names).select(F.xxhash64(*names)) for table in key_tables]
        key_hashes = [
            row[0] for row in functools.reduce(lambda a, b: a.union(b), hashes).distinct().collect()
        ]
        samples = []
        for frame, key in zip(sides, keys, strict=True):
            null = functools.reduce(operator.or_, (column.isNull() for column in key))
            group = F.when(
                F.expr(f"unskew_sampled IN ({', '.join(f'{h}L' for h in [0, *key_hashes])})"),
                F.col("unskew_sampled"),
            )
            rank = F.row_number().over(Window.partitionBy(group).orderBy("unskew_sampled"))
            rows = frame.withColumn("unskew_sampled", F.xxhash64(*key)).where(group.isNotNull() | null)
            rows = rows.withColumn("unskew_rank", rank).where(F.col("unskew_rank") <= _SAMPLED_ROWS_PER_KEY)
            samples.append(stack.enter_context(_persist_frame(rows.drop("unskew_sampled", "unskew_rank"))))
        verify_same_output(
            _steps.run_plan(plan, samples[0], samples[1], join.condition, stable=True),
            join.run_plain(*samples),
        )


@contextmanager
def _persist_frame(frame: DataFrame) -> Iterator[DataFrame]:
    """Caches `frame` until the context exits.

    A checkpoint is unsuitable, because the join condition's columns would not resolve against it.
    """
    frame.persist().count()
    try:
        yield frame
    finally:
        frame.unpersist()


def verify_same_output(result: DataFrame, plain: DataFrame) -> DataFrame:
    """Returns `result`, or raises VerificationError if its schema or rows differ from those of `plain`."""
    if result.dtypes != plain.dtypes:
        raise VerificationError(f"the plan returns the columns {result.dtypes}, expected {plain.dtypes}")
    actual, expected = _compute_checksum(result), _compute_checksum(plain)
    if actual != expected:
        raise VerificationError(
            f"the plan returns {actual[0]:,} rows with checksum {actual[1]}, and the plain join "
            f"{expected[0]:,} rows with checksum {expected[1]}; does an input change between reads?"
        )
    return result


def _compute_checksum(frame: DataFrame) -> tuple[int, int]:
    """Returns the row count of `frame` and the sum of its row hashes."""
    frame = _frames.number_columns(frame)
    arguments = []
    for field in frame.schema:
        is_scalar = isinstance(field.dataType, AtomicType) and field.dataType.typeName() != "variant"
        template = CHECKSUM_SCALAR if is_scalar else CHECKSUM_NESTED
        arguments.append(template.replace("{column}", field.name))
    aggregates = CHECKSUM_AGGREGATES.replace("{values}", ", ".join(arguments))
    row_count, hash_sum = frame.selectExpr(f"struct({aggregates})").collect()[0][0]
    return row_count, int(hash_sum)
