"""Tests that each window and write rewrite equals its plain form, and shrinks its heaviest task."""

import json
import subprocess
from collections import Counter

import pytest
from assertions import compute_checksum
from conftest import IS_SPARK_4

import unskew
from spark_tasks import record_tasks
from unskew import _window

MIN_REDUCTION = 5
# 70% of the rows have k = 'hot', and their times are within 30 minutes, apart from one outlier. Every
# order column has ties and NULLs.
EVENTS = """
    SELECT id, CASE WHEN id % 10 < 7 THEN 'hot' WHEN id % 100 = 9 THEN NULL ELSE string(id % 997) END AS k,
      timestamp_seconds(CASE WHEN id = 0 THEN 0 WHEN id % 53 > 0 THEN 1.7e9 + pmod(hash(id), 1800) END) AS at,
      nullif(pmod(hash(id, 1), 4), 0) AS priority,
      IF(id % 41 = 0, NULL, substr(md5(string(id)), 1, 3)) AS `my label`,
      IF(id % 7 = 0, NULL, id % 11) AS x, CAST(id % 13 / 4 AS decimal(6, 2)) AS price
    FROM range(0, 20000, 1, 4)"""

pytestmark = pytest.mark.usefixtures("window_settings")


@pytest.fixture
def window_settings(scaled_settings, apply_settings):
    with apply_settings({"spark.sql.shuffle.partitions": "24"}):
        yield


@pytest.fixture(scope="module")
def events_path(classic_session, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("events") / "events")
    classic_session.sql(EVENTS).write.parquet(path)
    return path


def run_and_measure(frame, classic_session):
    with record_tasks(classic_session) as tasks:
        checksum = compute_checksum(frame)
    return checksum, tasks.find_heaviest_task_rows()


# Each case has the arguments of Client.window, the plain expressions, and the input columns to compare.
# Spark orders tied rows arbitrarily, so the cases that depend on that compare fewer columns.
ORDER = "priority DESC NULLS FIRST, `my label` NULLS LAST"
CASES = {
    "running_sum": ("running-sum", ["x", "price"], "at", ["sum(x) OVER w", "sum(price) OVER w"], "*"),
    "rank": ("rank", [], ORDER, ["rank() OVER w"], "*"),
    "row_number": ("row-number", [], "`my label` DESC, id", ["row_number() OVER w"], "*"),
    "row_number_with_ties": ("row-number", [], "at DESC", ["row_number() OVER w"], "k, at"),
    "lag": ("lag", ["x", "my label"], "at, id DESC", ["lag(x) OVER w", "lag(`my label`) OVER w"], "*"),
    "lead_with_ties": (
        "lead",
        ["x"],
        ORDER,
        [f"lead(x) OVER (PARTITION BY k ORDER BY {ORDER}, x)"],
        "k, priority, x",
    ),
    "unordered": ("max", ["x", "at"], "", ["max(x) OVER w", "max(at) OVER w"], "*"),
}


@pytest.mark.parametrize(
    ("spark", "name"),
    [("classic", name) for name in CASES] + [("connect", "rank")] * IS_SPARK_4,
    indirect=["spark"],
)
def test_window_equals_plain_form_with_smaller_tasks(client, spark, classic_session, events_path, name):
    agg, values, order, expressions, compared = CASES[name]
    events = spark.read.parquet(events_path)
    result = client.window(events, "k", agg, value=values, order_by=order or ())
    names = [f"result_{value}" for value in values] if len(values) > 1 else ["result"]
    select_list = ", ".join(
        f"{expression} AS `{n}`" for expression, n in zip(expressions, names, strict=True)
    )
    window = f"PARTITION BY k {'ORDER BY' * bool(order)} {order}"
    plain = spark.sql(f"SELECT *, {select_list} FROM parquet.`{events_path}` WINDOW w AS ({window})")
    assert result.dtypes == plain.dtypes
    columns = [*compared.split(", "), *(f"`{n}`" for n in names)]
    checksum, heaviest_rows = run_and_measure(result.selectExpr(*columns), classic_session)
    plain_checksum, plain_heaviest_rows = run_and_measure(plain.selectExpr(*columns), classic_session)
    print(f"heaviest task: {plain_heaviest_rows} to {heaviest_rows}")
    assert checksum == plain_checksum
    assert MIN_REDUCTION * heaviest_rows <= plain_heaviest_rows


@pytest.mark.parametrize("spark", ["classic"], indirect=True)
def test_latest_is_not_rewritten_because_spark_is_even(client, spark, events_path, capsys):
    result = client.window(spark.read.parquet(events_path), "k", "latest", order_by=["priority", "id DESC"])
    assert "NO_ACTION" in capsys.readouterr().err
    row_number = "row_number() OVER (PARTITION BY k ORDER BY priority DESC, id)"
    query = f"SELECT *, {row_number} AS n FROM parquet.`{events_path}`"
    checksum, heaviest_rows = run_and_measure(result, spark)
    assert checksum == compute_checksum(spark.sql(query).where("n = 1").drop("n"))
    assert heaviest_rows < 1_000


@pytest.mark.parametrize("spark", ["classic"], indirect=True)
def test_verify_accepts_ties_and_detects_a_wrong_rewrite(client, spark, events_path, monkeypatch):
    events = spark.read.parquet(events_path).selectExpr("*", "rand() AS random")
    client.window(events, "k", "lag", value="random", order_by="priority", verify=True)
    run_window = _window.run_window

    def run_without_carry(advice, *arguments):
        advice.message.spark_sql = advice.message.spark_sql.replace("coalesce(unskew_carry1, 0)", "0")
        return run_window(advice, *arguments)

    monkeypatch.setattr(_window, "run_window", run_without_carry)
    with pytest.raises(unskew.VerificationError):
        client.window(events, "k", "rank", order_by="at", verify=True)
    with pytest.raises(unskew.InvalidError, match="lag requires value"):
        client.window(events, "k", "lag", order_by="at")


@pytest.mark.parametrize("spark", ["classic"], indirect=True)
def test_write_rewrite_keeps_partitions_with_smaller_tasks(binary_path, spark, scaled_settings, tmp_path):
    countries = "CASE WHEN id % 10 < 7 THEN 'US' WHEN id % 100 > 7 THEN string(id % 100) END"
    sales = spark.range(0, 40_000, 1, 16).selectExpr(
        "id", f"{countries} AS country", "md5(string(id)) AS note"
    )
    sales.write.parquet(str(tmp_path / "sales"))
    command = [
        binary_path,
        "advise",
        tmp_path / "sales",
        "--write-by=country",
        "--json",
        f"--db={tmp_path}/db",
    ]
    command += [f"--conf={name}={value}" for name, value in scaled_settings.items()]
    advice = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert (advice["verdict"], advice["summaryCode"]) == ("VERDICT_REWRITE", "rebalance-write")
    sales.createOrReplaceTempView("sales")
    outputs, heaviest_rows = [], []
    for index, frame in enumerate([sales.repartition("country"), spark.sql(advice["sparkSql"])]):
        with record_tasks(spark) as tasks:
            frame.write.partitionBy("country").parquet(str(tmp_path / str(index)))
        heaviest_rows.append(tasks.find_heaviest_task_rows())
        directories = Counter(path.name for path in (tmp_path / str(index)).glob("country=*"))
        outputs.append((directories, compute_checksum(spark.read.parquet(str(tmp_path / str(index))))))
    spark.catalog.dropTempView("sales")
    print(f"heaviest task: {heaviest_rows}")
    assert outputs[0] == outputs[1]
    assert MIN_REDUCTION * heaviest_rows[1] <= heaviest_rows[0]
