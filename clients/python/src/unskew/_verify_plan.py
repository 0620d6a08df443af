"""Checks that Spark's physical plan contains the broadcasts and salted shuffles that a Plan specifies."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from unskew import _frames
from unskew._errors import VerificationError
from unskew.v1.plans_pb2 import Plan

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_OPERATOR = re.compile(r"^([ :+-]*)(?:\*\(\d+\) )?(\w+)(.*)$", re.MULTILINE)
_SHUFFLED_JOINS = ("SortMergeJoin", "ShuffledHashJoin")
# A join below one of these operators belongs to an input DataFrame, and not to the plan's steps.
_INPUT_BOUNDARIES = (*_SHUFFLED_JOINS, "BroadcastHashJoin", "InMemoryTableScan")
_KEY_LOOKUP = re.compile(r"unskew\d*_(?:left|right)_seen\d*#")
_SALT_COLUMN = re.compile(r"unskew\d*_(?:left_|right_)?salt#")


def verify_physical_plan(plan: Plan, result: DataFrame) -> None:
    """Raises VerificationError if the physical plan of `result` does not implement `plan`.

    That applies if Spark uses a shuffled join instead of a broadcast, or if its shuffle key omits the salt.
    """
    with _frames.create_temporary_view(_frames.number_columns(result)) as view:
        text = result.sparkSession.sql(f"EXPLAIN SELECT * FROM {view}").collect()[0][0]
    shuffled_joins = list(_find_shuffled_joins(text))
    # A second read of an input, for its distinct keys or its unmatched rows, adds that input's joins to
    # `text` outside _INPUT_BOUNDARIES, so only the first shuffled join is checked.
    if any(call.where == "false" or call.distinct.values for step in plan.steps for call in step.calls):
        shuffled_joins = shuffled_joins[:1]
    expected_count = 0 if plan.broadcast else 1
    if len(shuffled_joins) > expected_count:
        raise VerificationError(
            f"Spark's plan has {len(shuffled_joins)} shuffled joins, expected {expected_count}; "
            "does a hint on an input override the plan's broadcast?"
        )
    is_salted = plan.nulls == "salt" or any(key.salts or key.salt_count for key in plan.hot_keys)
    # Each side's join keys are printed as a list in brackets, before any remaining condition.
    if is_salted and not all(_SALT_COLUMN.search(details.rpartition("], ")[0]) for details in shuffled_joins):
        raise VerificationError(
            "Spark's optimizer removed the salt from the join's shuffle, so it is still skewed"
        )


def _find_shuffled_joins(text: str) -> Iterator[str]:
    """Yields the arguments of each operator in _SHUFFLED_JOINS in the EXPLAIN output `text`.

    It skips the operators below one of _INPUT_BOUNDARIES, unless that boundary matches _KEY_LOOKUP.
    """
    boundary_indent = None
    for prefix, name, details in _OPERATOR.findall(text):
        if boundary_indent is not None and len(prefix) > boundary_indent:
            continue
        is_boundary = name in _INPUT_BOUNDARIES and not _KEY_LOOKUP.search(details)
        boundary_indent = len(prefix) if is_boundary else None
        if name in _SHUFFLED_JOINS:
            yield details
