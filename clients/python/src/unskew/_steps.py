"""Executes a plan's steps as DataFrame calls."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from unskew import _frames
from unskew._advice import Advice, Plan
from unskew._environment import get_boolean_variable
from unskew._errors import InvalidError
from unskew._join import Join
from unskew._keys import quote_identifier
from unskew.v1 import plans_pb2

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame


def apply(
    plan: Plan | str | os.PathLike[str],
    left: DataFrame,
    right: DataFrame,
    *,
    condition: Column | None = None,
    stable: bool = False,
    broadcast: bool = True,
) -> DataFrame:
    """Joins `left` and `right` with `plan`, a Plan or the path of a saved plan, without a server.

    A plan contains executable Spark SQL, so load only trusted plans. `condition` is an additional join
    predicate. An input that the plan reads twice is checkpointed first, unless `stable` declares it
    deterministic. `broadcast=False` omits the plan's broadcasts and its hash join, for tables that may have
    grown too large for memory.
    """
    message = (plan if isinstance(plan, Plan) else Plan.load(plan)).message
    if condition is not None and not message.extra_condition:
        raise InvalidError("the plan was not made for a join with a condition; pass condition= to advise")
    join = _extract_join(message, condition)
    if get_boolean_variable("UNSKEW_DISABLE"):
        return join.run_plain(left, right)
    _frames.check_spark_version(left.sparkSession)
    join.validate_inputs(left, right)
    return run_plan(message if broadcast else remove_broadcasts(message), left, right, condition, stable)


def _extract_join(plan: plans_pb2.Plan, condition: Column | None) -> Join:
    return Join(
        [(_get_key_name(pair.left), _get_key_name(pair.right)) for pair in plan.on],
        plan.type,
        plan.null_safe,
        condition,
        keep_both_keys=not any(call.join.using for step in plan.steps for call in step.calls),
        key_type=_find_key_type(plan),
    )


def _get_key_name(column: plans_pb2.KeyColumn) -> str:
    return column.expression or ".".join(column.path)


def _find_key_type(plan: plans_pb2.Plan) -> str | None:
    """Returns the key_type that reproduces the key casts of `plan`: "string", "int" or None."""
    for pair in plan.on:
        types = (pair.left.type, pair.right.type)
        if pair.compare_as == "string" and types[0] != types[1]:
            return "string"
        if pair.compare_as == "bigint" and "string" in types:
            return "int"
    return None


def remove_broadcasts(plan: plans_pb2.Plan) -> plans_pb2.Plan:
    """Returns a copy of `plan` whose steps are its broadcast-free `fallback_steps`, if it has any."""
    fallback = plans_pb2.Plan()
    fallback.CopyFrom(plan)
    fallback.broadcast = fallback.shuffle_hash = ""
    if plan.fallback_steps:
        del fallback.steps[:]
        fallback.steps.extend(plan.fallback_steps)
        fallback.reads_twice[:] = [side for side in plan.reads_twice if side not in plan.fallback_reads_once]
    # A saved plan may omit fallback_reads_once. A single-step plan reads each input once, so
    # reads_twice is cleared in that case.
    if len(fallback.steps) == 1:
        del fallback.reads_twice[:]
    return fallback


def exempt_stable_inputs(advice: Advice) -> plans_pb2.Plan:
    """Returns a copy of `advice.plan.message` whose `reads_twice` omits each stable input.

    `run_plan` therefore does not checkpoint the inputs that `advice.message.inputs` marks as stable.
    """
    plan = plans_pb2.Plan()
    plan.CopyFrom(advice.plan.message)
    is_stable = {"left": advice.message.inputs[0].stable, "right": advice.message.inputs[1].stable}
    plan.reads_twice[:] = [side for side in plan.reads_twice if not is_stable[side]]
    return plan


def run_join(
    join: Join, plan: plans_pb2.Plan | None, sides: Sequence[DataFrame], stable: bool, verify: bool | str
) -> DataFrame:
    """Returns `join` of `sides`, computed with `plan` if it is not None. `verify` is as in Client.join."""
    left, right = sides
    if plan is None or (plan.strategy == "plain" and not plan.repartition):
        return join.run_plain(left, right)
    if not verify:
        return run_plan(plan, left, right, join.condition, stable)
    from unskew import _verify, _verify_plan  # deferred, because _verify imports the optional PySpark

    if verify == "sample":
        _verify.verify_sample(join, plan, left, right)
        result = run_plan(plan, left, right, join.condition, stable)
    else:
        result = _verify.verify_all_rows(join, plan, left, right, stable)
    _verify_plan.verify_physical_plan(plan, result)
    return result


def run_plan(
    plan: plans_pb2.Plan, left: DataFrame, right: DataFrame, condition: Column | None, stable: bool
) -> DataFrame:
    """Runs the steps of `plan` on `left` and `right`, with the additional predicate `condition`.

    Unless `stable` is true, each input in `plan.reads_twice` is checkpointed first.
    """
    if not plan.steps:
        raise InvalidError("the plan has no steps; save it from advice, with its steps")
    frames = {"left": left, "right": right}
    for side in () if stable else plan.reads_twice:
        if condition is not None:  # condition's columns would not resolve against a checkpoint
            raise InvalidError(
                f"the plan reads the {side} side twice; pass stable=True if two reads of it agree, "
                "or checkpoint it first"
            )
        frames[side] = frames[side].localCheckpoint()
    for step in plan.steps:
        frame = left.sparkSession.sql(step.sql) if step.sql else frames[step.frame]
        for call in step.calls:
            if call.with_column.hashed_columns:  # step.name starts with "left_" or "right_"
                input_frame = frames[step.name.partition("_")[0]]
                frame = _add_hash_column(frame, call.with_column, input_frame)
            else:
                frame = _apply_call(frame, call, frames, condition)
        frames[step.name] = frame
    return frame


def _apply_call(
    frame: DataFrame, call: plans_pb2.FrameCall, frames: Mapping[str, DataFrame], condition: Column | None
) -> DataFrame:
    from pyspark.sql.functions import broadcast, expr

    match call.WhichOneof("call"):
        case "where":
            return frame.where(call.where)
        case "with_column":
            return frame.withColumn(call.with_column.name, expr(call.with_column.expression))
        case "drop":
            return frame.drop(*call.drop.values)
        case "distinct":
            return frame.selectExpr(*call.distinct.values).distinct()
        case "union":
            return frame.union(frames[call.union])
        case "repartition":
            return frame.repartition(call.repartition.partitions, *map(expr, call.repartition.columns))
        case "hint":
            return frame.hint(call.hint)
        case "join":
            join = call.join
            other = broadcast(frames[join.frame]) if join.broadcast else frames[join.frame]
            if join.using:
                return frame.join(other, list(join.using), join.how)
            on = expr(join.on) & condition if join.main and condition is not None else expr(join.on)
            return frame.join(other, on, join.how)
    raise InvalidError("the plan makes a call that this client does not support; upgrade the client")


def _add_hash_column(frame: DataFrame, column: plans_pb2.FrameColumn, input_frame: DataFrame) -> DataFrame:
    """Returns `frame`, which is derived from `input_frame`, with the row hash `column` added.

    If `input_frame` is missing one of `column.hashed_columns`, all its hashable columns are hashed.
    """
    from pyspark.sql.functions import expr

    names = [c.name for c in _frames.describe_columns(input_frame) if not c.unhashable]
    if {name.lower() for name in column.hashed_columns} <= {name.lower() for name in names}:
        return frame.withColumn(column.name, expr(column.expression))
    return frame.withColumn(column.name, expr(f"hash({', '.join(map(quote_identifier, names))})"))
