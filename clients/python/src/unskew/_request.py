"""Converts the arguments of Client's methods to the fields of API requests."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from unskew import _frames
from unskew._errors import InvalidError
from unskew._join import Join
from unskew.v1 import joins_pb2

Names = str | Sequence[str]
Age = timedelta | float


def build_request(
    join: Join,
    sides: Sequence[Any],
    strategy: str,
    salt_by: Names | None,
    stable: bool,
    then: str | None,
    broadcast_limit: str | None,
    conf: Mapping[str, str] | None,
    allow_explosion: bool,
) -> joins_pb2.AdviseJoinRequest:
    frames = [side for side in sides if _frames.is_spark_frame(side)]
    if frames:
        _frames.check_spark_version(frames[0].sparkSession)
    request = joins_pb2.AdviseJoinRequest(
        on=join.on,
        type=join.how,
        null_safe=join.null_safe,
        extra_condition=join.condition is not None,
        strategy=strategy,
        then=then,
        keep_both_keys=join.keep_both_keys,
        key_type=convert_key_type(join.key_type),
        broadcast_limit=broadcast_limit,
        allow_explosion=allow_explosion,
        keep_column_references=bool(frames) and not stable,
        conf={name: str(value) for name, value in (conf or {}).items()},
    )
    salt_columns = list_names(salt_by or ())
    for side, request_side in zip(sides, (request.left, request.right), strict=True):
        request_side.stable = stable
        if _frames.is_spark_frame(side):
            request_side.columns.extend(_frames.describe_columns(side))
            request_side.unstable = not stable
        if not request_side.columns or {name.lower() for name in salt_columns} <= {
            c.name.lower() for c in request_side.columns
        }:
            request_side.salt_by.extend(salt_columns)
    if salt_columns and not (request.left.salt_by or request.right.salt_by):
        raise InvalidError(f"neither side has all the columns of salt_by: {', '.join(salt_columns)}")
    if frames:
        _frames.add_settings(request, frames[0].sparkSession)
    return request


def set_profile_filters(request: joins_pb2.AdviseJoinRequest, last: int | None, max_age: Age | None) -> None:
    request.left.last = request.right.last = last or 0
    if (age := convert_duration(max_age)) is not None:
        request.max_age.FromTimedelta(age)


def list_names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def convert_duration(age: Age | None) -> timedelta | None:
    if age is None:
        return None
    # Send at least 1 microsecond, because the server interprets a max_age of 0 as no limit.
    return max(age if isinstance(age, timedelta) else timedelta(seconds=age), timedelta(microseconds=1))


def convert_key_type(name: str | None) -> str:
    if name not in (None, "int", "string"):
        raise InvalidError(f'key_type is "int" or "string", not {name!r}')
    return f"KEY_TYPE_{name or 'unspecified'}".upper()


def check_verify(verify: object) -> None:
    if verify not in (True, False, "sample"):
        raise InvalidError(f'verify is True, False or "sample", not {verify!r}')
