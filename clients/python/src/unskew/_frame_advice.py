"""Requests advice for a join or a grouping whose inputs include Spark DataFrames."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from unskew import _frames, _lineage
from unskew._advice import Advice
from unskew._connection import Connection
from unskew._join import Join
from unskew.v1.frames_pb2 import (
    AdviseFrameGroupingRequest,
    AdviseFramesRequest,
    AdviseFramesResponse,
    PlanViews,
)
from unskew.v1.joins_pb2 import AdviseGroupingRequest, AdviseJoinRequest

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def request_advice(
    connection: Connection, request: AdviseJoinRequest, join: Join, sides: Sequence[Any], timeout: float
) -> Advice | str:
    """Returns the Advice for `request`, which describes `join` on the inputs `sides`.

    At least one of `sides` must be a DataFrame. Each DataFrame is profiled on Spark, unless `request` names a
    stored table for it. If `request.only_if_skewed` is set and Spark's physical plan shows that the plain
    join requires no change, returns the reason as a string and runs no Spark job.
    """
    frames = [side for side in sides if _frames.is_spark_frame(side)]
    message = AdviseFramesRequest(join=request, can_compress=True)
    with ExitStack() as stack:

        def create_view(frame: DataFrame) -> str:
            return stack.enter_context(_frames.create_temporary_view(frame))

        views = ["", ""]
        if len(frames) == len(sides) and (plain := _build_plain_join(join, *frames)) is not None:
            views = [create_view(frame) for frame in frames]
            message.plan_views.CopyFrom(PlanViews(join=create_view(plain), left=views[0], right=views[1]))
        if _frames.is_spark_frame(sides[0]) and (not request.left.table or request.left.prefer_stored):
            approximation = _lineage.find_approximation(sides[0], join) if request.only_if_skewed else None
            if approximation is not None:
                message.left_view_is_approximate = True
                views[0] = create_view(approximation)
            message.left_view = views[0] or create_view(sides[0])
        if _frames.is_spark_frame(sides[1]) and (not request.right.table or request.right.prefer_stored):
            message.right_view = views[1] or create_view(sides[1])
        response = _frames.run_queries(
            frames[0].sparkSession,
            message,
            lambda: connection.call_unary(
                "FrameService/AdviseFrames", message, AdviseFramesResponse, timeout
            ),
        )
    return response.unchanged or Advice(response.result)


def request_grouping_advice(
    connection: Connection, request: AdviseGroupingRequest, frame: DataFrame, timeout: float
) -> Advice:
    """Returns the Advice for the grouping `request` on `frame`, with its session's settings."""
    spark = frame.sparkSession
    _frames.check_spark_version(spark)
    settings = AdviseJoinRequest(conf=request.conf)
    _frames.add_settings(settings, spark)
    request.conf.update(settings.conf)
    with _frames.create_temporary_view(frame) as view:
        message = AdviseFrameGroupingRequest(grouping=request, view=view)
        method = "FrameService/AdviseFrameGrouping"
        response = _frames.run_queries(
            spark, message, lambda: connection.call_unary(method, message, AdviseFramesResponse, timeout)
        )
    return Advice(response.result)


def _build_plain_join(join: Join, left: DataFrame, right: DataFrame) -> DataFrame | None:
    """Returns the plain `join` of `left` and `right`, with its columns renamed to c0, c1 and so on.

    Returns None if an input is a streaming DataFrame, which has no physical plan, or if Spark raises
    AnalysisException for the join. In the second case the server reports the cause.
    """
    from pyspark.errors import AnalysisException

    if left.isStreaming or right.isStreaming:
        return None
    try:
        return _frames.number_columns(join.run_plain(left, right))
    except AnalysisException:
        return None
