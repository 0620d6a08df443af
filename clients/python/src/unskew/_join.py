"""Defines Join, the logical definition of a join, independent of its execution plan."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from unskew import _keys
from unskew._constants import JOIN_TYPE_ALIASES
from unskew._errors import InvalidError

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.types import DataType

# DataFrame.join runs a "cross" join on keys as an inner join.
_JOIN_TYPES = JOIN_TYPE_ALIASES | {"cross": "inner"}


@dataclass(frozen=True)
class Join:
    pairs: _keys.Pairs
    how: str
    null_safe: bool = False
    condition: Column | None = None
    keep_both_keys: bool = False
    """Whether the output has both sides' key columns, even if their names are equal."""
    key_type: str | None = None

    @classmethod
    def parse(
        cls,
        sides: Sequence[Any],
        on: _keys.On,
        how: str | None,
        null_safe: bool,
        condition: Column | None,
        key_type: str | None,
    ) -> Join:
        join_type = _JOIN_TYPES.get((how or "inner").lower().replace("_", ""))
        if join_type is None:
            raise InvalidError(f"unknown join type {how!r}; choose from inner, left, right, full, semi, anti")
        pairs, equals = _keys.parse_on(on, *sides)
        return cls(pairs, join_type, null_safe or equals == "<=>", condition, bool(equals), key_type)

    @property
    def on(self) -> list[str]:
        return [left if left == right else f"{left}={right}" for left, right in self.pairs]

    def get_key_columns(self, frame: DataFrame, side: int) -> list[Column]:
        """Returns the key columns of `frame`, which is the left input if `side` is 0, or the right if 1.

        A name refers to a top-level column if one exists, and otherwise to a nested field or an expression.
        """
        from pyspark.sql.functions import expr

        def get_column(name: str) -> Column:
            if _has_column(frame, name):
                return frame[_keys.quote_identifier(name)]
            return expr(name) if "(" in name else frame[name]

        return [get_column(pair[side]) for pair in self.pairs]

    def validate_inputs(self, left: DataFrame, right: DataFrame) -> None:
        """Raises InvalidError if a plan could return incorrect rows for `left` and `right`.

        That applies to two streaming DataFrames, collated keys, and CHAR keys of different lengths. A profile
        cannot detect these cases.
        """
        if left.isStreaming and right.isStreaming:
            raise InvalidError(
                "a join of two streams keeps rows in state, which a new plan's salts would not match"
            )
        for names in self.pairs:
            a, b = map(_get_declared_type, (left, right), names)
            has_different_padding = a != b and a.startswith("char(") and b.startswith("char(")
            if has_different_padding or a.startswith("string collate") or b.startswith("string collate"):
                raise InvalidError(
                    f"the key {names[0]!r} is {a} on the left and {b} on the right, so equal keys can differ "
                    "in their bytes; rtrim both first, or collate them as UTF8_BINARY"
                )

    def has_irregular_keys(self, left: DataFrame, right: DataFrame) -> bool:
        """Returns whether Spark resolves the keys, and one is nested, an interval or of two types."""
        from pyspark.errors import AnalysisException

        try:
            types = [
                [
                    field.dataType.typeName()
                    for field in frame.select(*self.get_key_columns(frame, side)).schema
                ]
                for side, frame in enumerate((left, right))
            ]
        except AnalysisException:
            return False
        is_irregular = re.compile("struct|array|interval|void|time$").search
        return not self.key_type and any(a != b or is_irregular(a) for a, b in zip(*types, strict=True))

    def keeps_references_after_union(self, frame: DataFrame) -> bool:
        """Returns whether all input column references, such as `right["id"]`, resolve after a union.

        `frame` is either input. On Spark Connect, no reference resolves. On classic Spark, all resolve except
        the duplicate key column that a join on column names omits from its output.
        """
        is_connect = any(cls.__module__ == "pyspark.sql.connect.dataframe" for cls in type(frame).__mro__)
        hides_key = not (self.keep_both_keys or self.null_safe or self.condition is not None) and all(
            a.lower() == b.lower() for a, b in self.pairs
        )
        return not is_connect and (not hides_key or self.how in ("semi", "anti"))

    def run_plain(self, left: DataFrame, right: DataFrame) -> DataFrame:
        """Joins `left` and `right` with DataFrame.join, without any skew mitigation."""
        from pyspark.sql.functions import expr

        keys = list(zip(self.get_key_columns(left, 0), self.get_key_columns(right, 1), strict=True))
        casts: list[str | None] = [None] * len(keys)
        if self.key_type:
            casts = self._choose_casts([(_get_type(left, a), _get_type(right, b)) for a, b in keys])
        has_same_names = all(a.lower() == b.lower() and _has_column(left, a) for a, b in self.pairs)
        if (
            has_same_names
            and self.condition is None
            and not (self.null_safe or self.keep_both_keys or any(casts))
        ):
            return left.join(right, [name for name, _ in self.pairs], self.how)

        # In a self-join, Spark can distinguish the two sides' keys only by unique aliases.
        aliases = [(f"unskew_plain_left{i}", f"unskew_plain_right{i}") for i in range(len(keys))]
        for (a, b), (name_a, name_b), cast in zip(keys, aliases, casts, strict=True):
            left = left.withColumn(name_a, a.cast(cast) if cast else a)
            right = right.withColumn(name_b, b.cast(cast) if cast else b)
        on = expr(" AND ".join((" <=> " if self.null_safe else " = ").join(pair) for pair in aliases))
        joined = left.join(right, on if self.condition is None else on & self.condition, self.how)
        return joined.drop(*itertools.chain(*aliases))

    def _choose_casts(self, types: Sequence[tuple[DataType, DataType]]) -> list[str | None]:
        """Returns the cast that `key_type` requires for each pair in `types`, or None for no cast.

        The casts match those in the server's plans.
        """
        from pyspark.sql.types import DecimalType, IntegralType, StringType

        if self.key_type == "string":
            return ["string" if _is_different_kind(*pair) else None for pair in types]

        def is_mixed(pair: tuple[DataType, DataType]) -> bool:
            integral = (isinstance(t, IntegralType) or getattr(t, "scale", None) == 0 for t in pair)
            return any(integral) and any(isinstance(t, StringType) for t in pair)

        if any(map(is_mixed, types)):
            # Spark implicitly compares a string with an integer as bigint, but with a decimal
            # as double, so only the string-decimal pairs require an explicit cast.
            selected = [is_mixed(pair) and any(isinstance(t, DecimalType) for t in pair) for pair in types]
        else:
            selected = [all(isinstance(t, StringType) for t in pair) for pair in types]
        return ["bigint" if is_selected else None for is_selected in selected]


def _get_declared_type(frame: DataFrame, name: str) -> str:
    for field in frame.schema:
        if field.name.lower() == name.lower():
            return str(field.metadata.get("__CHAR_VARCHAR_TYPE_STRING", field.dataType.simpleString()))
    return ""


def _get_type(frame: DataFrame, column: Column) -> DataType:
    return frame.select(column).schema[0].dataType


def _is_different_kind(a: DataType, b: DataType) -> bool:
    """Returns whether `a` and `b` are different DataType classes and are not both numeric."""
    from pyspark.sql.types import NumericType

    return type(a) is not type(b) and not (isinstance(a, NumericType) and isinstance(b, NumericType))


def _has_column(frame: DataFrame, name: str) -> bool:
    return not ("." in name or "(" in name) or name.lower() in map(str.lower, frame.columns)
