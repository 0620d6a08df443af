"""Divides a join condition, as a Column, into its equalities between the sides and its other tests."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from unskew._frames import is_spark_frame
from unskew._join import Join
from unskew._keys import On, UnparsedConditionError, quote_identifier
from unskew._planner import UnplannableError

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame


def parse_join(
    sides: Sequence[Any],
    on: On | None,
    how: str | None,
    null_safe: bool,
    condition: Column | None,
    key_type: str | None,
) -> tuple[Join, Sequence[Any], list[str]]:
    """Returns the Join for the arguments of Client.join, its inputs, and the columns that were added to them.

    An expression key becomes an added column. Raises UnplannableError if the Columns in `on` have no
    equality between the sides.
    """
    if on is None:
        raise UnplannableError("the join has no condition")
    try:
        return Join.parse(sides, on, how, null_safe, condition, key_type), sides, []
    except UnparsedConditionError:
        if not all(map(is_spark_frame, sides)) or not all(
            hasattr(item, "eqNullSafe") for item in _list_items(on)
        ):
            raise
    equalities: dict[bool, list[tuple[Column, list[Column]]]] = {False: [], True: []}
    tests = [] if condition is None else [condition]
    for conjunct in _list_conjuncts(combine_conditions(on, None)):
        name, operands = _get_call(conjunct)
        indexes = [_find_side(operand, *sides) for operand in operands] if name in ("=", "==", "<=>") else []
        if indexes in ([0, 1], [1, 0]):
            equalities[name == "<=>"].append((conjunct, operands[::-1] if indexes[0] else operands))
        else:
            tests.append(conjunct)
    is_null_safe = not equalities[False]
    if not equalities[is_null_safe]:
        raise UnplannableError(
            "no equality in the condition compares one side with the other, as a.x == b.y does. Spark runs "
            "an OR of equalities as a nested-loop join, so write that as a union of one join for each"
        )
    tests += [conjunct for conjunct, _ in equalities[not is_null_safe]]
    frames, added_columns = list(sides), list[str]()

    def name_key(side: int, column: Column) -> str:
        selected = frames[side].select(column)
        name: str = selected.columns[0]
        is_unique = [c.lower() for c in frames[side].columns].count(name.lower()) == 1 and "=" not in name
        if is_unique and selected.sameSemantics(frames[side].select(quote_identifier(name))):
            return name
        added_columns.append(f"unskew_expression{len(added_columns)}")
        frames[side] = frames[side].withColumn(added_columns[-1], column)
        return added_columns[-1]

    pairs = [(name_key(0, operands[0]), name_key(1, operands[1])) for _, operands in equalities[is_null_safe]]
    remainder = combine_conditions(tests, None) if tests else None
    join = Join.parse(frames, "key", how, null_safe or is_null_safe, remainder, key_type)
    return dataclasses.replace(join, pairs=pairs, keep_both_keys=True), frames, added_columns


def combine_conditions(on: Any, condition: Column | None) -> Any:
    """Returns the conjunction of the Columns in `on` and of `condition`, or None if both are None."""
    columns = [column for column in [*_list_items(on), condition] if column is not None]
    return functools.reduce(operator.and_, columns) if columns else None


def _list_items(on: Any) -> list[Any]:
    return list(on) if isinstance(on, list | tuple) else [on]


def _list_conjuncts(column: Column) -> list[Column]:
    name, operands = _get_call(column)
    return [term for operand in operands for term in _list_conjuncts(operand)] if name == "and" else [column]


def _find_side(column: Column, left: DataFrame, right: DataFrame) -> int | None:
    """Returns 0 if only `left` resolves `column`, 1 if only `right` does, and otherwise None."""
    from pyspark.errors import AnalysisException

    sides = []
    for side, frame in enumerate((left, right)):
        try:
            _ = frame.select(column).schema
            sides.append(side)
        except AnalysisException:
            continue
    return sides[0] if len(sides) == 1 else None


def _get_call(column: Any) -> tuple[str, list[Column]]:
    """Returns the lowercase name and the operands of the outermost operator of `column`, or "" if it is none.

    PySpark has no public API for this, so it reads the expression of Connect, of Spark 4 or of Spark 3.5.
    """
    from pyspark import __version__

    wrap = type(column)
    if "connect" in wrap.__module__:
        call = column._expr
        return (
            (call._name.lower(), list(map(wrap, call._args)))
            if type(call).__name__ == "UnresolvedFunction"
            else ("", [])
        )
    from pyspark import SparkContext

    is_spark3 = __version__.startswith("3.")
    call = column._jc.expr() if is_spark3 else column._jc.node()
    kind = call.getClass().getSimpleName()
    if kind not in (("And", "EqualTo", "EqualNullSafe") if is_spark3 else ("UnresolvedFunction",)):
        return "", []
    name, operands = (
        (call.sqlOperator(), call.children()) if is_spark3 else (call.functionName(), call.arguments())
    )
    jvm: Any = SparkContext._jvm
    return name.lower(), [
        wrap(jvm.org.apache.spark.sql.Column(operands.apply(i))) for i in range(operands.size())
    ]
