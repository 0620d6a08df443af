"""Tests how Client.join uses Spark's physical plan, and the Spark jobs and input rows of planning."""

import re
import subprocess
import warnings

import pytest
from assertions import assert_same_frame, count_rows, get_physical_plan
from pyspark.sql import functions as F

import unskew
from spark_tasks import execute_frame, record_tasks

LIMIT = {"broadcast_limit": "1k"}
THRESHOLD = "spark.sql.autoBroadcastJoinThreshold"
SECRET = "hunter2"
classic_only = pytest.mark.parametrize("spark", ["classic"], indirect=True)

pytestmark = pytest.mark.usefixtures("scaled_settings")


@pytest.fixture(scope="module")
def directory(classic_session, tmp_path_factory):
    """Returns a directory that contains the Parquet tables `facts` and `dimension`.

    In `facts`, k is 7 in 70% of the rows, and each of n0 to n4 is NULL in 40% of the rows.
    """
    directory = tmp_path_factory.mktemp(SECRET)
    classic_session.range(20_000, numPartitions=2).selectExpr(
        "id",
        "IF(pmod(hash(id), 10) < 7, 7, pmod(xxhash64(id), 4000)) AS k",
        *(f"IF(pmod(hash(id, {i}), 10) < 4, NULL, pmod(xxhash64(id, {i}), 4000)) AS n{i}" for i in range(5)),
        *(f"id * {i} % 97 AS c{i}" for i in range(30)),
    ).write.parquet(str(directory / "facts"))
    dimension = classic_session.range(4000, numPartitions=1).selectExpr("id AS k", "concat('n', id) AS name")
    dimension.write.parquet(str(directory / "dimension"))
    return directory


@pytest.fixture
def facts(spark, directory):
    return spark.read.parquet(str(directory / "facts"))


@pytest.fixture
def dimension(spark, directory):
    return spark.read.parquet(str(directory / "dimension"))


def test_join_that_spark_broadcasts_is_unchanged_and_runs_no_job(
    client, classic_session, facts, dimension, apply_settings
):
    assert facts.columns and dimension.columns  # Spark Connect infers each schema with a job, on first use
    for right, threshold in [(dimension, "10m"), (F.broadcast(dimension), "-1")]:
        with apply_settings({THRESHOLD: threshold}):
            with record_tasks(classic_session) as tasks:
                joined = client.join(facts, right, "k", "left", **LIMIT)
            assert tasks.job_count == 0
            assert get_physical_plan(joined) == get_physical_plan(facts.join(right, "k", "left"))
            assert "BroadcastHashJoin" in get_physical_plan(joined)
    defaults = {THRESHOLD: "10m", "spark.sql.adaptive.advisoryPartitionSizeInBytes": "64m"}
    defaults["spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes"] = "256m"
    with apply_settings(defaults), record_tasks(classic_session) as tasks:
        client.join(dimension.where("k < 10"), dimension, "k", "full")
    assert tasks.job_count == 0


@classic_only
def test_hints_of_the_caller_are_kept(client, facts, dimension):
    forced = client.join(facts, F.broadcast(dimension), "k", "left", strategy="salt", **LIMIT)
    assert "BroadcastHashJoin" in get_physical_plan(forced)
    merged = get_physical_plan(client.join(facts, dimension.hint("merge"), "k", "left"))
    assert "SortMergeJoin" in merged and "unskew_salt" in merged


@classic_only
def test_salt_reads_few_columns(client, facts, dimension):
    joined = client.join(facts, dimension, "k", "left", **LIMIT).select("k", "c3", "name")
    scans = re.findall(r"FileScan parquet \[(.*?)\]", get_physical_plan(joined))
    assert "unskew_salt" in get_physical_plan(joined)
    assert scans[0] == "idL,kL,c3L"


@classic_only
def test_saved_plan_applies_to_frame_without_its_salt_column(client, facts, dimension):
    plan = client.advise(facts, dimension, "k", "left", strategy="salt", show=False).plan
    assert plan.message.left_salt_by == ["id"]
    narrow = facts.select("k", "n0")
    assert_same_frame(unskew.apply(plan, narrow, dimension), narrow.join(dimension, "k", "left"))


