import random
import signal
import warnings
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from assertions import assert_same_frame, count_rows, get_query_plan
from conftest import IS_SPARK_4
from pyspark.sql import functions as F

import unskew

TYPES = ["inner", "left", "right", "full", "semi", "anti"]
STRATEGIES = ["auto", "plain", "broadcast", "split-nulls", "split-hot-keys", "salt"]
TABLES = ("orders", "customers")

# The column k covers five cases: hot in ORDERS, hot in CUSTOMERS, hot with no matching row,
# NULL, and present in only one table.
ORDERS = pa.table(
    {
        "id": range(600),
        "k": ["O'Hare ${x}"] * 300
        + ["alone"] * 100
        + [None] * 80
        + ["b"] * 2
        + [f"l{i}" for i in range(118)],
        "note": [f"order {i % 7}" for i in range(600)],
        "tags": pa.array([[("n", i % 3)] for i in range(600)], pa.map_(pa.string(), pa.int64())),
    }
)
CUSTOMERS = pa.table(
    {
        "note": [f"customer {i}" for i in range(200)],
        "k": ["O'Hare ${x}"] * 2 + ["b"] * 90 + [None] * 30 + [f"l{i}" for i in range(60, 138)],
        "credit": [i * 3 for i in range(200)],
    }
)


@pytest.fixture(scope="module")
def table_directory(tmp_path_factory, client):
    table_directory = tmp_path_factory.mktemp("tables")
    for name, table in zip(TABLES, (ORDERS, CUSTOMERS), strict=True):
        pq.write_table(table, table_directory / name)
        client.profile(table, table=name, key="k")
    return table_directory


@pytest.fixture
def join_inputs(spark, table_directory):
    return tuple(spark.read.parquet(str(table_directory / name)) for name in TABLES)


@pytest.mark.parametrize("how", TYPES)
def test_every_strategy_matches_plain_join(client, join_inputs, how, capsys):
    left, right = join_inputs
    plain = left.join(right, "k", how)
    expected = count_rows(plain)
    for strategy, stable in [*((strategy, True) for strategy in STRATEGIES), ("salt", False)]:
        options = {"tables": TABLES, "strategy": strategy, "stable": stable, "fallback": False}
        if (how, strategy) == ("full", "broadcast"):
            with pytest.raises(unskew.InvalidError, match="neither side can be broadcast"):
                client.join(left, right, "k", how, **options)
            continue
        joined = client.join(left, right, "k", how, **options)
        assert (joined.schema, count_rows(joined)) == (plain.schema, expected), (strategy, stable)
        if stable and (marker := {"salt": "unskew_salt", "split-hot-keys": "Union"}.get(strategy)):
            assert marker in get_query_plan(joined, capsys)


def test_join_without_tables_profiles_inputs_and_keeps_cache(client, spark, join_inputs, capsys):
    left, right = (side.where("k IS DISTINCT FROM 'x'").cache() for side in join_inputs)
    joined = client.join(left, right, "k", "left_outer", strategy="salt", fallback=False)
    assert "unskew: " in capsys.readouterr().err
    assert_same_frame(joined, left.join(right, "k", "left"))
    assert count_rows(joined.select(left["note"], right["note"])) == count_rows(
        left.join(right, "k", "left").select(left["note"], right["note"])
    )
    assert left.storageLevel.useMemory and right.storageLevel.useMemory
    assert "InMemoryRelation" in get_query_plan(joined, capsys)
    assert not [table.name for table in spark.catalog.listTables()]
    left.unpersist()
    right.unpersist()


@pytest.mark.parametrize("how", ["inner", "left", "full", "anti"])
def test_join_supports_key_mapping_and_condition(client, join_inputs, how):
    left, right = join_inputs[0], join_inputs[1].withColumnRenamed("k", "code")
    condition = left["id"] < right["credit"]
    client.profile(CUSTOMERS.rename_columns(["note", "code", "credit"]), table="codes", key="code")
    options = {"tables": ("orders", "codes"), "strategy": "salt", "salt_by": "id", "fallback": False}
    joined = client.join(left, right, {"k": "code"}, how, condition=condition, stable=True, **options)
    assert_same_frame(joined, left.join(right, (left["k"] == right["code"]) & condition, how))


