"""Finds the windows and aggregates of a SELECT that send all rows of a key to one task."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from unskew._sql.syntax import walk_scope

_ORDERED = {exp.Sum: "running-sum", exp.Rank: "rank", exp.Lag: "lag", exp.Lead: "lead"}
_UNORDERED = {exp.Sum: "sum", exp.Min: "min", exp.Max: "max", exp.Avg: "avg"}
_COLLECTING: dict[type, str] = {exp.ArrayAgg: "collect-list", exp.ArrayUniqueAgg: "collect-set"}


class Grouping(NamedTuple):
    """A window or a GROUP BY on `keys`. `agg` is the nearest of the functions that the server advises on."""

    is_window: bool
    keys: list[exp.Expression]
    agg: str


def find_groupings(select: exp.Select) -> Iterator[Grouping]:
    """Yields one Grouping for each distinct key. A window over aggregated rows is omitted."""
    if group := select.args.get("group"):
        functions = [_COLLECTING[type(node)] for node in walk_scope(select) if type(node) in _COLLECTING]
        keys = [
            select.expressions[key.to_py() - 1].unalias() if key.is_int else key for key in group.expressions
        ]
        if functions and keys:
            yield Grouping(False, keys, functions[0])
        return
    named = {window.name.lower(): window for window in select.args.get("windows") or ()}
    seen_keys = []
    for window in walk_scope(select):
        if not isinstance(window, exp.Window) or window.arg_key == "windows" or _is_limited(window):
            continue
        definition = named.get(window.alias.lower(), window)
        keys = definition.args.get("partition_by")
        if keys and keys not in seen_keys:
            seen_keys.append(keys)
            names, default = (
                (_ORDERED, "row-number") if definition.args.get("order") else (_UNORDERED, "count")
            )
            yield Grouping(True, keys, names.get(type(window.this), default))


def _is_limited(window: exp.Window) -> bool:
    """Returns whether `window` is a rank that is compared with a number, which Spark applies early."""
    if not isinstance(window.this, exp.RowNumber | exp.Rank | exp.DenseRank) or not window.parent:
        return False
    name = window.parent.alias.lower()
    return any(
        (test.this is window or test.this.name.lower() == name) and test.expression.is_int
        for test in window.root().find_all(exp.EQ, exp.LT, exp.LTE)
    )