@classic_only
@pytest.mark.parametrize("stable", [False, True])
def test_chained_joins_grow_linearly(client, spark, facts, dimension, stable):
    joined = plain = facts.select("id", *(f"n{i}" for i in range(5)))
    with record_tasks(spark) as planning:
        for i in range(5):
            right = dimension.toDF(f"n{i}", f"name{i}")
            joined = client.join(joined, right, f"n{i}", "left", stable=stable, **LIMIT)
            plain = plain.join(right, f"n{i}", "left")
    assert get_physical_plan(joined).count("FileScan") == (7 if stable else 6)
    assert count_rows(joined) == count_rows(plain)
    assert execute_frame(joined).tasks.find_heaviest_task_rows() < 2200  # 8,000 rows are NULL
    # Each join reads the key of both inputs at most twice, and a row sample, but runs no earlier join.
    assert planning.sum_input_rows() <= 5 * (2 * (20_000 + 4000) + 10_000 + 4000)


def test_column_references_resolve_with_default_plan(client, facts, dimension):
    for on in ("k", facts["k"] == dimension["k"]):
        joined = client.join(facts, dimension, on, "left", **LIMIT)
        assert "ShuffledHashJoin" in get_physical_plan(joined)
        selected = joined.where(dimension["name"].isNotNull()).select(facts["id"], dimension["name"])
        assert selected.count() == 20_000


def test_only_deterministic_input_is_read_twice(client, spark, facts, dimension):
    facts = facts.select("id", "k")
    deterministic = facts.where("id >= 0").withColumn("text", F.upper(F.col("id").cast("string")))
    with warnings.catch_warnings():
        warnings.simplefilter("error", unskew.JoinWarning)
        assert "unskew_salt" in get_physical_plan(client.join(deterministic, dimension, "k", "full"))
        cached = deterministic.cache()
        assert "unskew_salt" in get_physical_plan(client.join(cached, dimension, "k", "full"))
        cached.unpersist()
    nondeterministic_inputs = [facts.limit(19_000), facts.sample(0.9), facts.where("rand() < 0.9")]
    # The default mode of EXPLAIN omits the last columns of this projection.
    columns = ["*", *(f"id + {i} AS d{i}" for i in range(30))]
    nondeterministic_inputs.append(facts.selectExpr(*columns, "java_method('java.lang.Math', 'random') AS r"))
    for left in nondeterministic_inputs:
        with pytest.warns(unskew.JoinWarning, match="still skewed: 7 holds.*pass stable=True"):
            joined = client.join(left, dimension, "k", "full")
        assert "unskew_left_seen" not in get_physical_plan(joined)


@classic_only
def test_remaining_skew_always_warns(client, facts, dimension):
    with pytest.warns(unskew.JoinWarning, match="still skewed.*identical.*Keep a column"):
        client.join(facts.select("k").union(facts.select("k")), dimension, "k", "left", **LIMIT)
    with pytest.warns(unskew.JoinWarning, match="still skewed.*extra condition.*inner join"):
        client.join(facts, dimension, "k", "full", condition=facts["id"] > 5)
    with pytest.warns(unskew.JoinWarning, match='still skewed.*strategy="auto"'):
        client.join(facts, dimension, "k", "full", strategy="plain")


@classic_only
def test_range_condition_is_balanced_by_its_comparisons(client, spark, apply_settings):
    events = spark.range(20_000, numPartitions=2).selectExpr("id AS time", "IF(id % 2 = 0, 1, id) AS entity")
    versions = spark.range(400, numPartitions=1).selectExpr("1 + id DIV 1000 AS owner", "id * 50 AS start")
    condition = events["time"].between(versions["start"], versions["start"] + 49)
    with apply_settings({"spark.sql.adaptive.coalescePartitions.enabled": "true"}), warnings.catch_warnings():
        warnings.simplefilter("error", unskew.JoinWarning)
        run = execute_frame(client.join(events, versions, {"entity": "owner"}, condition=condition))
    assert run.rows == 10_001
    assert len(run.tasks.stages[-1]) == 16
    assert run.tasks.find_heaviest_task_rows() <= 1.2 * run.tasks.compute_mean_task_rows()


@classic_only
def test_intended_explosion_is_balanced_without_warning(client, spark, facts):
    left = facts.select("id", "k").where("id < 5000")
    right = left.toDF("other_id", "k")
    with pytest.warns(unskew.JoinWarning, match="explodes"):
        client.join(left, right, "k")
    with warnings.catch_warnings():
        warnings.simplefilter("error", unskew.JoinWarning)
        run = execute_frame(client.join(left, right, "k", allow_explosion=True))
    assert run.rows == sum(row["count"] ** 2 for row in left.groupBy("k").count().collect()) > 10_000_000
    assert run.tasks.find_heaviest_task_rows() <= 1.2 * run.tasks.compute_mean_task_rows()


