"""Tests the options, warnings and command of a statement's rewrite."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from assertions import compute_checksum

import unskew
from spark_tasks import record_tasks
from unskew._sql.splice import Splice

JOIN = "SELECT o.order_id, c.name FROM orders o JOIN customers c ON o.customer_id = c.customer_id"
USING_JOIN = "orders JOIN customers USING (customer_id)"
LIMIT = {"broadcast_limit": "16k"}

pytestmark = [
    pytest.mark.usefixtures("warehouse"),
    pytest.mark.parametrize("spark", ["classic"], indirect=True),
]


def store_profiles(client, spark):
    for table in ("orders", "customers"):
        client.profile(spark.table(table), table=table, key="customer_id")


def test_small_side_gets_only_a_hint(client, spark):
    rewrite = client.rewrite(spark, f"-- é😀\r\n{JOIN}\r\n  WHERE amount > :minimum", {"minimum": 5})
    assert rewrite.sql == rewrite.original.replace("SELECT", "SELECT /*+ BROADCAST(c) */")
    assert [(change.line, change.advice.verdict) for change in rewrite.changes] == [(2, "BROADCAST")]
    assert f"\n-{JOIN}\r\n+SELECT /*+" in rewrite.diff


def test_rewrite_runs_no_write_and_sql_writes_once(client, spark):
    expected = compute_checksum(spark.sql(JOIN))
    create = f"CREATE TABLE report USING parquet AS {JOIN}"
    assert client.rewrite(spark, create, **LIMIT).changes
    assert not spark.catalog.tableExists("report")
    try:
        client.sql(spark, create, verify=True, **LIMIT)
        assert compute_checksum(spark.table("report")) == expected
        query = JOIN.replace("customers", "buyers")
        insert = f"WITH buyers AS (SELECT * FROM customers) INSERT INTO report {query}"
        rewrite = client.rewrite(spark, insert, verify="sample", **LIMIT)
        assert rewrite.changes
        spark.sql(rewrite.sql)
        assert compute_checksum(spark.table("report")) == tuple(2 * value for value in expected)
    finally:
        spark.sql("DROP TABLE IF EXISTS report")


def test_unsupported_construct_is_unchanged_and_named(client, spark):
    for text, construct in {
        "SELECT * FROM orders NATURAL JOIN customers": "NATURAL join",
        f"{JOIN} OR o.email = c.address": "nested-loop join; write it as a UNION",
        JOIN.replace("=", "<"): "no equality",
        f"{JOIN} IS NULL": "no equality",
        JOIN.replace("o.order_id", "hash(*)"): r"\* as a function's argument",
        f"SELECT * FROM {USING_JOIN} PIVOT (sum(amount) FOR segment IN (1))": "PIVOT",
        f"SELECT 1 FROM ({USING_JOIN}) JOIN days USING (day_id)": "in parentheses",
        "MERGE INTO t USING s ON t.k = s.k WHEN MATCHED THEN DELETE": "outside a query",
        "SELECT 1 FROM orders JOIN missing USING (k)": "TABLE_OR_VIEW_NOT_FOUND",
        "SELECT 1 FROM orders JOIN customers ON ((": "could not be parsed",
    }.items():
        with pytest.warns(unskew.JoinWarning, match=f"line 1: .* runs as written.*{construct}"):
            assert client.rewrite(spark, text, **LIMIT).sql == text


def test_skewed_window_and_aggregate_are_reported(client, spark):
    text = """SELECT lag(amount) OVER w, sum(amount) OVER (PARTITION BY store_id) FROM orders
        WINDOW w AS (PARTITION BY customer_id ORDER BY order_id)
        UNION ALL SELECT size(collect_set(amount)), 0 FROM orders GROUP BY promo_id"""
    with pytest.warns(unskew.JoinWarning):
        rewrite = client.rewrite(
            spark, text, conf={"spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes": "128k"}
        )
    assert rewrite.sql == text
    assert [(note.line, note.advice.verdict) for note in rewrite.notes] == [(2, "REWRITE"), (3, "SALT")]
    assert "42 holds" in rewrite.notes[0].message


def test_verify_detects_a_wrong_rewrite(client, spark, monkeypatch):
    monkeypatch.setattr(Splice, "_add_salt", lambda self, side: ["o.order_id % 2", "0"][side])
    with pytest.raises(unskew.VerificationError, match="checksum"):
        client.sql(spark, JOIN, verify=True, **LIMIT)


def test_stored_profiles_run_no_job_and_supply_the_fallback(
    start_server, spark, classic_session, monkeypatch
):
    server = start_server()
    with unskew.Client(server.address, timeout=5) as client:
        store_profiles(client, spark)
        with record_tasks(classic_session) as tasks:
            fresh = client.rewrite(spark, JOIN, **LIMIT)
        assert (tasks.job_count, len(fresh.changes)) == (0, 1)
        server.stop()
        with pytest.warns(unskew.FallbackWarning, match="last good plan"):
            assert client.rewrite(spark, JOIN, **LIMIT).sql == fresh.sql.replace(
                " /*+ SHUFFLE_HASH(c) */", ""
            )
        with pytest.raises(unskew.UnavailableError):
            client.rewrite(spark, JOIN, fallback=False)
        monkeypatch.setenv("UNSKEW_DISABLE", "1")
        assert client.rewrite(spark, JOIN, fallback=False).sql == JOIN


def test_command_rewrites_a_file_in_place(binary_path, spark, warehouse_paths, classic_session, tmp_path):
    path = tmp_path / "model.sql"
    path.write_bytes(f"\ufeffSELECT ';';\r\n{JOIN};\r\n".encode())
    expected = path.read_bytes().replace(b"SELECT o", b"SELECT /*+ BROADCAST(c) */ o")
    command = [binary_path, "rewrite", path, "--in-place", "--fail-on-changes"]
    command += [f"--table={name}={warehouse_paths[name]}" for name in ("orders", "customers")]
    command += [
        "--conf=spark.sql.autoBroadcastJoinThreshold=-1",
        "--conf=spark.sql.adaptive.advisoryPartitionSizeInBytes=64k",
    ]
    port = classic_session.conf.get("spark.connect.grpc.binding.port")
    command += [f"--spark=sc://127.0.0.1:{port}"]
    environment = os.environ | {"PYTHONPATH": str(Path(unskew.__file__).parents[1])}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 9, result.stderr
    assert "model.sql: line 2: the inner join of orders and customers" in result.stderr
    assert "+SELECT /*+ BROADCAST(c) */" in result.stdout
    assert path.read_bytes() == expected
