"""Defines Client, which profiles tables, requests join advice and runs planned joins."""

from __future__ import annotations

import importlib.util
import os
import sys
import threading
import uuid
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from unskew import _cache, _condition, _event_log, _frame_advice, _frames, _lineage, _request, _steps, _window
from unskew._advice import Advice
from unskew._connection import Connection, is_loopback
from unskew._constants import PRINTED_WARNING_CODES
from unskew._diagnosis import Diagnosis
from unskew._environment import get_boolean_variable
from unskew._errors import (
    FallbackWarning,
    InvalidError,
    JoinWarning,
)
from unskew._join import Join
from unskew._keys import On
from unskew._planner import Planner, UnplannableError
from unskew._profile import Profile
from unskew._request import Age, Names
from unskew._rewrite import Rewrite
from unskew._server_process import ServerProcess
from unskew.v1 import diagnoses_pb2, frames_pb2, hot_keys_pb2, joins_pb2, profiles_pb2, source_pb2

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

KeyType = Literal["int", "string"]


class Client:
    """A client of an unskew server. Without an address, it starts a private server on first use.

    Args:
        address: The HOST:PORT of the gRPC API. Defaults to UNSKEW_SERVER.
        token: The bearer token. Defaults to UNSKEW_TOKEN.
        tls: Whether to use TLS. Defaults to True if UNSKEW_TLS is true, or if `address` is not a
            loopback address and UNSKEW_PLAINTEXT is not true.
        ca_file: A PEM file of certificates that replace the system roots. Defaults to UNSKEW_TLS_CA.
        db: The registry file of a private server. Defaults to UNSKEW_DB, or else a temporary file.
        timeout: The timeout of one RPC in seconds, including retries and excluding Spark queries.
        scan_timeout: The timeout in seconds of an RPC in which the server scans a table.
        plan_cache: The directory of fallback plans for `join`. Defaults to UNSKEW_PLAN_CACHE, or
            else ~/.cache/unskew/plans.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls: bool | None = None,
        ca_file: str | Path | None = None,
        db: str | Path | None = None,
        timeout: float = 30,
        scan_timeout: float = 3600,
        plan_cache: str | Path | None = None,
    ) -> None:
        self._address = address or os.environ.get("UNSKEW_SERVER")
        self._db = db or os.environ.get("UNSKEW_DB")
        self._timeout = timeout
        self._scan_timeout = scan_timeout
        self._plan_cache = Path(plan_cache or _cache.get_default_directory())
        self._lock = threading.Lock()
        self._server_process: ServerProcess | None = None
        self._connection: Connection | None = None
        self._token = token or os.environ.get("UNSKEW_TOKEN")
        self._ca_file = ca_file or os.environ.get("UNSKEW_TLS_CA")
        if tls is None:
            plaintext = get_boolean_variable("UNSKEW_PLAINTEXT")
            tls = get_boolean_variable("UNSKEW_TLS") or not (is_loopback(self._address or "") or plaintext)
        self._tls = tls

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the gRPC channel, and stops the private server process if this client started one."""
        with self._lock:
            if self._connection:
                self._connection.close()
            if self._server_process:
                self._server_process.close()
            self._connection = None
            self._server_process = None

    def _get_connection(self) -> Connection:
        with self._lock:
            if not self._connection and self._address:
                self._connection = Connection(self._address, self._token, self._tls, self._ca_file)
            elif not self._connection:
                self._server_process = ServerProcess(self._db)
                self._connection = Connection(
                    self._server_process.address, self._server_process.token, False, None
                )
            return self._connection

    def diagnose(
        self,
        log: str | os.PathLike[str] | SparkSession,
        *,
        min_duration: Age | None = None,
        no_profile: bool = False,
        map_path: Mapping[str, str] | None = None,
        top: int | None = None,
        show: bool | None = None,
    ) -> Diagnosis:
        """Returns the slow stages in a Spark event log, with their hot keys and fixes.

        Args:
            log: A log's file, directory or zip archive, an s3:// URL, or a session that writes a log.
                A local path is sent to a server that this client did not start.
            min_duration: The time of a stage's slowest task below which it is ignored, as a timedelta
                or in seconds. Defaults to 5 seconds.
            no_profile: Whether to read no table. Stored profiles are still used.
            map_path: Maps a prefix of the table paths in the log to its replacement.
            top: The maximum number of findings. Defaults to 10.
            show: Whether to print the diagnosis. Defaults to True in a non-interactive session.
        """
        request = diagnoses_pb2.DiagnoseApplicationRequest(
            no_profile=no_profile, map_path=[f"{old}={new}" for old, new in (map_path or {}).items()], top=top
        )
        if (duration := _request.convert_duration(min_duration)) is not None:
            request.min_duration.FromTimedelta(duration)
        location, request.application_id = _event_log.locate_log(log)
        connection, reply_type = self._get_connection(), diagnoses_pb2.Diagnosis
        if self._address and Path(location).exists():
            reply = connection.call_streaming(
                "DiagnosisService/DiagnoseUpload",
                lambda: _event_log.encode_requests(Path(location), request),
                reply_type,
                self._scan_timeout,
                is_repeatable=True,
            )
        else:
            request.log = location
            method = "DiagnosisService/DiagnoseApplication"
            reply = connection.call_unary(method, request, reply_type, self._scan_timeout)
        diagnosis = Diagnosis(reply)
        if not hasattr(sys, "ps1") if show is None else show:
            print(diagnosis)
        return diagnosis

    def profile(
        self,
        data: Any,
        *,
        table: str,
        key: Names,
        part: str | None = None,
        min_share: float | None = None,
        key_type: KeyType | None = None,
        store: bool = True,
    ) -> Profile:
        """Profiles the column `key` of `data`, and stores the profile under `table` if `store` is true.

        `data` is a Spark DataFrame, which is counted on its cluster, or any Arrow stream. A list of columns
        is one composite key. If `part` is set, only the part with that name is replaced. `min_share` is the
        hot key threshold, and `key_type` casts the key columns.
        """
        fields: dict[str, Any] = {
            "table": table,
            "part": part,
            "min_share": min_share,
            "key_type": _request.convert_key_type(key_type),
            "dry_run": not store,
            "request_id": uuid.uuid4().hex,
        }
        columns = source_pb2.Key(columns=_request.list_names(key))
        if not _frames.is_spark_frame(data):
            return Profile(
                self._profile_stream(data, profiles_pb2.StreamHeader(keys=[columns], **fields)).profiles[0]
            )
        _frames.check_spark_version(data.sparkSession)
        with _frames.create_temporary_view(data) as view:
            request = frames_pb2.ProfileFrameRequest(view=view, key=columns, can_compress=True, **fields)
            method = "FrameService/ProfileFrame"
            reply_type = frames_pb2.ProfileFrameResponse
            response = _frames.run_queries(
                data.sparkSession,
                request,
                lambda: self._get_connection().call_unary(method, request, reply_type, self._timeout),
            )
        return Profile(response.result.profiles[0])

    def _profile_stream(self, data: Any, header: profiles_pb2.StreamHeader) -> profiles_pb2.ProfileResponse:
        from unskew import _arrow  # deferred, because importing pyarrow is slow

        return self._get_connection().call_streaming(
            "ProfileService/StreamRows",
            lambda: _arrow.encode_requests(data, header),
            profiles_pb2.ProfileResponse,
            self._scan_timeout,
            _arrow.is_repeatable(data),
        )

    def get_profile(
        self,
        table: str,
        key: Names,
        *,
        min_share: float | None = None,
        revision: int | None = None,
        last: int | None = None,
        max_age: Age | None = None,
    ) -> Profile:
        """Returns the stored profile of `key` in `table`, at `revision` or else the newest revision.

        `min_share` is the hot key threshold. `last` selects the last parts in name order. Raises StaleError
        if the profile is older than `max_age`, a timedelta or a number of seconds.
        """
        request = profiles_pb2.GetHotKeysRequest(
            table=table,
            key=_request.list_names(key),
            min_share=min_share,
            revision=revision,
            last=last,
            max_age=_request.convert_duration(max_age),
        )
        method = "ProfileService/GetHotKeys"
        return Profile(
            self._get_connection().call_unary(method, request, hot_keys_pb2.Profile, self._timeout)
        )

    def hot_keys(
        self,
        table: str,
        key: Names,
        *,
        min_share: float | None = None,
        revision: int | None = None,
        last: int | None = None,
        max_age: Age | None = None,
    ) -> list[Any]:
        """Returns the hot values of `key` in `table`, typed for `isin`, by descending row count.

        A composite key's value is a tuple. The other arguments are as in `get_profile`.
        """
        profile = self.get_profile(
            table, key, min_share=min_share, revision=revision, last=last, max_age=max_age
        )
        return [hot.key for hot in profile.hot_keys]

    def advise(
        self,
        left: Any,
        right: Any,
        on: On,
        how: str = "inner",
        *,
        condition: Column | None = None,
        null_safe: bool = False,
        strategy: str = "auto",
        salt_by: Names | None = None,
        stable: bool = False,
        then: str | None = None,
        key_type: KeyType | None = None,
        broadcast_limit: str | None = None,
        conf: Mapping[str, str] | None = None,
        last: int | None = None,
        max_age: Age | None = None,
        allow_explosion: bool = False,
        show: bool | None = None,
    ) -> Advice:
        """Returns the verdict and recommended plan for joining `left` and `right`.

        `left` and `right` are each a stored table name, or data that `profile` accepts, which is profiled
        without being stored. `show` prints the advice, and defaults to True in a non-interactive session
        unless both inputs are table names. The other arguments are as in `join`.
        """
        join, (left, right), _ = _condition.parse_join((left, right), on, how, null_safe, condition, key_type)
        if _frames.is_spark_frame(left) and _frames.is_spark_frame(right):
            join.validate_inputs(left, right)
        request = _request.build_request(
            join, (left, right), strategy, salt_by, stable, then, broadcast_limit, conf, allow_explosion
        )
        _request.set_profile_filters(request, last, max_age)
        for side, (data, request_side) in enumerate(
            zip((left, right), (request.left, request.right), strict=True)
        ):
            if isinstance(data, str):
                request_side.table = data
            elif not _frames.is_spark_frame(data):
                key = source_pb2.Key(columns=[pair[side] for pair in join.pairs])
                header = profiles_pb2.StreamHeader(keys=[key], key_type=request.key_type, encode=True)
                request_side.profile = self._profile_stream(data, header).encoded[0]
        advice = self._request_advice(request, join, (left, right))
        assert isinstance(advice, Advice)  # only a request with only_if_skewed returns a string
        if show is None:
            show = not hasattr(sys, "ps1") and not (isinstance(left, str) and isinstance(right, str))
        if show:
            print(advice)
        return advice

    def _request_advice(
        self, request: joins_pb2.AdviseJoinRequest, join: Join, sides: Sequence[Any]
    ) -> Advice | str:
        """Sends `request`, which describes `join` on the inputs `sides`, and returns the Advice.

        If an input is a Spark DataFrame, it calls `_frame_advice.request_advice`, which can instead return
        the reason to keep the plain join as a string.
        """
        connection = self._get_connection()
        is_frame = [_frames.is_spark_frame(side) for side in sides]
        timeout = self._timeout if all(is_frame) else self._scan_timeout
        if any(is_frame):
            return _frame_advice.request_advice(connection, request, join, sides, timeout)
        return Advice(connection.call_unary("JoinService/AdviseJoin", request, joins_pb2.Advice, timeout))

    def join(
        self,
        left: DataFrame,
        right: DataFrame,
        on: On | None = None,
        how: str | None = "inner",
        *,
        tables: tuple[str | None, str | None] | None = None,
        condition: Column | None = None,
        null_safe: bool = False,
        strategy: str = "auto",
        salt_by: Names | None = None,
        stable: bool = False,
        then: str | None = None,
        key_type: KeyType | None = None,
        broadcast_limit: str | None = None,
        conf: Mapping[str, str] | None = None,
        last: int | None = None,
        max_age: Age | None = None,
        allow_explosion: bool = False,
        verify: bool | Literal["sample"] = False,
        fallback: bool = True,
    ) -> DataFrame:
        """Returns the result of `left.join(right, on, how)`, computed with a plan that mitigates skew.

        Args:
            on: A column name, a list of names, a mapping from left to right names, or a Column condition.
            tables: The stored table names of `left` and `right`. A side with None is profiled on Spark.
            condition: An additional join predicate.
            null_safe: Whether NULL keys match each other, as with the <=> operator.
            strategy: One of auto, plain, broadcast, split-nulls, split-hot-keys or salt.
            salt_by: The columns that determine a row's salt, on each side that has all of them.
            stable: Declares both inputs deterministic, and allows a plan that ends in a union.
            then: The next operator on the same key: group-by, window or join.
            key_type: "int" or "string", the type that key columns are compared as.
            broadcast_limit: The maximum broadcast size, such as "500MB".
            conf: Spark settings that override the session's for planning. The session is not modified.
            last: The number of parts of each stored profile to use, from the end in name order.
            max_age: The maximum age of a stored profile, as a timedelta or in seconds.
            allow_explosion: Whether a many-to-many join is intended. Its output is balanced with no warning.
            verify: True compares the full output with the plain join's, and "sample" compares a sample.
                Both also check Spark's physical plan.
            fallback: If the join cannot be planned or the request fails, whether to warn and use the
                cached plan or the plain join instead of raising the error.
        """
        if not (_frames.is_spark_frame(left) and _frames.is_spark_frame(right)):
            raise TypeError("join requires two Spark DataFrames; name stored profiles with tables=")
        _request.check_verify(verify)
        tables = tables or (None, None)
        if isinstance(tables, str) or len(tables) != 2:
            raise InvalidError('tables is a pair of names, such as ("orders", "customers")')
        is_disabled = get_boolean_variable("UNSKEW_DISABLE")
        try:
            join, sides, added_columns = _condition.parse_join(
                (left, right), on, how, null_safe, condition, key_type
            )
        except UnplannableError as error:
            plain = left.join(right, _condition.combine_conditions(on, condition), how)
            return plain if is_disabled else _fall_back(plain, error, fallback)
        if is_disabled:
            return _drop_columns(join.run_plain(*sides), added_columns)
        request = _request.build_request(
            join, sides, strategy, salt_by, stable, then, broadcast_limit, conf, allow_explosion
        )
        _request.set_profile_filters(request, last, max_age)
        request.keep_column_references &= not join.keeps_references_after_union(left)
        for side, request_side in enumerate((request.left, request.right)):
            if not any(pair[side] in added_columns for pair in join.pairs):
                request_side.table = tables[side] or ""
        is_verbose = not (request.left.table and request.right.table)
        planner = self._create_planner(fallback)
        if is_verbose:
            planner = planner._replace(report_unchanged=_print_message)
        try:
            plan, advice = planner.plan_join(request, join, sides)
        except UnplannableError as error:
            return _fall_back(_drop_columns(join.run_plain(*sides), added_columns), error, fallback)
        if advice:
            _report_advice(advice, allow_explosion, is_verbose)
        result = _drop_columns(_steps.run_join(join, plan, sides, stable, verify), added_columns)
        if not added_columns and (plan is None or advice is not None):
            _lineage.record_join(result, join, left, right, advice)
        return result

    def _create_planner(self, fallback: bool) -> Planner:
        return Planner(self._request_advice, self._plan_cache, self._address or "", fallback)

    def sql(
        self, spark: SparkSession, text: str, args: Mapping[str, Any] | None = None, **options: Any
    ) -> DataFrame:
        """Returns the result of `spark.sql(text, args)`, with its skewed joins fixed.

        It prints each change to stderr. `options` are the keyword arguments of `rewrite`.
        """
        rewrite = self.rewrite(spark, text, args, **options)
        for change in rewrite.changes:
            _print_message(str(change))
        return spark.sql(rewrite.sql, dict(args) if args else None)

    def rewrite(
        self,
        spark: SparkSession,
        text: str,
        args: Mapping[str, Any] | None = None,
        *,
        stable: bool = False,
        broadcast_limit: str | None = None,
        conf: Mapping[str, str] | None = None,
        last: int | None = None,
        max_age: Age | None = None,
        verify: bool | Literal["sample"] = False,
        fallback: bool = True,
    ) -> Rewrite:
        """Returns the Spark SQL `text` with its skewed joins fixed, and emits a JoinWarning for each Note.

        It reads the joins' inputs in `spark`, and runs no write. `args` binds named parameters. The other
        arguments are as in `join`.
        """
        _request.check_verify(verify)
        if get_boolean_variable("UNSKEW_DISABLE"):
            return Rewrite(text, text, [], [])
        if not importlib.util.find_spec("sqlglot"):
            raise InvalidError("rewriting SQL requires sqlglot; install unskew[sql]")
        from unskew._sql.document import Document
        from unskew._sql.rewriter import Rewriter

        def build_request(join: Join, sides: Sequence[DataFrame]) -> joins_pb2.AdviseJoinRequest:
            request = _request.build_request(
                join, sides, "auto", None, stable, None, broadcast_limit, conf, False
            )
            _request.set_profile_filters(request, last, max_age)
            return request

        def advise_grouping(request: joins_pb2.AdviseGroupingRequest, frame: DataFrame) -> Advice:
            request.conf.update({name: str(value) for name, value in (conf or {}).items()})
            return _frame_advice.request_grouping_advice(
                self._get_connection(), request, frame, self._timeout
            )

        plan_join = self._create_planner(fallback).plan_join
        rewrite = Rewriter(
            spark,
            dict(args) if args else None,
            Document(text),
            build_request,
            plan_join,
            advise_grouping,
            verify,
        ).rewrite()
        for note in rewrite.notes:
            warnings.warn(str(note), JoinWarning, stacklevel=2)
        return rewrite

    def window(
        self,
        frame: DataFrame,
        partition_by: Names,
        agg: str,
        *,
        value: Names = (),
        order_by: Names = (),
        stable: bool = False,
        conf: Mapping[str, str] | None = None,
        verify: bool = False,
    ) -> DataFrame:
        """Returns `frame` with the result of a window function, computed with a plan that mitigates skew.

        Args:
            agg: One of sum, count, min, max, avg, running-sum, row-number, rank, lag, lead or latest.
            value: The function's argument. The new column is `result`, or `result_NAME` for each of several.
            order_by: The order of a key's rows, with items such as "day DESC NULLS FIRST".
            stable: Declares `frame` deterministic. A rewrite checkpoints it unless that is known.
            conf: As in `join`.
            verify: Whether to compare a rewrite's output with the plain window's.
        """
        relation = f"unskew_{uuid.uuid4().hex}"
        request = joins_pb2.AdviseGroupingRequest(
            input=joins_pb2.Input(name=relation, stable=stable),
            window=_request.list_names(partition_by),
            agg=agg,
            value=",".join(_request.list_names(value)),
            order_by=",".join(_request.list_names(order_by)),
            conf={name: str(setting) for name, setting in (conf or {}).items()},
            requires_columns=True,
        )
        advice = _frame_advice.request_grouping_advice(self._get_connection(), request, frame, self._timeout)
        _print_message(f"{advice.headline}: {advice.summary}".replace(relation, "the input"))
        if get_boolean_variable("UNSKEW_DISABLE"):
            advice.verdict = "NO_ACTION"
        return _window.run_window(advice, frame, f"`{relation}`", verify)