def test_verify_checks_physical_plan(client, facts, dimension, monkeypatch):
    facts = facts.select("id", "n0").withColumnRenamed("n0", "k")
    client.join(facts, dimension, "k", "left", verify=True, **LIMIT)
    client.join(facts, dimension, "k", "full", verify=True, stable=True)

    # A literal salt on one side returns the correct rows, but Spark then shuffles by the key alone.
    expr = F.expr
    monkeypatch.setattr(F, "expr", lambda text: expr(text.replace("pmod(hash(`k`), 1)", "0")))
    with pytest.raises(unskew.VerificationError, match="removed the salt"):
        client.join(facts, dimension, "k", "left", verify=True, **LIMIT)


def test_requests_contain_no_literal_path_or_column_value(client, facts, dimension, monkeypatch):
    requests = []
    call_unary = unskew._connection.Connection.call_unary

    def record_request(connection, method, request, *arguments):
        requests.append(str(request))
        return call_unary(connection, method, request, *arguments)

    monkeypatch.setattr(unskew._connection.Connection, "call_unary", record_request)
    left = facts.select("id", "k", F.lit(SECRET).alias("token")).where(f"CAST(id AS STRING) != '{SECRET}'")
    client.join(left, dimension, "k", "left", fallback=False, **LIMIT)
    assert "SortMergeJoin" in requests[-1]
    assert SECRET not in requests[-1] and SECRET.encode().hex() not in requests[-1].lower()


@classic_only
@pytest.mark.parametrize("how", ["left", "full"])
def test_code_reads_hot_keys_at_run_time(binary_path, spark, directory, facts, dimension, how, tmp_path):
    def run_unskew(*arguments):
        command = [binary_path, *map(str, arguments), f"--db={tmp_path}/registry.db"]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def export_hot_keys():
        run_unskew("profile", tmp_path / "orders", "--key=k")
        return run_unskew("export", "orders", "--include-nulls")

    def write_orders(hot_key):
        orders = facts.selectExpr("id", f"IF(n0 IS NULL AND k != 7, NULL, IF(k = 7, {hot_key}, k)) AS k")
        orders.write.mode("overwrite").parquet(str(tmp_path / "orders"))
        return spark.read.parquet(str(tmp_path / "orders"))

    write_orders(hot_key=7)
    old_hot_keys = export_hot_keys()
    options = ["--on=k", f"--type={how}", "--stable=both", "--hot-keys-table=hot_keys"]
    options += ["--conf=spark.sql.shuffle.partitions=16"]
    sql, script = (
        run_unskew("advise", "orders", directory / "dimension", *options, f"--code={code}")
        for code in ("sql", "pyspark")
    )
    assert "7L" not in sql and "revision 1" in sql.splitlines()[0]

    orders = write_orders(hot_key=9)
    invalid_rows = '"x",1,1,1,0.5,1\n"9",1,1,1,NaN,1\n"9",1,1,1,-3,1\n"11",1,1,1,,1\n"-5",1,1,1,1,1\n'
    expected = count_rows(orders.join(dimension, "k", how).select("id", "k", "name"))
    views = {"orders": orders, "dimension": dimension}
    for index, (text, is_current) in enumerate(
        [(export_hot_keys(), True), (old_hot_keys, False), (old_hot_keys + invalid_rows, None)]
    ):
        (tmp_path / f"{index}.csv").write_text(text)
        views["hot_keys"] = spark.read.csv(str(tmp_path / f"{index}.csv"), header=True)
        for name, frame in views.items():
            frame.createOrReplaceTempView(name)
        scope = {"spark": spark}
        exec(script, scope)
        for joined in (spark.sql(sql), scope["joined"]):
            with record_tasks(spark) as tasks:
                assert count_rows(joined) == expected
            if is_current is not None:
                assert (tasks.find_heaviest_task_rows() <= 1.5 * tasks.compute_mean_task_rows()) == is_current
            # The hot_keys table is scanned once, regardless of the number of joins that use it.
            assert tasks.sum_input_rows() % 1000 == len(text.splitlines()) - 1
    for name in views:
        spark.catalog.dropTempView(name)


@classic_only
def test_older_spark_is_rejected(client, spark, facts, dimension, monkeypatch):
    monkeypatch.setattr(type(spark), "version", property(lambda _: "3.4.4"))
    with pytest.raises(unskew.InvalidError, match=r"requires Spark 3\.5 or later.*3\.4\.4"):
        client.join(facts, dimension, "k")