def test_null_safe_and_self_joins_match_plain_join(client, join_inputs):
    left, right = join_inputs
    joined = client.join(left, right, "k", "left", tables=TABLES, null_safe=True, strategy="salt")
    assert_same_frame(joined, left.join(right, left["k"].eqNullSafe(right["k"]), "left"))
    joined = client.join(right, right, "k", tables=("customers", "customers"), strategy="salt")
    assert_same_frame(joined, right.join(right, "k"))


def test_composite_key_supports_names_that_need_quoting(client, spark):
    left = spark.sql(
        "SELECT id % 2 AS `a.b`, IF(id % 5 = 0, NULL, 'x') AS `select`, id AS salt FROM range(200)"
    )
    right = spark.sql("SELECT 1 AS salt, 'x' AS `select`, CAST(id AS INT) AS `a.b` FROM range(3)")
    joined = client.join(left, right, ["a.b", "select"], "left", strategy="salt", fallback=False)
    assert_same_frame(joined, left.join(right, ["a.b", "select"], "left"))


def test_nondeterministic_input_preserves_all_rows(client, classic_session, table_directory, tmp_path):
    key = F.udf(lambda: random.choice(["O'Hare ${x}", None, "alone", "l70"])).asNondeterministic()
    left = classic_session.range(2000, numPartitions=2).withColumn("k", key())
    right = (
        classic_session.read.parquet(str(table_directory / "customers"))
        .dropDuplicates(["k"])
        .localCheckpoint()
    )
    split = client.advise(*TABLES, "k", "left", strategy="split-hot-keys").plan
    joins = [
        client.join(left, right, "k", "left", tables=TABLES, strategy="split-nulls"),
        client.join(left, right, "k", "left", tables=TABLES, strategy="split-hot-keys"),
        client.join(left, right, "k", "left", strategy="salt", verify=True, fallback=False),
        unskew.apply(split, left, right),
    ]
    for joined in joins:
        assert sorted(row.id for row in joined.select("id").collect()) == list(range(2000))


@pytest.mark.parametrize("verify", [True, "sample"])
def test_verify_detects_modified_rows(client, join_inputs, verify, monkeypatch):
    left, right = join_inputs
    options = {"tables": TABLES, "strategy": "salt", "stable": True, "verify": verify}
    client.join(left, right, "k", "left", condition=left["id"] != right["credit"], **options)

    run_plan = unskew._steps.run_plan  # patched below to change one hot key but not the row count
    modified_key = F.expr("IF(k = 'alone', 'lonely', k)")
    monkeypatch.setattr(
        unskew._steps, "run_plan", lambda *a, **k: run_plan(*a, **k).withColumn("k", modified_key)
    )
    with pytest.raises(unskew.VerificationError, match="checksum"):
        client.join(left, right, "k", "left", **options)


def test_join_falls_back_when_server_is_unavailable(start_server, join_inputs, tmp_path, capsys):
    left, right = join_inputs
    server = start_server()
    client = unskew.Client(server.address, timeout=10, plan_cache=tmp_path / "plans")
    client.profile(ORDERS, table="orders", key="k")
    client.profile(CUSTOMERS, table="customers", key="k")
    strategies = dict(
        zip(TYPES, ["broadcast", "salt", "split-hot-keys", "salt", "salt", "broadcast"], strict=True)
    )
    for how, strategy in strategies.items():
        client.join(left, right, "k", how, tables=TABLES, strategy=strategy, stable=True, fallback=False)
    assert {path.stat().st_mode & 0o77 for path in (tmp_path / "plans").iterdir()} == {0}
    server.stop()

    client = unskew.Client(server.address, timeout=0.1, plan_cache=tmp_path / "plans")
    for how, strategy in strategies.items():
        with pytest.warns(unskew.FallbackWarning, match="last good plan"):
            joined = client.join(left, right, "k", how, tables=TABLES, strategy=strategy, stable=True)
        assert_same_frame(joined, left.join(right, "k", how))
        text = get_query_plan(joined, capsys)
        assert "unskew_salt" in text if strategy == "salt" else "BroadcastHashJoin" not in text
    with pytest.warns(unskew.FallbackWarning, match="the plain join"):
        assert_same_frame(client.join(left, right, "k", "left"), left.join(right, "k", "left"))
    with pytest.raises(unskew.UnavailableError):
        client.join(left, right, "k", tables=TABLES, fallback=False)


