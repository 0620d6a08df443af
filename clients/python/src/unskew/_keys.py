"""Parses the `on` argument of a join, in any form that DataFrame.join accepts for an equi-join."""

from __future__ import annotations

import functools
import itertools
import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from unskew._errors import InvalidError
from unskew._frames import is_spark_frame

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

On: TypeAlias = "str | Sequence[str] | Mapping[str, str] | Column | Sequence[Column]"
Pairs = Sequence[tuple[str, str]]

# The maximum number of candidate key pairings to test, each of which requires one Spark query
# analysis. 16 covers both orientations of four column pairs.
_MAX_CANDIDATES = 16


class UnparsedConditionError(TypeError):
    """`on` is neither column names nor equalities between top-level columns."""


def parse_on(on: On, left: Any, right: Any) -> tuple[Pairs, str]:
    """Parses `on` into (left name, right name) pairs of the inputs `left` and `right`.

    Also returns the equality operator: "=" or "<=>" if `on` contains Columns, and otherwise "".
    """
    items: list[Any] = list(on) if isinstance(on, Sequence | Mapping) and not isinstance(on, str) else [on]
    if not items:
        raise InvalidError("on names no key")
    if isinstance(on, Mapping):
        return list(on.items()), ""
    if all(isinstance(name, str) for name in items):
        return [(name.partition("=")[0], name.rpartition("=")[2]) for name in items], ""
    if is_spark_frame(left) and is_spark_frame(right) and (parsed := _parse_equalities(items, left, right)):
        return parsed
    raise UnparsedConditionError(
        'on accepts names, such as "id" or {"customer_id": "id"}, or a condition with an equality between '
        "two DataFrames, such as a.customer_id == b.id"
    )


def quote_identifier(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _parse_equalities(
    conditions: Sequence[Any], left: DataFrame, right: DataFrame
) -> tuple[Pairs, str] | None:
    """Returns the key pairs and operator of `conditions`, or None if any is not an equality.

    A Column does not expose its expression tree, so candidate pairs are parsed from its string form and
    confirmed with sameSemantics on a join of `left` and `right`.
    """
    from pyspark.sql import Column
    from pyspark.sql.functions import expr

    if not all(isinstance(condition, Column) for condition in conditions):
        return None
    condition = functools.reduce(operator.and_, conditions)
    text = str(condition).removeprefix("Column")
    equals = "<=>" if "<=>" in text else "="
    for pairs in itertools.islice(_generate_candidates(text, left.columns, right.columns), _MAX_CANDIDATES):
        candidate = " AND ".join(
            f"l.{quote_identifier(a)} {equals} r.{quote_identifier(b)}" for a, b in pairs
        )
        if left.join(right, condition).sameSemantics(left.alias("l").join(right.alias("r"), expr(candidate))):
            return pairs, equals
    return None


def _generate_candidates(text: str, left: Sequence[str], right: Sequence[str]) -> Iterator[Pairs]:
    """Yields each pairing of consecutive column names in `text` as a `left` and a `right` column."""
    left_names, right_names = ({name.lower() for name in side} for side in (left, right))
    name_pattern = "|".join(map(re.escape, sorted(left_names | right_names, key=len, reverse=True)))
    names = re.findall(rf"(?<!\w)(?:{name_pattern})(?![\w.(])", text, re.IGNORECASE)
    orientations = [
        [
            (a, b)
            for a, b in dict.fromkeys([pair, pair[::-1]])
            if a.lower() in left_names and b.lower() in right_names
        ]
        for pair in zip(names[::2], names[1::2], strict=False)
    ]
    if orientations:
        yield from itertools.product(*orientations)
