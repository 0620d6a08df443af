"""Implements the gRPC channel to a server, with deadlines, retries and error translation.

It does not use gRPC's retry policy, which replays a stream from a bounded buffer and so cannot retry a large
upload. It does not use generated stubs, which cannot send pre-serialized requests and so require an extra
copy.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message
from google.rpc.error_details_pb2 import ErrorInfo
from google.rpc.status_pb2 import Status

from unskew import _errors

Reply = TypeVar("Reply", bound=Message)

_MAX_MESSAGE_BYTES = 256 << 20
_RETRY_DELAYS_SECONDS = (0.2, 0.5, 1.0)

_ERROR_TYPES: dict[str, type[_errors.Error]] = {
    "ERROR_REASON_INVALID": _errors.InvalidError,
    "ERROR_REASON_REFUSED": _errors.RefusedError,
    "ERROR_REASON_NOT_FOUND": _errors.NotFoundError,
    "ERROR_REASON_STALE": _errors.StaleError,
    "ERROR_REASON_DENIED": _errors.DeniedError,
    "ERROR_REASON_UNAUTHENTICATED": _errors.DeniedError,
}


class Connection:
    """A gRPC channel that retries on UNAVAILABLE. Each RPC must be read-only or have a request ID."""

    def __init__(self, address: str, token: str | None, tls: bool, ca_file: str | Path | None) -> None:
        self._address = address
        # This header makes the server format option names in its messages as Python keyword
        # arguments.
        self._metadata = [("unskew-interface", "python")]
        if token:
            self._metadata.append(("authorization", f"Bearer {token}"))
        options = [
            ("grpc.max_receive_message_length", _MAX_MESSAGE_BYTES),
            # Reduce the reconnect backoff, whose default maximum is 120 seconds.
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.enable_http_proxy", not is_loopback(address)),
        ]
        if tls or ca_file:
            roots = Path(ca_file).read_bytes() if ca_file else None
            self._channel = grpc.secure_channel(address, grpc.ssl_channel_credentials(roots), options)
        else:
            self._channel = grpc.insecure_channel(address, options)

    def close(self) -> None:
        self._channel.close()

    def call_unary(self, method: str, request: Message, reply_type: type[Reply], timeout: float) -> Reply:
        """Sends `request` to `method`, such as "JoinService/AdviseJoin", and returns a `reply_type`.

        `timeout` is the total time in seconds for all attempts.
        """
        rpc: Any = self._channel.unary_unary(f"/unskew.v1.{method}")
        data = request.SerializeToString()
        return reply_type.FromString(
            self._call_with_retries(lambda **options: rpc(data, **options), timeout, _RETRY_DELAYS_SECONDS)
        )

    def call_streaming(
        self,
        method: str,
        create_requests: Callable[[], Iterator[bytes]],
        reply_type: type[Reply],
        timeout: float,
        is_repeatable: bool,
    ) -> Reply:
        """Streams the serialized requests from `create_requests` to `method`, and returns a `reply_type`.

        If `create_requests` raises, the RPC is cancelled and the exception is re-raised. The RPC is retried,
        within `timeout` seconds, only if `is_repeatable` is true.
        """
        rpc: Any = self._channel.stream_unary(f"/unskew.v1.{method}")
        failures: list[Exception] = []

        def record_failures() -> Iterator[bytes]:
            try:
                yield from create_requests()
            except Exception as failure:
                failures.append(failure)
                raise

        try:
            delays = _RETRY_DELAYS_SECONDS if is_repeatable else ()
            return reply_type.FromString(
                self._call_with_retries(lambda **options: rpc(record_failures(), **options), timeout, delays)
            )
        except _errors.Error:
            if failures:
                raise failures[-1] from None
            raise

    def _call_with_retries(
        self, attempt: Callable[..., bytes], timeout: float, delays: tuple[float, ...]
    ) -> bytes:
        deadline = time.monotonic() + timeout
        while True:
            try:
                return attempt(timeout=deadline - time.monotonic(), metadata=self._metadata)
            except grpc.RpcError as error:
                is_unavailable = error.code() == grpc.StatusCode.UNAVAILABLE
                if not (is_unavailable and delays and time.monotonic() + delays[0] < deadline):
                    raise self._translate_error(error, timeout) from None
            time.sleep(delays[0])
            delays = delays[1:]

    def _translate_error(self, error: grpc.RpcError, timeout: float) -> _errors.Error:
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return _errors.UnavailableError(f"unskew at {self._address} did not respond within {timeout:g} s")
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            return _errors.UnavailableError(f"unskew at {self._address} is unavailable: {error.details()}")
        info = ErrorInfo()
        trailers: Any = error.trailing_metadata() or ()
        for detail in Status.FromString(dict(trailers).get("grpc-status-details-bin", b"")).details:
            detail.Unpack(info)
        return _ERROR_TYPES.get(info.reason, _errors.Error)(error.details() or "")


def is_loopback(address: str) -> bool:
    return address.rpartition(":")[0] in ("127.0.0.1", "localhost", "[::1]")