def test_unresponsive_server_times_out(start_server):
    server = start_server()
    server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(unskew.UnavailableError, match=r"within 0\.2 s"):
        unskew.Client(server.address, timeout=0.2).hot_keys("orders", "k")


def test_missing_and_stale_profiles_emit_warnings(client, join_inputs):
    left, right = join_inputs
    with pytest.warns(unskew.ConfigurationWarning, match="configuration error.*nowhere.*the plain join"):
        client.join(left, right, "k", tables=("nowhere", "customers"))
    with pytest.warns(unskew.FallbackWarning, match="old") as caught:
        client.join(left, right, "k", tables=TABLES, max_age=timedelta(0))
    assert not any(issubclass(warning.category, unskew.ConfigurationWarning) for warning in caught)
    with pytest.raises(unskew.StaleError):
        client.join(left, right, "k", tables=TABLES, max_age=0, fallback=False)


def test_invalid_arguments_raise_without_fallback(client, join_inputs):
    left, right = join_inputs
    with pytest.raises(unskew.InvalidError, match="unknown strategy"):
        client.join(left, right, "k", tables=TABLES, strategy="pepper")
    with pytest.raises(unskew.InvalidError, match='no column "key"'):
        client.join(left, right, "key")
    with pytest.raises(TypeError, match="two Spark DataFrames"):
        client.join(ORDERS, right, "k")
    for empty_key in ([], {}):
        with pytest.raises(unskew.InvalidError, match="names no key"):
            client.join(left, right, empty_key)


@pytest.mark.skipif(not IS_SPARK_4, reason="collations require Spark 4")
def test_collated_key_is_not_planned(client, join_inputs):
    collated, right = (side.withColumn("k", F.collate("k", "UTF8_LCASE")) for side in join_inputs)
    with pytest.warns(unskew.FallbackWarning, match="UTF8_LCASE"):
        client.join(collated, right, "k")
    with pytest.raises(unskew.InvalidError, match="UTF8_LCASE"):
        client.profile(collated, table="collated", key="k")


def test_disable_variable_bypasses_server(join_inputs, monkeypatch):
    left, right = join_inputs
    monkeypatch.setenv("UNSKEW_DISABLE", "1")
    monkeypatch.setenv("UNSKEW_BINARY", "/nonexistent")
    with warnings.catch_warnings():
        warnings.simplefilter("error", unskew.JoinWarning)
        joined = unskew.Client().join(left, right, "k", "left", strategy="salt")
    assert joined.sameSemantics(left.join(right, "k", "left"))


def test_saved_plan_and_generated_code_run_without_server(client, spark, join_inputs, tmp_path, capsys):
    left, right = join_inputs
    advice = client.advise(left, right, on="k", how="left", strategy="salt")
    printed = capsys.readouterr().out
    assert (
        printed.startswith("SALT: ") and advice.verdict == "NO_ACTION" and advice.pyspark.strip() in printed
    )
    assert [key.exact_partners for key in advice.message.hot_keys[:2]] == [True, True]

    advice.plan.save(tmp_path / "plan.json")
    assert_same_frame(unskew.apply(tmp_path / "plan.json", left, right), left.join(right, "k", "left"))
    names = {"spark": spark, "left": left, "right": right}
    exec(advice.pyspark, names)
    assert_same_frame(names["joined"], left.join(right, "k", "left"))


def test_request_includes_only_readable_session_settings(client, spark, join_inputs, monkeypatch):
    assert client.advise(join_inputs[0], "customers", "k", strategy="salt").plan.message.partitions == 4

    get = type(spark.conf).get
    monkeypatch.setattr(type(spark.conf), "get", lambda conf, name, *a: get(conf, name + ".hidden", *a))
    request = unskew._client.joins_pb2.AdviseJoinRequest()
    unskew._frames.add_settings(request, spark)
    assert request.serverless and not request.conf
