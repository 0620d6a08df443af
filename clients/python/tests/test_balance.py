"""Tests that the default plan keeps the largest task's row count within MAX_RATIO of the mean."""

import json
import random
import subprocess
import warnings
from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from assertions import get_physical_plan

import unskew
from spark_tasks import record_tasks

TYPES = ["inner", "left", "right", "full", "semi", "anti"]
BROADCAST_LIMIT = "32k"
MAX_RATIO = 1.5
ID_NAMES = ("left_id", "right_id")

# Maps a case name to (row count, {hot key: row count}) for each side. The remaining rows have
# uniformly distributed keys.
SKEWS = {
    "hot_on_left": ((40_000, {7: 28_000}), (8_000, {7: 3})),
    "hot_on_right": ((8_000, {7: 3}), (40_000, {7: 28_000})),
    "nulls": ((24_000, {None: 10_000}), (20_000, {None: 8_000})),
    "hot_and_nulls": ((40_000, {7: 16_000, None: 12_000}), (8_000, {7: 21, None: 100})),
    "different_keys_on_both": ((24_000, {7: 14_000, 11: 2}), (24_000, {7: 1, 11: 14_000})),
    "same_key_on_both": ((24_000, {7: 12_000}), (8_000, {7: 120})),
    "even": ((24_000, {}), (8_000, {})),
}

CONNECT_SKEWS = ["hot_on_right", "hot_and_nulls"]

pytestmark = pytest.mark.usefixtures("scaled_settings")


def generate_keys(row_count, hot_keys, seed):
    generator = random.Random(seed)
    keys = [key for key, count in hot_keys.items() for _ in range(count)]
    keys += [generator.randrange(100, 12_000) for _ in range(row_count - len(keys))]
    generator.shuffle(keys)
    return keys


@pytest.fixture(scope="module", params=SKEWS)
def tables(request, tmp_path_factory):
    """Returns a key of SKEWS, the paths of its two Parquet files, and the k values of each file."""
    directory = tmp_path_factory.mktemp(request.param)
    paths = [str(directory / "orders.parquet"), str(directory / "customers.parquet")]
    keys = [generate_keys(*side, seed) for seed, side in enumerate(SKEWS[request.param])]
    for path, id_name, side_keys in zip(paths, ID_NAMES, keys, strict=True):
        columns = {id_name: range(1, len(side_keys) + 1), "k": pa.array(side_keys, pa.int64())}
        pq.write_table(pa.table(columns), path)
    return request.param, paths, keys


def read_tables(spark, paths):
    """Reads the Parquet files at `paths` with explicit schemas, so that Spark runs no inference job."""
    return [
        spark.read.schema(f"{name} long, k long").parquet(path)
        for name, path in zip(ID_NAMES, paths, strict=True)
    ]


def compute_expected_sums(keys, how):
    """Returns the row count and sums of k, left_id, right_id and left_id * right_id for a `how` join.

    `keys` contains the k values of each side.
    """
    ids = [defaultdict(list), defaultdict(list)]
    for side_ids, side_keys in zip(ids, keys, strict=True):
        for row_id, key in enumerate(side_keys, 1):
            side_ids[key].append(row_id)
    sums = Counter()
    for key in {*ids[0], *ids[1]}:
        left, right = ids[0][key], ids[1][key]
        is_match = key is not None and left and right
        if how in ("semi", "anti"):
            pairs = [(left, [0])] if bool(is_match) == (how == "semi") else []
        elif is_match:
            pairs = [(left, right)]
        else:
            pairs = [(left, [0])] * (how in ("left", "full")) + [([0], right)] * (how in ("right", "full"))
        for a, b in pairs:
            row_count = len(a) * len(b)
            sums.update(
                dict(
                    enumerate(
                        [row_count, row_count * (key or 0), sum(a) * len(b), sum(b) * len(a), sum(a) * sum(b)]
                    )
                )
            )
    return [sums[i] for i in range(5)]


def assert_balanced(joined, predicted_rows, keys, how, classic_session):
    right_id = "right_id" if "right_id" in joined.columns else "0"
    terms = ["1", "k", "left_id", right_id, f"left_id * {right_id}"]
    with record_tasks(classic_session) as tasks:
        sums = joined.selectExpr(*(f"coalesce(sum({term}), 0)" for term in terms)).collect()[0]
    assert list(sums) == compute_expected_sums(keys, how)
    heaviest_rows = tasks.find_heaviest_task_rows()
    assert predicted_rows / MAX_RATIO <= heaviest_rows <= predicted_rows * MAX_RATIO
    assert heaviest_rows <= MAX_RATIO * tasks.compute_mean_task_rows()


@pytest.mark.parametrize("how", TYPES)
def test_default_join_is_balanced(client, spark, classic_session, tables, how, advice_log):
    skew, paths, keys = tables
    if spark is not classic_session and skew not in CONNECT_SKEWS:
        pytest.skip("Spark Connect runs the same plan")
    left, right = read_tables(spark, paths)
    with warnings.catch_warnings():
        warnings.simplefilter("error", unskew.JoinWarning)
        joined = client.join(left, right, "k", how, broadcast_limit=BROADCAST_LIMIT)
    plain = left.join(right, "k", how)
    assert joined.schema == plain.schema
    assert_balanced(joined, advice_log[-1].message.heaviest_task_rows.after, keys, how, classic_session)
    if skew == "even" or (skew == "nulls" and how in ("inner", "semi")):
        assert get_physical_plan(joined) == get_physical_plan(plain)
    references = [left["left_id"], left["k"]] + [right["right_id"]] * (how not in ("semi", "anti"))
    assert joined.select(*references).columns == plain.select(*references).columns


@pytest.mark.parametrize("how", TYPES)
@pytest.mark.parametrize("spark", ["classic"], indirect=True)
def test_generated_code_is_balanced(binary_path, spark, tables, how, scaled_settings, tmp_path):
    skew, paths, keys = tables
    command = [binary_path, "advise", *paths, "--on=k", f"--type={how}", "--stable=both", "--json"]
    command += [f"--db={tmp_path}/registry.db", f"--broadcast-limit={BROADCAST_LIMIT}"]
    command += [f"--conf={name}={value}" for name, value in scaled_settings.items()]
    advice = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    for name, frame in zip(("orders", "customers"), read_tables(spark, paths), strict=True):
        frame.createOrReplaceTempView(name)
    try:
        scope = {"spark": spark}
        exec(advice["pyspark"], scope)
        from_sql = spark.sql(advice["sparkSql"])
        assert scope["joined"].dtypes == from_sql.dtypes
        for joined in (from_sql, scope["joined"]):
            assert_balanced(joined, int(advice["heaviestTaskRows"]["after"]), keys, how, spark)
        assert (advice["plan"]["strategy"] == "plain") == (
            skew == "even" or (skew == "nulls" and how in ("inner", "semi"))
        )
    finally:
        spark.catalog.dropTempView("orders")
        spark.catalog.dropTempView("customers")
