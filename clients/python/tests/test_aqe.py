"""Compares the predicted AQE outcome of DataFrame joins with whether Spark splits a skewed partition."""

from collections import Counter

import pytest
from pyspark.sql import functions as F

from spark_tasks import execute_frame

ADAPTIVE = "spark.sql.adaptive."
THRESHOLD = ADAPTIVE + "skewJoin.skewedPartitionThresholdInBytes"
ROW_COUNT = 60_000

# Maps a column name to its SQL expression. The columns have different compression ratios, and each
# is the payload column of at least one scenario.
PAYLOADS = {
    "digest": "md5(CAST(id AS STRING))",
    "url": "concat('https://shop.example.com/catalog/products/view?campaign=spring&item=', id % 50)",
    "padding": "repeat('x', 200)",
    "sentence": "concat_ws(' ', transform(sequence(1, 12), i -> element_at(array("
    "'order', 'sent', 'late', 'customer', 'asked', 'for', 'refund', 'parcel'), pmod(hash(id, i), 8) + 1)))",
    "amount": "pmod(xxhash64(id), 100000) / 100",
}


@pytest.fixture(scope="module")
def directory(classic_session, tmp_path_factory):
    directory = tmp_path_factory.mktemp("aqe")
    facts = classic_session.range(ROW_COUNT, numPartitions=4).selectExpr(
        "id",
        "IF(pmod(hash(id), 10) < 9, 2500, pmod(hash(id, 1), 5000)) AS k",
        *(f"{expression} AS {name}" for name, expression in PAYLOADS.items()),
    )
    facts.write.parquet(str(directory / "facts"))
    facts.coalesce(1).write.parquet(str(directory / "one_file"))
    dimension = classic_session.range(5000).selectExpr(
        "CAST(id AS INT) AS k", "md5(CAST(id AS STRING)) AS name"
    )
    dimension.write.parquet(str(directory / "dimension"))
    return directory


def list_scenarios(spark, directory):
    """Returns (name, left, right, join type, settings) for each join to compare."""
    facts, one_file, dimension = (
        spark.read.parquet(str(directory / name)) for name in ("facts", "one_file", "dimension")
    )
    left = facts.select("id", "k", "digest")
    scenarios = [
        (how, left, dimension, how, {}) for how in ("inner", "left", "right", "full", "semi", "anti")
    ]
    scenarios += [(f"{how}, swapped", dimension, left, how, {}) for how in ("inner", "left", "right")]
    scenarios += [
        (f"{name}, {threshold}", facts.select("id", "k", name), dimension, "left", {THRESHOLD: threshold})
        for name in PAYLOADS
        for threshold in ("128k", "1500k", "8m")
    ]
    derived_inputs = {
        "filtered": left.where("id % 3 > 0"),
        "filtered to few rows": left.where("id % 100 = 0"),
        "union": left.union(left),
        "exploded": left.withColumn("copy", F.expr("explode(array(1, 2))")),
        "computed": left.withColumn("digest", F.upper("digest")),
        "one partition": left.coalesce(1),
        "one file": one_file.select("id", "k", "digest"),
        "repartitioned": left.repartition(5),
        "repartitioned by the key": left.repartition(16, "k"),
        "joined by broadcast": left.join(F.broadcast(spark.range(ROW_COUNT)), "id"),
    }
    scenarios += [(name, frame, dimension, "left", {}) for name, frame in derived_inputs.items()]
    derived_dimensions = {
        "deduplicated": dimension.dropDuplicates(["k"]),
        "grouped": dimension.groupBy("k").count(),
        "broadcast": F.broadcast(dimension),
        "hashed": dimension.hint("shuffle_hash"),
    }
    scenarios += [(name, left, frame, "left", {}) for name, frame in derived_dimensions.items()]
    overrides = [
        {ADAPTIVE + "autoBroadcastJoinThreshold": "1m"},
        {ADAPTIVE + "advisoryPartitionSizeInBytes": "64m"},
    ]
    return scenarios + [(str(settings), left, dimension, "left", settings) for settings in overrides]


@pytest.mark.parametrize("spark", ["classic"], indirect=True)
def test_aqe_prediction_matches_spark(client, spark, directory, scaled_settings, apply_settings):
    outcomes = Counter()
    misses = []
    for name, left, right, how, settings in list_scenarios(spark, directory):
        with apply_settings(settings):
            advice = client.advise(left, right, "k", how, broadcast_limit="1k", show=False)
            is_split = execute_frame(left.join(right, "k", how)).split_by_aqe
        prediction = advice.message.aqe
        assert is_split or (advice.verdict != "AQE" and prediction.outcome != "splits"), (name, prediction)
        outcomes[is_split] += 1
        if prediction.outcome != ("splits" if is_split else "declines"):
            misses.append((name, is_split, prediction.outcome, prediction.reason))
    print(f"{outcomes.total()} scenarios, of which Spark split {outcomes[True]}; misses: {misses}")
    assert outcomes.total() >= 30 and min(outcomes[True], outcomes[False]) >= 10
    assert len(misses) <= 0.05 * outcomes.total()
