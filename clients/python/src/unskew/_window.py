"""Runs the server's query for a window on a DataFrame, and verifies it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from unskew._advice import Advice

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def run_window(advice: Advice, frame: DataFrame, relation: str, verify: bool) -> DataFrame:
    """Returns the window of `advice` over `frame`, which its queries read as the text `relation`.

    If `verify` is true, raises VerificationError unless the rewrite agrees with the plain window.
    """
    message = advice.message
    is_rewritten = advice.verdict in ("REWRITE", "SPLIT_HOT_KEYS")
    if is_rewritten and not message.inputs[0].stable:
        frame = frame.localCheckpoint()

    def run_query(sql: str) -> DataFrame:
        template = sql.replace("{", "{{").replace("}", "}}").replace(relation, "{frame}")
        # PySpark drops its view of the argument, which would uncache an equal plan.
        return frame.sparkSession.sql(template, frame=frame.where("true"))

    plain = run_query(message.plain_sql)
    if not is_rewritten:
        return plain
    result = run_query(message.spark_sql)
    if verify:
        from unskew import _verify  # deferred, because _verify imports the optional PySpark

        columns = message.compared_columns or ["*"]
        _verify.verify_same_output(result.selectExpr(*columns), plain.selectExpr(*columns))
    return result
