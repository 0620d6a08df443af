"""Helpers that compare and inspect DataFrames."""

import contextlib
import io
import re
from collections import Counter


def count_rows(frame):
    """Returns a Counter of the rows of `frame`, keyed by the repr of each row's values."""
    return Counter(repr(tuple(row)) for row in frame.collect())


def assert_same_frame(joined, plain):
    assert joined.schema == plain.schema
    assert count_rows(joined) == count_rows(plain)


def get_query_plan(frame, capsys):
    capsys.readouterr()
    frame.explain(extended=True)
    return capsys.readouterr().out


def get_physical_plan(frame):
    """Returns the physical plan of `frame` as text, without expression IDs (#N) and plan_id values."""
    with contextlib.redirect_stdout(io.StringIO()) as text:
        frame.explain()
    return re.sub(r"#\d+|plan_id=\d+", "", text.getvalue())


def compute_checksum(frame):
    """Returns the row count of `frame` and the sum of a hash of each row's text."""
    numbered = frame.toDF(*(f"c{i}" for i in range(len(frame.columns))))
    return tuple(numbered.selectExpr("count(*)", "sum(crc32(to_json(struct(*))))").collect()[0])
