"""Reads a Spark DataFrame's schema and session settings, and runs the server's queries on it."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from unskew._constants import APPLICATION_SETTINGS, SESSION_SETTINGS, SHUFFLE_BLOCK_BYTES
from unskew._errors import InvalidError
from unskew.v1.frames_pb2 import (
    AdviseFrameGroupingRequest,
    AdviseFramesRequest,
    AdviseFramesResponse,
    ProfileFrameRequest,
    ProfileFrameResponse,
)
from unskew.v1.joins_pb2 import AdviseJoinRequest, InputColumn

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

Reply = TypeVar("Reply", ProfileFrameResponse, AdviseFramesResponse)

_MIN_SPARK_VERSION = (3, 5)
# In PySpark 3.5, the DataFrame of Spark Connect is not a subclass of the classic DataFrame.
_FRAME_MODULES = ("pyspark.sql.dataframe", "pyspark.sql.connect.dataframe")


def is_spark_frame(data: object) -> bool:
    """Returns whether `data` is a Spark DataFrame, without importing the optional PySpark."""
    return any(cls.__module__ in _FRAME_MODULES for cls in type(data).__mro__)


def list_spark_errors() -> tuple[type[Exception], ...]:
    """Returns the classes of the exceptions with which a Spark session rejects or fails a query."""
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    return PySparkException, Py4JJavaError


def check_spark_version(spark: SparkSession) -> None:
    """Raises InvalidError if `spark` is older than _MIN_SPARK_VERSION."""
    version = spark.version
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _MIN_SPARK_VERSION:
        minimum = ".".join(map(str, _MIN_SPARK_VERSION))
        raise InvalidError(f"unskew requires Spark {minimum} or later, and this session is Spark {version}")


def number_columns(frame: DataFrame) -> DataFrame:
    """Returns `frame` with its columns renamed to c0, c1 and so on, which are unique identifiers."""
    return frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))


def add_settings(request: AdviseJoinRequest, spark: SparkSession) -> None:
    """Copies each of SESSION_SETTINGS and APPLICATION_SETTINGS from `spark` to `request.conf`, unless it is
    already set.

    Other settings are not sent, because they can contain secrets. A setting that cannot be read is omitted.
    If it is a session setting, `request.serverless` is set.
    """
    for name in (*SESSION_SETTINGS, *APPLICATION_SETTINGS):
        default = ("",) if name in APPLICATION_SETTINGS else ()  # these have no default in spark.conf
        try:
            value = request.conf.get(name) or spark.conf.get(name, *default)
        except Exception:  # a PySparkException, or a Py4JJavaError in PySpark 3.5
            request.serverless |= name in SESSION_SETTINGS
            continue
        if value:
            request.conf[name] = value


def describe_columns(frame: DataFrame) -> list[InputColumn]:
    return [
        InputColumn(
            name=field.name,
            type=field.dataType.simpleString(),
            unhashable=_is_unhashable(field.dataType.jsonValue()),
        )
        for field in frame.schema
    ]


def _is_unhashable(data_type: Any) -> bool:
    """Returns whether `data_type`, in JSON form, contains a map or a variant, which xxhash64 rejects."""
    if isinstance(data_type, str):
        return data_type == "variant"
    nested_types = [field["type"] for field in data_type.get("fields", ())]
    nested_types += [data_type[name] for name in ("elementType", "sqlType") if name in data_type]
    return data_type["type"] == "map" or any(map(_is_unhashable, nested_types))


@contextmanager
def create_temporary_view(frame: DataFrame) -> Iterator[str]:
    """Yields the unique name of a temporary view of `frame`, and drops the view on exit."""
    if frame.isStreaming:
        raise InvalidError("a stream cannot be profiled; profile a batch of its rows, and name that table")
    name = f"unskew_{uuid.uuid4().hex}"
    # Dropping a view uncaches its logical plan, so the view's plan must differ from that of
    # `frame`. A no-op filter makes the plans differ, whereas select("*") does not.
    frame.where("true").createTempView(name)
    try:
        yield name
    finally:
        frame.sparkSession.catalog.dropTempView(name)


def run_queries(
    spark: SparkSession,
    request: ProfileFrameRequest | AdviseFramesRequest | AdviseFrameGroupingRequest,
    call: Callable[[], Reply],
) -> Reply:
    """Repeats `call` until its reply has no query, and returns that reply.

    Each query runs on `spark`, and its result is appended to `request.answers` for the next call.
    """
    while (reply := call()).HasField("query"):
        salt = {"salt": uuid.uuid4().hex} if ":salt" in reply.query.sql else None
        rows: Sequence[Sequence[object]] = spark.sql(reply.query.sql, salt).collect()
        if reply.query.extract:
            matches = re.finditer(reply.query.pattern, str(rows[0][0]))
            rows = [["".join(group for match in matches for group in match.groups(""))]]
        elif reply.query.pattern:
            rows = [()] if re.search(reply.query.pattern, str(rows[0][0])) else []
        elif reply.query.compress:
            rows = [*(row[:-1] for row in rows), _measure_compression([row[-1] for row in rows])]
        result = request.answers.add(id=reply.query.id)
        for row in rows:
            result.rows.add(values=["" if value is None else str(value) for value in row])
    return reply


def _measure_compression(values: Sequence[object]) -> tuple[int, int, int]:
    """Returns the count, total bytes and LZ4-compressed bytes of the hex-encoded rows in `values`."""
    import pyarrow as pa  # deferred, because importing pyarrow is slow

    rows = [bytes.fromhex(value) for value in values if isinstance(value, str)]
    data = b"".join(rows)
    blocks = (data[start : start + SHUFFLE_BLOCK_BYTES] for start in range(0, len(data), SHUFFLE_BLOCK_BYTES))
    return len(rows), len(data), sum(min(len(block), len(pa.compress(block, "lz4_raw"))) for block in blocks)
