"""Defines Profile and HotKey, which expose a profile's keys as typed Python values."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any

from unskew.v1 import hot_keys_pb2


@dataclass(frozen=True)
class HotKey:
    """A key and its estimated row count. The exact count is always between `min_rows` and `max_rows`."""

    key: Any
    """The key value, which is a tuple for a composite key."""
    rows: int
    min_rows: int
    max_rows: int
    share: float


class Profile:
    """One revision of a key's profile. `message` is the complete API reply."""

    def __init__(self, message: hot_keys_pb2.Profile) -> None:
        self.message = message
        self.table: str = message.table
        self.key_columns: list[str] = list(message.key_columns)
        self.revision: int = message.revision
        self.rows: int = message.rows
        self.null_rows: int = message.null_rows
        self.null_fraction: float = message.null_fraction
        self.distinct_keys: int = message.distinct_keys
        self.exact: bool = message.exact
        self.age: timedelta = message.age.ToTimedelta()
        self.hot_keys: list[HotKey] = parse_hot_keys(message.hot_keys, list(message.key_types))

    def __repr__(self) -> str:
        about = "" if self.exact else "about "
        lines = [
            f"{self.table} by {', '.join(self.key_columns)}: {self.rows:,} rows, "
            f"{self.null_fraction:.1%} NULL, {about}{self.distinct_keys:,} keys, {len(self.hot_keys):,} hot"
        ]
        lines += [f"  {hot.share:6.1%} {hot.rows:>15,}  {hot.key!r:.80}" for hot in self.hot_keys[:10]]
        return "\n".join(lines)


def parse_hot_keys(messages: Iterable[hot_keys_pb2.HotKey], types: list[str]) -> list[HotKey]:
    """Converts `messages`, whose key columns have the Spark SQL `types`, to HotKey objects."""
    return [
        HotKey(_parse_key(hot, types), hot.rows, hot.min_rows, hot.max_rows, hot.share) for hot in messages
    ]


def _parse_key(hot: hot_keys_pb2.HotKey, types: list[str]) -> Any:
    raw = list(hot.raw_key) or [text.encode() for text in hot.key]
    values = tuple(_parse_value(data, type_name) for data, type_name in zip(raw, types, strict=True))
    return values[0] if len(values) == 1 else values


def _parse_timestamp(text: str) -> datetime:
    seconds, _, fraction = text.partition(".")
    return datetime.fromisoformat(f"{seconds}.{fraction:0<6.6}")


_PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("bigint", "int", "smallint", "tinyint"), int),
    **dict.fromkeys(("double", "float"), float),
    "decimal": Decimal,
    "boolean": "true".__eq__,
    "date": date.fromisoformat,
    "timestamp_ntz": _parse_timestamp,
    "timestamp": lambda text: _parse_timestamp(text).replace(tzinfo=timezone.utc),
}


def _parse_value(data: bytes, type_name: str) -> Any:
    """Parses `data` as `type_name`. Invalid UTF-8 is returned as bytes, and a date after 9999 as a string."""
    if type_name == "binary":
        return data
    try:
        return _PARSERS.get(type_name.partition("(")[0], str)(data.decode())
    except UnicodeDecodeError:
        return data
    except ValueError:
        return data.decode()