def _print_message(message: str) -> None:
    print(f"unskew: {message}", file=sys.stderr)


def _drop_columns(frame: DataFrame, names: Sequence[str]) -> DataFrame:
    return frame.drop(*names) if names else frame


def _fall_back(plain: DataFrame, error: UnplannableError, fallback: bool) -> DataFrame:
    """Warns of `error` and returns the plain join `plain`, or raises `error` if `fallback` is false."""
    if not fallback:
        raise error
    warnings.warn(f"{error}; using the plain join", FallbackWarning, stacklevel=3)
    return plain


def _report_advice(advice: Advice, allow_explosion: bool, is_verbose: bool) -> None:
    """Emits a JoinWarning for each problem of `advice`, and prints its warnings in PRINTED_WARNING_CODES.

    If `is_verbose` is true, it also prints the summary.
    """
    for problem in advice.list_problems(allow_explosion):
        warnings.warn(problem, JoinWarning, stacklevel=3)
    coded_warnings: Sequence[Any] = advice.message.coded_warnings
    for warning in coded_warnings:
        if warning.code in PRINTED_WARNING_CODES:
            _print_message(warning.message)
    if is_verbose and advice.plan.strategy == "plain":
        _print_message(f"the join is unchanged. {advice.headline}: {advice.summary}")
    elif is_verbose:
        _print_message(f"{advice.headline}: {advice.summary} {advice.message.plan_summary}")
