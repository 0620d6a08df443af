"""Tests that client.sql keeps the rows of each statement in statements.sql, and balances its tasks."""

import re
import warnings
from pathlib import Path

import pytest
from assertions import compute_checksum, get_physical_plan
from conftest import IS_SPARK_4

import unskew
from spark_tasks import record_tasks

_, *FIELDS = re.split(r"(?m)^--: (\w+) (\d)\n", Path(__file__).with_name("statements.sql").read_text())
STATEMENTS = {name: (int(count), text) for name, count, text in zip(*[iter(FIELDS)] * 3, strict=True)}
CONNECT_STATEMENTS = ["star", "hot_on_right_of_left_join", "dbt_staging", "even_join"] * IS_SPARK_4
MAX_RATIO = 2
# A stage that reads fewer shuffle rows, such as a final aggregate, is not checked for balance.
MIN_STAGE_ROWS = 3_000

pytestmark = pytest.mark.usefixtures("warehouse")


def run_and_measure(frame, classic_session):
    """Returns the checksum of `frame`, and the largest ratio of a task's shuffle rows to its stage's mean."""
    with record_tasks(classic_session) as tasks:
        checksum = compute_checksum(frame)
    stages = [[task.shuffle_rows for task in stage] for stage in tasks.stages]
    return checksum, max((max(s) * len(s) / sum(s) for s in stages if sum(s) >= MIN_STAGE_ROWS), default=1)


@pytest.mark.parametrize(
    ("spark", "name"),
    [("classic", name) for name in STATEMENTS] + [("connect", name) for name in CONNECT_STATEMENTS],
    indirect=["spark"],
)
def test_statement_keeps_its_rows_and_is_balanced(client, spark, classic_session, name, monkeypatch):
    change_count, text = STATEMENTS[name]
    rewrites = []
    rewrite = client.rewrite
    monkeypatch.setattr(client, "rewrite", lambda *a, **k: rewrites.append(rewrite(*a, **k)) or rewrites[0])
    with warnings.catch_warnings():
        warnings.simplefilter("error", unskew.JoinWarning)
        result = client.sql(spark, text, broadcast_limit="16k")
    print(rewrites[0])
    original = spark.sql(text)
    assert result.schema == original.schema
    assert len(rewrites[0].changes) == change_count
    if change_count == 0:
        assert (rewrites[0].sql, rewrites[0].diff) == (text, "")
        return
    assert not re.search("Cartesian|NestedLoop", get_physical_plan(result))
    checksum, ratio = run_and_measure(result, classic_session)
    original_checksum, original_ratio = run_and_measure(original, classic_session)
    assert checksum == original_checksum
    assert ratio <= MAX_RATIO < original_ratio
