"""Maps the result of a join to an approximation: a DataFrame that is cheaper to profile.

Profiling a join's result would execute that join. If the join outputs about one row for each row of its left
input, that input has almost the same key distribution as the result.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from unskew._advice import Advice
from unskew._join import Join

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# The left input approximates a join's output if the output row count divided by the left row count
# is within these bounds. They are empirical, and affect speed but not correctness.
_MIN_ROW_RATIO = 0.5
_MAX_ROW_RATIO = 1.5

_approximations: WeakKeyDictionary[DataFrame, DataFrame] = WeakKeyDictionary()


def find_approximation(left: DataFrame, join: Join) -> DataFrame | None:
    """Returns the recorded approximation of `left`, the left input of `join`.

    Returns None if there is none, if it is missing a key column of `join`, or if `join.key_type` is set.
    """
    approximation = _approximations.get(left)
    if approximation is None or join.key_type or not _has_columns(approximation, (a for a, _ in join.pairs)):
        return None
    return approximation


def record_join(
    result: DataFrame, join: Join, left: DataFrame, right: DataFrame, advice: Advice | None
) -> None:
    """Records an approximation of `result`, the output of `join` on `left` and `right`.

    `advice` is None if the inputs were not profiled, as for a broadcast join. The approximation of `result`
    is then the plain join of the approximation of `left` with `right`.
    """
    if join.how in ("right", "full") or join.condition is not None:
        return
    if advice is None:
        if (approximation := find_approximation(left, join)) is not None:
            _approximations[result] = join.run_plain(approximation, right)
        return
    if preserves_distribution(join.how, advice):
        record_approximation(result, _approximations.get(left, left))


def record_approximation(frame: DataFrame, approximation: DataFrame) -> None:
    _approximations[frame] = approximation


def preserves_distribution(how: str, advice: Advice) -> bool:
    """Returns whether the `how` join that `advice` describes returns about one row for each left row."""
    left_rows, output_rows = advice.message.inputs[0].rows, advice.message.output_rows.estimate
    return (
        how not in ("right", "full")
        and _MIN_ROW_RATIO * left_rows <= output_rows <= _MAX_ROW_RATIO * left_rows
    )


def _has_columns(frame: DataFrame, names: Iterable[str]) -> bool:
    """Returns whether `frame` has every column in `names` and no duplicate names, ignoring case."""
    columns = {name.lower() for name in frame.columns}
    return len(columns) == len(frame.columns) and all(name.lower() in columns for name in names)
