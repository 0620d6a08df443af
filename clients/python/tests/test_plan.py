"""Tests that a plan's `reads_twice` field is consistent with its steps."""

import itertools

import pyarrow as pa
import pytest

import unskew
from unskew._steps import remove_broadcasts

HOT_ON_LEFT = pa.table({"k": ["a"] * 500 + [None] * 200 + [f"k{i}" for i in range(300)]})
HOT_ON_RIGHT = pa.table({"k": ["b"] * 400 + [None] * 100 + [f"k{i}" for i in range(200)]})
UNIQUE = pa.table({"k": ["a", "b", *(f"k{i}" for i in range(300))]})


def find_sides_read_twice(steps):
    """Returns the inputs ("left", "right") that the last of `steps` reads more than once."""
    reads = {"left": ["left"], "right": ["right"], "": []}
    for step in steps:
        inputs = [step.frame, *(call.union or call.join.frame for call in step.calls)]
        is_pruned = any(call.where == "false" for call in step.calls)
        reads[step.name] = [] if is_pruned else [side for name in inputs for side in reads[name]]
    return [side for side in ("left", "right") if reads[steps[-1].name].count(side) > 1]


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
def test_reads_twice_matches_steps(client, how):
    tables = {"hot_on_left": HOT_ON_LEFT, "hot_on_right": HOT_ON_RIGHT, "unique": UNIQUE}
    for name, table in tables.items():
        client.profile(table, table=name, key="k")
    strategies = ["plain", "broadcast", "split-nulls", "split-hot-keys", "salt"]
    for left, right, strategy, null_safe in itertools.product(tables, tables, strategies, [False, True]):
        if (how, strategy) == ("full", "broadcast"):
            continue
        try:
            advice = client.advise(left, right, "k", how, strategy=strategy, null_safe=null_safe)
        except unskew.InvalidError:
            assert strategy == "split-nulls" and null_safe
            continue
        for plan in (advice.plan.message, remove_broadcasts(advice.plan.message)):
            assert plan.reads_twice == find_sides_read_twice(plan.steps), (left, right, strategy, null_safe)


def test_saved_plan_without_fallback_reads_once_needs_no_checkpoint(client):
    client.profile(HOT_ON_LEFT, table="hot_on_left", key="k")
    client.profile(UNIQUE, table="unique", key="k")
    plan = client.advise("hot_on_left", "unique", "k", strategy="split-hot-keys").plan.message
    del plan.fallback_reads_once[:]
    assert plan.reads_twice == ["left", "right"]
    assert remove_broadcasts(plan).reads_twice == []
